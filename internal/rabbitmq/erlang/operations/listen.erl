%% Opens one port of the stream replication range for a few seconds, to answer
%% the other nodes' probes with this node's name.
{Low, High} = application:get_env(osiris, port_range, {6000, 6500}),
Family = case re:run(Arg(distribution), "inet6") of nomatch -> inet; _ -> inet6 end,
Caller = self(),
spawn(fun() ->
    Open = fun Next(Port) when Port < Low -> Caller ! {listening, 0}, exit(normal);
               Next(Port) ->
                   case gen_tcp:listen(Port, [Family, binary, {reuseaddr, true}, {backlog, 128}]) of
                       {ok, Opened} -> Caller ! {listening, Port}, Opened;
                       _ -> Next(Port - 1)
                   end
           end,
    Listener = Open(High),
    Serve = fun Again(0) -> done;
                Again(Left) ->
                    case gen_tcp:accept(Listener, 10000) of
                        {ok, Socket} -> gen_tcp:send(Socket, atom_to_list(node())), gen_tcp:close(Socket), Again(Left - 1);
                        _ -> done
                    end
            end,
    Serve(Arg(callers))
end),
{ok, Interfaces} = inet:getifaddrs(),
#{addresses => [Text(inet:ntoa(Address)) || {_, Options} <- Interfaces, {addr, Address} <- Options],
  stream_port => receive {listening, Listening} -> Listening end,
  stream_range => [Low, High]}.
