%% The policies and queues that use what a later version removes or denies.
Use = fun(Feature, What, Name, VHost) ->
    #{feature => Feature, label => base64:encode(iolist_to_binary([What, " \"", Name, "\" in vhost \"", VHost, "\""]))}
end,
PolicyUses = fun(What, Policy) ->
    Keys = rabbit_data_coercion:to_proplist(proplists:get_value(definition, Policy)),
    [Use(classic_queue_mirroring, What, proplists:get_value(name, Policy), proplists:get_value(vhost, Policy))
     || lists:keymember(<<"ha-mode">>, 1, Keys)]
end,
QueueUses = fun(Record) ->
    case amqqueue:get_arguments(Record) of
        [] -> [];
        Arguments ->
            {resource, VHost, _, Name} = amqqueue:get_name(Record),
            [Use(queue_master_locator, "queue", Name, VHost) || {<<"x-queue-master-locator">>, _, _} <- Arguments] ++
            [Use(classic_queue_version_1, "queue", Name, VHost) || {<<"x-queue-version">>, _, 1} <- Arguments]
    end
end,
PoliciesInUse = fun() ->
    lists:append([PolicyUses("policy", Policy) || Policy <- rabbit_policy:list()] ++
                 [PolicyUses("operator policy", Policy) || Policy <- rabbit_policy:list_op()])
end,
Deprecated = fun(QueueRecords) ->
    case Within(5000, PoliciesInUse) of
        null -> null;
        Policies -> Policies ++ lists:flatmap(QueueUses, QueueRecords)
    end
end.
