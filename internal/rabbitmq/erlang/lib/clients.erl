%% RabbitMQ's own lists of connections each miss some protocol, but every
%% protocol listens through Ranch, which has one process for each socket.
ClientCount = fun() ->
    %% The management UI, Prometheus and the like share one web server.
    ServesPages = fun(Listener) ->
        case ranch:get_protocol_options(Listener) of
            #{middlewares := Middlewares} -> lists:member(rabbit_cowboy_middleware, Middlewares);
            _ -> false
        end
    end,
    Sockets = [length(ranch:procs(Listener, connections)) || {Listener, _} <- ranch_server:get_listener_sups(), not ServesPages(Listener)],
    %% An Erlang client on another node needs no socket.
    lists:sum(Sockets) + length(lists:filter(fun(Pid) -> node(Pid) =/= node() end, rabbit_direct:list_local()))
end.
