%% Imports one category of definitions. RabbitMQ's complaint can quote what it
%% refuses, so that about users and parameters is not passed on.

%% 3.8 takes a user's tags only joined with commas, as every later version does too.
JoinTags = fun(#{<<"password_hash">> := _, <<"tags">> := Tags} = Account) -> Account#{<<"tags">> := Text(lists:join(",", Tags))};
              (Object) -> Object
           end,
File = rabbit_json:encode(#{Arg(category) => lists:map(JoinTags, Arg(objects)), rabbit_version => Text(rabbit_misc:version())}),
Secret = lists:member(Arg(category), [<<"users">>, <<"parameters">>, <<"global_parameters">>]),
case try rabbit_definitions:import_raw(iolist_to_binary(File)) catch _:Thrown -> {error, Thrown} end of
    ok -> ok;
    _ when Secret -> Fail("RabbitMQ refused one of them. To see why, define it on the target by hand");
    {error, Why} when is_binary(Why) -> Fail(Why);
    Other -> Fail(Describe(Other))
end.
