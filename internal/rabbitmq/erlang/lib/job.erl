%% Comes before every program that changes something.
User = <<"terraform">>,

%% Has the job run Undo if it fails or is ended. The latest undo runs first.
OnFailure = fun(Undo) -> terraform_cluster_job ! {on_failure, Undo} end,
%% From here on, the way out of a failure is the next apply.
CancelUndo = fun() -> terraform_cluster_job ! cancel_undo end,
AwaitWorker = fun Await(Worker, Undos, Overdue) ->
    receive
        {on_failure, Undo} -> Await(Worker, [Undo | Undos], Overdue);
        cancel_undo -> Await(Worker, [], Overdue);
        deadline -> exit(Worker, kill), Await(Worker, Undos, true);
        {'EXIT', Worker, {done, _} = Done} -> Done;
        {'EXIT', Worker, Failure} ->
            [Within(120000, Undo) || Undo <- Undos],
            Overdue andalso Refuse([Arg(label), " did not finish within ", integer_to_list(Arg(seconds)),
                                    " s, and was ended on the node. RABBITMQ_CLUSTER_JOB_TIMEOUT sets another limit"]),
            Failure
    end
end,

%% A job outlives its caller, but not its deadline. One process holds the job's
%% name, which observations show, and another does the work.
Job = fun(Work) ->
    Caught = fun(Do) -> exit(try Do() catch Class:Why -> {raised, Class, Why} end) end,
    {Keeper, Watch} = spawn_monitor(fun() -> Caught(fun() ->
        group_leader(whereis(init), self()),
        process_flag(trap_exit, true),
        put(label, Arg(label)),
        Known(fun() -> register(terraform_cluster_job, self()) end) =:= true
            orelse Fail("an earlier command still runs on the node"),
        erlang:send_after(1000 * Arg(seconds), self(), deadline),
        AwaitWorker(spawn_link(fun() -> Caught(fun() -> {done, Work()} end) end), [], false)
    end) end),
    receive
        {'DOWN', Watch, process, Keeper, {done, Result}} -> Result;
        {'DOWN', Watch, process, Keeper, {raised, Class, Why}} -> erlang:raise(Class, Why, []);
        {'DOWN', Watch, process, Keeper, Why} -> exit(Why)
    end
end,

Connected = fun(Nodes) -> [Node || Node <- Nodes, lists:member(Node, [node() | nodes()])] end,
On = fun(Node, Module, Function, Arguments) ->
    case rpc:call(Node, Module, Function, Arguments, infinity) of
        {badrpc, Why} -> Fail([atom_to_list(Function), " on ", atom_to_list(Node), ": ", Describe(Why)]);
        Result -> Result
    end
end,
Has = fun(Module, Function, Arity) ->
    code:ensure_loaded(Module),
    erlang:function_exported(Module, Function, Arity)
end,

RunCLI = fun(Node, [Tool | Arguments]) ->
    Mode = ["--longnames" || net_kernel:longnames()],
    Variables = [{binary_to_list(Name), unicode:characters_to_list(Value)} || {Name, Value} <- maps:to_list(Arg(env))],
    Places = [unicode:characters_to_list(Arg(cli_dir)), os:getenv("RABBITMQ_HOME", "") ++ "/sbin", "/usr/lib/rabbitmq/bin", os:getenv("PATH")],
    Path = case [Found || [_ | _] = Place <- Places, Place =/= "/sbin", [_ | _] = Found <- [os:find_executable(Tool, Place)]] of
        [First | _] -> First;
        [] -> Fail(["the node cannot find ", Tool, ": set cli_dir"])
    end,
    Port = open_port({spawn_executable, Path},
                     [{args, Mode ++ ["-n", atom_to_list(Node) | Arguments]}, {cd, "/"},
                      {env, [{"RABBITMQ_ERLANG_COOKIE", atom_to_list(erlang:get_cookie())} | Variables]},
                      binary, exit_status, stderr_to_stdout]),
    Read = fun More(Output) ->
        receive
            {Port, {data, Data}} -> More([Output, Data]);
            {Port, {exit_status, 0}} -> ok;
            {Port, {exit_status, _}} -> Fail([Tool, " ", hd(Arguments), ": ", Output])
        end
    end,
    Read([])
end,

%% Runs a documented command. On the series that tests cover, it calls the
%% function behind the command, which saves starting a second VM.
Command = fun(Node, CommandLine, {Module, Function, Arguments}) ->
    Version = On(Node, rabbit_misc, version, []),
    case lists:any(fun(Series) -> string:prefix(Version, Series) =/= nomatch end, Arg(tested_series)) of
        false -> RunCLI(Node, CommandLine);
        true ->
            case On(Node, Module, Function, Arguments) of
                ok -> ok;
                {ok, _} -> ok;
                Other -> Fail([lists:nth(2, CommandLine), ": ", Describe(Other)])
            end
    end
end,
%% A start that has yet to see its node ready would wait for hours, and block the next one.
StopApp = fun(Node) ->
    Eventually(2000, fun() -> On(Node, erlang, whereis, [rabbit_boot]) =:= undefined end),
    Command(Node, ["rabbitmqctl", "stop_app"], {rabbit, stop, []})
end,
StartApp = fun(Node) -> Command(Node, ["rabbitmqctl", "start_app"], {rabbit, start, []}) end,

%% Has a Raft leader hand over to one of some nodes, and says whether it did.
%% Older replicas give no vote to a newer one, so the heir has the same version.
HandOver = fun({Name, From} = Leader, Nodes) ->
    Version = fun(Node) -> rpc:call(Node, rabbit_misc, version, [], 2000) end,
    Heirs = [Node || Own <- [Version(From)], Node <- Connected(Nodes -- [From]), Version(Node) =:= Own,
                     is_pid(rpc:call(Node, erlang, whereis, [Name], 2000))],
    Heirs =/= [] andalso
        ra:transfer_leadership(Leader, {Name, lists:nth(1 + erlang:phash2(Name, length(Heirs)), Heirs)}) =:= ok andalso
        Within(5000, fun() -> Eventually(5000, fun() -> element(3, ra:members(Leader, 1000)) =/= Leader end) end) =:= true
end,
%% Does the same for a group with a member on this node, if From leads it.
HandOverGroup = fun(Name, From, Nodes) ->
    Within(10000, fun() ->
        {ok, Servers, {_, From} = Leader} = ra:members({Name, node()}, 2000),
        HandOver(Leader, [Member || {_, Member} <- Servers, lists:member(Member, Nodes)])
    end)
end,

%% An empty value clears the parameter.
SetGlobal = fun(Name, <<>>) -> Global(Name) =:= null orelse rabbit_runtime_parameters:clear_global(Name, User);
               (Name, Value) -> ok = rabbit_runtime_parameters:set_global(Name, Value, User)
            end.
