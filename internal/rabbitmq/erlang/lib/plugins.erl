%% The enabled plugins that may keep data on single nodes: MQTT, and every one
%% that does not ship with RabbitMQ.
LocalPlugins = fun() ->
    Shipped = "^rabbitmq_(amqp1_0|auth_backend_(cache|http|internal_loopback|ldap|oauth2)|auth_mechanism_ssl|aws|"
              "(consistent_hash|event|jms_topic|random|recent_history)_exchange|(exchange_|queue_)?federation|"
              "federation_(common|management|prometheus)|management(_agent)?|peer_discovery_(aws|common|consul|etcd|k8s)|"
              "prometheus|sharding|shovel(_management|_prometheus)?|(web_)?stomp(_examples)?|stream(_common|_management)?|"
              "top|tracing|trust_store|web_dispatch)$",
    %% A node that waits at boot has started none, and its file omits dependencies.
    Listed = rabbit_plugins:read_enabled(maps:get(enabled_plugins_file, rabbit_prelaunch:get_context())),
    Started = [App || {App, _, _} <- application:which_applications(), {ok, Needed} <- [application:get_key(App, applications)],
                      lists:member(rabbit, Needed)],
    lists:usort([case lists:member(Plugin, [rabbitmq_web_mqtt, rabbitmq_web_mqtt_examples]) of true -> rabbitmq_mqtt; false -> Plugin end
                 || Plugin <- lists:usort(Listed ++ Started), re:run(atom_to_list(Plugin), Shipped, [unicode]) =:= nomatch])
end.
