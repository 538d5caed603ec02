%% Runs on the source, and gives ok or why it failed. A move that outlives its job is given up.
move(Module, Job, Nodes, Record, Target) ->
    {ok, Outcome} = await_task(start_task(fun() ->
        try relocate(Module, Job, Nodes, Record, Target), ok catch Class:Why:Stack -> explain(Class, Why, Stack) end
    end), infinity),
    Outcome.

relocate(Module, Job, Nodes, Record, Target) ->
    Old = amqqueue:get_pid(Record),
    is_process_alive(Old) orelse throw("its process is not running"),
    Nexts = visit(Old, fun(Server) -> {[{Priority, field(next, Part)} || {Priority, Part} <- parts(Server)], Server} end),
    Base = (lists:max([Next || {_, Next} <- Nexts]) div 65536 + 5) * 65536,
    Coordinator = self(),
    Link = spawn(fun() -> [erlang:monitor(process, Pid) || Pid <- [Coordinator, Job]], forward() end),
    Begun = #move{module = Module, nodes = Nodes, name = amqqueue:get_name(Record), old = Old, coordinator = Coordinator,
                  link = Link, base = Base, skew = skew(Target)},
    Move = Begun#move{new = on(Target, Module, start_target, [Begun])},
    Ended = erlang:monitor(process, Move#move.new),
    try
        copy(Move, maps:from_list([{Priority, #ledger{head = Base, seen = Next}} || {Priority, Next} <- Nexts]), {unsynced, os:system_time(second)})
    catch throw:Why ->
        exit(Link, kill),
        case owner(Move#move.name) =:= Move#move.new of
            true -> is_alive(Move#move.new) orelse throw([atom_to_list(Target), " stopped as it took the queue over, and has its messages"]);
            false ->
                receive {'DOWN', Ended, process, _, _} -> ok after 10000 -> ok end,
                throw(Why)
        end
    after
        await_janitors()
    end.

on(Node, Module, Function, Arguments) ->
    case rpc:call(Node, Module, Function, Arguments, 600000) of
        {badrpc, nodedown} -> throw([atom_to_list(Node), " cannot be reached"]);
        {badrpc, Why} -> throw([atom_to_list(Node), ": ", explain(error, Why, [])]);
        {failed, Why} -> throw([atom_to_list(Node), ": ", Why]);
        Result -> Result
    end.

%% A message expires at a time of its node's clock. The quickest of a few calls tells the difference best.
skew(Target) ->
    Samples = [begin
                   Before = os:system_time(microsecond),
                   There = on(Target, os, system_time, [microsecond]),
                   After = os:system_time(microsecond),
                   {After - Before, There - (Before + After) div 2}
               end || _ <- [1, 2, 3]],
    element(2, lists:min(Samples)).

forward() ->
    receive
        {'DOWN', _, process, _, _} -> ok;
        {New, Request} -> New ! Request, forward()
    end.

%% A new process that already serves answers this with an error, where it would crash on anything else.
request(From, Request) -> {'$with_state', From, {move, Request}}.

send(#move{link = Link, new = New}, From, Request) -> Link ! {New, request(From, Request)}.

await_reply(_, none) ->
    ok;
await_reply(#move{new = New}, Tag) ->
    Watch = erlang:monitor(process, New),
    Node = atom_to_list(node(New)),
    receive
        {Tag, Reply} -> erlang:demonitor(Watch, [flush]), Reply;
        {given_up, New, Why} -> throw([Node, ": ", Why]);
        {'DOWN', Watch, process, _, _} -> throw([Node, " stopped, or cannot be reached"])
    after 120000 -> throw([Node, " has stored nothing for two minutes"])
    end.

%% It ends by a throw, since the old process ends in the switch.
copy(Move, Ledgers, Files) -> copy(Move, Ledgers, Files, none, {infinity, 0}).

%% One change is on its way while the next is read. Least is the smallest lag so
%% far, and Since counts the visits after it.
copy(Move, Ledgers, Files, Earlier, {Least, Since}) when Since < 16 ->
    From = {self(), make_ref()},
    %% A queue that is never idle would confirm only by its timer.
    Move#move.old ! timeout,
    {Lag, Advanced} = visit(Move#move.old, fun(Server) ->
        {Changes, Behind, Next, Read} = advance(Ledgers, Server),
        send(Move, From, {change, Changes, none}),
        {{Behind, Next}, Read}
    end),
    await_reply(Move, Earlier),
    case Lag of
        0 -> await_reply(Move, element(2, From)), caught_up(Move, Advanced, Files);
        _ -> copy(Move, Advanced, Files, element(2, From), progress(Lag, Least, Since))
    end;
%% Publishers outrun the copy, and so have to wait for it in turns.
copy(Move, Ledgers, Files, Earlier, Progress) ->
    await_reply(Move, Earlier),
    hold(Move, Ledgers, Files, Progress).

progress(Lag, Least, _) when Lag < Least -> {Lag, 0};
progress(_, Least, Since) -> {Least, Since + 1}.

%% RabbitMQ leaves much to the system's cache. A backlog that was safe from a power cut must stay so.
caught_up(#move{module = Module, new = New, name = Name} = Move, Ledgers, {unsynced, Began}) ->
    ok = on(node(New), Module, sync_files, [Name, Began + Move#move.skew div 1000000 - 2]),
    copy(Move, Ledgers, synced);
caught_up(Move, Ledgers, synced) ->
    hold(Move, Ledgers, synced, {infinity, 0}).

hold(Move, Ledgers, Files, {Least, Since}) ->
    Move#move.old ! timeout,
    {Lag, Advanced} = visit(Move#move.old, fun(Server) -> catch_up(Move, Ledgers, Files, now_ms() + 150, Server) end),
    Tag = make_ref(),
    send(Move, {self(), Tag}, {change, [], none}),
    await_reply(Move, Tag),
    case Lag of
        0 -> caught_up(Move, Advanced, Files);
        refused -> throw("its record could not be changed");
        _ when Since > 200 -> throw("the copy does not catch up with its publishers");
        late -> copy(Move, Advanced, Files, none, {Least, Since + 10});
        _ -> copy(Move, Advanced, Files, none, progress(Lag, Least, Since))
    end.

await_janitors() ->
    receive {janitor, Pid} ->
        Watch = erlang:monitor(process, Pid),
        receive {'DOWN', Watch, process, _, _} -> await_janitors() end
    after 0 -> ok
    end.
