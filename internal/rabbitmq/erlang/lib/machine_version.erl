%% From 4.1, a quorum queue moves to the newest version of its state machine some
%% seconds after its last member was upgraded. A flag such as rabbitmq_4.0.0 has
%% channels send commands that the old version confirms, and does not store.
RunsVersion = fun(Wanted, Record) ->
    {ok, _, Leader} = ra:members(amqqueue:get_pid(Record), 2000),
    {ok, #{effective_machine_version := Effective}, _} = ra:member_overview(Leader, 2000),
    Effective >= Wanted
end,
CheckOf = fun(Wanted) -> fun(Record) -> RunsVersion(Wanted, Record) end end,
AwaitVersion = fun Await(_, [], _) -> ok;
                   Await(_, [Record | Others], 0) ->
                       Fail(["enabling a flag could lose messages while ", rabbit_misc:rs(amqqueue:get_name(Record)), " and ",
                             integer_to_list(length(Others)), " more have no leader, or have not taken up the new version"]);
                   Await(IsCurrent, Records, Tries) ->
                       Behind = [Record || {Record, Current} <- lists:zip(Records, Parallel(IsCurrent, Records, 60000)), Current =/= true],
                       Behind =/= [] andalso timer:sleep(500),
                       Await(IsCurrent, Behind, Tries - 1)
               end,
AwaitQuorumQueues = fun() ->
    %% Releases without this call change the version as soon as an upgraded member leads.
    Has(ra, member_overview, 2) andalso begin
        IsCurrent = CheckOf(lists:min([On(Node, rabbit_fifo, version, []) || Node <- Members()])),
        AwaitVersion(IsCurrent, lists:filter(fun(Record) -> Kind(Record) =:= quorum end, AllQueues()), 30)
    end
end.
