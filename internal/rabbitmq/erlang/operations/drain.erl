%% The command stops the local leaders to force elections, and on 4.2 waits 30 s for
%% each queue of two replicas, which cannot hold one. A handover is quicker for every
%% queue. The command also leaves the writers of streams, whose loss can pause them for 5 s.
InService = fun(Node) -> lists:member(Node, nodes()) andalso not rabbit_maintenance:is_being_drained_local_read(Node) end,
Pool(32, fun(Record) -> Lead(Record, lists:filter(InService, Replicas(Record))) end,
     lists:filter(fun(Record) -> Kind(Record) =/= classic andalso amqqueue:qnode(Record) =:= node() end, AllQueues()), 60000),
%% It may hand these groups to a newer version, which leaves them with no leader for 5 s.
Parallel(fun(Name) -> HandOverGroup(Name, node(), Members()) end, [rabbit_stream_coordinator, rabbitmq_metadata], 10000),
rabbit_maintenance:is_being_drained_local_read(node()) orelse OnFailure(fun() -> rabbit_maintenance:revive() end),
Command(node(), ["rabbitmq-upgrade", "drain"], {rabbit_maintenance, drain, []}).
