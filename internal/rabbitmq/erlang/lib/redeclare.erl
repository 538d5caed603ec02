%% A queue that goes with its node is noted first, in the cluster, so that an
%% interrupted run still declares it again.
LostQueues = fun() ->
    case Global(terraform_cluster_lost_queues) of null -> []; Noted -> binary_to_term(base64:decode(Noted)) end
end,
NoteLost = fun(Records) ->
    Bindings = case Store() of
        khepri -> fun rabbit_binding:list_for_destination/1;
        %% Mnesia lists no bindings for a queue whose node is down.
        mnesia -> fun(Name) -> [B || {route, {binding, _, _, To, _} = B, _} <- ets:tab2list(rabbit_durable_route), To =:= Name] end
    end,
    Lost = [{amqqueue:get_name(Record), Holders(Record), amqqueue:is_auto_delete(Record),
             rabbit_misc:set_table_value(amqqueue:get_arguments(Record), <<"x-queue-type">>, longstr,
                                         atom_to_binary(Kind(Record), utf8)),
             [B || {binding, {resource, _, _, From}, _, _, _} = B <- Bindings(amqqueue:get_name(Record)), From =/= <<>>]}
            || Record <- Records],
    Lost =:= [] orelse
        SetGlobal(terraform_cluster_lost_queues, base64:encode(term_to_binary(lists:ukeysort(1, LostQueues() ++ Lost))))
end,
Redeclare = fun(All) ->
    Current = Members(),
    Unlisted = fun(Nodes) -> Nodes -- Current =:= Nodes end,
    {Due, Waiting} = lists:partition(fun(Lost) -> All orelse Unlisted(element(2, Lost)) end, LostQueues()),
    %% Each member's monitor deletes the lost node's queues by name, and would take
    %% a new one with them. It answers once it is done.
    Due =/= [] andalso rpc:multicall([Node || Node <- Current, lists:member(Node, [node() | nodes()])],
                                     sys, statistics, [rabbit_node_monitor, get, 60000], 60000),
    Stranded = maps:from_list([{amqqueue:get_name(Record), Record}
                               || Due =/= [], Record <- AllQueues(), Unlisted(Holders(Record))]),
    [begin
         case Stranded of
             #{Name := Record} ->
                 Kind(Record) =:= stream andalso
                     Within(2000, fun() -> rabbit_stream_coordinator:delete_stream(Record, User) end),
                 Key = case Has(rabbit_db_queue, get_all, 0) of true -> Record; false -> Name end,
                 rabbit_amqqueue:internal_delete(Key, User);
             _ -> ok
         end,
         case rabbit_amqqueue:declare(Name, true, AutoDelete, Arguments, none, User) of
             {Outcome, _} when Outcome =:= new; Outcome =:= existing -> ok;
             Refused -> Fail(["cannot declare ", rabbit_misc:rs(Name), " again: ", Describe(Refused)])
         end,
         [rabbit_binding:add(Binding, User) || Binding <- Bindings]
     end || {Name, _, AutoDelete, Arguments, Bindings} <- Due],
    Waiting =:= [] andalso ClearGlobal(terraform_cluster_lost_queues)
end.
