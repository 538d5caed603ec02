%% Describes a queue's record to the provider.
Mirrors = fun(Getter, Record) ->
    case erlang:function_exported(amqqueue, Getter, 1) andalso amqqueue:Getter(Record) of
        Pids when is_list(Pids) -> lists:map(fun erlang:node/1, Pids);
        _ -> []
    end
end,
Asked = fun(Record) ->
    hd([Size || {Key, _, Size} <- amqqueue:get_arguments(Record), is_integer(Size),
                Key =:= <<"x-quorum-initial-group-size">> orelse Key =:= <<"x-initial-cluster-size">>] ++ [0])
end,
%% The size that RabbitMQ's own membership reconciliation grows a quorum queue to.
Reconciles = application:get_env(rabbit, quorum_membership_reconciliation_enabled, false),
TargetSize = fun(Record) ->
    Sizes = [application:get_env(rabbit, quorum_membership_reconciliation_target_group_size, 0), rabbit_policy:get(<<"target-group-size">>, Record)] ++
            [Size || {<<"x-quorum-target-group-size">>, _, Size} <- amqqueue:get_arguments(Record)],
    lists:max([0 | lists:filter(fun erlang:is_integer/1, Sizes)])
end,
CatalogEntry = fun(Record) ->
    Common = #{id => QueueID(Record), nodes => Holders(Record), durable => amqqueue:is_durable(Record)},
    case Kind(Record) of
        foreign -> Common#{kind => foreign, type => amqqueue:get_type(Record), exclusive => is_pid(amqqueue:get_exclusive_owner(Record))};
        classic -> Common#{kind => classic, exclusive => is_pid(amqqueue:get_exclusive_owner(Record)) orelse IsPassThrough(Record),
                           mirrors => Mirrors(get_slave_pids, Record), synced_mirrors => Mirrors(get_sync_slave_pids, Record)};
        quorum when Reconciles -> Common#{kind => quorum, asked => Asked(Record), target => TargetSize(Record)};
        Replicated -> Common#{kind => Replicated, asked => Asked(Record)}
    end
end.
