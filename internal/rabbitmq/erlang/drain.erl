%% The command stops the local leaders to force elections, and on 4.2 waits
%% 30 s for each queue of two replicas, which cannot hold one. A handover is
%% quicker for every queue.
Parallel(fun(Record) ->
    HandOver(amqqueue:get_pid(Record), Replicas(Record)) andalso
        Eventually(5000, fun() -> amqqueue:qnode(element(2, rabbit_amqqueue:lookup(amqqueue:get_name(Record)))) =/= node() end)
end, [Record || Record <- AllQueues(), Kind(Record) =:= quorum, amqqueue:qnode(Record) =:= node()], 20000),
Command(node(), ["rabbitmq-upgrade", "drain"], {rabbit_maintenance, drain, []}).
