%% Erases every running node of one side together. Raft would pull a node that
%% was erased alone back into its old cluster.
Side = Atoms(Arg(nodes)),
Serving = [Node || Node <- Side, On(Node, rabbit_boot_state, get, []) =:= ready],
Unconsented = Serving -- Atoms(Arg(consented)),
Key = fun(#{label := Label, digest := Digest}) -> Text([Label, ":", integer_to_list(Digest)]) end,
AllJudged = fun(Defined) ->
    lists:map(Key, lists:filter(fun(#{default := Default}) -> not Default end, Defined)) -- binary:split(Arg(judged), <<" ">>, [global]) =:= []
end,
Lacking = fun(Replica) -> maps:get(Arg(survivor), maps:get(uncopied, Replica, #{}), maps:get(messages, Replica, null)) end,
CheckBlank = fun(Node) ->
    #{clients := Clients, replicas := Held, local := Local, definitions := Defined} = RunOn(Node, inventory, #{definitions => true, bookmarks => true}),
    Found = ["a client" || Clients =/= 0] ++
            ["messages" || lists:any(fun(Replica) -> Lacking(Replica) =/= 0 end, maps:values(Held))] ++
            [Item || #{label := Item} <- Local] ++
            ["a new definition" || not AllJudged(Defined)],
    Found =:= [] orelse Fail([atom_to_list(Node), " is no longer blank: it has ", lists:join(", ", Found)])
end,
[CheckSetAside(Node, "join") || Node <- Side],

%% The last look. A client of any node of the side could publish to the others.
StillSuspended = [Suspend(Node, #{idle => lists:member(Node, Unconsented)}) || Unconsented =/= [], Node <- Serving],
lists:foreach(CheckBlank, Unconsented),
[Check() || Check <- StillSuspended],

OnFailure(fun() -> Parallel(StartApp, Serving, 60000) end),
lists:foreach(StopApp, Serving),
maps:from_list([{Node, SetAside(Node, "join")} || Node <- Side]).
