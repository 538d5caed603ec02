%% Where DNS times out on a lost member's name, each of RabbitMQ's attempts to reach it
%% takes seven seconds. While Holder lives, such a name gets an address that fails at once.
%% It gets its own back as soon as DNS has it, or the member connects.
SkipStalledNames = fun(Holder) ->
    HostOf = fun(Member) -> lists:last(string:split(atom_to_list(Member), "@")) end,
    Nowhere = [{255, 255, 255, 255}, {16#ff02, 0, 0, 0, 0, 0, 0, 1}],
    Watcher = self(),
    Ask = fun(Member, Delay) ->
        spawn(fun() ->
            timer:sleep(Delay),
            Found = fun(Family) -> element(1, inet_gethost_native:gethostbyname(HostOf(Member), Family)) =:= ok end,
            Watcher ! {looked_up, Member, Found(case init:get_argument(proto_dist) of {ok, [["inet6" ++ _] | _]} -> inet6; _ -> inet end)}
        end)
    end,
    Absent = Members() -- [node() | nodes()],
    [Ask(Member, 0) || Member <- Absent],
    Deadline = erlang:monotonic_time(millisecond) + 300,
    IsStalled = fun(Member) ->
        receive {looked_up, Member, _} -> false after max(0, Deadline - erlang:monotonic_time(millisecond)) -> true end
    end,
    Redirect = fun(Stalled) -> [inet_db:add_host(Address, lists:map(HostOf, Stalled)) || Address <- Nowhere] end,
    Watch = fun Until([]) -> ok;
                Until(Stalled) ->
                    Redirect(Stalled),
                    receive
                        {looked_up, Member, true} -> Until(Stalled -- [Member]);
                        {looked_up, Member, false} -> Ask(Member, 1000), Until(Stalled);
                        {nodeup, Member} -> Until(Stalled -- [Member]);
                        {'DOWN', _, process, _, _} -> ok
                    end
            end,
    Stalled = lists:filter(IsStalled, Absent),
    %% The watcher of the lock's last holder may still be putting things back.
    Stalled =/= [] andalso Eventually(1000, fun() -> register(terraform_cluster_names, Watcher) end) andalso begin
        Methods = inet_db:res_option(lookup),
        erlang:monitor(process, Holder),
        net_kernel:monitor_nodes(true),
        try
            Redirect(Stalled),
            inet_db:set_lookup([file | Methods -- [file]]),
            [exit(Attempt, shutdown) || Member <- Stalled, {ok, pending} <- [net_kernel:node_info(Member, state)],
                                        {ok, Attempt} <- [net_kernel:node_info(Member, owner)]],
            Watch(Stalled -- nodes())
        after
            inet_db:set_lookup(Methods),
            [inet_db:del_host(Address) || Address <- Nowhere]
        end
    end
end.
