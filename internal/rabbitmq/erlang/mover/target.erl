%% Starts the new process, and gives it once it waits for requests. Its usual
%% start would write the record, so it is set up from inside instead.
start_target(#move{name = Name, old = Old} = Move) ->
    try
        poll(5000, 10, fun() -> owner(Name) =:= Old end) orelse throw("it has another record of the queue"),
        {ok, Record} = rabbit_amqqueue:lookup(Name),
        New = case erlang:function_exported(rabbit_amqqueue_sup_sup, start_queue_process, 2) of
            true -> rabbit_amqqueue_sup_sup:start_queue_process(node(), Record);
            false -> rabbit_amqqueue_sup_sup:start_queue_process(node(), Record, declare)
        end,
        Caller = self(),
        Watch = erlang:monitor(process, New),
        enter(New, fun(Server) -> become_target(Move#move{new = New}, Caller, Server) end),
        receive
            {started, New} -> New;
            {'DOWN', Watch, process, _, {shutdown, Reason}} when is_list(Reason) -> throw(Reason);
            {'DOWN', Watch, process, _, _} -> throw("the queue's process did not start")
        end
    catch Class:Why:Stack -> {failed, explain(Class, Why, Stack)}
    end.

become_target(#move{name = Name} = Move, Caller, Blank) ->
    Server = try open(Move, Blank) catch Class:Why:Stack -> leave(explain(Class, Why, Stack)) end,
    Watches = [erlang:monitor(process, Pid) || Pid <- [Move#move.old, Move#move.link]],
    Caller ! {started, self()},
    Serving = try serve(#target{move = Move, server = Server})
              catch Failure:Reason:Trace ->
                  %% If the record names this process, its supervisor recovers it from its files.
                  owner(Name) =:= self() andalso exit(self(), kill),
                  leave(explain(Failure, Reason, Trace))
              end,
    [erlang:demonitor(Watch, [flush]) || Watch <- Watches],
    unlock(Name),
    %% Any message makes it start its timers and report its figures.
    gen_server2:cast(self(), notify_decorators),
    Serving.

open(#move{name = Name, base = Base}, Blank) ->
    lock(Name, 5) orelse throw("an earlier copy of the queue is still open"),
    {{ok, rabbit_priority_queue}, Record} = {application:get_env(rabbit, backing_queue_module), queue_field(record, Blank)},
    rabbit_priority_queue:delete_crashed(Record),
    Opened = set_queue_field(backing, rabbit_priority_queue:init(Record, new, callback()), set_queue_field(module, rabbit_priority_queue, Blank)),
    [true = filename:join([unicode:characters_to_list(index_directory(Part))]) =:= directory(node(), part_name(Name, Priority))
     || {Priority, Part} <- parts(Opened)],
    map_parts(fun(_, Part) -> set_mode(lazy, set(undelivered, Base, set(next, Base, Part))) end, Opened).

%% The queue keeps this fun for life, so it cannot be one of this module.
callback() ->
    {ok, Tokens, _} = erl_scan:string("fun(Module, Work) -> Run(Queue, Module, Work) end."),
    {ok, [Expression]} = erl_parse:parse_exprs(Tokens),
    element(2, erl_eval:expr(Expression, [{'Queue', self()}, {'Run', fun rabbit_amqqueue:run_backing_queue/3}])).

%% Before 3.12, only a lazy queue keeps its backlog out of memory.
set_mode(Mode, Part) ->
    case erlang:function_exported(rabbit_variable_queue, set_queue_mode, 2) of
        true -> rabbit_variable_queue:set_queue_mode(Mode, Part);
        false -> Part
    end.

%% Returns once the process is RabbitMQ's. Publishes to it wait in its mailbox until then.
serve(#target{move = #move{old = Old, link = Link} = Move, server = Server, stage = Stage} = Target) ->
    Parent = field(parent, Server),
    receive
        {'$with_state', {Pid, Tag}, {move, Request}} ->
            {Reply, Next} = answer(Request, Target),
            Pid ! {Tag, Reply},
            serve(Next);
        {'EXIT', Parent, _} = Stop when Stage =:= serving -> self() ! Stop, Server;
        {'EXIT', Parent, _} -> abandon(Server);
        {'DOWN', _, process, Old, _} when Stage =:= serving -> Server;
        {'DOWN', _, process, Link, _} when Stage =:= serving -> serve(Target);
        {'DOWN', _, process, Pid, _} when Pid =:= Old orelse Pid =:= Link, Stage =:= copying -> give_up(Target, "the move was ended");
        {'DOWN', _, process, Pid, _} when Pid =:= Old; Pid =:= Link ->
            Owner = settle(Server, fun() -> forbid(Move) end),
            %% Across a partition, Mnesia may have decided otherwise.
            case {Owner =:= self(), lists:member(node(Old), nodes())} of
                {true, _} when Pid =:= Old -> (take_over(Target))#target.server;
                {true, _} -> serve(take_over(Target));
                {false, true} when is_pid(Owner) -> give_up(Target, "the move was ended");
                {false, _} -> abandon(Server)
            end
    after case Stage of serving -> 5000; _ -> infinity end -> Server
    end.

answer({change, Changes, Last}, #target{move = Move, server = Server, stage = Stage} = Target) when Stage =/= serving ->
    try
        await_room(),
        Changed = store(Move, Changes, Server),
        case Last of
            none -> {stored, Target#target{server = Changed, stage = copying}};
            _ -> {stored, Target#target{server = verify(Last, Changed), stage = complete, last = Last}}
        end
    catch Class:Why:Stack -> give_up(Target, explain(Class, Why, Stack))
    end;
answer(take_over, Target) ->
    {serving, take_over(Target)};
answer({publish, Deliveries}, #target{server = Server, stage = serving} = Target) ->
    {published, Target#target{server = publish_late(Deliveries, Server)}}.

await_room() ->
    Alarms = fun() -> [Resource || {{resource_limit, Resource, Node}, _} <- rabbit_alarm:get_alarms(), Node =:= node()] end,
    poll(20000, 100, fun() -> Alarms() =:= [] end) orelse throw("it has a memory or disk alarm").

give_up(#target{move = Move, server = Server}, Why) ->
    Move#move.coordinator ! {given_up, self(), Why},
    try
        discard(Move, Server, true, fun(Closing) -> rabbit_priority_queue:terminate({shutdown, moved}, queue_field(backing, Closing)) end)
    after
        leave(Why)
    end.
