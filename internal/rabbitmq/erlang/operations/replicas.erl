%% Adds or removes one replica of each listed queue, and returns the failures.

%% From 4.0, an AMQP 1.0 session consumes by itself. Only its supervisor tells its connection.
ConnectionOfSession = fun(Session) ->
    [Connection || {dictionary, Notes} <- [rpc:call(node(Session), erlang, process_info, [Session, dictionary], 2000)],
                   {'$initial_call', {rabbit_amqp_session, _, _}} <- Notes, {'$ancestors', [Supervisor | _]} <- Notes,
                   {ok, #{start := {_, _, [Connection]}}} <- [catch supervisor:get_childspec(Supervisor, Session)]]
end,
%% A stream is read from the local replica. When that goes, RabbitMQ leaves an AMQP consumer
%% subscribed and sends it nothing more. 4.0 cancels it, unless the replica was the writer.
DisconnectReaders = fun(Node, Stream) ->
    Consuming = fun() -> lists:append(On(Node, ets, match, [consumer_created, {{Stream, '$1', '_'}, '_', '_', '_', '_', '_', '_'}])) end,
    Eventually(500, fun() -> Consuming() =:= [] end),
    Open = On(Node, rabbit_channel, list_local, []),
    {Channels, Others} = lists:partition(fun(Consumer) -> lists:member(Consumer, Open) end, Consuming()),
    Readers = [Connection || Channel <- Channels, [{connection, Connection}] <- [rpc:call(Node, rabbit_channel, info, [Channel, [connection]], 2000)]] ++
              lists:flatmap(ConnectionOfSession, Others),
    Tracked = [Entry || Readers =/= [], Entry <- On(Node, rabbit_connection_tracking, list_on_node, [Node]),
                        Readers -- tuple_to_list(Entry) =/= Readers],
    On(Node, rabbit_connection_tracking, close_connections, [Tracked, "this node no longer has a replica of the stream", 0])
end,
Change = fun(#{<<"queue">> := ID, <<"node">> := NodeName, <<"add">> := Add, <<"heir">> := Heir}) ->
    {resource, VHost, queue, Name} = Resource = QueueName(ID),
    Node = Atom(NodeName),
    Lookup = fun() ->
        case rabbit_amqqueue:lookup(Resource) of
            {ok, Found} -> Found;
            {error, not_found} -> throw(deleted)
        end
    end,
    Record = Lookup(),
    Outcome = case Kind(Record) of
        quorum ->
            {RaName, _} = amqqueue:get_pid(Record),
            {ok, Servers, Leader} = ra:members([{RaName, Holder} || Holder <- Replicas(Record)], 10000),
            Voting = [Member || {_, Member} <- Servers],
            %% A change that a crash cut short leaves the record behind Raft.
            lists:sort(Voting) =:= lists:sort(Replicas(Record)) orelse rabbit_quorum_queue:repair_amqqueue_nodes(VHost, Name),
            case Add of
                true ->
                    lists:member(Node, Voting) orelse
                        (is_pid(rpc:call(Node, erlang, whereis, [RaName], 5000)) andalso
                            case Has(ra, force_delete_server, 2) of
                                true -> rpc:call(Node, ra, force_delete_server, [quorum_queues, {RaName, Node}], 5000);
                                false -> rpc:call(Node, ra, force_delete_server, [{RaName, Node}], 5000)
                            end),
                    rabbit_quorum_queue:add_member(VHost, Name, Node, 30000);
                false ->
                    Leader =:= {RaName, Node} andalso (HandOver(Leader, [Atom(Heir)]) orelse HandOver(Leader, Voting)),
                    rabbit_quorum_queue:delete_member(VHost, Name, Node)
            end;
        %% The coordinator ignores this while it still deletes an earlier replica there.
        stream when Add ->
            Insist = fun Again(Left) ->
                Added = rabbit_stream_queue:add_replica(VHost, Name, Node),
                case Added =/= ok orelse Left =:= 0 orelse Eventually(500, fun() -> lists:member(Node, Replicas(Lookup())) end) of
                    true -> Added;
                    false -> Again(Left - 1)
                end
            end,
            AwaitReplicas(Record),
            Insist(20);
        %% The command refuses a node that is down on 3.10, or no longer a member.
        stream ->
            Heir =/= <<>> andalso Within(10000, fun() -> MoveWriter(Record, [Atom(Heir)], 1) end),
            AwaitReplicas(Record),
            case rabbit_stream_coordinator:delete_replica(maps:get(name, amqqueue:get_type_state(Record)), Node) of
                {ok, Reply, _} -> Reply;
                Error -> Error
            end
    end,
    %% Removing a replica from a stopped node works, but reports an error.
    case Eventually(case Outcome of ok -> 10000; _ -> 200 end, fun() -> lists:member(Node, Replicas(Lookup())) =:= Add end) of
        true ->
            Kind(Record) =:= stream andalso not Add andalso lists:member(Node, [node() | nodes()]) andalso
                Within(5000, fun() -> DisconnectReaders(Node, Resource) end),
            ok;
        false -> Outcome =:= ok andalso throw(unchanged), throw(Outcome)
    end
end,
Attempt = fun(Move) ->
    try Change(Move) catch throw:deleted -> ok; _:Why -> Describe(Why) end
end,
Moves = Arg(moves),
Outcomes = Pool(32, Attempt, Moves, 90000 * (1 + length(Moves) div 32)),
maps:from_list([{maps:get(<<"queue">>, Move), case Failure of null -> <<"timeout">>; _ -> Failure end}
                || {Move, Failure} <- lists:zip(Moves, Outcomes), Failure =/= ok]).
