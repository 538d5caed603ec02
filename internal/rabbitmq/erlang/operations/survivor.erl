%% What a recovery could go on from. It also reads a node that waits at boot
%% for its peers, whose metadata store has its last copy but does not serve it.
Running = case rabbit_boot_state:get() of
    ready -> true;
    Idle when Idle =:= stopped; Idle =:= stopping -> Fail("its application is not running");
    _ -> false
end,
RememberedQueues = fun() ->
    case Store() of
        khepri ->
            %% A store that has not replayed its log yet would look like one with no queues.
            [_] = maps:keys(maps:merge(KhepriRead([rabbitmq, runtime_params, internal_cluster_id]),
                                       KhepriRead([rabbit_db_rtparams, global, internal_cluster_id]))),
            maps:values(maps:merge(KhepriRead([rabbitmq, vhosts, '*', queues, '*']), KhepriRead([rabbit_db_queue, queues, '*', '*'])));
        mnesia ->
            %% Mnesia moves its last transactions into the tables' files as it starts.
            yes = mnesia:system_info(is_running),
            case IsLoaded(rabbit_durable_queue) of
                true -> ets:tab2list(rabbit_durable_queue);
                false -> TableOnDisk(rabbit_durable_queue, set)
            end
    end
end,
Queues = case Running of
    true -> AllQueues();
    false -> try RememberedQueues() catch _:Unread -> Fail(["its list of queues cannot be read while it boots: ", Describe(Unread)]) end
end,

%% 3.8 has no Ra systems, and 3.9 starts them only after the wait for its peers.
RaDir = fun() -> filename:join(element(2, application:get_env(ra, data_dir)), atom_to_list(node())) end,
RaUID = fun(Name) -> try ra_directory:uid_of(quorum_queues, Name) catch error:undef -> ra_directory:uid_of(Name) end end,
%% A new log starts with a placeholder at index 0.
SegmentHasEntries = fun(Path) ->
    {ok, Segment} = ra_log_segment:open(Path, #{mode => read}),
    try ra_log_segment:range(Segment) of {_, Last} -> Last > 0; undefined -> false after ra_log_segment:close(Segment) end
end,
HasRaLog = fun(Name) ->
    InRaDir = fun(Pattern) -> [filename:join(RaDir(), Path) || Path <- filelib:wildcard(Pattern, RaDir())] end,
    case {Known(fun() -> ra:local_query({Name, node()}, fun erlang:is_tuple/1, 2000) end), Known(fun() -> RaUID(Name) end)} of
        {{ok, {{Applied, _}, _}, _}, _} when Applied > 0 -> true;
        {_, undefined} -> false;
        {_, null} ->
            lists:any(fun(Path) -> {ok, [#{id := {Owner, _}}]} = file:consult(Path), Owner =:= Name end, InRaDir("*/config"));
        {_, UID} ->
            InRaDir(binary_to_list(UID) ++ "/{snapshots,checkpoints}/*/*") =/= [] orelse
                lists:any(SegmentHasEntries, InRaDir(binary_to_list(UID) ++ "/*.segment"))
    end
end,
HasData = fun(Record) ->
    case Kind(Record) of
        quorum -> HasRaLog(element(1, amqqueue:get_pid(Record)));
        stream -> filelib:wildcard("*.segment", unicode:characters_to_list(osiris_log:directory(maps:get(name, amqqueue:get_type_state(Record))))) =/= []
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
