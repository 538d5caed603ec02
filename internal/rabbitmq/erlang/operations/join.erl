%% Joins a node that has no data, and whose application is stopped.
Through = Atom(Arg(through)),
file:list_dir(DataDir(rabbit_prelaunch:get_context())) =:= {ok, []} orelse Fail("its data directory is not empty"),
net_kernel:connect_node(Through) =:= true
    orelse Fail([Arg(through), " refuses the handshake although its ports are open: the two nodes' TLS settings for "
                 "distribution differ, or one runs with a different cookie"]),
%% A join on Mnesia reads these files, which a boot would have made.
Known(fun() -> rabbit_node_monitor:prepare_cluster_status_files() end),
Type = case Arg(ram) of true -> ram; _ -> disc end,
Joiner = case Has(rabbit_db_cluster, join, 2) of
    true -> {rabbit_db_cluster, join, [Through, Type]};
    false -> {rabbit_mnesia, join_cluster, [Through, Type]}
end,
Command(node(), ["rabbitmqctl", "join_cluster", Arg(through)] ++ ["--ram" || Type =:= ram], Joiner),
StartApp(node()).
