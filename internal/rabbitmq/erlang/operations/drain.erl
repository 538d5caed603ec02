Moved = fun(Record) -> amqqueue:qnode(element(2, rabbit_amqqueue:lookup(amqqueue:get_name(Record)))) =/= node() end,
%% The command stops the local leaders to force elections, and on 4.2 waits
%% 30 s for each queue of two replicas, which cannot hold one. A handover is
%% quicker for every queue.
MoveLeader = fun(Record) -> HandOver(amqqueue:get_pid(Record), Replicas(Record)) andalso Eventually(5000, fun() -> Moved(Record) end) end,
%% It leaves the writers of streams, whose loss can pause them for 5 s. An
%% election takes the preferred replica only if that has the whole log.
MoveWriter = fun Elect(_, 0) -> false;
                 Elect(Record, Tries) ->
                     [_ | _] = Heirs = [Node || Node <- Replicas(Record), lists:member(Node, nodes()),
                                                not rabbit_maintenance:is_being_drained_local_read(Node)],
                     Heir = lists:nth(1 + (erlang:phash2(amqqueue:get_name(Record)) + Tries) rem length(Heirs), Heirs),
                     {ok, Elected} = rabbit_stream_coordinator:restart_stream(Record, #{preferred_leader_node => Heir}),
                     Elected =/= node() orelse Elect(Record, Tries - 1)
             end,
Pool(32, fun(Record) -> case Kind(Record) of quorum -> MoveLeader(Record); stream -> MoveWriter(Record, 5) end end,
     lists:filter(fun(Record) -> Kind(Record) =/= classic andalso amqqueue:qnode(Record) =:= node() end, AllQueues()), 60000),
%% It may hand these groups to a newer version, which leaves them with no leader for 5 s.
Parallel(fun(Name) -> HandOverGroup(Name, node(), Members()) end, [rabbit_stream_coordinator, rabbitmq_metadata], 10000),
rabbit_maintenance:is_being_drained_local_read(node()) orelse OnFailure(fun() -> rabbit_maintenance:revive() end),
Command(node(), ["rabbitmq-upgrade", "drain"], {rabbit_maintenance, drain, []}).
