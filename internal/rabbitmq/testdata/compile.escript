#!/usr/bin/env escript
%% Usage: escript compile.escript
%%
%% Compiles each program in sent/ as a module, and each module in modules/, parses each
%% file in statements/, and runs none of it. Every token gets the place that it has
%% under erlang/. Prints these lines, with tabs between fields:
%%
%%   PROGRAM includes FILE 0    -
%%   PROGRAM problem  FILE LINE MESSAGE
%%   PROGRAM unused   FILE LINE MESSAGE
%%   PROGRAM call     FILE LINE MODULE:FUNCTION/ARITY, with ? for a computed part
-mode(compile).

%% The compiler knows one file, so a line's number also tells its file.
-define(LINES_PER_FILE, 100000).

main([]) ->
    Files = filelib:wildcard("erlang/**/*.erl"),
    Print = fun(Program, {Kind, Location, Text}) ->
        Line = erl_anno:line(erl_anno:new(Location)),
        File = lists:nth(Line div ?LINES_PER_FILE + 1, ["program.go" | Files]),
        io:format("~ts\t~s\t~ts\t~b\t~ts~n", [Program, Kind, File, Line rem ?LINES_PER_FILE, re:replace(Text, "\\s+", " ", [global, unicode])])
    end,
    Sources = [read(File, Index * ?LINES_PER_FILE) || {Index, File} <- lists:zip(lists:seq(1, length(Files)), Files)],
    case [Problem || {problem, _, _} = Problem <- Sources] of
        [] ->
            LongestFirst = lists:sort(fun({_, A}, {_, B}) -> length(A) >= length(B) end, Sources),
            [Print(Name, Fact) || Name <- filelib:wildcard("*", "sent"), Fact <- check("sent/" ++ Name, LongestFirst)],
            [Print("-", Fact) || File <- filelib:wildcard("statements/*"), Fact <- check_statement(File)],
            [Print(Name, Fact) || Name <- filelib:wildcard("*", "modules"), Fact <- check_module("modules/" ++ Name, LongestFirst)];
        Problems ->
            [Print("-", Problem) || Problem <- Problems]
    end.

%% A file is parsed alone, or a missing `end` would be blamed on the next one.
read(File, Base) ->
    try
        {ok, Tokens, _} = scan(File, Base + 1),
        case lists:prefix("erlang/mover/", File) of
            true -> forms(Tokens);
            false -> {ok, _} = erl_parse:parse_exprs(Tokens)
        end,
        {Base, lists:droplast(Tokens)}
    catch error:{badmatch, Error} -> report(element(2, Error))
    end.

forms([]) -> [];
forms(Tokens) ->
    {Form, Rest} = lists:splitwith(fun(Token) -> element(1, Token) =/= dot end, Tokens),
    {ok, Parsed} = erl_parse:parse_form(Form ++ lists:sublist(Rest, 1)),
    [Parsed | forms(tl(Rest))].

scan(File, FirstLine) ->
    {ok, Text} = file:read_file(File),
    erl_scan:string(unicode:characters_to_list(Text), {FirstLine, 1}).

located(Sent, Sources) ->
    {ok, Scanned, _} = scan(Sent, 1),
    lists:foldl(fun locate/2, {[], [setelement(2, Token, erl_anno:new(0)) || Token <- Scanned]}, Sources).

check_statement(File) ->
    {ok, Text} = file:read_file(File),
    [{problem, 0, ["indent the lines inside a statement, or this is sent as one: ", Text]}
     || {error, _} <- [erl_parse:parse_exprs(element(2, scan(File, 1)))]].

check_module(Sent, Sources) ->
    {Included, Tokens} = located(Sent, Sources),
    Forms = forms(Tokens),
    [{includes, Base, "-"} || Base <- Included] ++ compile([{attribute, erl_anno:new(0), module, sent} | Forms]) ++ calls(Forms).

check(Sent, Sources) ->
    {Included, Tokens} = located(Sent, Sources),
    [{includes, Base, "-"} || Base <- Included] ++
    case erl_parse:parse_exprs(Tokens) of
        {ok, Body} -> compile(module(Body)) ++ rebound(module(Body)) ++ calls(Body);
        {error, Error} -> [report(Error)]
    end.

%% Puts a file's own tokens in the place of the same ones in what is sent.
%% reply.erl is sent in two parts, with the program between them.
locate({Base, Own}, {Included, Tokens}) ->
    Parts = case lists:splitwith(fun(Token) -> erl_scan:symbol(Token) =/= 'PROGRAM' end, Own) of
        {Before, [_ | After]} -> [Before, After];
        {Whole, []} -> [Whole]
    end,
    try {[Base | Included], lists:foldl(fun replace/2, Tokens, Parts)}
    catch throw:absent -> {Included, Tokens}
    end.

replace(_, []) -> throw(absent);
replace(Part, [First | Rest] = Tokens) ->
    case starts_with(Part, Tokens) of
        true -> Part ++ lists:nthtail(length(Part), Tokens);
        false -> [First | replace(Part, Rest)]
    end.

starts_with([], _) -> true;
starts_with(_, []) -> false;
starts_with([Own | Part], [Token | Tokens]) -> setelement(2, Own, erl_anno:new(0)) =:= Token andalso starts_with(Part, Tokens).

module(Body) ->
    Nowhere = erl_anno:new(0),
    [{attribute, Nowhere, module, program}, {attribute, Nowhere, export, [{run, 0}]},
     {function, Nowhere, run, 0, [{clause, Nowhere, [], [], Body}]}].

compile(Forms) ->
    Reports = case compile:forms(Forms, [return]) of
        {ok, _, _, Warnings} -> Warnings;
        {error, Errors, Warnings} -> Errors ++ Warnings
    end,
    [report(Report) || {_, InFile} <- Reports, Report <- InFile].

report({none, Module, Why}) -> report({0, Module, Why});
report({Location, erl_lint, {unused_var, _} = Why}) -> {unused, Location, erl_lint:format_error(Why)};
report({Location, sys_core_fold, {ignored, useless_building} = Why}) -> {unused, Location, sys_core_fold:format_error(Why)};
report({Location, Module, Why}) -> {problem, Location, Module:format_error(Why)}.

%% `Name = Value` is a comparison if an earlier file has bound the name, and the
%% compiler accepts it. It does warn of a fun that shadows the name there.
rebound(Forms) ->
    Warnings = case erl_lint:module(probe(Forms)) of {ok, Found} -> Found; {error, _, Found} -> Found end,
    [{problem, Location, io_lib:format("variable '~s' is already bound", [Name])}
     || {_, InFile} <- Warnings, {Location, erl_lint, {shadowed_var, Name, 'named fun'}} <- InFile].

probe({clause, Place, Patterns, Guards, Body}) -> {clause, Place, Patterns, Guards, probe_body(Body)};
probe({block, Place, Body}) -> {block, Place, probe_body(Body)};
probe({'try', Place, Body, Of, Catch, After}) -> {'try', Place, probe_body(Body), probe(Of), probe(Catch), probe_body(After)};
probe(Node) when is_tuple(Node) -> list_to_tuple(probe(tuple_to_list(Node)));
probe(Nodes) when is_list(Nodes) -> lists:map(fun probe/1, Nodes);
probe(Leaf) -> Leaf.

probe_body(Body) ->
    lists:append([[{named_fun, Place, Name, [{clause, Place, [], [], [{nil, Place}]}]}
                   || {match, _, {var, Place, Name}, _} <- [Expression], Name =/= '_'] ++ [probe(Expression)]
                  || Expression <- Body]).

calls(Body) ->
    Nodes = flatten(Body),
    Bindings = [{Name, Value} || {match, _, {var, _, Name}, Value} <- Nodes],
    [{call, erl_anno:location(element(2, Function)), [name(Module), ":", name(Function), "/", arity(Arguments)]}
     || Node <- Nodes, {Module, Function, Arguments} <- targets(Node, Bindings)].

flatten(Node) when is_tuple(Node) -> [Node | flatten(tuple_to_list(Node))];
flatten(Nodes) when is_list(Nodes) -> lists:flatmap(fun flatten/1, Nodes);
flatten(_) -> [].

%% What one expression calls, as {Module, Function, Arguments or arity}.
targets({'fun', _, {function, Module, Function, Arity}}, _) ->
    [{Module, Function, Arity}];
targets({call, Place, {remote, _, Module, Function}, Arguments}, _) ->
    [{Module, Function, {integer, Place, length(Arguments)}} | forwarded(name(Module), name(Function), Arguments)];
targets({call, _, {atom, _, _} = Function, Arguments}, _) ->
    forwarded("erlang", name(Function), Arguments);
targets({call, _, {var, _, Name}, Arguments}, Bindings) ->
    [Target || {Bound, Value} <- Bindings, Bound =:= Name, {clause, _, Parameters, _, _} <- clauses(Value),
               length(Parameters) =:= length(Arguments), Target <- passed(Parameters, Arguments, Bindings)];
targets(_, _) ->
    [].

clauses({'fun', _, {clauses, Clauses}}) -> Clauses;
clauses({named_fun, _, _, Clauses}) -> Clauses;
clauses(_) -> [].

%% The functions of OTP that call what their arguments name.
forwarded("rpc", "multicall", [Module, Function, Arguments]) -> [{Module, Function, Arguments}];
forwarded("rpc", "multicall", [Module, Function, Arguments, {integer, _, _}]) -> [{Module, Function, Arguments}];
forwarded(RPC, _, [_, Module, Function, Arguments | _]) when RPC =:= "rpc"; RPC =:= "erpc" -> [{Module, Function, Arguments}];
forwarded("timer", "apply_" ++ _, [_, Module, Function, Arguments]) -> [{Module, Function, Arguments}];
forwarded("erlang", Name, [Module, Function, Arguments]) when Name =:= "apply"; Name =:= "function_exported"; Name =:= "make_fun" ->
    [{Module, Function, Arguments}];
forwarded("erlang", "spawn" ++ _, [Module, Function, Arguments]) -> [{Module, Function, Arguments}];
forwarded("erlang", "spawn" ++ _, [_, Module, Function, Arguments]) -> [{Module, Function, Arguments}];
forwarded(_, _, _) -> [].

%% A fun such as On, Has or Command is known by its parameters: Module, Function
%% and one more, in a row or in a tuple. Any other shows up as a computed call.
passed([{var, _, 'Module'}, {var, _, 'Function'}, _ | _], [Module, Function, Arguments | _], _) ->
    [{Module, Function, Arguments}];
passed([{tuple, _, [{var, _, 'Module'}, {var, _, 'Function'}, _]} | _], [Tuple | _], Bindings) ->
    tuples(Tuple, Bindings);
passed([_ | Parameters], [_ | Arguments], Bindings) -> passed(Parameters, Arguments, Bindings);
passed([], [], _) -> [].

%% The tuples that an expression can give.
tuples({tuple, _, [Module, Function, Arguments]}, _) ->
    [{Module, Function, Arguments}];
tuples({'case', _, _, Clauses}, Bindings) ->
    [Tuple || {clause, _, _, _, Body} <- Clauses, Tuple <- tuples(lists:last(Body), Bindings)];
tuples({var, _, Name} = Variable, Bindings) ->
    case proplists:get_all_values(Name, Bindings) of
        [Value] -> tuples(Value, proplists:delete(Name, Bindings));
        _ -> [{Variable, Variable, Variable}]
    end;
tuples(Other, _) ->
    [{Other, Other, Other}].

name({atom, _, Name}) -> atom_to_list(Name);
name(_) -> "?".

arity({integer, _, Arity}) -> integer_to_list(Arity);
arity(Arguments) -> arity(Arguments, 0).

arity({nil, _}, Count) -> integer_to_list(Count);
arity({cons, _, _, Rest}, Count) -> arity(Rest, Count + 1);
arity(_, _) -> "?".
