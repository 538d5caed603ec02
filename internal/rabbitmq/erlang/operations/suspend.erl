%% Suspends the listeners of every protocol and closes their connections. With
%% mark, the cluster also stops placing queues here. With idle, a client makes it
%% fail instead. A process on this node holds the suspension and is returned, so
%% the node resumes even if the job's own node dies.
Caller = self(),
Listeners = fun() -> [Listener || {Listener, _} <- ranch_server:get_listener_sups()] end,
Hold = fun() ->
    JobEnds = erlang:monitor(process, Arg(job)),
    Boot = whereis(rabbit_sup),
    Open = [Listener || Listener <- Listeners(), ranch:get_status(Listener) =:= running],
    %% On 3.8 the mark needs a feature flag.
    Marks = Arg(mark) =:= true andalso Known(fun() -> rabbit_maintenance:is_enabled() end) =/= false
        andalso not rabbit_maintenance:is_being_drained_local_read(node()),
    try
        Marks andalso (rabbit_maintenance:mark_as_being_drained() orelse exit(not_marked_for_maintenance)),
        [ok = ranch:suspend_listener(Listener) || Listener <- Open],
        Caller ! {suspended, self()},
        receive resume -> ok; {'DOWN', JobEnds, process, _, _} -> ok end
    after
        whereis(rabbit_sup) =:= Boot andalso rabbit_boot_state:get() =:= ready andalso begin
            [Known(fun() -> ranch:resume_listener(Listener) end) || Listener <- Open],
            Marks andalso rabbit_maintenance:unmark_as_being_drained()
        end
    end
end,
{Holder, Watch} = spawn_monitor(fun() ->
    group_leader(whereis(init), self()),
    try register(terraform_cluster_suspension, self()), Hold() catch _:Failure -> exit(Failure) end
end),
receive
    {suspended, Holder} -> erlang:demonitor(Watch, [flush]);
    {'DOWN', Watch, process, Holder, Why} -> Fail(["it could not be suspended: ", Describe(Why)])
end,
Arg(idle) =:= true andalso ClientCount() > 0 andalso Fail("it is no longer blank: a client has connected"),

%% RabbitMQ can ask only some protocols to close, and a client may ignore it.
Connections = fun() -> lists:flatmap(fun(Listener) -> ranch:procs(Listener, connections) end, Listeners()) end,
Closed = fun() -> Connections() =:= [] end,
Closed() orelse begin
    rabbit_event:notify(maintenance_connections_closed, #{reason => <<"node is being put into maintenance">>}),
    Within(3000, fun() -> rabbit_maintenance:close_all_client_connections() end),
    Eventually(500, Closed),
    [exit(Connection, kill) || Connection <- Connections()],
    Eventually(5000, Closed) orelse Fail("its clients' connections did not close")
end,
Holder.
