%% The operations that are one command each.
case Atom(Arg(operation)) of
    revive -> Command(node(), ["rabbitmq-upgrade", "revive"], {rabbit_maintenance, revive, []});
    rebalance -> Command(node(), ["rabbitmq-queues", "rebalance", "all"], {rabbit_amqqueue, rebalance, [all, <<".*">>, <<".*">>]});
    %% The command would take a name that starts with a dash for a flag.
    set_name -> rabbit_nodes:set_cluster_name(Arg(value), User);
    set_journal -> SetGlobal(terraform_cluster_journal, Arg(value));
    set_claims -> SetGlobal(terraform_cluster_claims, Arg(value));
    set_zones -> SetGlobal(terraform_cluster_zones, Arg(value));
    set_type ->
        OnFailure(fun() -> StartApp(node()) end),
        StopApp(node()),
        Command(node(), ["rabbitmqctl", "change_cluster_node_type", Arg(value)],
                {rabbit_mnesia, change_cluster_node_type, [Atom(Arg(value))]}),
        StartApp(node())
end,
ok.
