%% Mnesia does not look again for peers that refused it when it started.
Within(5000, fun() ->
    Others = Members() -- [node()],
    Parallel(fun net_kernel:connect_node/1, Others, 2000),
    Store() =:= mnesia andalso rabbit_boot_state:get() =:= booting andalso mnesia:change_config(extra_db_nodes, Others)
end),
ok.
