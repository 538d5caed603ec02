%% Whether a classic queue can be given another home, and whether a node has room for it.

%% The mover knows the insides of these series' queues.
MoverKnows = fun(Version) ->
    case lists:map(fun string:to_integer/1, string:lexemes(Version, ".")) of
        [{Major, _}, {Minor, _} | _] -> {Major, Minor} >= {3, 10} andalso {Major, Minor} =< {4, 3};
        _ -> false
    end
end,
%% These give a reason, or an empty text.
NodeImmovable = fun(Node) ->
    Ask = fun(Module, Function, Arguments) -> rpc:call(Node, Module, Function, Arguments, 5000) end,
    Version = Ask(rabbit_misc, version, []),
    Storage = [Ask(application, get_env, [rabbit, backing_queue_module]), Ask(application, get_env, [rabbitmq_priority_queue, backing_queue_module])],
    case is_list(Version) andalso {MoverKnows(Version), Ask(code, which, [compile])} of
        false -> Text([atom_to_list(Node), " does not answer"]);
        {false, _} -> Text(["queues are moved on RabbitMQ 3.10 to 4.3, and ", atom_to_list(Node), " runs ", Version]);
        {_, non_existing} -> Text([atom_to_list(Node), " lacks Erlang's compiler"]);
        _ when Storage =/= [{ok, rabbit_priority_queue}, {ok, rabbit_variable_queue}] -> Text(["a plugin stores the messages of ", atom_to_list(Node)]);
        _ -> <<>>
    end
end,
QueueImmovable = fun(Record) ->
    Exclusive = is_pid(amqqueue:get_exclusive_owner(Record)) orelse IsPassThrough(Record),
    Mirrored = rabbit_policy:get(<<"ha-mode">>, Record) =/= undefined andalso Known(fun() -> rabbit_mirror_queue_misc:is_mirrored(Record) end) =:= true,
    Decorated = not lists:member(amqqueue:get_decorators(Record), [[], none, undefined]),
    if Exclusive -> <<"it ends with its connection">>;
       Mirrored -> <<"a policy mirrors it">>;
       Decorated -> <<"federation or another plugin acts on it">>;
       true -> <<>>
    end
end,

%% Fails if the node cannot tell.
Room = fun(Node) ->
    Ask = fun(Module, Function, Arguments) -> rpc:call(Node, Module, Function, Arguments, 5000) end,
    Alarms = [Resource || {{resource_limit, Resource, Alarmed}, _} <- Ask(rabbit_alarm, get_alarms, []), Alarmed =:= Node],
    Left = fun(Resource, Bytes) -> case lists:member(Resource, Alarms) of true -> min(0, Bytes); false -> Bytes end end,
    #{disk => Left(disk, Ask(rabbit_disk_monitor, get_disk_free, []) - Ask(rabbit_disk_monitor, get_disk_free_limit, [])),
      memory => Left(memory, trunc(Ask(vm_memory_monitor, get_memory_limit, [])) - Ask(vm_memory_monitor, get_process_memory, []))}
end.
