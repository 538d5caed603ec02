%% Queue records, read from local tables: rabbit_amqqueue:list/0 hides the
%% queues of stopped nodes and blocks while a peer is silent.
AllQueues = fun() ->
    case Store() of
        khepri -> rabbit_db_queue:get_all();
        mnesia -> maps:values(maps:from_list(
            [{amqqueue:get_name(Record), Record} || Record <- ets:tab2list(rabbit_durable_queue) ++ ets:tab2list(rabbit_queue)]))
    end
end,
%% These types pass messages straight to one connection, and store none.
IsPassThrough = fun(Record) -> lists:member(amqqueue:get_type(Record), [rabbit_mqtt_qos0_queue, rabbit_volatile_queue]) end,
Kind = fun(Record) ->
    case amqqueue:get_type(Record) of
        rabbit_classic_queue -> classic;
        rabbit_quorum_queue -> quorum;
        rabbit_stream_queue -> stream;
        _ -> case IsPassThrough(Record) of true -> classic; false -> foreign end
    end
end,
Replicas = fun(Record) ->
    case maps:get(nodes, amqqueue:get_type_state(Record)) of
        Uids when is_map(Uids) -> maps:keys(Uids);
        Names -> Names
    end
end,
Holders = fun(Record) ->
    case Kind(Record) of
        classic -> [amqqueue:qnode(Record)];
        %% A plugin's queue that names no node may be on any member.
        foreign ->
            case {Known(fun() -> Replicas(Record) end), Known(fun() -> amqqueue:qnode(Record) end)} of
                {[_ | _] = Listed, _} -> Listed;
                {_, Home} when Home =/= null, Home =/= undefined -> [Home];
                _ -> Members()
            end;
        _ -> Replicas(Record)
    end
end,
%% Names need not be UTF-8, so they travel in base64.
QueueID = fun(Record) ->
    {resource, VHost, queue, Name} = amqqueue:get_name(Record),
    iolist_to_binary([base64:encode(VHost), " ", base64:encode(Name)])
end,
QueueName = fun(ID) ->
    [VHost, Name] = binary:split(ID, <<" ">>),
    rabbit_misc:r(base64:decode(VHost), queue, base64:decode(Name))
end.
