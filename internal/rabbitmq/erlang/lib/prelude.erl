%% Comes before every program. Args is the caller's JSON document, so no name
%% is ever part of the source.
Arg = fun(Key) -> maps:get(atom_to_binary(Key, utf8), Args, null) end,
Atom = fun(Binary) -> binary_to_atom(Binary, utf8) end,
Atoms = fun(null) -> []; (Binaries) -> lists:map(Atom, Binaries) end,
Text = fun(Chars) -> unicode:characters_to_binary(Chars) end,
Describe = fun(Term) -> Text(io_lib:format("~0tP", [Term, 30])) end,
Fail = fun(Parts) -> throw({failed, Text(Parts)}) end,
%% A failure that trying again cannot cure.
Refuse = fun(Parts) -> throw({refused, Text(Parts)}) end,

%% A function that this version lacks makes the fact unknown, never zero.
Known = fun(Fact) -> try Fact() catch _:_ -> null end end,

%% A process gets a copy of what its fun closes over. In the interpreter, a fun
%% made inside another closes over all that the outer one has used so far, so
%% none that is spawned may be made beside a list of queues.
StartWorker = fun(Work, Caller, Tag, Limit, FirstTask) ->
    Serve = fun Next([]) -> done;
                Next([{Index, Item}]) ->
                    Caller ! {Tag, self(), Index, try Work(Item) catch _:_ -> null end},
                    receive {Tag, Task} -> Next(Task) after Limit -> done end
            end,
    spawn(fun() -> Serve([FirstTask]) end)
end,
Collect = fun More(_, _, 0, _, Done) -> Done;
              More(Tag, Deadline, Left, Waiting, Done) ->
                  receive {Tag, Worker, Index, Result} ->
                      Worker ! {Tag, lists:sublist(Waiting, 1)},
                      More(Tag, Deadline, Left - 1, case Waiting of [] -> []; _ -> tl(Waiting) end, Done#{Index => Result})
                  after max(0, Deadline - erlang:monotonic_time(millisecond)) -> Done
                  end
          end,
%% Maps Work over Items, Width at a time. An item that fails or is late gives null.
Pool = fun(Width, Work, Items, Limit) ->
    Tag = make_ref(),
    Deadline = erlang:monotonic_time(millisecond) + Limit,
    Indexes = lists:seq(1, length(Items)),
    {First, Waiting} = lists:split(min(Width, length(Items)), lists:zip(Indexes, Items)),
    Workers = [StartWorker(Work, self(), Tag, Limit, Task) || Task <- First],
    Results = Collect(Tag, Deadline, length(Items), Waiting, #{}),
    map_size(Results) < length(Items) andalso [exit(Worker, kill) || Worker <- Workers],
    [maps:get(Index, Results, null) || Index <- Indexes]
end,
Parallel = fun(Work, Items, Limit) -> Pool(128, Work, Items, Limit) end,
Within = fun(Limit, Fact) -> hd(Parallel(fun(_) -> Fact() end, [once], Limit)) end,

%% Polls until Check is true, and says whether it became so.
Eventually = fun(Limit, Check) ->
    Deadline = erlang:monotonic_time(millisecond) + Limit,
    Poll = fun Again() ->
        Known(Check) =:= true orelse
            (erlang:monotonic_time(millisecond) < Deadline andalso timer:sleep(25) =:= ok andalso Again())
    end,
    Poll()
end,

%% Reading a flag would build the registry, which is the boot's own job.
Store = fun() ->
    true = rabbit_ff_registry:is_registry_initialized(),
    case rabbit_feature_flags:is_enabled(khepri_db, non_blocking) of
        true -> khepri;
        false -> mnesia
    end
end,
RaMembers = fun(Name) ->
    {ok, Servers, _} = ra:members({local, {Name, node()}}, 1500),
    [Member || {_, Member} <- Servers]
end,
Members = fun() ->
    case Store() of
        khepri -> RaMembers(rabbitmq_metadata);
        mnesia -> rabbit_mnesia:cluster_nodes(all)
    end
end,
Global = fun(Name) ->
    case rabbit_runtime_parameters:value_global(Name) of not_found -> null; Value -> Value end
end,
DataDir = fun(Context) -> maps:get(mnesia_dir, Context, maps:get(data_dir, Context, undefined)) end.
