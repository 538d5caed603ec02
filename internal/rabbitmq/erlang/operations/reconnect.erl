%% Looks again for the peers that refused this node's cookie.
Within(5000, fun() -> Parallel(fun net_kernel:connect_node/1, Members() -- [node()], 2000) end),
ok.
