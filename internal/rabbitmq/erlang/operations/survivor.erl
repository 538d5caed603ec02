%% What a recovery could go on from. It also reads a node that waits at boot
%% for its peers, whose metadata store has its last copy but does not serve it.
Running = case rabbit_boot_state:get() of
    ready -> true;
    Idle when Idle =:= stopped; Idle =:= stopping -> Fail("its application is not running");
    _ -> false
end,
%% A new log starts with a placeholder at index 0.
LastIndex = fun(Path) ->
    {ok, Segment} = ra_log_segment:open(Path, #{mode => read}),
    try ra_log_segment:range(Segment) of {_, Last} -> Last; undefined -> 0 after ra_log_segment:close(Segment) end
end,
AppliedIndex = fun(Name) ->
    {ok, {{Index, _}, _}, _} = ra:local_query({Name, node()}, fun erlang:is_tuple/1, 5000),
    Index
end,
FilesIn = fun(Dir, Pattern) ->
    Root = unicode:characters_to_list(Dir),
    [filename:join(Root, Path) || Path <- filelib:wildcard(Pattern, Root)]
end,

%% After a crash, Khepri applies the last seconds of its log only once it has a
%% leader. The queues that those entries declare are part of what a recovery keeps or loses.
QueuesIn = fun Search(Term) when is_tuple(Term), element(1, Term) =:= amqqueue, is_binary(element(4, element(2, Term))) -> [Term];
               Search(Term) when is_tuple(Term) -> Search(tuple_to_list(Term));
               Search(Term) when is_map(Term) -> Search(maps:values(Term));
               Search([First | Rest]) -> Search(First) ++ Search(Rest);
               Search(_) -> []
           end,
UnappliedQueues = fun() ->
    Applied = AppliedIndex(rabbitmq_metadata),
    Dir = ra_env:server_data_dir(coordination, ra_directory:uid_of(coordination, rabbitmq_metadata)),
    QueuesIn([binary_to_term(Command) || Path <- FilesIn(Dir, "*.segment"), LastIndex(Path) > Applied,
                         {Index, _, Command} <- ra_log_segment:dump(Path), Index > Applied])
end,
RememberedQueues = fun() ->
    case Store() of
        khepri ->
            Unapplied = UnappliedQueues(),
            Stored = maps:merge(KhepriRead([rabbitmq, vhosts, '*', queues, '*']), KhepriRead([rabbit_db_queue, queues, '*', '*'])),
            maps:values(maps:from_list(lists:map(fun(Record) -> {amqqueue:get_name(Record), Record} end, maps:values(Stored) ++ Unapplied)));
        mnesia ->
            %% Mnesia moves its last transactions into the tables' files as it starts.
            mnesia:system_info(is_running) =:= yes orelse throw(mnesia_starts),
            case IsLoaded(rabbit_durable_queue) of
                true -> ets:tab2list(rabbit_durable_queue);
                false -> TableOnDisk(rabbit_durable_queue, set)
            end
    end
end,
Queues = case Running of
    true -> AllQueues();
    false ->
        try RememberedQueues() catch
            throw:mnesia_starts ->
                Fail("Mnesia has not started. If that lasts, it waits for a lost member to tell it how a transaction ended: "
                     "add {mnesia, [{max_wait_for_decision, 5000}]} to advanced.config, and restart the node");
            _:Unread -> Fail(["its list of queues cannot be read while it boots: ", Describe(Unread)])
        end
end,

%% 3.8 has no Ra systems, and 3.9 starts them only after the wait for its peers.
RaUID = fun(Name) -> try ra_directory:uid_of(quorum_queues, Name) catch error:undef -> ra_directory:uid_of(Name) end end,
HasRaLog = fun(Name) ->
    case {Known(fun() -> AppliedIndex(Name) end), Known(fun() -> RaUID(Name) end)} of
        {Applied, _} when is_integer(Applied), Applied > 0 -> true;
        {_, undefined} -> false;
        {_, null} -> lists:any(fun(Path) -> {ok, [#{id := {Owner, _}}]} = file:consult(Path), Owner =:= Name end, FilesIn(ra_env:data_dir(), "*/config"));
        {_, UID} ->
            Dir = filename:join(ra_env:data_dir(), UID),
            FilesIn(Dir, "{snapshots,checkpoints}/*/*") =/= [] orelse lists:any(fun(Path) -> LastIndex(Path) > 0 end, FilesIn(Dir, "*.segment"))
    end
end,
HasData = fun(Record) ->
    case Kind(Record) of
        quorum -> HasRaLog(element(1, amqqueue:get_pid(Record)));
        stream -> FilesIn(osiris_log:directory(maps:get(name, amqqueue:get_type_state(Record))), "*.segment") =/= []
    end
end,
Listing = lists:filter(fun(Record) -> lists:member(Kind(Record), [quorum, stream]) andalso lists:member(node(), Replicas(Record)) end, Queues),
Empty = lists:zipwith(fun(_, true) -> [];
                         (Record, false) -> [QueueID(Record)];
                         (Record, null) -> Fail(["its replica of ", rabbit_misc:rs(amqqueue:get_name(Record)), " cannot be read"])
                      end, Listing, Parallel(HasData, Listing, 30000)),

Exports = fun(Module, Function, Arity) -> code:ensure_loaded(Module), erlang:function_exported(Module, Function, Arity) end,
#{running => Running,
  queues => lists:map(CatalogEntry, Queues),
  local => LocalData(),
  local_plugins => LocalPlugins(),
  empty_replicas => lists:append(Empty),
  can_force_queues => Exports(rabbit_quorum_queue, force_shrink_member_to_current_member, 2),
  can_force_coordinator => Exports(ra_server_proc, force_shrink_members_to_current_member, 1)}.
