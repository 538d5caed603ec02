%% Everything that a plan needs, from local calls and one call to each peer.
Phase = fun(ready) -> running; (stopped) -> stopped; (stopping) -> stopping; (_) -> booting end,
%% A boot holds this name from its start, and sets its state only after the VM listens.
Own = case {is_pid(whereis(rabbit_boot)), rabbit_boot_state:get()} of {true, stopped} -> booting; {_, State} -> Phase(State) end,
%% Any of these can block while a peer is being lost, so they share one limit.
Peers = fun() ->
    Others = Members() -- [node()],
    Connected = [Peer || Peer <- Others, lists:member(Peer, nodes())],
    Answers = Parallel(fun(Peer) -> rpc:call(Peer, rabbit_boot_state, get, [], Arg(peer_limit)) end, Connected, Arg(peer_limit)),
    maps:from_list([{Peer, disconnected} || Peer <- Others] ++
                   [{Peer, if Answer =:= null; is_tuple(Answer) -> silent; true -> Phase(Answer) end}
                    || {Peer, Answer} <- lists:zip(Connected, Answers)])
end,
Served = [
    {cluster_name, fun() -> case Global(cluster_name) of null -> rabbit_nodes:cluster_name(); Given -> Given end end},
    {ram_nodes, fun() -> case Store() of khepri -> []; mnesia -> rabbit_mnesia:cluster_nodes(ram) end end},
    {drained, fun() -> lists:filter(fun rabbit_maintenance:is_being_drained_local_read/1, Members()) end},
    {partitioned_from, fun() -> case Store() of khepri -> []; mnesia -> rabbit_node_monitor:partitions() end end},
    {alarms, fun() -> [#{type => Type, resource => Resource} || {Type, Resource, _} <- rabbit:alarms()] end},
    {listeners, fun() ->
        [#{protocol => element(3, Listener), port => element(6, Listener),
           interface => Text(rabbit_misc:ntoab(element(5, Listener)))}
         || Listener <- rabbit_networking:node_listeners(node())]
    end},
    {tags, fun() -> maps:from_list(rabbit_data_coercion:to_proplist(Global(cluster_tags))) end},
    {coordinator_members, fun() -> RaMembers(rabbit_stream_coordinator) end},
    {journal, fun() -> Global(terraform_cluster_journal) end},
    {owes_queues, fun() -> Global(terraform_cluster_lost_queues) =/= null end},
    {zones, fun() -> rabbit_json:decode(Global(terraform_cluster_zones)) end},
    {claims, fun() -> rabbit_json:decode(Global(terraform_cluster_claims)) end}],
%% During a boot, RabbitMQ's own way into Mnesia compiles functions for Khepri. The boot
%% does that too, and fails if both start Erlang's cover server at the same moment.
ClusterID = fun() ->
    case Own =/= running andalso Store() of
        mnesia -> element(3, hd(mnesia:dirty_read(rabbit_runtime_parameters, internal_cluster_id)));
        _ -> Global(internal_cluster_id)
    end
end,
%% A stopped Khepri node answers with empty tables instead of an error.
{Keys, Facts} = lists:unzip(
    [{members, Members}, {peers, Peers}] ++
    [{cluster_id, ClusterID} || Own =/= stopped] ++
    [Fact || Own =:= running, Fact <- Served]),
Asked = maps:from_list(lists:zip(Keys, Parallel(fun(Fact) -> Fact() end, Facts, 3000))),

Note = fun(Process, Key) ->
    Known(fun() ->
        {dictionary, Notes} = process_info(whereis(Process), dictionary),
        proplists:get_value(Key, Notes, null)
    end)
end,
Uptime = erlang:convert_time_unit(erlang:monotonic_time() - erlang:system_info(start_time), native, second),
Product = rabbit:product_info(),
Asked#{
  phase => case is_pid(whereis(rabbit_outside_app_process)) andalso Own =:= stopped of true -> paused; false -> Own end,
  hostname => Text(element(2, inet:gethostname())),
  incarnation => Text([os:getpid(), "-", integer_to_list(erlang:system_info(start_time) + erlang:system_info(creation))]),
  store => Known(Store),
  runs_coordinator => is_pid(whereis(rabbit_stream_coordinator)),
  cpu_cores => Known(fun() -> rabbit_runtime:guess_number_of_cpu_cores() end),
  product => Text(maps:get(product_name, Product, maps:get(product_base_name, Product))),
  product_version => Text(maps:get(product_version, Product, maps:get(product_base_version, Product))),
  version => Text(rabbit_misc:version()),
  erlang_version => Text(rabbit_misc:otp_release()),
  flags => Known(fun() ->
      _ = Store(),
      Enabled = rabbit_ff_registry:list(enabled),
      maps:from_list(
          [{Flag, #{enabled => maps:is_key(Flag, Enabled),
                    stability => maps:get(stability, Properties, stable),
                    depends_on => maps:get(depends_on, Properties, []),
                    core => maps:get(provided_by, Properties, none) =:= rabbit}}
           || {Flag, Properties} <- maps:to_list(rabbit_ff_registry:list(all)),
              not maps:is_key(deprecation_phase, Properties)])
  end),
  permitted => Known(fun() -> [Feature || {Feature, true} <- maps:to_list(application:get_env(rabbit, permit_deprecated_features, #{}))] end),
  distribution => case init:get_argument(proto_dist) of {ok, [[Protocol] | _]} -> Text(Protocol); _ -> inet_tcp end,
  discovery => Known(fun() ->
      Configured = case application:get_env(rabbit, cluster_nodes, []) of {Nodes, _} -> Nodes; Nodes -> Nodes end,
      Backend = rabbit_peer_discovery:backend(),
      #{dynamic => Backend =/= rabbit_peer_discovery_classic_config, nodes => Configured}
  end),
  no_message_store => file:read_file_info(filename:join(DataDir(rabbit_prelaunch:get_context()), "msg_stores")) =:= {error, enoent},
  has_data => HasData(),
  has_no_copies => Known(fun() ->
      Dir = DataDir(rabbit_prelaunch:get_context()),
      {{ok, Inside}, {ok, Beside}} = {file:list_dir(Dir), file:list_dir(filename:join(Dir, ".."))},
      lists:all(fun(Name) -> string:find(Name, ".aside-") =:= nomatch end, Inside ++ Beside)
  end),
  uptime => Uptime,
  has_current_config => Known(fun() ->
      Context = rabbit_prelaunch:get_context(),
      [Main, More, Advanced, Variables] = [maps:get(Key, Context) || Key <- [main_config_file, additional_config_files, advanced_config_file, conf_env_file]],
      Files = [Main, Main ++ ".conf", Advanced, Variables | filelib:wildcard(More) ++ filelib:wildcard(filename:join(More, "*.conf"))],
      Started = os:system_time(second) - Uptime,
      [] =:= [File || File <- Files, {ok, Info} <- [file:read_file_info(File, [{time, posix}])], element(6, Info) >= Started]
  end),
  %% The first boot makes this directory and its one entry, and nothing changes it later.
  data_since => Known(fun() ->
      running = Own,
      {ok, Info} = file:read_file_info(filename:join(DataDir(rabbit_prelaunch:get_context()), "msg_stores"), [{time, posix}]),
      element(6, Info)
  end),
  pauses_in_minority => application:get_env(rabbit, cluster_partition_handling) =:= {ok, pause_minority},
  places => Known(fun() ->
      true = Own =:= running orelse Own =:= stopped,
      #{feature_flags_file := FlagsFile, log_base_dir := LogDir, rabbitmq_home := Root} = Context = rabbit_prelaunch:get_context(),
      {ok, [[Home] | _]} = init:get_argument(home),
      #{data_dir => Text(DataDir(Context)), other_dirs => lists:map(Text, OtherDirs()), flags_file => Text(FlagsFile), log_dir => Text(LogDir),
        home => Text(Home), runtime => Text(os:getenv("BINDIR", "")), scripts => Text([Root, "/sbin"])}
  end),
  live_cookie => atom_to_binary(erlang:get_cookie(), utf8),
  cookie_override => case {os:getenv("RABBITMQ_ERLANG_COOKIE", ""), init:get_argument(setcookie)} of
      {"", {ok, [[Flagged] | _]}} -> #{source => <<"-setcookie">>, cookie => Text(Flagged)};
      {"", _} -> null;
      {Variable, _} -> #{source => <<"RABBITMQ_ERLANG_COOKIE">>, cookie => Text(Variable)}
  end,
  job => Note(terraform_cluster_job, label),
  lock => Note(terraform_cluster_lock, token)}.
