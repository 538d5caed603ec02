%% The stream coordinator follows the cluster's membership, but only once a
%% minute. Until it has, a new node serves no stream.
Self = {rabbit_stream_coordinator, node()},
Wanted = Atoms(Arg(nodes)),
%% A member that has lost its data can only come back as a new one.
[rpc:call(Node, ra, restart_server, [coordination, Server], 10000) =:= ok orelse ra:remove_member(Self, Server, 10000)
 || Node <- RaMembers(rabbit_stream_coordinator), lists:member(Node, Wanted), Server <- [{rabbit_stream_coordinator, Node}],
    rpc:call(Node, erlang, whereis, [rabbit_stream_coordinator], 5000) =:= undefined],
Eventually(20000, fun() ->
    {ok, Servers, Leader} = ra:members(Self, 2000),
    Present = [Member || {_, Member} <- Servers],
    (Wanted -- Present =:= [] andalso Present -- Members() =:= []) orelse begin
        %% It never retries a node where it started a server and then failed to add it.
        [ra:add_member(Leader, Server, 2000)
         || Node <- Wanted -- Present, Server <- [{rabbit_stream_coordinator, Node}],
            is_pid(rpc:call(Node, erlang, whereis, [rabbit_stream_coordinator], 2000)),
            {ok, Expected, _} <- [ra:members({local, Server}, 1000)], lists:member(Leader, Expected)],
        ra:cast_aux_command(Leader, maybe_resize_coordinator_cluster),
        timer:sleep(100),
        false
    end
end) orelse Fail("the stream coordinator did not follow the cluster's membership").
