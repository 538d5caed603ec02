%% Runs inside the old process, which serves nobody meanwhile. It returns only if
%% the queue stays here.
catch_up(Move, Ledgers, Files, Deadline, Server) ->
    {Changes, Lag, Advanced, Read} = advance(Ledgers, Server),
    Last = Lag =:= 0 andalso Files =:= synced,
    Summary = case Last of
        true -> #{parts => summary(Advanced, Read), consumers => rabbit_queue_consumers:count()};
        false -> none
    end,
    case {ask(Move, {change, Changes, Summary}, 1000), now_ms() < Deadline} of
        {{ok, stored}, _} when Last -> switch(Move, Advanced, Read);
        {{ok, stored}, true} when Lag > 0 -> catch_up(Move, Advanced, Files, Deadline, Read);
        {{ok, stored}, _} -> {{Lag, Advanced}, Read};
        _ -> {{late, Advanced}, Read}
    end.

ask(Move, Request, Limit) ->
    Tag = make_ref(),
    {Pid, _} = Task = start_task(fun() -> await_reply(Move, Tag) end),
    send(Move, {Pid, Tag}, Request),
    await_task(Task, Limit).

switch(#move{old = Old, new = New} = Move, Ledgers, Server) ->
    Senders = senders(),
    Decided = settle(Server, fun() ->
        catch keep_order(Move, Senders),
        case rename_owner(Move, Old, New) of New -> New; _ -> forbid(Move) end
    end),
    case Decided of
        Old -> {{refused, Ledgers}, Server};
        New ->
            case await_task(start_task(fun() -> call(New, take_over) end), 30000) of
                {ok, serving} -> hand_over(Move, Ledgers, Server);
                _ ->
                    settle(Server, fun() -> take_back(Move) end) =:= Old orelse abandon(Server),
                    {{refused, Ledgers}, Server}
            end;
        _ -> abandon(Server)
    end.

call(New, Request) ->
    Watch = erlang:monitor(process, New),
    New ! request({self(), Watch}, Request),
    receive
        {Watch, Reply} -> erlang:demonitor(Watch, [flush]), Reply;
        {'DOWN', Watch, process, _, _} -> failed
    after 30000 -> failed
    end.

%% A target that booted just before the record changed has deleted its copy.
%% It no longer has this module.
take_back(#move{name = Name, old = Old, new = New} = Move) ->
    Erased = fun() -> not is_alive(New) andalso has_files(node(New), Name) =:= false end,
    poll(60000, 100, fun() -> owner(Name) =/= New orelse not lists:member(node(New), nodes()) orelse Erased() end),
    case lists:member(node(New), nodes()) andalso Erased() of
        true -> insist(fun() -> rename_owner(Move, New, Old) end);
        false -> New
    end.

%% The record names the new process, so nothing may return from here.
hand_over(#move{name = Name} = Move, Ledgers, Server) ->
    try
        [rabbit_classic_queue:confirm_to_sender(Sender, Name, [Number]) || {Sender, Number} <- maps:values(queue_field(unconfirmed, Server))],
        await_publishes(Move),
        pass_on(Move, [Delivery || {_, {'$gen_cast', {deliver, Delivery, _}}} <- priority_queue:to_list(field(mailbox, Server))] ++ arrived()),
        detach_channels(Move, Server),
        discard(Move, Server, lists:any(fun(#ledger{shared = Shared}) -> Shared end, maps:values(Ledgers)),
                fun(Closing) -> rabbit_amqqueue_process:terminate({shutdown, moved}, field(state, Closing)) end),
        poll(500, 0, fun() -> pass_on(Move, arrived()) =:= none end)
    after
        leave(moved)
    end.
