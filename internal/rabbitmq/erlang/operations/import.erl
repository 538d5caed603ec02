%% Imports one category of definitions. RabbitMQ's complaint can quote what it
%% refuses, so that about users and parameters is not passed on.

%% 3.8 takes a user's tags only joined with commas, as every later version does too.
JoinTags = fun(#{<<"password_hash">> := _, <<"tags">> := Tags} = Account) -> Account#{<<"tags">> := Text(lists:join(",", Tags))};
              (Object) -> Object
           end,
%% The import of 3.8 stores an operator policy in a form that then breaks its quorum queues.
{OperatorPolicies, Objects} = lists:partition(fun(Object) -> maps:get(<<"component">>, Object, none) =:= <<"operator_policy">> end, Arg(objects)),
SetOperatorPolicy = fun(#{<<"vhost">> := VHost, <<"name">> := Name, <<"value">> := Policy}) ->
    [Pattern, Definition, Priority, ApplyTo] = [maps:get(Key, Policy) || Key <- [<<"pattern">>, <<"definition">>, <<"priority">>, <<"apply-to">>]],
    rabbit_policy:set_op(VHost, Name, Pattern, maps:to_list(Definition), Priority, ApplyTo, User) =:= ok
        orelse Fail(["RabbitMQ refused the operator policy ", Name])
end,
lists:foreach(SetOperatorPolicy, OperatorPolicies),

File = rabbit_json:encode(#{Arg(category) => lists:map(JoinTags, Objects), rabbit_version => Text(rabbit_misc:version())}),
Secret = lists:member(Arg(category), [<<"users">>, <<"parameters">>, <<"global_parameters">>]),
case try rabbit_definitions:import_raw(iolist_to_binary(File)) catch _:Thrown -> {error, Thrown} end of
    ok -> ok;
    _ when Secret -> Fail("RabbitMQ refused one of them. To see why, define it on the target by hand");
    {error, Why} when is_binary(Why) -> Fail(Why);
    Other -> Fail(Describe(Other))
end.
