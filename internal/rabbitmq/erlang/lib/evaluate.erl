%% Runs a program, given as the source of each statement in place of the atom. The
%% interpreter checks every fun against all the bindings that it is given, so it is
%% several times faster when a statement gets only those that it names.
Evaluate = fun(Statement, {_, Bound}) ->
    {ok, Tokens, _} = erl_scan:string(Statement),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    {_, _, Named} = lists:unzip3(proplists:lookup_all(var, Tokens)),
    {value, Value, After} = erl_eval:exprs(Expressions, lists:keysort(1, maps:to_list(maps:with(Named, Bound))), none),
    {Value, maps:merge(Bound, maps:from_list(After))}
end,
element(1, lists:foldl(Evaluate, {none, #{'Args' => Args}}, 'PROGRAM')).
