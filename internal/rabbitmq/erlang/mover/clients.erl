%% What the switch owes to publishers and consumers.

%% Whoever has published to the old process watches it.
senders() ->
    {monitored_by, Watchers} = process_info(self(), monitored_by),
    lists:usort(lists:filter(fun erlang:is_pid/1, Watchers)).

%% A publish to several queues of another node goes through a delegate there, and
%% on older versions one to a single queue goes straight. So when this queue leaves,
%% a publish to one that stays could overtake the one before it. Channels pause
%% until they see the switch, and the delegates are emptied before it.
keep_order(#move{module = Module, nodes = Nodes} = Move, Senders) ->
    Remote = [Node || Node <- connected(Nodes) -- [node()], lists:any(fun(Pid) -> node(Pid) =:= Node end, Senders)],
    rpc:multicall(Remote, Module, pause_channels, [Move, Senders], 300),
    empty_delegates().

empty_delegates() ->
    await_task(start_task(fun() ->
        [gen_server2:with_state(Pid, fun(_) -> ok end) || {_, Pid, _, _} <- supervisor:which_children(delegate_sup)]
    end), 200).

%% Runs on each node. The pause ends by itself, and a channel that is in a call is not waited for long.
pause_channels(#move{name = Name, old = Old}, Senders) ->
    Caller = self(),
    Holder = spawn(fun() -> poll(700, 1, fun() -> owner(Name) =/= Old end), timer:sleep(1) end),
    Pause = fun(Server) ->
        Watch = erlang:monitor(process, Holder),
        Caller ! {paused, self()},
        receive {'DOWN', Watch, process, _, _} -> Server end
    end,
    Channels = [Pid || Pid <- Senders, node(Pid) =:= node(), is_channel(Pid)],
    Nobody = nobody(),
    [Channel ! {system, Nobody, {replace_state, Pause}} || Channel <- Channels],
    Deadline = now_ms() + 100,
    [receive {paused, Channel} -> ok after max(0, Deadline - now_ms()) -> ok end || Channel <- Channels].

is_channel(Pid) -> proc_lib:translate_initial_call(Pid) =:= {rabbit_channel, init, 1}.

%% Returns once no publish is on its way to the old process, or a node has been
%% slow for too long. What comes later is rejected if it asks for a confirm.
await_publishes(#move{module = Module, nodes = Nodes} = Move) ->
    rpc:multicall(connected(Nodes), Module, await_senders, [Move, senders()], 1000),
    empty_delegates().

connected(Nodes) -> [Node || Node <- Nodes, lists:member(Node, [node() | nodes()])].

%% Runs on each node. A sender looks the queue up for each message, so it is past
%% the old record once it rests or has done the work of many messages. It is not
%% asked, since it may be in a call to the queue.
await_senders(#move{name = Name, new = New}, Senders) ->
    poll(800, 1, fun() -> owner(Name) =:= New end),
    %% For senders that the queue does not know, such as one that dead-letters to it.
    timer:sleep(3),
    Busy = [{Pid, Done} || Pid <- Senders, node(Pid) =:= node(), {reductions, Done} <- [process_info(Pid, reductions)]],
    lists:foreach(fun({Pid, Before}) ->
        poll(800, 1, fun() ->
            case process_info(Pid, [status, reductions]) of
                [{status, Status}, {reductions, Done}] -> Status =:= waiting orelse Done > Before + 100000;
                undefined -> true
            end
        end)
    end, Busy).

arrived() ->
    receive {'$gen_cast', {deliver, Delivery, _}} -> [Delivery | arrived()] after 0 -> [] end.

%% A channel takes a confirm only from the process that it sent the message to.
pass_on(_, []) ->
    none;
pass_on(#move{name = Name, new = New}, Deliveries) ->
    call(New, {publish, [Delivery#delivery{mandatory = false, sender = self(), number = {Sender, Number}, flow = noflow}
                         || #delivery{sender = Sender, number = Number} = Delivery <- Deliveries]}),
    relay(Name).

relay(Name) ->
    Answer = receive
        {'$gen_cast', {queue_event, Name, Event}} -> Event;
        %% 3.10 without the flag quorum_queue.
        {'$gen_cast', {Kind, _, _} = Event} when Kind =:= confirm; Kind =:= reject_publish -> Event
    after 0 -> none
    end,
    case Answer of
        {confirm, Numbers, _} ->
            [rabbit_classic_queue:confirm_to_sender(Sender, Name, [Number]) || {Sender, Number} <- lists:sort(Numbers)],
            relay(Name);
        {reject_publish, {Sender, Number}, _} -> rabbit_classic_queue:send_rejection(Sender, Name, Number), relay(Name);
        none -> relayed
    end.

%% Waits only a moment for channels, which may be in a call to either process.
detach_channels(#move{module = Module, nodes = Nodes} = Move, Server) ->
    Delivered = maps:from_list([{Priority, above_pending(view(Part))} || {Priority, Part} <- parts(Server)]),
    Deadline = now_ms() + 100,
    Watches = [element(2, spawn_monitor(node(Channel), Module, detach, [Move, Delivered, Channel]))
               || {{ch, Channel}, _} <- get(), lists:member(node(Channel), connected(Nodes))],
    [receive {'DOWN', Watch, process, _, _} -> ok after max(0, Deadline - now_ms()) -> ok end || Watch <- Watches].

%% A channel sends an acknowledgement to whichever process has the queue by then.
%% One that the new process does not know can stall a consumer, or crash the queue
%% if it rejects. So the old deliveries are made those of a queue that is gone.
detach(#move{name = {resource, VHost, queue, Queue} = Name} = Move, Delivered, Channel) ->
    Disown = fun({pending_ack, _, _, _, Of, ID} = Pending)
                   when Of =:= Name, ID < map_get(none, Delivered); Of =:= Name, element(2, ID) < map_get(element(1, ID), Delivered) ->
                     {ok, setelement(5, Pending, {resource, VHost, queue, <<"amq.moved.", Queue/binary>>})};
                (_) -> no
             end,
    try
        true = is_channel(Channel),
        visit(Channel, fun(Server) -> {ok, set(state, rewrite(Disown, field(state, Server)), Server)} end),
        erlang:function_exported(rabbit_amqqueue, set_ram_duration_target, 2) andalso spawn(fun() -> catch announce(Move, Channel) end)
    catch _:_ -> ok
    end.

%% Before 4.0, a channel that has published to the new process overlooks the end
%% of the old one, and its consumers would wait for ever. It is told again.
announce(#move{name = Name, old = Old}, Channel) ->
    Watch = erlang:monitor(process, Old),
    receive {'DOWN', Watch, process, _, _} -> ok end,
    Point = fun(#{Name := Context} = Contexts) when element(1, Context) =:= ctx ->
                    Last = tuple_size(Context),
                    {ok, Contexts#{Name := setelement(Last, Context, setelement(2, element(Last, Context), Old))}};
               (_) -> no
            end,
    visit(Channel, fun(Server) ->
        State = field(state, Server),
        Stranded = [Record || Consumers <- tuple_to_list(State), is_map(Consumers), {Record, _} <- maps:values(Consumers),
                              element(1, Record) =:= amqqueue, amqqueue:get_pid(Record) =:= Old],
        case Stranded of
            [] -> {ok, Server};
            _ -> {ok, set(state, element(2, rabbit_channel:handle_cast({queue_event, Name, {down, Old, {shutdown, moved}}}, rewrite(Point, State))), Server)}
        end
    end).
