%% Erases every running node of one side together. Raft would pull a node that
%% was erased alone back into its old cluster.
Side = Atoms(Arg(nodes)),
Serving = [Node || Node <- Side, On(Node, rabbit_boot_state, get, []) =:= ready],
Unconsented = Serving -- Atoms(Arg(consented)),
Judged = sets:from_list([{Label, Digest} || #{<<"label">> := Label, <<"digest">> := Digest} <- Arg(judged)]),
WasJudged = fun(#{label := Label, digest := Digest, default := Default}) -> Default orelse sets:is_element({Label, Digest}, Judged) end,

%% With the listeners closed, nothing can arrive between the look and the stop.
[On(Node, rabbit_maintenance, suspend_all_client_listeners, []) || Node <- Unconsented],
try
    [begin
         {ok, Tokens, _} = erl_scan:string(unicode:characters_to_list(Arg(inventory))),
         {ok, Expressions} = erl_parse:parse_exprs(Tokens),
         {value, #{clients := Clients, replicas := Held, definitions := Defined}, _} =
             On(Node, erl_eval, exprs, [Expressions, []]),
         Empty = lists:all(fun(Replica) -> maps:get(messages, Replica, null) =:= 0 end, maps:values(Held)),
         (Clients =:= 0 andalso Empty andalso lists:all(WasJudged, Defined))
             orelse Fail([atom_to_list(Node), " is no longer blank"])
     end || Node <- Unconsented]
catch Class:Why ->
    [On(Node, rabbit_maintenance, resume_all_client_listeners, []) || Node <- Unconsented],
    erlang:raise(Class, Why, [])
end,
lists:foreach(StopApp, Serving),
maps:from_list([{Node, Text(element(2, SetAside(Node)))} || Node <- Side]).
