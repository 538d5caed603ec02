%% Runs another program, whose source is the argument Program, on Node. A fun
%% would not do, since it runs only on the version of OTP that made it.
RunOn = fun(Node, Program, Arguments) ->
    {ok, Tokens, _} = erl_scan:string(unicode:characters_to_list(Arg(Program))),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    Given = maps:from_list([{atom_to_binary(Key, utf8), Value} || {Key, Value} <- maps:to_list(Arguments)]),
    case On(Node, erl_eval, exprs, [Expressions, [{'Args', Given}]]) of
        {value, Result, _} -> Result;
        {Thrown, Why} -> throw({Thrown, Text([atom_to_list(Node), ": ", Why])})
    end
end.
