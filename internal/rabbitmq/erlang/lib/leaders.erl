%% These hand a queue's leadership to one of some nodes, and say whether it has moved.
LeaderOf = fun(Record) -> amqqueue:qnode(element(2, rabbit_amqqueue:lookup(amqqueue:get_name(Record)))) end,
MoveLeader = fun(Record, Heirs) ->
    HandOver(amqqueue:get_pid(Record), Heirs) andalso Eventually(5000, fun() -> LeaderOf(Record) =/= amqqueue:qnode(Record) end)
end,
%% A stream's election takes the preferred replica only if that has the whole log.
MoveWriter = fun Elect(_, _, 0) -> false;
                 Elect(Record, Heirs, Tries) ->
                     Heir = lists:nth(1 + (erlang:phash2(amqqueue:get_name(Record)) + Tries) rem length(Heirs), Heirs),
                     {ok, Elected} = rabbit_stream_coordinator:restart_stream(Record, #{preferred_leader_node => Heir}),
                     lists:member(Elected, Heirs) orelse Elect(Record, Heirs, Tries - 1)
             end,
Lead = fun(Record, [_ | _] = Heirs) ->
    case Kind(Record) of quorum -> MoveLeader(Record, Heirs); stream -> MoveWriter(Record, Heirs, 5) end
end.
