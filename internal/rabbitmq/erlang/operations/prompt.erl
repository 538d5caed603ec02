%% Has the leader of each quorum queue write an entry that changes no message: the one
%% of `rabbitmq-queues reclaim_quorum_memory`. It then learns what its replicas lack.
Pool(32, fun({ID, Leader}) ->
    {ok, Record} = rabbit_amqqueue:lookup(QueueName(ID)),
    ra:process_command({element(1, amqqueue:get_pid(Record)), Atom(Leader)}, rabbit_fifo:make_garbage_collection(), 5000)
end, maps:to_list(Arg(leaders)), 1000 * Arg(seconds)),
ok.
