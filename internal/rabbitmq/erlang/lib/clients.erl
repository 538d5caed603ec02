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
    %% A shovel or a federation link that reaches this very node has both ends of its socket here.
    OwnSockets = fun() ->
        Plain = fun({{0, 0, 0, 0, 0, 65535, High, Low}, Port}) -> {{High bsr 8, High band 255, Low bsr 8, Low band 255}, Port}; (End) -> End end,
        Ends = fun(Socket) -> [{Plain(Near), Plain(Far)} || {ok, Near} <- [inet:sockname(Socket)], {ok, Far} <- [inet:peername(Socket)]] end,
        Clients = [amqp_sup, amqp10_client_sup],
        IsOfClient = fun(Socket) ->
            Known(fun() ->
                {dictionary, Notes} = process_info(element(2, erlang:port_info(Socket, connected)), dictionary),
                Clients -- proplists:get_value('$ancestors', Notes) =/= Clients
            end) =:= true
        end,
        Busy = [Client || Client <- Clients, is_pid(whereis(Client)), supervisor:which_children(Client) =/= []],
        Open = [Socket || Busy =/= [], Socket <- erlang:ports(), erlang:port_info(Socket, name) =:= {name, "tcp_inet"}],
        All = lists:flatmap(Ends, Open),
        [Near || {Near, Far} <- lists:flatmap(Ends, lists:filter(IsOfClient, Open)), lists:member({Far, Near}, All)]
    end,
    %% One that comes or goes during the count must not stand in for a real client.
    Before = OwnSockets(),
    Sockets = [length(ranch:procs(Listener, connections)) || {Listener, _} <- ranch_server:get_listener_sups(), not ServesPages(Listener)],
    Own = [Socket || Before =/= [], Socket <- OwnSockets(), lists:member(Socket, Before)],
    %% An Erlang client on another node needs no socket.
    max(0, lists:sum(Sockets) - length(Own)) + length(lists:filter(fun(Pid) -> node(Pid) =/= node() end, rabbit_direct:list_local()))
end.
