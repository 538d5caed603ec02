%% Copies this node's retained MQTT messages to heirs, and deletes none.
%%
%% RabbitMQ dates only the messages that expire. So that a later handover can tell
%% a copy from what clients have published since, the copy carries a note in place
%% of its packet ID, which no version reads from the store. The note lists the
%% members that may have had another message on the topic. What a client has
%% published on any other node is newer than the copy.
Retained = fun({mqtt_msg, _, QoS, Topic, _, ID, Payload}) ->
                   #{qos => QoS, topic => Topic, id => ID, payload => iolist_to_binary(Payload), properties => #{}, since => undefined};
              ({mqtt_msg, _, QoS, Topic, _, ID, Payload, Properties, Since}) ->
                   #{qos => QoS, topic => Topic, id => ID, payload => iolist_to_binary(Payload), properties => Properties, since => Since}
           end,
ShiftClock = fun(#{since := Since} = Message, Seconds) when is_integer(Since) -> Message#{since := Since + Seconds};
                (Message, _) -> Message
             end,
RowFor = fun(#{has_properties := HasProperties, ahead := Ahead}, Message) ->
    #{qos := QoS, topic := Topic, id := ID, payload := Payload, properties := Properties, since := Since} = ShiftClock(Message, Ahead),
    list_to_tuple([mqtt_msg, true, QoS, Topic, false, ID, Payload] ++ [Field || HasProperties, Field <- [Properties, Since]])
end,
HasExpired = fun(#{properties := #{'Message-Expiry-Interval' := Life}, since := Since}) -> Since + Life =< os:system_time(second);
                (_) -> false
             end,
%% Whether a message on a node is known to be newer than another. Dates are whole seconds of two clocks.
Supersedes = fun(_, #{since := Later}, #{since := Earlier}) when is_integer(Later), is_integer(Earlier), abs(Later - Earlier) > 1 ->
                     Later > Earlier;
                (_, #{id := {handed_over, _}}, _) -> false;
                (Node, _, #{id := {handed_over, Doubtful}}) -> not lists:member(Node, Doubtful);
                (_, _, _) -> false
             end,
%% An heir needs the message, has it or a newer one, or keeps one whose age cannot be told.
Verdict = fun(#{has_properties := false}, #{properties := Properties}, _) when map_size(Properties) > 0 -> undecided;
             (_, _, none) -> needs;
             (#{node := Node, ahead := Ahead}, Own, Row) ->
                 Theirs = ShiftClock(Retained(Row), -Ahead),
                 Content = [qos, payload, properties],
                 Same = maps:with(Content, Own) =:= maps:with(Content, Theirs),
                 %% The same message, published again, expires later.
                 Replaces = Supersedes(node(), Own, Theirs) andalso (not Same orelse maps:get(since, Own) =/= maps:get(since, Theirs)),
                 case {Replaces orelse HasExpired(Theirs), Same orelse Supersedes(Node, Theirs, Own)} of
                     {true, _} -> needs;
                     {false, true} -> has;
                     {false, false} -> undecided
                 end
          end,

%% Gives the writes for a topic by node, or stranded if no heir would have its message.
JudgeTopic = fun(Heirs, Others, {Topic, OwnRow, HeirRows}) ->
    Own = Retained(OwnRow),
    Verdicts = [{Verdict(Heir, Own, Row), Heir, Row} || {Heir, Row} <- lists:zip(Heirs, HeirRows)],
    Undecided = [Node || {undecided, #{node := Node}, _} <- Verdicts],
    Copy = case Own of #{id := {handed_over, _}} -> Own; _ -> Own#{id := {handed_over, Others ++ Undecided}} end,
    case {HasExpired(Own), length(Undecided) =:= length(Heirs)} of
        {true, _} -> [];
        {false, true} -> [{stranded, Topic}];
        {false, false} -> [{Node, {Topic, Row, RowFor(Heir, Copy)}} || {needs, #{node := Node} = Heir, Row} <- Verdicts]
    end
end,
JudgeTopics = fun(VHost, Heirs, Others, Topics) ->
    Read = fun(Node) -> AskStore(Node, VHost, {read, Topics}) end,
    Columns = lists:foldr(fun(#{node := Node}, Rest) -> lists:zipwith(fun(Row, Rows) -> [Row | Rows] end, Read(Node), Rest) end,
                          lists:duplicate(length(Topics), []), Heirs),
    lists:flatmap(fun({_, none, _}) -> []; (Rows) -> JudgeTopic(Heirs, Others, Rows) end, lists:zip3(Topics, Read(node()), Columns))
end,

Batches = fun Split([]) -> [];
              Split(Items) ->
                  {Batch, Rest} = try lists:split(500, Items) catch error:badarg -> {Items, []} end,
                  [Batch | Split(Rest)]
          end,
RowDigest = fun(Row) -> erlang:md5(term_to_binary(Row)) end,
%% Writes on a node, and gives what each topic held before.
WriteRetained = fun(_, _, []) -> [];
                   (Node, VHost, Writes) ->
                       AskStore(Node, VHost, {write, Writes}),
                       lists:map(fun({Topic, Before, _}) -> {Node, {Topic, RowDigest(Before)}} end, Writes)
                end,
%% A row that has changed is the copy, or what a client has published since this node closed.
ReadBack = fun(Node, VHost, Written) ->
    {Topics, Before} = lists:unzip(Written),
    Now = lists:map(RowDigest, AskStore(Node, VHost, {read, Topics})),
    lists:member(true, lists:zipwith(fun(Old, New) -> Old =:= New end, Before, Now)) andalso
        Fail([atom_to_list(Node), " did not keep the retained MQTT messages of vhost ", Quoted(VHost)])
end,

%% Returns the topics whose message no heir can take. Without Write, it only looks.
HandOverRetained = fun(VHost, Nodes, Write) ->
    Heirs = lists:map(fun(Node) ->
        #{clock := Clock} = Heir = AskStore(Node, VHost, describe),
        Heir#{node => Node, ahead => round((Clock - os:system_time(millisecond)) / 1000)}
    end, Nodes),
    Others = Members() -- [node() | Nodes],
    Outcomes = lists:flatmap(fun(Topics) ->
        Judged = JudgeTopics(VHost, Heirs, Others, Topics),
        [Stranded || {stranded, _} = Stranded <- Judged] ++
            lists:append([WriteRetained(Node, VHost, proplists:get_all_values(Node, Judged)) || Write, Node <- Nodes])
    end, Batches(AskStore(node(), VHost, topics))),
    [begin
         AskStore(Node, VHost, sync),
         [ReadBack(Node, VHost, Written) || Written <- Batches(proplists:get_all_values(Node, Outcomes))]
     end || Write, Node <- Nodes],
    proplists:get_all_values(stranded, Outcomes)
end.
