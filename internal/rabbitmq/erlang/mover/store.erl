%% Writes to the new process's parts, from inside. It returns when RabbitMQ would
%% have confirmed each message to a publisher.
store(#move{skew = Skew}, Changes, Server) ->
    [] = [Priority || {Priority, _} <- Changes, not lists:keymember(Priority, 1, parts(Server))],
    Change = fun(Priority) -> proplists:get_value(Priority, Changes, none) end,
    Published = map_parts(fun(Priority, Part) -> publish(Change(Priority), Skew, Part) end, Server),
    Unconfirmed = maps:from_list([{store_id(Message), true} || {_, {{_, Bodies}, _, _}} <- Changes, {Message, _, true} <- Bodies]),
    Confirmed = set_queue_field(backing, await_confirms(Unconfirmed, queue_field(backing, Published)), Published),
    map_parts(fun(Priority, Part) -> remove(Change(Priority), Part) end, Confirmed).

store_id(Message) when element(1, Message) =:= basic_message -> element(5, Message);
store_id(Message) -> mc:get_annotation(id, Message).

publish(none, _, Part) ->
    Part;
publish({{First, Bodies}, _, _}, Skew, Part) ->
    First = field(next, Part),
    Publish = case erlang:function_exported(rabbit_variable_queue, publish, 5) of
        true -> fun(Message, Properties, Open) -> rabbit_variable_queue:publish(Message, Properties, false, self(), Open) end;
        false -> fun(Message, Properties, Open) -> rabbit_variable_queue:publish(Message, Properties, false, self(), flow, Open) end
    end,
    lists:foldl(fun({Message, #message_properties{expiry = Expiry} = Properties, Persistent}, Open) ->
        Here = if is_integer(Expiry) -> Expiry + Skew; true -> Expiry end,
        Publish(Message, Properties#message_properties{expiry = Here, confirm = Persistent}, Open)
    end, Part, Bodies).

await_confirms(Unconfirmed, Backing) ->
    {IDs, Synced} = rabbit_priority_queue:drain_confirmed(rabbit_priority_queue:timeout(Backing)),
    Left = maps:without(IDs, Unconfirmed),
    case map_size(Left) =:= 0 andalso not credit_flow:blocked() of
        true -> Synced;
        false -> await_confirms(Left, hear_store(Synced, 60000))
    end.

hear_store(Backing, Limit) ->
    receive
        {'$gen_cast', {run_backing_queue, Module, Work}} -> hear_store(rabbit_priority_queue:invoke(Module, Work, Backing), 0);
        {bump_credit, Credit} -> credit_flow:handle_bump_msg(Credit), hear_store(Backing, 0)
    after Limit ->
        Limit =:= 0 orelse throw("its message store confirmed nothing for a minute"),
        Backing
    end.

remove(none, Part) ->
    Part;
remove({_, Take, Acks}, Part) ->
    element(2, rabbit_variable_queue:ack(Acks, take(Take, Part))).

take(0, Part) -> Part;
take(Count, Part) ->
    {{_, _}, Taken} = rabbit_variable_queue:drop(true, Part),
    take(Count - 1, Taken).

verify(#{parts := Expected}, Server) ->
    map_parts(fun(Priority, Part) ->
        #{depth := Depth, bytes := Bytes, held := Held} = maps:get(Priority, Expected, #{depth => 0, bytes => 0, held => []}),
        Pending = lists:sort([ID || #msg_status{id = ID} <- (view(Part))#view.pending]),
        {rabbit_variable_queue:depth(Part), rabbit_variable_queue:info(message_bytes, Part), Pending} =:= {Depth, Bytes, lists:sort(Held)}
            orelse throw("its copy differs from the queue"),
        rabbit_variable_queue:handle_pre_hibernate(Part)
    end, Server).
