%% Makes the new process the queue, once the record names it.
take_over(#target{stage = serving} = Target) ->
    Target;
take_over(#target{move = #move{name = Name}, server = Copy, stage = complete, last = #{parts := Parts, consumers := Consumers}} = Target) ->
    poll(5000, 1, fun() -> owner(Name) =:= self() end),
    %% The source deletes its files next, and Mnesia has forced the record to disk only there.
    await_task(start_task(fun() -> mnesia:system_info(is_running) =:= yes andalso mnesia:sync_log() end), 500),
    register_with_monitors(),
    Ruled = handle(fun(State) -> rabbit_amqqueue_process:handle_cast(policy_changed, State) end,
                   map_parts(fun(_, Part) -> set_mode(default, Part) end, Copy)),
    Owned = set_queue_field(record, amqqueue:set_pid(queue_field(record, Ruled), self()), Ruled),
    Restored = map_parts(fun(Priority, Part) -> requeue(maps:get(Priority, Parts, none), Part) end, allow_for_consumers(Consumers, Owned)),
    Target#target{server = Restored, stage = serving}.

handle(Callback, Server) ->
    {noreply, State, _} = Callback(field(state, Server)),
    set(state, State, Server).

%% Before 4.0 a queue is told when to close files and to page out.
register_with_monitors() ->
    erlang:function_exported(rabbit_amqqueue, set_ram_duration_target, 2) andalso begin
        ok = file_handle_cache:register_callback(rabbit_amqqueue, set_maximum_since_use, [self()]),
        ok = rabbit_memory_monitor:register(self(), {rabbit_amqqueue, set_ram_duration_target, [self()]})
    end.

%% How long consumers have to subscribe again before their absence costs a message.
grace_ms() -> 10000.

%% Unacknowledged messages count towards no limit, but do once they are requeued.
%% And without its consumers a queue expires, or with a time to live of 0 drops all that comes.
allow_for_consumers(Consumers, Server) ->
    Backing = queue_field(backing, Server),
    Held = rabbit_priority_queue:depth(Backing) - rabbit_priority_queue:len(Backing),
    Raise = fun(Limit, By) -> case queue_field(Limit, Server) of undefined -> undefined; Value -> Value + By end end,
    Allowed = [{max_length, Raise(max_length, Held)},
               {max_bytes, Raise(max_bytes, rabbit_priority_queue:info(message_bytes_unacknowledged, Backing))},
               {expires, case Consumers of 0 -> Raise(expires, 0); _ -> Raise(expires, grace_ms()) end},
               {ttl, case queue_field(ttl, Server) of 0 when Consumers > 0 -> grace_ms(); TTL -> TTL end}],
    Changes = [{Limit, Value} || {Limit, Value} <- Allowed, Value =/= queue_field(Limit, Server)],
    Changes =/= [] andalso erlang:send_after(grace_ms(), self(), {'$gen_cast', policy_changed}),
    Raised = lists:foldl(fun({Limit, Value}, Changed) -> set_queue_field(Limit, Value, Changed) end, Server, Changes),
    %% This counts as a use of the queue, and so sets the time at which it expires anew.
    {reply, _, State, _} = rabbit_amqqueue_process:handle_call(stat, none, field(state, Raised)),
    set(state, State, Raised).

%% A message does not expire while a consumer has it, so these get time to reach one again.
requeue(none, Part) ->
    Part;
requeue(#{held := Held, undelivered := Undelivered}, Part) ->
    Earliest = os:system_time(microsecond) + 1000 * grace_ms(),
    Extend = fun(#msg_status{properties = #message_properties{expiry = Expiry} = Properties} = Entry) ->
                     {ok, Entry#msg_status{properties = Properties#message_properties{expiry = max(Expiry, Earliest)}}};
                (_) -> no
             end,
    Extended = lists:foldl(fun(Position, Open) -> setelement(Position, Open, rewrite(Extend, element(Position, Open))) end,
                           Part, pending_positions(Part)),
    %% 4.3 asks whether the deliveries failed.
    Failed = [false || not erlang:function_exported(rabbit_variable_queue, requeue, 2)],
    {_, Requeued} = apply(rabbit_variable_queue, requeue, [Held] ++ Failed ++ [Extended]),
    set(undelivered, Undelivered, Requeued).

%% Takes publishes that reached the old process too late, and returns once each is answered.
publish_late(Deliveries, Server) ->
    await_answers(lists:foldl(fun(Delivery, Open) ->
        handle(fun(State) -> rabbit_amqqueue_process:handle_cast({deliver, Delivery, false}, State) end, Open)
    end, Server, Deliveries)).

await_answers(Server) ->
    Synced = handle(fun(State) -> rabbit_amqqueue_process:handle_info(timeout, State) end, Server),
    case map_size(queue_field(unconfirmed, Synced)) of
        0 -> Synced;
        _ -> await_answers(set_queue_field(backing, hear_store(queue_field(backing, Synced), 60000), Synced))
    end.
