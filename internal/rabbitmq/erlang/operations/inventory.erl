%% What this node holds, and on request what its cluster defines. Each queue goes
%% through a fun, which the interpreter runs far faster than a comprehension here.
running = case rabbit_boot_state:get() of ready -> running; _ -> Fail("its application is not running") end,
Queues = AllQueues(),

%% A follower is ready once it votes and has applied what its leader had
%% applied a moment earlier.
RaReplica = fun(Name) ->
    Progress = fun(Server) ->
        {ok, {{Index, _}, _}, Leader} = ra:local_query(Server, fun erlang:is_tuple/1, 2000),
        {Index, Leader}
    end,
    Self = {Name, node()},
    true = is_pid(whereis(Name)),
    Ready = fun(Leader) ->
        {Target, _} = Progress(Leader),
        not lists:member(promotable, tuple_to_list(hd(ets:lookup(ra_state, Name)))) andalso
            Eventually(500, fun() -> element(1, Progress(Self)) >= Target end)
    end,
    case Known(fun() -> Progress(Self) end) of
        {_, Self} -> #{state => leader, members => [Member || {_, Member} <- element(2, ra:members(Self, 2000))]};
        {_, {_, _} = Other} -> #{state => case Known(fun() -> Ready(Other) end) of true -> ready; _ -> syncing end};
        {_, _} -> #{state => syncing, knows_no_leader => true};
        null -> #{state => syncing}
    end
end,
%% During an upgrade, a queue's state is still that of an older version.
QuorumReplica = fun(Name) ->
    Count = fun Ask([]) -> null;
                Ask([Version | Older]) ->
                    case ra:local_query({Name, node()}, fun Version:query_messages_total/1, 2000) of
                        {ok, {_, Total}, _} -> Total;
                        _ -> Ask(Older)
                    end
            end,
    case RaReplica(Name) of
        #{state := syncing} = Behind -> Behind;
        Serving -> Serving#{messages => Count([rabbit_fifo, rabbit_fifo_v7, rabbit_fifo_v3, rabbit_fifo_v1, rabbit_fifo_v0])}
    end
end,

Osiris = case Known(fun() -> supervisor:which_children(osiris_server_sup) end) of
    null -> #{};
    Children -> maps:from_list([{Text(Child), Pid} || {Child, Pid, _, _} <- Children, is_pid(Pid)])
end,
StreamReplica = fun(Record) ->
    Name = maps:get(name, amqqueue:get_type_state(Record)),
    Writer = amqqueue:get_pid(Record),
    Offset = fun(Member) -> element(1, maps:get(Member, osiris_writer:query_replication_state(Writer))) end,
    Count = Known(fun() ->
        case osiris_log:overview(osiris_log:directory(Name)) of
            {empty, _} -> 0;
            {{First, Last}, _} -> Last - First + 1
        end
    end),
    State = case Known(fun() -> Offset(node(Writer)) end) of
        null -> syncing;
        _ when node(Writer) =:= node() -> leader;
        Target -> case Eventually(500, fun() -> Offset(node()) >= Target end) of true -> ready; false -> syncing end
    end,
    Replica = #{state => State, messages => Count},
    case Arg(bookmarks) =:= true andalso State =/= syncing andalso Known(fun() -> LastMessage(Record, maps:get(Text(Name), Osiris)) end) of
        -1 -> Replica#{messages => 0};
        Newest when is_integer(Newest) -> Replica#{uncopied => maps:map(fun(_, Copied) -> max(0, Newest - Copied) end, Bookmarks(Writer))};
        _ -> Replica
    end
end,

Immovable = NodeImmovable(node()),
ClassicQueue = fun(Record) ->
    [{messages, Count}, {messages_persistent, Persistent}, {message_bytes, Bytes}] =
        rabbit_amqqueue:info(Record, [messages, messages_persistent, message_bytes]),
    true = is_integer(Count),
    #{state => leader, messages => Count, bytes => Bytes,
      immovable => case Immovable of <<>> -> QueueImmovable(Record); _ -> Immovable end,
      volatile => case amqqueue:is_durable(Record) of true -> Count - Persistent; false -> Count end}
end,
%% A type that gives no count leaves it unknown.
ForeignQueue = fun(Record) ->
    [{messages, Count}] = rabbit_amqqueue:info(Record, [messages]),
    true = is_integer(Count),
    #{state => leader, messages => Count, volatile => case amqqueue:is_durable(Record) of true -> 0; false -> Count end}
end,

%% A new replica runs before the record lists it, so the process decides.
Local = lists:filter(fun(Record) ->
    case Kind(Record) of
        classic -> amqqueue:qnode(Record) =:= node();
        foreign -> lists:member(node(), Holders(Record));
        quorum -> is_pid(whereis(element(1, amqqueue:get_pid(Record))));
        stream -> maps:is_key(Text(maps:get(name, amqqueue:get_type_state(Record))), Osiris)
    end
end, Queues),
Held = Parallel(fun(Record) ->
    case Kind(Record) of
        classic -> case IsPassThrough(Record) of
            true -> #{state => leader, messages => 0, immovable => QueueImmovable(Record)};
            false -> ClassicQueue(Record)
        end;
        foreign -> ForeignQueue(Record);
        quorum -> QuorumReplica(element(1, amqqueue:get_pid(Record)));
        stream -> StreamReplica(Record)
    end
end, Local, 30000),

%% This only explains why a queue is silent, so a store that does not answer need not hold it up.
DownVHosts = case Within(1000, fun() -> [VHost || VHost <- rabbit_vhost:list_names(), not rabbit_vhost_sup_sup:is_vhost_alive(VHost)] end) of
    null -> [];
    Crashed -> Crashed
end,
Silent = fun(Record) ->
    case Kind(Record) of
        classic -> #{state => syncing, immovable => <<"its process does not answer">>,
                     vhost_down => lists:member(amqqueue:get_vhost(Record), DownVHosts)};
        _ -> #{state => syncing}
    end
end,
%% A classic queue that has been deleted since the list was read is not silent.
Remaining = sets:from_list(case lists:member(null, Held) of true -> lists:map(fun amqqueue:get_pid/1, AllQueues()); false -> [] end),
Entries = fun({Record, null}) ->
                  [{QueueID(Record), Silent(Record)} || Kind(Record) =/= classic orelse sets:is_element(amqqueue:get_pid(Record), Remaining)];
             ({Record, Replica}) -> [{QueueID(Record), Replica}]
          end,

PluginTypes = [{Type, Plugin} || {Type, Module} <- rabbit_registry:lookup_all(exchange),
                                 {ok, Plugin} <- [application:get_application(Module)], Plugin =/= rabbit],
UsedTypes = fun() -> lists:map(fun(Exchange) -> element(3, Exchange) end, rabbit_exchange:list()) end,

Group = fun(Name) -> Within(5000, fun() -> RaReplica(Name) end) end,
#{clients => ClientCount(),
  local => LocalData(),
  replicated_tables => ReplicatedTables(),
  room => Known(fun() -> Room(node()) end),
  down_vhosts => lists:map(fun base64:encode/1, DownVHosts),
  exchange_types => proplists:get_keys(PluginTypes),
  used_exchange_types => case Arg(definitions) =:= true andalso PluginTypes =/= [] of
      true -> maps:with(UsedTypes(), maps:from_list(PluginTypes));
      false -> #{}
  end,
  local_plugins => LocalPlugins(),
  replicas => maps:from_list(lists:flatmap(Entries, lists:zip(Local, Held))),
  store => Group(rabbitmq_metadata),
  coordinator => Group(rabbit_stream_coordinator),
  queues => case Arg(catalog) of true -> lists:map(CatalogEntry, Queues); _ -> null end,
  deprecated => case Arg(catalog) of true -> Deprecated(Queues); _ -> null end,
  definitions => case Arg(definitions) of true -> Definitions(Queues); _ -> null end}.
