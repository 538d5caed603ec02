%% Runs on a member that stays: stops the leaver, keeps a copy of its data,
%% forgets it, and declares again the queues that were given up with it.
Leaver = Atom(Arg(leaver)),
Leaving = Atoms(Arg(also_lost)) ++ [Leaver],
Alone = fun() ->
    [Record || Record <- AllQueues(), amqqueue:is_durable(Record), not is_pid(amqqueue:get_exclusive_owner(Record)),
               lists:member(Leaver, Holders(Record)), Holders(Record) -- Leaving =:= []]
end,
%% A node that a reset or a recovery took out can still be the home of queues.
Listed = lists:member(Leaver, Members()),
Phase = case Listed andalso lists:member(Leaver, nodes()) of
    true -> On(Leaver, rabbit_boot_state, get, []);
    false -> away
end,
%% A blank machine under the member's name has nothing of this cluster's.
Ours = Phase =:= ready orelse (Phase =:= stopped andalso not Arg(replaced)),
Coordinator = {rabbit_stream_coordinator, node()},
LeaveCoordinator = fun() ->
    case is_pid(whereis(rabbit_stream_coordinator)) andalso ra:members(Coordinator, 10000) of
        {ok, Servers, Leader} ->
            Server = {rabbit_stream_coordinator, Leaver},
            Leader =:= Server andalso HandOver(Leader, [node()]),
            lists:member(Server, Servers) andalso
                (Eventually(15000, fun() ->
                     element(1, ra:remove_member(Coordinator, Server)) =:= ok orelse
                         not lists:member(Leaver, RaMembers(rabbit_stream_coordinator))
                 end) orelse Fail("the stream coordinator did not let it go")),
            Ours andalso Within(5000, fun() -> ra:force_delete_server(coordination, Server) end);
        false -> ok;
        _ -> Fail("the stream coordinator has no leader")
    end
end,

%% Once the leaver has stopped, a cluster of two takes no write.
GivenUp = [Record || Arg(consent), Record <- Alone()],
NoteLost(GivenUp),
LeaveCoordinator(),
case Phase of
    ready ->
        %% Without a leader that stays, a cluster of two stalls until an election times out.
        Store() =:= khepri andalso Within(5000, fun() ->
            {ok, _, {_, Leaver} = Leader} = ra:members({rabbitmq_metadata, node()}),
            HandOver(Leader, [node()])
        end),
        StopApp(Leaver);
    _ -> ok
end,

%% A client can place a queue on the leaver until it stops, and a mirror takes
%% a moment to be promoted.
Names = fun(Records) -> ordsets:from_list(lists:map(fun amqqueue:get_name/1, Records)) end,
Eventually(3000, fun() -> ordsets:is_subset(Names(Alone()), Names(GivenUp)) end) orelse begin
    Phase =:= ready andalso StartApp(Leaver),
    Fail("it has become the only home of a queue")
end,

Copy = case Ours of
    true ->
        {Data, Aside} = SetAside(Leaver),
        %% Forget starts the leaver's store, whose vote a cluster of two needs, and resets it.
        Store() =:= khepri andalso On(Leaver, rabbit_file, recursive_copy,
                                      [filename:join(Aside, "coordination"), filename:join(Data, "coordination")]),
        Text(Aside);
    false -> <<>>
end,

Forgetter = case Has(rabbit_db_cluster, forget_member, 2) of
    true -> {rabbit_db_cluster, forget_member, [Leaver, false]};
    false -> {rabbit_mnesia, forget_cluster_node, [Leaver, false]}
end,
Listed andalso case {Store(), Phase, Ours} of
    %% Forget would ask the stranger's store to leave, and report success.
    {khepri, stopped, false} ->
        {ok, _, _} = ra:remove_member({rabbitmq_metadata, node()}, {rabbitmq_metadata, Leaver}, 30000),
        rabbit_node_monitor:notify_left_cluster(Leaver);
    _ ->
        %% The command can fail after it has removed the node.
        try Command(node(), ["rabbitmqctl", "forget_cluster_node", Arg(leaver)], Forgetter)
        catch Class:Why -> lists:member(Leaver, Members()) andalso erlang:raise(Class, Why, [])
        end
end,
Eventually(5000, fun() -> not lists:member(Leaver, Members()) end),
%% The name may now belong to another machine.
Phase =:= ready andalso rpc:multicall([Node || Node <- Members(), lists:member(Node, [node() | nodes()])], erlang, disconnect_node, [Leaver], 2000),
Redeclare(false),
Copy.
