%% A queue that goes with its node is noted first, in the cluster, so that an
%% interrupted run still declares it again.
%% Any user who may set global parameters can write the note, so it must make no
%% atoms but a few node names, and hold nothing but queues with their own bindings.
DecodeLost = fun(<<131, Tag, _/binary>> = Encoded) when Tag =:= $j; Tag =:= $l ->
    %% The name of a node that has left need not be an atom in this VM.
    Tagged = case re:run(Encoded, "(?=(?:[dv]\\x00|[sw])(.)([\\w.-]{1,255}@[\\w.-]{1,255}))", [global, dotall, {capture, [1, 2], binary}]) of
        {match, Found} -> [Name || [<<Size>>, Run] <- Found, <<Name:Size/binary, _/binary>> <- [Run]];
        nomatch -> []
    end,
    Atoms(lists:sublist(lists:usort(Tagged), 256)),
    %% This module names the types of arguments.
    code:ensure_loaded(rabbit_binary_parser),
    lists:map(fun({{resource, VHost, queue, Queue} = Resource, Nodes, AutoDelete, Arguments, Bindings} = Lost)
                    when is_binary(VHost), is_binary(Queue), is_boolean(AutoDelete) ->
        true = lists:all(fun erlang:is_atom/1, Nodes),
        rabbit_binary_generator:generate_table(Arguments),
        lists:foreach(fun({binding, {resource, In, exchange, From}, Key, To, Table})
                            when In =:= VHost, To =:= Resource, is_binary(From), is_binary(Key) ->
            rabbit_binary_generator:generate_table(Table)
        end, Bindings),
        Lost
    end, binary_to_term(Encoded, [safe]))
end,
LostQueues = fun() ->
    case Global(terraform_cluster_lost_queues) of
        null -> [];
        Noted ->
            try DecodeLost(base64:decode(Noted))
            catch _:_ -> Refuse("the global parameter terraform_cluster_lost_queues is not a list of queues that this provider "
                                "wrote: delete it with rabbitmqctl clear_global_parameter")
            end
    end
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
    Due =/= [] andalso rpc:multicall(Connected(Current), sys, statistics, [rabbit_node_monitor, get, 60000], 60000),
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
         %% A plugin's queue is only cleared away, since its type may need more than this.
         {_, Type} = rabbit_misc:table_lookup(Arguments, <<"x-queue-type">>),
         lists:member(Type, [<<"classic">>, <<"quorum">>, <<"stream">>]) andalso
             case rabbit_amqqueue:declare(Name, true, AutoDelete, Arguments, none, User) of
                 {Outcome, _} when Outcome =:= new; Outcome =:= existing -> [rabbit_binding:add(Binding, User) || Binding <- Bindings];
                 Refused -> Fail(["cannot declare ", rabbit_misc:rs(Name), " again: ", Describe(Refused)])
             end
     end || {Name, _, AutoDelete, Arguments, Bindings} <- Due],
    Waiting =:= [] andalso SetGlobal(terraform_cluster_lost_queues, <<>>)
end.
