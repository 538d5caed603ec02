%% Loads the module of erlang/mover under a name that only this job uses, and
%% returns its code, which it compiles unless it is given. A process on this node
%% unloads it after the job, even if the job's own node dies.
Mover = Arg(module),
Forms = fun Parse([]) -> [];
            Parse(Tokens) ->
                {Form, [Dot | Rest]} = lists:splitwith(fun(Token) -> element(1, Token) =/= dot end, Tokens),
                [element(2, {ok, _} = erl_parse:parse_form(Form ++ [Dot])) | Parse(Rest)]
        end,
Compile = fun() ->
    {ok, Scanned, _} = erl_scan:string(binary_to_list(Arg(source))),
    {ok, Mover, Compiled} = compile:forms([{attribute, 0, module, Mover} | Forms(Scanned)], [binary, no_ssa_opt]),
    Compiled
end,
Code = case Arg(code) of null -> Compile(); Given -> Given end,
{module, Mover} = code:load_binary(Mover, "terraform", Code),
Unloader = spawn(fun() ->
    group_leader(whereis(init), self()),
    JobEnds = erlang:monitor(process, Arg(job)),
    %% A switch that the job's end interrupts still calls the module on other nodes.
    receive unload -> ok; {'DOWN', JobEnds, process, _, _} -> timer:sleep(5000) end,
    code:delete(Mover),
    Purge = fun Again() -> code:soft_purge(Mover) orelse (timer:sleep(1000) =:= ok andalso Again()) end,
    Purge()
end),
{Code, Unloader}.
