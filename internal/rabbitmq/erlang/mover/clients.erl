%% What the switch owes to publishers and consumers.

%% Returns once no publish is on its way to the old process, or a node has been
%% slow for too long. What comes later is rejected if it asks for a confirm.
await_publishes(#move{module = Module, nodes = Nodes} = Move) ->
    {monitored_by, Watchers} = process_info(self(), monitored_by),
    rpc:multicall(connected(Nodes), Module, await_senders, [Move, lists:usort(lists:filter(fun erlang:is_pid/1, Watchers))], 1000),
    %% A publish to several queues of a node goes through one of its delegates.
    Delegates = [Pid || {_, Pid, _, _} <- supervisor:which_children(delegate_sup), is_pid(Pid)],
    await_task(start_task(fun() -> [gen_server2:with_state(Pid, fun(_) -> ok end) || Pid <- Delegates] end), 200).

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
detach_channels(#move{module = Module, nodes = Nodes} = Move) ->
    Deadline = now_ms() + 100,
    Watches = [element(2, spawn_monitor(node(Channel), Module, detach, [Move, Channel]))
               || {{ch, Channel}, _} <- get(), lists:member(node(Channel), connected(Nodes))],
    [receive {'DOWN', Watch, process, _, _} -> ok after max(0, Deadline - now_ms()) -> ok end || Watch <- Watches].

%% A channel sends an acknowledgement to whichever process has the queue by then.
%% One that the new process does not know can stall a consumer, or crash the queue
%% if it rejects. So the old deliveries are made those of a queue that is gone.
detach(#move{name = {resource, VHost, queue, Queue} = Name, base = Base} = Move, Channel) ->
    Disown = fun({pending_ack, _, _, _, Of, ID} = Pending) when Of =:= Name, ID < Base orelse element(2, ID) < Base ->
                     {ok, setelement(5, Pending, {resource, VHost, queue, <<"amq.moved.", Queue/binary>>})};
                (_) -> no
             end,
    try
        {rabbit_channel, init, 1} = proc_lib:translate_initial_call(Channel),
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
