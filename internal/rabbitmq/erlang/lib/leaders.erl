%% These hand a queue's leadership to one of some nodes, and say whether it has moved.
LeaderOf = fun(Record) -> amqqueue:qnode(element(2, rabbit_amqqueue:lookup(amqqueue:get_name(Record)))) end,
MoveLeader = fun(Record, Heirs) ->
    HandOver(amqqueue:get_pid(Record), Heirs) andalso Eventually(5000, fun() -> LeaderOf(Record) =/= amqqueue:qnode(Record) end)
end,
%% Every change to a stream holds an election. The coordinator loses track of a replica that is
%% still starting when one ends, and never starts it again. Before 3.12 it does not show them.
AwaitReplicas = fun(Record) ->
    Settled = fun() ->
        case rabbit_stream_coordinator:stream_overview(maps:get(name, amqqueue:get_type_state(Record))) of
            {ok, #{epoch := Epoch, members := All}} ->
                Unsettled = maps:filter(fun(_, #{target := deleted}) -> false;
                                           (_, #{state := {running, In, _}, target := running}) -> In =/= Epoch;
                                           (_, _) -> true
                                        end, All),
                map_size(Unsettled) =:= 0 orelse map_size(maps:with(rabbit_nodes:list_running(), Unsettled)) =:= 0;
            _ -> true
        end
    end,
    Has(rabbit_stream_coordinator, stream_overview, 1) andalso Eventually(10000, Settled)
end,
%% A stream's election takes the preferred replica only if that has the whole log.
MoveWriter = fun Elect(_, _, 0) -> false;
                 Elect(Record, Heirs, Tries) ->
                     Heir = lists:nth(1 + (erlang:phash2(amqqueue:get_name(Record)) + Tries) rem length(Heirs), Heirs),
                     AwaitReplicas(Record),
                     {ok, Elected} = rabbit_stream_coordinator:restart_stream(Record, #{preferred_leader_node => Heir}),
                     lists:member(Elected, Heirs) orelse Elect(Record, Heirs, Tries - 1)
             end,
Lead = fun(Record, [_ | _] = Heirs) ->
    case Kind(Record) of quorum -> MoveLeader(Record, Heirs); stream -> MoveWriter(Record, Heirs, 5) end
end.
