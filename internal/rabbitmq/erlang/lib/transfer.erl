%% Moves classic queues off Source, with the module of erlang/mover. Transfers are
%% {Name, Target}, and the result has {Name, Why} for each that failed.

%% Every member gets the module, since clients of a queue are on any. Each version of OTP compiles it once.
LoadMover = fun(Mover, Nodes) ->
    Load = fun(Node, {Codes, Unloaders}) ->
        Release = On(Node, erlang, system_info, [version]),
        {Code, Unloader} = RunOn(Node, load_mover, #{module => Mover, source => Arg(mover), code => maps:get(Release, Codes, null),
                                                     job => whereis(terraform_cluster_job)}),
        {Codes#{Release => Code}, [Unloader | Unloaders]}
    end,
    element(2, lists:foldl(Load, {#{}, []}, Nodes))
end,

IsOn = fun(Name, Node) ->
    case rpc:call(Node, rabbit_amqqueue, lookup, [Name], 5000) of
        {ok, Record} -> Kind(Record) =:= classic andalso amqqueue:qnode(Record) =:= Node andalso {true, Record};
        {error, not_found} -> false;
        _ -> throw({failed, Text([atom_to_list(Node), " does not answer"])})
    end
end,
CheckRoom = fun(Record, Target) ->
    [{messages, Count}, {message_bytes, Bytes}] = rabbit_amqqueue:info(Record, [messages, message_bytes]),
    %% Properties and the index take about this much for each message.
    Needed = Bytes + 512 * Count,
    case Known(fun() -> Room(Target) end) of
        null -> Fail([atom_to_list(Target), " cannot tell how much room it has"]);
        #{memory := Memory} when Memory =< 0 -> Fail([atom_to_list(Target), " has a memory alarm"]);
        #{disk := Disk} when Disk =< 0 -> Fail([atom_to_list(Target), " has a disk alarm"]);
        #{disk := Disk} when Disk < Needed ->
            Fail(io_lib:format("~ts has room for ~b bytes before its disk alarm, and the queue needs ~b", [Target, Disk, Needed]));
        _ -> ok
    end
end,
Transfer = fun({Mover, Nodes, Source, Name, Target, Hindrance}) ->
    %% A worker would otherwise outlive a job that was ended.
    link(whereis(terraform_cluster_job)),
    try
        case IsOn(Name, Source) of
            false -> ok;
            {true, Record} ->
                [Fail(Reason) || Reason <- [Hindrance, QueueImmovable(Record)], Reason =/= <<>>],
                CheckRoom(Record, Target),
                Outcome = On(Source, Mover, move, [Mover, whereis(terraform_cluster_job), Nodes, Record, Target]),
                Outcome =:= ok orelse Fail(Outcome)
        end,
        rpc:multicall(Connected(Nodes), Mover, clear, [Name], 5000),
        ok
    catch Class:Failure ->
        case {Known(fun() -> rabbit_amqqueue:lookup(Name) end), Failure} of
            {{error, not_found}, _} when Source =:= node() -> ok;
            {_, {failed, Message}} -> Message;
            _ -> Describe({Class, Failure})
        end
    end
end,

Series = fun(Node) -> [element(1, string:to_integer(Part)) || Part <- lists:sublist(string:lexemes(On(Node, rabbit_misc, version, []), "."), 2)] end,
%% Why no queue can go from Source to Target, or an empty text.
Obstacle = fun(Source, Target, Running) ->
    case lists:member(Target, Running -- [Source]) andalso [Why || Node <- [Source, Target], Why <- [NodeImmovable(Node)], Why =/= <<>>] of
        false -> Text([atom_to_list(Target), " is not another running member"]);
        [First | _] -> First;
        [] -> case Series(Target) < Series(Source) of true -> Text([atom_to_list(Target), " runs an older RabbitMQ"]); false -> <<>> end
    end
end,
TransferAll = fun(_, []) -> [];
                 (Source, Transfers) ->
    Running = [Node || Node <- Connected(Members()), rpc:call(Node, rabbit_boot_state, get, [], 5000) =:= ready],
    Obstacles = maps:from_list([{Target, Obstacle(Source, Target, Running)} || Target <- lists:usort(element(2, lists:unzip(Transfers)))]),
    Mover = list_to_atom("terraform_queue_mover_" ++ integer_to_list(os:system_time(microsecond))),
    Nodes = [Node || lists:member(<<>>, maps:values(Obstacles)), Node <- Running, NodeImmovable(Node) =:= <<>>],
    Unloaders = LoadMover(Mover, Nodes),
    Tasks = [{Mover, Nodes, Source, Name, Target, maps:get(Target, Obstacles)} || {Name, Target} <- Transfers],
    Outcomes = Pool(8, Transfer, Tasks, 1000 * Arg(seconds)),
    [Unloader ! unload || Unloader <- Unloaders],
    [{Name, case Outcome of null -> <<"timeout">>; _ -> Outcome end} || {{Name, _}, Outcome} <- lists:zip(Transfers, Outcomes), Outcome =/= ok]
end.
