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
%% After a restart on Mnesia, a stream cannot be looked up until it has a writer.
Stricken = fun() ->
    Wanted = sets:from_list(Arg(queues)),
    [Record || Arg(queues) =/= [], Record <- AllQueues(), sets:is_element(QueueID(Record), Wanted)]
end,
Lost = fun(Record) -> [Node || Node <- Replicas(Record), lists:member(Node, Gone)] end,
[case Kind(Record) of
     quorum ->
         Has(rabbit_quorum_queue, force_shrink_member_to_current_member, 2)
             orelse Fail("this version of RabbitMQ cannot recover a quorum queue from a minority"),
         {resource, VHost, queue, Name} = amqqueue:get_name(Record),
         ok = rabbit_quorum_queue:force_shrink_member_to_current_member(VHost, Name);
     %% A stream elects a writer, and updates its record, once the rest are a majority.
     stream -> [rabbit_stream_coordinator:delete_replica(maps:get(name, amqqueue:get_type_state(Record)), Node) || Node <- Lost(Record)]
 end || Record <- Stricken()],
Eventually(20000, fun() -> lists:flatmap(Lost, Stricken()) =:= [] end),
ok.
