%% What this node alone holds. With heirs, it is only what they cannot take, and
%% with hand_over they are given the rest.
LeftOf = fun(#{retained_in := VHost} = Found) ->
                 Item = maps:remove(retained_in, Found),
                 case Retaining(Arg(heirs)) of
                     [] -> [Item];
                     Takers ->
                         [Item#{label := Text([Counted(length(Topics), "retained MQTT message"), " in vhost ", Quoted(VHost),
                                               " for which every heir has another of unknown age (",
                                               lists:join(", ", lists:map(Quoted, lists:sublist(Topics, 5))), ")"])}
                          || [_ | _] = Topics <- [HandOverRetained(VHost, Takers, Arg(hand_over) =:= true)]]
                 end;
            (Item) -> [Item]
         end,
case Arg(heirs) of
    null -> LocalData() ++ [Table || Arg(replicated_tables) =:= true, Table <- ReplicatedTables()];
    _ -> lists:flatmap(LeftOf, LocalItems())
end.
