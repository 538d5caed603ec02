%% The stream coordinator follows the cluster's membership, but only once a
%% minute. Until it has, a new node serves no stream.
Self = {rabbit_stream_coordinator, node()},
Wanted = Atoms(Arg(nodes)),
Eventually(20000, fun() ->
    {ok, Servers, Leader} = ra:members(Self, 2000),
    Present = [Member || {_, Member} <- Servers],
    (Wanted -- Present =:= [] andalso Present -- Members() =:= []) orelse begin
        ra:cast_aux_command(Leader, maybe_resize_coordinator_cluster),
        timer:sleep(100),
        false
    end
end) orelse Fail("the stream coordinator did not follow the cluster's membership").
