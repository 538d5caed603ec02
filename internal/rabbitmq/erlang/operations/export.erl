%% RabbitMQ's own export of definitions, and what this cluster could import.
ready = rabbit_boot_state:get(),
%% Each version exports other parts as lists of pairs, which not all can encode.
AsJSON = fun Plain(#{} = Map) -> maps:map(fun(_, Value) -> Plain(Value) end, maps:filter(fun(_, Value) -> Value =/= undefined end, Map));
             Plain([{_, _} | _] = Pairs) -> Plain(maps:from_list(Pairs));
             Plain(List) when is_list(List) -> lists:map(Plain, List);
             Plain(Other) -> Other
         end,
Exported = rabbit_definitions:all_definitions(),
%% The export leaves out internal exchanges and RabbitMQ's own, though it has their bindings.
ExportExchange = fun(Exchange) ->
    [exchange, {resource, VHost, _, Name}, Type, Durable, AutoDelete, Internal, Arguments | _] = tuple_to_list(Exchange),
    [#{vhost => VHost, name => Name, type => Type, durable => Durable, auto_delete => AutoDelete, internal => Internal,
       arguments => rabbit_misc:amqp_table(Arguments)} || Name =/= <<>>, not IsTemporary(Name)]
end,
Without = fun(Category, Field, Test) ->
    lists:filter(fun(Item) -> not Test(rabbit_data_coercion:to_binary(maps:get(Field, Item))) end, maps:get(Category, Exported))
end,
%% 3.8 joins a user's tags with commas.
ListTags = fun(#{<<"tags">> := <<Joined/binary>>} = Account) -> Account#{<<"tags">> := binary:split(Joined, <<",">>, [global, trim_all])};
              (Account) -> Account
           end,
IsMigrator = fun(Name) -> Name =:= Migrator end,
IsBookkeeping = fun(<<"terraform_cluster_", _/binary>>) -> true;
                   (Name) -> lists:member(Name, [<<"cluster_name">>, <<"cluster_tags">>, <<"imported_definition_hash_value">>])
                end,
Registered = fun(Class) -> [Name || {Name, _} <- rabbit_registry:lookup_all(Class)] end,
Definitions = AsJSON((maps:with([topic_permissions, parameters, policies, queues], Exported))#{
    %% A vhost's limits are among the parameters too.
    vhosts => lists:map(fun(VHost) -> maps:remove(<<"limits">>, VHost) end, maps:get(vhosts, Exported)),
    users => lists:map(ListTags, Without(users, <<"name">>, IsMigrator)),
    permissions => Without(permissions, <<"user">>, IsMigrator),
    global_parameters => Without(global_parameters, <<"name">>, IsBookkeeping),
    bindings => Without(bindings, <<"source">>, IsTemporary),
    exchanges => lists:flatmap(ExportExchange, rabbit_exchange:list())}),
%% The encoder's own error could quote a password's hash.
Known(fun() -> rabbit_json:encode(Definitions) end) =:= null andalso Refuse("a name or an argument is not UTF-8, so RabbitMQ cannot export it"),
#{definitions => Definitions,
  exchange_types => Registered(exchange),
  components => Registered(runtime_parameter),
  policy_keys => Registered(policy_validator),
  permits_transient => Known(fun() -> rabbit_feature_flags:is_enabled(transient_nonexcl_queues) end) =/= true,
  has_stock_guest => element(1, rabbit_auth_backend_internal:user_login_authentication(<<"guest">>, [{password, <<"guest">>}])) =:= ok}.
