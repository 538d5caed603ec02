%% Works out, inside the old process, what the target must do next.
%%
%% A message's ID never changes, and new ones are higher. So below the cursor the
%% target has every message that the source has, and perhaps more. When the
%% cursor is at the end and both have as many, they have the same.

%% Gives a change for each part, and how far the target is behind once it has made them.
advance(Ledgers, Server) ->
    {Steps, _} = lists:mapfoldl(fun({Priority, Part}, Budget) ->
        View = view(Part),
        {Publish, Copied, Read, Left} = copy_more(maps:get(Priority, Ledgers), View, Part, Budget),
        {Take, Acks, Trimmed, Checked} = trim(Copied, View, Read),
        {{Priority, {Publish, Take, Acks}, Trimmed, Checked, lag(Trimmed, View, Checked)}, Left}
    end, 4 bsl 20, parts(Server)),
    {[{Priority, Change} || {Priority, Change, _, _, _} <- Steps],
     lists:sum([Lag || {_, _, _, _, Lag} <- Steps]),
     maps:from_list([{Priority, Ledger} || {Priority, _, Ledger, _, _} <- Steps]),
     set_parts([{Priority, Part} || {Priority, _, _, Part, _} <- Steps], Server)}.

%% Budget is in bytes. A visit takes more when much has arrived since the last,
%% and when much is in memory, all of which it has to go through.
copy_more(#ledger{head = Head, ready = Ready} = Ledger, _, Part, Budget) when Budget =< 0 ->
    {{Head + Ready, []}, Ledger, Part, Budget};
copy_more(#ledger{cursor = Cursor, head = Head, ready = Ready} = Ledger, View, Part, Budget) ->
    Scale = min(8, 1 + (View#view.next - Ledger#ledger.seen) div 256 + rabbit_variable_queue:info(messages_ram, Part) div 65536),
    From = lowest(Cursor, [View#view.pending | View#view.ready], View),
    To = min(View#view.next, (From div segment() + Scale) * segment()),
    {Found, Indexed} = entries(From, To, View, Part),
    {Entries, Reached, Left} = within(Found, To, Budget * Scale, []),
    {Bodies, Read} = bodies(Entries, Indexed),
    {{Head + Ready, Bodies},
     Ledger#ledger{cursor = Reached, seen = View#view.next, ready = Ready + length(Entries),
                   runs = lists:foldl(fun extend/2, Ledger#ledger.runs, Entries),
                   shared = Ledger#ledger.shared orelse lists:any(fun is_shared/1, Entries)},
     Read, Left div Scale}.

within([], To, Budget, Taken) -> {lists:reverse(Taken), To, Budget};
within([#msg_status{id = ID} | _], _, Budget, Taken) when Budget =< 0 -> {lists:reverse(Taken), ID, Budget};
within([#msg_status{properties = #message_properties{size = Size}} = Entry | Rest], To, Budget, Taken) ->
    within(Rest, To, Budget - Size - 256, [Entry | Taken]).

is_shared(#msg_status{persistent = Persistent, place = Place}) -> Persistent andalso Place =:= rabbit_msg_store.

extend(#msg_status{id = ID}, Runs) ->
    case queue:out_r(Runs) of
        {{value, {From, ID}}, Earlier} -> queue:in({From, ID + 1}, Earlier);
        _ -> queue:in({ID, ID + 1}, Runs)
    end.

%% A queue gives up messages only at its head. So the target takes them from
%% there, up to the last that has gone or is with a consumer, acknowledges those
%% that have gone, and holds the others until the switch.
trim(#ledger{held = Held} = Ledger, View, Part) ->
    {Live, Checked} = still_there(maps:keys(Held), View, Part),
    Kept = Ledger#ledger{held = maps:with(Live, Held)},
    {IDs, Gone, Walked} = at_head(Kept, View, Checked),
    #ledger{head = Head, ready = Ready, runs = Runs} = Kept,
    Take = length(IDs),
    Taken = maps:from_list(lists:zip(IDs, lists:seq(Head, Head + Take - 1))),
    {Take, maps:values(maps:without(Live, Held)) ++ maps:values(maps:with(Gone, Taken)),
     Kept#ledger{head = Head + Take, ready = Ready - Take, runs = drop_ids(Take, Runs),
                 held = maps:merge(Kept#ledger.held, maps:without(Gone, Taken))},
     Walked}.

still_there([], _, Part) ->
    {[], Part};
still_there(IDs, #view{ready = Ready, pending = Pending} = View, Part) ->
    Highest = lists:max(IDs),
    InMemory = maps:from_list([{ID, true} || List <- [Pending | Ready], #msg_status{id = ID} <- List, ID =< Highest]),
    lists:foldl(fun(ID, {Live, Open}) when is_map_key(ID, InMemory) -> {[ID | Live], Open};
                   (ID, {Live, Open}) ->
                       {Found, Read} = entries(ID, ID + 1, View#view{ready = [], pending = []}, Open),
                       {[ID || Found =/= []] ++ Live, Read}
                end, {[], Part}, IDs).

%% The IDs to take, and those of them that have gone.
at_head(#ledger{ready = 0}, _, Part) ->
    {[], [], Part};
at_head(#ledger{runs = Runs} = Ledger, View, Part) ->
    {First, _} = queue:head(Runs),
    Delivered = above_pending(View),
    Touched = max(Delivered, lowest(0, View#view.ready, View)),
    Surplus = Ledger#ledger.cursor >= View#view.next andalso surplus(Ledger, Part) > 0,
    To = if First < Touched -> min(Touched, First + 8 * segment());
            %% A requeued message hides those that went after it.
            Surplus -> First + segment();
            true -> First
         end,
    IDs = ids_below(To, Runs),
    {Found, Read} = if IDs =:= [] -> {[], Part}; true -> entries(First, To, View, Part) end,
    Gone = ordsets:subtract(IDs, [ID || #msg_status{id = ID} <- Found]),
    End = case Gone of
        [] when Surplus -> To;
        [] -> Delivered;
        _ -> max(Delivered, lists:last(Gone) + 1)
    end,
    {[ID || ID <- IDs, ID < End], Gone, Read}.

above_pending(#view{pending = Pending}) -> lists:max([0 | [ID + 1 || #msg_status{id = ID} <- Pending]]).

surplus(#ledger{ready = Ready, held = Held}, Part) -> Ready + map_size(Held) - rabbit_variable_queue:depth(Part).

ids_below(To, Runs) ->
    case queue:out(Runs) of
        {{value, {From, End}}, Later} when From < To -> lists:seq(From, min(End, To) - 1) ++ ids_below(To, Later);
        _ -> []
    end.

count_below(To, Runs) -> lists:sum([min(End, To) - From || {From, End} <- queue:to_list(Runs), From < To]).

drop_ids(0, Runs) ->
    Runs;
drop_ids(Count, Runs) ->
    case queue:out(Runs) of
        {{value, {From, End}}, Later} when End - From > Count -> queue:in_r({From + Count, End}, Later);
        {{value, {From, End}}, Later} -> drop_ids(Count - (End - From), Later)
    end.

%% 0 only when the target has exactly the part's messages, and holds those that consumers have.
lag(#ledger{cursor = Cursor}, #view{next = Next}, _) when Cursor < Next ->
    Next - Cursor;
lag(Ledger, View, Part) ->
    Surplus = surplus(Ledger, Part),
    Surplus >= 0 orelse throw("it counts more messages than its index has"),
    Surplus + count_below(above_pending(View), Ledger#ledger.runs).

%% What the target checks its copy against, and needs in order to serve.
summary(Ledgers, Server) ->
    maps:from_list([{Priority, part_summary(maps:get(Priority, Ledgers), Part)} || {Priority, Part} <- parts(Server)]).

part_summary(#ledger{held = Held, head = Head, runs = Runs}, Part) ->
    Requeued = [ID + 1 || List <- (view(Part))#view.ready, #msg_status{id = ID, delivered = true} <- List],
    #{depth => rabbit_variable_queue:depth(Part), bytes => rabbit_variable_queue:info(message_bytes, Part), held => maps:values(Held),
      undelivered => Head + count_below(lists:max([field(undelivered, Part) | Requeued]), Runs)}.
