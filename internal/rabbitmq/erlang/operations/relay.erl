%% Runs a whole program on a peer whose machine cannot be reached.
{ok, Tokens, _} = erl_scan:string(unicode:characters_to_list(Arg(source))),
{ok, Expressions} = erl_parse:parse_exprs(Tokens),
case rpc:call(Atom(Arg(target)), erl_eval, exprs, [Expressions, []], Arg(limit)) of
    {value, Printed, _} -> Text(lists:join(" ", Printed));
    {badrpc, Why} -> Fail(["no answer through a peer: ", Describe(Why)])
end.
