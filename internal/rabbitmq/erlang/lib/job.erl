%% Comes before every program that changes something.
User = <<"terraform">>,

%% A job outlives its caller, and observations show it until it ends.
Job = fun(Work) ->
    Label = Arg(label),
    {Worker, Watch} = spawn_monitor(fun() ->
        group_leader(whereis(init), self()),
        put(label, Label),
        exit(try
            Known(fun() -> register(terraform_cluster_job, self()) end) =:= true
                orelse Fail("an earlier command still runs on the node"),
            {done, Work()}
        catch Class:Why -> {raised, Class, Why}
        end)
    end),
    receive
        {'DOWN', Watch, process, Worker, {done, Result}} -> Result;
        {'DOWN', Watch, process, Worker, {raised, Class, Why}} -> erlang:raise(Class, Why, []);
        {'DOWN', Watch, process, Worker, Why} -> exit(Why)
    end
end,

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
StopApp = fun(Node) -> Command(Node, ["rabbitmqctl", "stop_app"], {rabbit, stop, []}) end,
StartApp = fun(Node) -> Command(Node, ["rabbitmqctl", "start_app"], {rabbit, start, []}) end,

%% Has a Raft leader hand over to one of some nodes, and says whether it did.
%% Older replicas give no vote to a newer one, so the heir has the same version.
HandOver = fun({Name, From} = Leader, Nodes) ->
    Version = fun(Node) -> rpc:call(Node, rabbit_misc, version, [], 2000) end,
    Heirs = [Node || Own <- [Version(From)], Node <- Nodes -- [From], lists:member(Node, [node() | nodes()]), Version(Node) =:= Own,
                     is_pid(rpc:call(Node, erlang, whereis, [Name], 2000))],
    Heirs =/= [] andalso
        ra:transfer_leadership(Leader, {Name, lists:nth(1 + erlang:phash2(Name, length(Heirs)), Heirs)}) =:= ok andalso
        Within(5000, fun() -> Eventually(5000, fun() -> element(3, ra:members(Leader, 1000)) =/= Leader end) end) =:= true
end,
SetGlobal = fun(Name, Value) -> ok = rabbit_runtime_parameters:set_global(Name, Value, User) end,
ClearGlobal = fun(Name) -> Global(Name) =:= null orelse rabbit_runtime_parameters:clear_global(Name, User) end.
