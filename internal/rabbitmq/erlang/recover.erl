%% Makes this node's copy the only one, where the other copies are gone.
case Arg(metadata) andalso Store() of
    khepri -> ok = ra_server_proc:force_shrink_members_to_current_member({rabbitmq_metadata, node()});
    mnesia -> rabbit_table:force_load();
    false -> ok
end,
Arg(coordinator) andalso begin
    Has(ra_server_proc, force_shrink_members_to_current_member, 1)
        orelse Fail("this version of RabbitMQ cannot recover the stream coordinator from a minority"),
    ok = ra_server_proc:force_shrink_members_to_current_member({rabbit_stream_coordinator, node()})
end,
Gone = Atoms(Arg(gone)),
Lookup = fun(ID) -> {ok, Record} = rabbit_amqqueue:lookup(QueueName(ID)), Record end,
[case Kind(Lookup(ID)) of
     quorum ->
         Has(rabbit_quorum_queue, force_shrink_member_to_current_member, 2)
             orelse Fail("this version of RabbitMQ cannot recover a quorum queue from a minority"),
         {resource, VHost, queue, Name} = QueueName(ID),
         ok = rabbit_quorum_queue:force_shrink_member_to_current_member(VHost, Name);
     %% A stream elects a writer, and updates its record, once the rest are a majority.
     stream ->
         [rabbit_stream_coordinator:delete_replica(maps:get(name, amqqueue:get_type_state(Lookup(ID))), Node)
          || Node <- Replicas(Lookup(ID)), lists:member(Node, Gone)]
 end || ID <- Arg(queues)],
Eventually(20000, fun() -> [Node || ID <- Arg(queues), Node <- Replicas(Lookup(ID)), lists:member(Node, Gone)] =:= [] end),
ok.
