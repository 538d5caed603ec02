%% What a cluster defines. A definition travels as a label and a digest, since
%% some hold credentials. Default says that a first boot would make it so.
Define = fun(What, Names, Content, Default) ->
    #{label => base64:encode(iolist_to_binary([What, " ", lists:join(" in ", Names)])),
      digest => erlang:phash2(Content, 1 bsl 32), default => Default}
end,
Binary = fun rabbit_data_coercion:to_binary/1,
Binaries = fun(Terms) -> lists:sort(lists:map(Binary, Terms)) end,
Field = fun proplists:get_value/2,
FirstBoot = fun(Key) ->
    case rabbit_prelaunch:get_context() of
        #{var_origins := #{Key := environment}, Key := FromEnvironment} -> FromEnvironment;
        _ -> application:get_env(rabbit, Key, undefined)
    end
end,

%% Each version spells an unset value, and a queue type, in its own way.
DefineVHost = fun(Record) ->
    Name = vhost:get_name(Record),
    First = Name =:= Binary(FirstBoot(default_vhost)),
    TypeName = fun(Type) -> re:replace(Binary(Type), "^rabbit_(.*)_queue$", "\\1", [{return, binary}]) end,
    Setting = fun({description, Value}) ->
                      Define("description of vhost", [Name], Binary(Value), First andalso Value =:= <<"Default virtual host">>);
                 ({tags, Value}) -> Define("tags of vhost", [Name], Binaries(Value), false);
                 ({default_queue_type, Value}) ->
                      Define("default queue type of vhost", [Name], TypeName(Value),
                             TypeName(Value) =:= TypeName(application:get_env(rabbit, default_queue_type, classic)));
                 ({Key, Value}) -> Define([Binary(Key), " of vhost"], [Name], Value, false)
              end,
    Metadata = case vhost:get_metadata(Record) of #{} = Map -> maps:to_list(Map); undefined -> [] end,
    [Define("vhost", [Name], none, First orelse application:get_env(rabbitmq_event_exchange, vhost) =:= {ok, Name})
     | [Setting(Pair) || {_, Value} = Pair <- Metadata, not lists:member(Value, [undefined, <<"undefined">>, null, false, <<>>, []])]]
end,
%% Password hashes are salted, so users compare by name and tags.
DefineUser = fun(Account) ->
    {Name, Tags} = {Field(user, Account), Binaries(Field(tags, Account))},
    Define("user", [Name], Tags, {Name, Tags} =:= {Binary(FirstBoot(default_user)), Binaries(FirstBoot(default_user_tags))})
end,
DefinePermissions = fun(Grant) ->
    Values = [Field(Key, Grant) || Key <- [user, vhost, configure, write, read]],
    Define("permissions of", lists:sublist(Values, 2), Values,
           Values =:= lists:map(Binary, [FirstBoot(default_user), FirstBoot(default_vhost) | FirstBoot(default_permissions)]))
end,
%% A value is a map or a list of pairs, depending on how it was set.
Canonical = fun Sorted(#{} = Map) -> Sorted(maps:to_list(Map));
                Sorted([{_, _} | _] = Pairs) -> lists:sort(lists:map(Sorted, Pairs));
                Sorted({Key, Value}) -> {Key, Sorted(Value)};
                Sorted(Other) -> Other
            end,
DefineParameter = fun(Parameter) ->
    Define(Field(component, Parameter), [Field(name, Parameter), Field(vhost, Parameter)], Canonical(Field(value, Parameter)), false)
end,
%% Clients and the import of definitions give the same number different types.
Untyped = fun rabbit_misc:amqp_table/1,
DefineExchange = fun(Exchange) ->
    [exchange, {resource, VHost, _, Name}, Type, Durable, AutoDelete, Internal, Arguments | _] = tuple_to_list(Exchange),
    [Define("exchange", [Name, VHost], {Type, Durable, AutoDelete, Internal, Untyped(Arguments)}, false)
     || Name =/= <<>>, binary:longest_common_prefix([Name, <<"amq.">>]) < 4]
end,
DefineQueue = fun(Record) ->
    {resource, VHost, _, Name} = amqqueue:get_name(Record),
    Define("queue", [Name, VHost], {amqqueue:get_type(Record), amqqueue:is_durable(Record), amqqueue:is_auto_delete(Record),
                                    Untyped(lists:keydelete(<<"x-queue-type">>, 1, amqqueue:get_arguments(Record)))}, false)
end,
DefineBinding = fun({binding, Source, Key, {resource, VHost, What, Name}, Arguments}) ->
    Define("binding to", [Name, VHost], {Source, Key, What, Untyped(Arguments)}, false)
end,

%% What plugins keep in the metadata store, where every member has it.
PluginTables = fun() ->
    [Define("the Mnesia table", [atom_to_binary(Table, utf8)], lists:sort(Rows), false)
     || Table <- MnesiaTables(), not IsOwnTable(atom_to_list(Table)), IsReplicated(Table),
        [_ | _] = Rows <- [mnesia:dirty_select(Table, [{'_', [], ['$_']}])]]
end,
%% RabbitMQ's own names at each level of the tree. 3.13 names its branches after modules.
OwnBranches = [
    {[], [rabbitmq, '__khepri_mnesia_migration', rabbit_db_binding, rabbit_db_exchange, rabbit_db_maintenance, rabbit_db_msup,
          rabbit_db_queue, rabbit_db_rtparams, rabbit_db_user, rabbit_db_vhost, rabbit_db_ch_exchange, rabbit_db_jms_exchange,
          rabbit_db_rh_exchange]},
    {[rabbitmq], [node_maintenance, runtime_params, users, mirrored_supervisors, vhosts]},
    {[rabbitmq, users, '*'], []},
    {[rabbitmq, vhosts, '*'], [runtime_params, user_permissions, exchanges, queues]},
    {[rabbitmq, vhosts, '*', queues, '*'], []},
    {[rabbitmq, vhosts, '*', exchanges, '*'], [serial, user_permissions, bindings, consistent_hash_ring_state, jms_topic, recent_history]}],
PluginBranches = fun() ->
    [Define("the Khepri path", [lists:join("/", lists:map(Binary, Path))], lists:sort(Rows), false)
     || Store() =:= khepri, {Parent, Names} <- OwnBranches,
        Path <- lists:filter(fun(Child) -> not lists:member(lists:last(Child), Names) end, maps:keys(KhepriRead(Parent ++ ['*']))),
        [_ | _] = Rows <- [[Row || {_, Data} = Row <- maps:to_list(maps:merge(KhepriRead(Path), KhepriRead(Path ++ ['**']))),
                                   Data =/= undefined]]]
end,

Definitions = fun(QueueRecords) ->
    Bookkeeping = [internal_cluster_id, cluster_name, cluster_tags, imported_definition_hash_value,
                   terraform_cluster_journal, terraform_cluster_claims, terraform_cluster_zones],
    lists:flatmap(DefineVHost, rabbit_vhost:all()) ++
    lists:map(DefineUser, rabbit_auth_backend_internal:list_users()) ++
    [Define("limits of user", [Name], Canonical(Limits), false) || {Name, Limits} <- rabbit_auth_backend_internal:get_user_limits()] ++
    lists:map(DefinePermissions, rabbit_auth_backend_internal:list_permissions()) ++
    [Define("topic permissions of", [Field(user, Grant), Field(vhost, Grant)], lists:sort(Grant), false)
     || Grant <- rabbit_auth_backend_internal:list_topic_permissions()] ++
    %% The list of parameters has the limits of vhosts, and leaves policies out.
    lists:map(DefineParameter, rabbit_runtime_parameters:list() ++ rabbit_runtime_parameters:list_component(<<"policy">>)) ++
    [Define("global parameter", [Binary(Field(name, Parameter))], Canonical(Field(value, Parameter)), false)
     || Parameter <- rabbit_runtime_parameters:list_global(), not lists:member(Field(name, Parameter), Bookkeeping)] ++
    lists:flatmap(DefineExchange, rabbit_exchange:list()) ++
    lists:map(DefineBinding, rabbit_binding:list_explicit()) ++
    lists:map(DefineQueue, QueueRecords) ++
    PluginTables() ++ PluginBranches()
end.
