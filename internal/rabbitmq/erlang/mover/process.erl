%% Has Work run inside a local gen_server2, after what is in its mailbox. Work
%% gets the server's whole state and returns it.
enter(Pid, Work) ->
    Nobody = nobody(),
    Pid ! {'$with_state', Nobody, fun(_) -> self() ! {system, Nobody, {replace_state, Work}} end}.

%% An address for replies that would copy a server's whole state.
nobody() ->
    {Dead, Watch} = spawn_monitor(fun() -> ok end),
    receive {'DOWN', Watch, process, _, _} -> {Dead, make_ref()} end.

%% As enter/2, for Work that gives {Result, State}. It throws what Work throws.
visit(Pid, Work) ->
    Caller = self(),
    Watch = erlang:monitor(process, Pid),
    enter(Pid, fun(Server) ->
        try Work(Server) of
            {Result, Changed} -> Caller ! {Watch, {ok, Result}}, Changed
        catch Class:Why:Stack -> Caller ! {Watch, {error, explain(Class, Why, Stack)}}, Server
        end
    end),
    receive
        {Watch, {ok, Result}} -> erlang:demonitor(Watch, [flush]), Result;
        {Watch, {error, Why}} -> throw(Why);
        {'DOWN', Watch, process, _, _} -> throw("its process ended")
    after 600000 -> throw("its process did not answer")
    end.

%% The reason is cut to its tag, since the rest may hold messages.
explain(throw, Why, _) when is_list(Why) -> Why;
explain(Class, Why, Stack) when is_tuple(Why), tuple_size(Why) > 0 -> explain(Class, element(1, Why), Stack);
explain(Class, Why, Stack) ->
    Places = [{Module, Function} || {Module, Function, _, _} <- lists:sublist(Stack, 3)],
    lists:flatten(io_lib:format("~w ~0tP in ~w", [Class, Why, 5, Places])).

%% A queue process crashes on any message that it does not know, so whatever may
%% answer late is left to another process.
start_task(Work) -> spawn_monitor(fun() -> exit(try {ok, Work()} catch _:_ -> failed end) end).

await_task({Pid, Watch}, Limit) ->
    receive
        {'DOWN', Watch, process, _, {ok, Result}} -> {ok, Result};
        {'DOWN', Watch, process, _, _} -> failed
    after Limit -> erlang:demonitor(Watch, [flush]), exit(Pid, kill), late
    end.

%% Ends a queue process without its terminate callback. Its supervisor does not
%% start it again, and channels reject what it has not confirmed.
leave(Why) ->
    process_flag(trap_exit, false),
    exit(self(), {shutdown, Why}),
    receive after infinity -> ok end.

now_ms() -> erlang:monotonic_time(millisecond).

%% Polls until Check is true, and says whether it became so.
poll(Limit, Pause, Check) -> poll_until(now_ms() + Limit, Pause, Check).

poll_until(Deadline, Pause, Check) ->
    Check() orelse (now_ms() < Deadline andalso timer:sleep(Pause) =:= ok andalso poll_until(Deadline, Pause, Check)).
