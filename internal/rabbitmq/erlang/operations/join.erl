%% Joins a node that has no data, and whose application is stopped.
Through = Atom(Arg(through)),
HasData() andalso Fail("its data directory is not empty"),
net_kernel:connect_node(Through) =:= true
    orelse Fail([Arg(through), " refuses the handshake although its ports are open: the two nodes' TLS settings for "
                 "distribution differ, or one runs with a different cookie"]),

%% A join on Mnesia deletes all that is in Mnesia's directory. That would take a
%% copy with it, and fails on lost+found, or on a mount point in 3.10. So
%% Mnesia gets an empty directory, whose files move up afterwards.
Data = DataDir(rabbit_prelaunch:get_context()),
Scratch = filename:join(Data, "join" ++ binary_to_list(Arg(suffix))),
UseForMnesia = fun(Dir) -> application:stop(mnesia), application:set_env(mnesia, dir, Dir, [{persistent, true}]) end,
MoveUp = fun() ->
    UseForMnesia(Data),
    [ok = file:rename(filename:join(Scratch, Name), filename:join(Data, Name)) || Name <- filelib:wildcard("*", Scratch)],
    file:del_dir(Scratch)
end,
UsesScratch = not lists:member(file:list_dir_all(Data), [{ok, []}, {error, enoent}]),
UsesScratch andalso begin
    Made = file:make_dir(Scratch),
    Made =:= ok orelse Refuse(["cannot write in ", Data, ": ", file:format_error(element(2, Made))]),
    OnFailure(MoveUp),
    UseForMnesia(Scratch)
end,

%% A join on Mnesia reads these files, which a boot would have made.
Known(fun() -> rabbit_node_monitor:prepare_cluster_status_files() end),
Type = case Arg(ram) of true -> ram; _ -> disc end,
Joiner = case Has(rabbit_db_cluster, join, 2) of
    true -> {rabbit_db_cluster, join, [Through, Type]};
    false -> {rabbit_mnesia, join_cluster, [Through, Type]}
end,
Command(node(), ["rabbitmqctl", "join_cluster", Arg(through)] ++ ["--ram" || Type =:= ram], Joiner),
CancelUndo(),
UsesScratch andalso MoveUp(),
StartAppUntil(1000 * Arg(seconds), fun(State) -> State =:= ready end).
