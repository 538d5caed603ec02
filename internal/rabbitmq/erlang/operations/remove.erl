%% Runs on a member that stays: stops the leaver, keeps a copy of its data,
%% forgets it, and declares again the queues that were given up with it.
Leaver = Atom(Arg(leaver)),
Leaving = Atoms(Arg(also_lost)) ++ [Leaver],
Alone = fun() ->
    [Record || Record <- AllQueues(), not is_pid(amqqueue:get_exclusive_owner(Record)), not IsPassThrough(Record),
               lists:member(Leaver, Holders(Record)), Kind(Record) =:= foreign orelse Holders(Record) -- Leaving =:= []]
end,
%% A transient queue does not outlive its node's stop.
DurableAlone = fun() -> lists:filter(fun amqqueue:is_durable/1, Alone()) end,
%% A node that a reset or a recovery took out can still be the home of queues.
Listed = lists:member(Leaver, Members()),
Phase = case Listed andalso lists:member(Leaver, nodes()) of
    true -> On(Leaver, rabbit_boot_state, get, []);
    false -> away
end,
%% The plan waits for a node on its way up or down. A boot holds this name before it sets any state.
(Phase =:= ready orelse Phase =:= away orelse Phase =:= stopped andalso On(Leaver, erlang, whereis, [rabbit_boot]) =:= undefined)
    orelse Fail("it has begun to start or stop"),
%% A blank machine under the member's name has nothing of this cluster's.
Ours = Phase =:= ready orelse (Phase =:= stopped andalso not Arg(replaced)),
%% On Khepri, forget starts the leaver's store, whose vote a cluster of two needs, and resets it.
Purpose = case Store() of khepri -> "vote"; mnesia -> "leave" end,

HasStayingMirror = fun(Record) ->
    Mirrors = Has(amqqueue, get_sync_slave_pids, 1) andalso amqqueue:get_sync_slave_pids(Record),
    is_list(Mirrors) andalso Connected(lists:map(fun erlang:node/1, Mirrors)) -- Leaving =/= []
end,
Heirs = Atoms(Arg(heirs)),
%% The classic queues that can be moved, dealt out to the heirs that can take them.
Bequests = fun() ->
    Able = [Heir || Heir <- Heirs, Obstacle(Leaver, Heir, Connected(Members())) =:= <<>>],
    Queues = [amqqueue:get_name(Record) || Able =/= [], Record <- Alone(), Kind(Record) =:= classic, QueueImmovable(Record) =:= <<>>],
    lists:zipwith(fun(Name, Index) -> {Name, lists:nth(1 + Index rem length(Able), Able)} end, Queues, lists:seq(0, length(Queues) - 1))
end,
%% What is left of the leaver's other data, or would be once it was handed over.
LocalLeft = fun(HandsOver) ->
    RunOn(Leaver, local_data, case Heirs of [] -> #{}; _ -> #{heirs => Heirs, hand_over => HandsOver} end)
end,
%% An empty queue counts too, since the other nodes' clients can publish to it.
CheckNothingAlone = fun(Spared, Local) ->
    Found = [rabbit_misc:rs(Name) || Record <- Alone(), not HasStayingMirror(Record), Name <- [amqqueue:get_name(Record)],
                                     not lists:keymember(Name, 1, Spared)] ++
            [Label || #{label := Label} <- Local],
    Found =:= [] orelse Fail(["it has become the only home of ", lists:join(", ", lists:sublist(Found, 10))])
end,
LastLook = fun() ->
    Unmoved = TransferAll(Leaver, Bequests()),
    case {Arg(consent), Unmoved} of
        {true, _} -> Heirs =:= [] orelse LocalLeft(true);
        {false, []} -> CheckNothingAlone([], LocalLeft(true));
        {false, [{Name, Reason} | _]} -> Fail([rabbit_misc:rs(Name), " could not be moved: ", Reason])
    end
end,
%% The plan has moved every replica, but a client may have declared a queue since.
CheckMajorities = fun() ->
    lists:foreach(fun(Record) ->
        Nodes = Holders(Record),
        lists:member(Leaver, Nodes) andalso length(Nodes) =:= 2 andalso Nodes -- Leaving =/= [] andalso
            Fail([rabbit_misc:rs(amqqueue:get_name(Record)), " would lose its majority"])
    end, AllQueues())
end,

Coordinator = {rabbit_stream_coordinator, node()},
LeaveCoordinator = fun() ->
    case is_pid(whereis(rabbit_stream_coordinator)) andalso ra:members(Coordinator, 10000) of
        {ok, Servers, _} ->
            Server = {rabbit_stream_coordinator, Leaver},
            HandOverGroup(rabbit_stream_coordinator, Leaver, [node()]),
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

%% On 3.10, the marks of maintenance are in a table on the first node alone, which
%% forget would delete. No member could then be marked until one restarts.
KeepMaintenanceTable = fun() ->
    Store() =:= mnesia andalso Known(fun() -> mnesia:table_info(rabbit_node_maintenance_states, ram_copies) end) =:= [Leaver] andalso
        [mnesia:add_table_copy(rabbit_node_maintenance_states, Member, ram_copies) || Member <- Connected(Members()) -- [Leaver]]
end,
%% Before 3.12, MQTT tracks client IDs in a Raft group, which forget leaves as it is.
%% Without its majority, a member that restarts takes no MQTT client.
LeaveClientTracking = fun() ->
    is_pid(whereis(mqtt_node)) andalso Eventually(5000, fun() ->
        not lists:member(Leaver, RaMembers(mqtt_node)) orelse begin
            HandOverGroup(mqtt_node, Leaver, [node()]),
            element(1, ra:remove_member({mqtt_node, node()}, {mqtt_node, Leaver})) =:= ok
        end
    end)
end,

Ours andalso CheckSetAside(Leaver, Purpose),
StillSuspended = case Phase of
    ready ->
        %% The first look spares the clients, and the last comes when none can add to the leaver.
        Arg(consent) orelse CheckNothingAlone(Bequests(), LocalLeft(false)),
        Check = Suspend(Leaver, #{mark => true}),
        %% Each member places queues by its own copy of the mark.
        On(Leaver, rabbit_maintenance, is_being_drained_local_read, [Leaver]) andalso Eventually(2000, fun() ->
            not lists:member(false, element(1, rpc:multicall(Connected(Members()), rabbit_maintenance, is_being_drained_local_read, [Leaver], 500)))
        end),
        LastLook(),
        CheckMajorities(),
        Check;
    _ -> fun() -> ok end
end,

%% Once the leaver has stopped, a cluster of two takes no write.
GivenUp = [Record || Arg(consent), Record <- DurableAlone()],
NoteLost(GivenUp),
LeaveCoordinator(),
KeepMaintenanceTable(),
LeaveClientTracking(),
Phase =:= ready andalso begin
    %% Without a leader that stays, a cluster of two stalls until an election times out.
    Store() =:= khepri andalso HandOverGroup(rabbitmq_metadata, Leaver, [node()]),
    StillSuspended(),
    OnFailure(fun() -> StartApp(Leaver) end),
    StopApp(Leaver),
    %% The stop writes out what was in memory, which can fill the disk.
    CheckSetAside(Leaver, Purpose)
end,

%% A mirror takes a moment to be promoted, and a shovel on the leaver needs no
%% listener to declare a queue.
Names = fun(Records) -> ordsets:from_list(lists:map(fun amqqueue:get_name/1, Records)) end,
Eventually(3000, fun() -> ordsets:is_subset(Names(DurableAlone()), Names(GivenUp)) end)
    orelse Fail("it has become the only home of a queue"),
Copies = case Ours of true -> SetAside(Leaver, Purpose); false -> [] end,

Forgetter = case Has(rabbit_db_cluster, forget_member, 2) of
    true -> {rabbit_db_cluster, forget_member, [Leaver, false]};
    false -> {rabbit_mnesia, forget_cluster_node, [Leaver, false]}
end,
Listed andalso case {Store(), Phase, Ours} of
    %% Forget would ask the other machine's store to leave, and report success.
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
Phase =:= ready andalso rpc:multicall(Connected(Members()), erlang, disconnect_node, [Leaver], 2000),
Redeclare(false),
Copies.
