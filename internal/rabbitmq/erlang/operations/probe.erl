%% Follows the path that this node takes to each other one, and reports where
%% it ends.
Family = case re:run(Arg(distribution), "inet6") of nomatch -> inet; _ -> inet6 end,
EpmdPort = case init:get_argument(epmd_port) of
    {ok, [[Given] | _]} -> list_to_integer(Given);
    _ -> list_to_integer(os:getenv("ERL_EPMD_PORT", "4369"))
end,
Probe = fun({Name, StreamPort}) ->
    [Prefix, Host] = string:split(binary_to_list(Name), "@"),
    try
        Address = case inet:getaddr(Host, Family, 3000) of
            {ok, Resolved} -> Resolved;
            _ -> throw(#{stage => resolve})
        end,
        Stop = fun(Stage, Port) -> throw(#{stage => Stage, port => Port, address => Text(inet:ntoa(Address))}) end,
        Connect = fun(Stage, Port) ->
            case gen_tcp:connect(Address, Port, [Family, binary, {active, false}], 2000) of
                {ok, Socket} -> Socket;
                _ -> Stop(Stage, Port)
            end
        end,
        gen_tcp:close(Connect(epmd, EpmdPort)),
        case erl_epmd:port_please(Prefix, Address, 2000) of
            {port, DistributionPort, _} -> gen_tcp:close(Connect(distribution, DistributionPort));
            _ -> Stop(identity, EpmdPort)
        end,
        StreamPort > 0 andalso case gen_tcp:recv(Connect(stream, StreamPort), 0, 2000) of
            {ok, Name} -> ok;
            {ok, _} -> Stop(identity, StreamPort);
            _ -> Stop(stream, StreamPort)
        end,
        #{stage => reached}
    catch throw:Outcome -> Outcome
    end
end,
Targets = maps:to_list(Arg(targets)),
maps:from_list(lists:zip([Name || {Name, _} <- Targets], Parallel(Probe, Targets, 12000))).
