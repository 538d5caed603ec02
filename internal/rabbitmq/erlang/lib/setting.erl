%% The values that a queue's arguments and its policies give to a number.
Settings = fun(Name, Record) ->
    Given = [Value || {<<"x-", Key/binary>>, _, Value} <- amqqueue:get_arguments(Record), Key =:= Name],
    lists:filter(fun(Value) -> is_integer(Value) andalso Value >= 0 end, [rabbit_policy:get(Name, Record) | Given])
end.
