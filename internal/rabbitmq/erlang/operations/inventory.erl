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
        _ -> #{state => syncing}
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
    Children -> maps:from_list([{Text(Child), true} || {Child, Pid, _, _} <- Children, is_pid(Pid)])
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
    case Known(fun() -> Offset(node(Writer)) end) of
        null -> #{state => syncing, messages => Count};
        _ when node(Writer) =:= node() -> #{state => leader, messages => Count};
        Target ->
            Caught = Eventually(500, fun() -> Offset(node()) >= Target end),
            #{state => if Caught -> ready; true -> syncing end, messages => Count}
    end
end,

ClassicQueue = fun(Record) ->
    [{messages, Count}, {messages_persistent, Persistent}] = rabbit_amqqueue:info(Record, [messages, messages_persistent]),
    true = is_integer(Count),
    #{state => leader, messages => Count,
      volatile => case amqqueue:is_durable(Record) of true -> Count - Persistent; false -> Count end}
end,

%% A new replica runs before the record lists it, so the process decides.
Local = lists:filter(fun(Record) ->
    case Kind(Record) of
        classic -> amqqueue:qnode(Record) =:= node();
        quorum -> is_pid(whereis(element(1, amqqueue:get_pid(Record))));
        stream -> maps:is_key(Text(maps:get(name, amqqueue:get_type_state(Record))), Osiris)
    end
end, Queues),
Held = Parallel(fun(Record) ->
    case Kind(Record) of
        classic -> ClassicQueue(Record);
        quorum -> QuorumReplica(element(1, amqqueue:get_pid(Record)));
        stream -> StreamReplica(Record)
    end
end, Local, 30000),

Mirrors = fun(Getter, Record) ->
    case erlang:function_exported(amqqueue, Getter, 1) andalso amqqueue:Getter(Record) of
        Pids when is_list(Pids) -> lists:map(fun erlang:node/1, Pids);
        _ -> []
    end
end,
Asked = fun(Record) ->
    hd([Size || {Key, _, Size} <- amqqueue:get_arguments(Record), is_integer(Size),
                Key =:= <<"x-quorum-initial-group-size">> orelse Key =:= <<"x-initial-cluster-size">>] ++ [0])
end,
Entry = fun(Record) ->
    Common = #{id => QueueID(Record), nodes => Holders(Record), durable => amqqueue:is_durable(Record)},
    case Kind(Record) of
        classic -> Common#{kind => classic, exclusive => is_pid(amqqueue:get_exclusive_owner(Record)),
                           mirrors => Mirrors(get_slave_pids, Record), synced_mirrors => Mirrors(get_sync_slave_pids, Record)};
        Replicated -> Common#{kind => Replicated, asked => Asked(Record)}
    end
end,

%% A definition travels as a label and a digest, since some hold credentials.
%% Password hashes are salted, so users compare by name and tags.
Define = fun(What, Names, Content, Default) ->
    #{label => base64:encode(iolist_to_binary([What, " ", lists:join(" in ", Names)])),
      digest => erlang:phash2(Content, 1 bsl 32), default => Default}
end,
DefineQueue = fun(Record) ->
    {resource, VHost, _, Name} = amqqueue:get_name(Record),
    Define("queue", [Name, VHost], {Kind(Record), lists:sort(lists:keydelete(<<"x-queue-type">>, 1, amqqueue:get_arguments(Record)))}, false)
end,
DefineBinding = fun({binding, Source, Key, {resource, VHost, What, Name}, Arguments}) ->
    Define("binding to", [Name, VHost], {Source, Key, What, lists:sort(Arguments)}, false)
end,
Definitions = fun() ->
    Get = fun proplists:get_value/2,
    Setting = fun(Key) -> rabbit_data_coercion:to_binary(application:get_env(rabbit, Key, <<>>)) end,
    FirstUser = Setting(default_user),
    FirstVHost = Setting(default_vhost),
    Own = [internal_cluster_id, cluster_name, cluster_tags, imported_definition_hash_value,
           terraform_cluster_journal, terraform_cluster_claims],
    [Define("vhost", [VHost], none, VHost =:= FirstVHost) || VHost <- rabbit_vhost:list_names()] ++
    [Define("user", [Get(user, User)], lists:sort(Get(tags, User)), Get(user, User) =:= FirstUser)
     || User <- rabbit_auth_backend_internal:list_users()] ++
    [Define("permissions of", [Get(user, Grant), Get(vhost, Grant)], lists:sort(Grant),
            {Get(user, Grant), Get(vhost, Grant)} =:= {FirstUser, FirstVHost})
     || Grant <- rabbit_auth_backend_internal:list_permissions()] ++
    [Define("topic permissions of", [Get(user, Grant), Get(vhost, Grant)], lists:sort(Grant), false)
     || Grant <- rabbit_auth_backend_internal:list_topic_permissions()] ++
    [Define(Get(component, Parameter), [Get(name, Parameter), Get(vhost, Parameter)], Get(value, Parameter), false)
     || Parameter <- rabbit_runtime_parameters:list()] ++
    [Define("global parameter", [atom_to_binary(Get(name, Parameter), utf8)], Get(value, Parameter), false)
     || Parameter <- rabbit_runtime_parameters:list_global(), not lists:member(Get(name, Parameter), Own)] ++
    [Define("exchange", [Name, VHost], {element(3, Exchange), lists:sort(element(7, Exchange))}, false)
     || Exchange <- rabbit_exchange:list(), {resource, VHost, _, Name} <- [element(2, Exchange)],
        Name =/= <<>>, binary:longest_common_prefix([Name, <<"amq.">>]) < 4] ++
    lists:map(DefineBinding, rabbit_binding:list_explicit()) ++
    lists:map(DefineQueue, Queues)
end,

Group = fun(Name) -> Within(5000, fun() -> RaReplica(Name) end) end,
OtherProtocols = try rabbit_networking:local_non_amqp_connections() catch error:undef -> rabbit_direct:list_local() end,
#{clients => length(rabbit_networking:local_connections() ++ OtherProtocols),
  replicas => maps:from_list(lists:zipwith(fun(Record, null) -> {QueueID(Record), #{state => syncing}};
                                              (Record, Replica) -> {QueueID(Record), Replica} end, Local, Held)),
  store => Group(rabbitmq_metadata),
  coordinator => Group(rabbit_stream_coordinator),
  queues => case Arg(catalog) of true -> lists:map(Entry, Queues); _ -> null end,
  definitions => case Arg(definitions) of true -> Definitions(); _ -> null end}.
