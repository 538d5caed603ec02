%% What each queue with a length limit can still take. A queue that does not tell takes nothing.
Filling = fun(Record) ->
    case Kind(Record) of
        %% A quorum queue's own statistics are seconds old.
        quorum ->
            {ok, _, Leader} = ra:members(amqqueue:get_pid(Record), 2000),
            {ok, {_, #{num_ready_messages := Count, enqueue_message_bytes := Bytes}}, _} = ra:local_query(Leader, fun rabbit_fifo:overview/1, 2000),
            {Count, Bytes};
        _ ->
            [{_, Count}, {_, Bytes}] = rabbit_amqqueue:info(Record, [messages_ready, message_bytes_ready]),
            {Count, Bytes}
    end
end,
Left = fun([], _) -> null; (Limits, Used) -> max(0, lists:min(Limits) - Used) end,
Capacity = fun(Record) ->
    {Count, Bytes} = Filling(Record),
    #{messages => Left(Settings(<<"max-length">>, Record), Count), bytes => Left(Settings(<<"max-length-bytes">>, Record), Bytes)}
end,
%% A stream's limit is its retention, which drops old messages by design.
IsLimited = fun(Record) ->
    Kind(Record) =/= stream andalso Settings(<<"max-length">>, Record) ++ Settings(<<"max-length-bytes">>, Record) =/= []
end,
Limited = lists:filter(IsLimited, AllQueues()),
maps:from_list(lists:zipwith(fun(Record, null) -> {QueueID(Record), #{messages => 0}};
                                (Record, Found) -> {QueueID(Record), Found} end, Limited, Parallel(Capacity, Limited, 20000))).
