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
[begin
     Has(rabbit_quorum_queue, force_shrink_member_to_current_member, 2)
         orelse Fail("this version of RabbitMQ cannot recover a quorum queue from a minority"),
     {resource, VHost, queue, Name} = QueueName(ID),
     ok = rabbit_quorum_queue:force_shrink_member_to_current_member(VHost, Name)
 end || ID <- Arg(queues)],
ok.
