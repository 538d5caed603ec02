%% What this node alone holds beside its queues. The lists name what is known to
%% be harmless, so everything else is data, and so is what cannot be read.
Quoted = fun(Name) ->
    Bytes = case is_binary(Name) of true -> Name; false -> Text(io_lib:format("~ts", [Name])) end,
    [$", case Text(Bytes) of Bytes -> Bytes; _ -> binary_to_list(Bytes) end, $"]
end,
Counted = fun(1, Noun) -> ["1 ", Noun]; (Count, Noun) -> [integer_to_list(Count), " ", Noun, "s"] end,
LocalItem = fun(Label, Volatile, LostWithMnesia) ->
    #{label => Text(Label), volatile => Volatile, lost_with_mnesia => LostWithMnesia andalso Known(Store) =/= khepri, movable => false}
end,
InDataDir = fun(Name) -> filename:join(DataDir(rabbit_prelaunch:get_context()), Name) end,

%% The exchange plugins' tables only serve exchanges, which count as definitions.
IsOwnTable = fun(Name) ->
    re:run(Name, "^(schema|gm_group|mirrored_sup_childspec|tracked_(connection|channel)_.*|rabbit_(user|user_permission|"
                 "topic_permission|vhost|listener|(durable_|semi_durable_|reverse_|index_)?route|topic_trie_(node|edge|binding)|"
                 "(durable_)?(exchange|queue)|exchange_serial|runtime_parameters|node_maintenance_states|"
                 "exchange_type_consistent_hash_ring_state)|x_jms_topic_table|rh_exchange_table)$", [unicode]) =/= nomatch
end,
MnesiaTables = fun() -> case mnesia:system_info(is_running) of yes -> mnesia:system_info(local_tables); _ -> [] end end,
IsLoaded = fun(Table) -> lists:member(Table, MnesiaTables()) andalso mnesia:table_info(Table, where_to_read) =:= node() end,
IsReplicated = fun(Table) ->
    lists:member(Table, MnesiaTables()) andalso not mnesia:table_info(Table, local_content) andalso
        lists:append([mnesia:table_info(Table, Copies) || Copies <- [ram_copies, disc_copies, disc_only_copies]]) =/= [node()]
end,
%% Mnesia keeps a table as a dump and a log of later changes. The last commits of
%% all tables wait in a common log, which Mnesia empties as it starts.
ReadTableFile = fun(Path) ->
    {ok, Log} = disk_log:open([{name, make_ref()}, {file, Path}, {mode, read_only}]),
    ReadOn = fun More(From) -> case disk_log:chunk(Log, From) of eof -> []; {Next, Terms} when Next =/= error -> Terms ++ More(Next) end end,
    try lists:filter(fun(Term) -> element(1, Term) =/= log_header end, ReadOn(start)) after disk_log:close(Log) end
end,
TableOnDisk = fun(Table, Type) ->
    [Dump, Changes] = [InDataDir(atom_to_list(Table) ++ Extension) || Extension <- [".DCD", ".DCL"]],
    ReadIfPresent = fun(Path) -> case file:read_file_info(Path) of {error, enoent} -> []; _ -> ReadTableFile(Path) end end,
    Commits = [Change || mnesia:system_info(is_running) =:= no, Log <- ["PREVIOUS.LOG", "LATEST.LOG"],
                         Commit <- ReadIfPresent(InDataDir(Log)), element(1, Commit) =:= commit,
                         {{Changed, _}, _, _} = Change <- element(5, Commit), Changed =:= Table],
    Rows = ets:new(rows, [Type, {keypos, 2}]),
    try
        ets:insert(Rows, ReadTableFile(Dump)),
        lists:foreach(fun({_, Row, write}) -> ets:insert(Rows, Row);
                         ({{_, Key}, _, delete}) -> ets:delete(Rows, Key);
                         ({_, Row, delete_object}) -> ets:delete_object(Rows, Row);
                         ({_, _, clear_table}) -> ets:delete_all_objects(Rows)
                      end, ReadIfPresent(Changes) ++ Commits),
        ets:tab2list(Rows)
    after ets:delete(Rows)
    end
end,
%% A plugin that starts Mnesia beside Khepri leaves its tables' files when it is disabled.
TableData = fun(Table) ->
    Loaded = IsLoaded(Table),
    Size = Known(fun() -> case Loaded of true -> mnesia:table_info(Table, size); false -> length(TableOnDisk(Table, bag)) end end),
    Delayed = lists:prefix("rabbit_delayed_message", atom_to_list(Table)),
    Label = if not is_integer(Size) -> ["the Mnesia table ", Quoted(Table), ", which cannot be read"];
               Delayed -> Counted(Size, "delayed message");
               true -> [Counted(Size, "record"), " in the Mnesia table ", Quoted(Table)]
            end,
    [LocalItem(Label, Loaded andalso mnesia:table_info(Table, storage_type) =:= ram_copies, true)
     || Size =/= 0, not (Delayed andalso lists:suffix("_index", atom_to_list(Table)))]
end,

%% The MQTT plugin names each vhost's store by a hash. The store is an open dets
%% file, a table in memory that a clean stop writes out, or a closed file.
RetainedData = fun(Files) ->
    Retainers = case whereis(rabbit_mqtt_retainer_sup) of undefined -> []; Supervisor -> supervisor:which_children(Supervisor) end,
    %% A client has its acknowledgement before the retainer has stored the message.
    [sys:statistics(Pid, get, 5000) || {_, Pid, _, _} <- Retainers, is_pid(Pid)],
    HashIn = fun(Name) ->
        case re:run(Name, "^(?:rabbit_)?mqtt_retained_ *([0-9a-f]+)", [unicode, {capture, [1], list}]) of
            {match, [Hex]} -> [list_to_integer(Hex, 16)];
            nomatch -> []
        end
    end,
    OpenDets = [{Hash, dets:info(Table, size), dets:info(Table, filename)}
                || Retainers =/= [], Table <- dets:all(), is_atom(Table), Hash <- HashIn(atom_to_list(Table))],
    InMemory = lists:flatmap(fun(Table) -> [{Hash, ets:info(Table, size)} || Hash <- HashIn(atom_to_list(ets:info(Table, name)))] end,
                             [Table || Retainers =/= [], Table <- ets:all(), not is_atom(Table)]),
    SizeOfClosed = fun(Path) ->
        case filename:extension(Path) of
            ".ets" -> {ok, Facts} = ets:tabfile_info(Path), proplists:get_value(size, Facts);
            ".dets" ->
                {ok, Table} = dets:open_file(make_ref(), [{file, Path}, {access, read}, {keypos, 2}, {repair, false}]),
                try dets:info(Table, size) after dets:close(Table) end
        end
    end,
    %% The move to Khepri deletes even an open file, and a restart then drops its messages.
    Stores = [{Hash, Size, not filelib:is_regular(Path), true, open} || {Hash, Size, Path} <- OpenDets] ++
             [{Hash, Size, false, false, open} || {Hash, Size} <- InMemory] ++
             [{Hash, Known(fun() -> SizeOfClosed(InDataDir(File)) end), false, true, closed}
              || File <- Files, Hash <- HashIn(File), not lists:keymember(InDataDir(File), 3, OpenDets),
                 %% Beside its table, such a file is the snapshot that a handover made.
                 not (filename:extension(File) =:= ".ets" andalso lists:keymember(Hash, 1, InMemory))],
    Running = rabbit_boot_state:get() =:= ready,
    Holding = [Found || Found <- Stores, element(2, Found) =/= 0],
    VHosts = [VHost || Holding =/= [], Stub <- filelib:wildcard("*/.vhost", InDataDir("msg_stores/vhosts")),
                       {ok, VHost} <- [file:read_file(InDataDir("msg_stores/vhosts/" ++ Stub))]] ++
             [VHost || Holding =/= [], Running, VHost <- rabbit_vhost:list_names()],
    Names = maps:from_list([{binary:decode_unsigned(erlang:md5(VHost)), VHost} || VHost <- VHosts]),
    Item = fun({Hash, Size, Volatile, LostWithMnesia, State}) ->
        Place = case Names of #{Hash := Name} -> ["vhost ", Quoted(Name)]; _ -> "an unknown vhost" end,
        Label = case is_integer(Size) of
            true -> [Counted(Size, "retained MQTT message"), " in ", Place];
            false -> ["retained MQTT messages in ", Place, " that cannot be read"]
        end,
        maps:merge(LocalItem(Label, Volatile, LostWithMnesia),
                   maps:from_list([{retained_in, maps:get(Hash, Names)} || Running, State =:= open, is_integer(Size)]))
    end,
    %% The store of a deleted vhost stays behind, and its messages were given up with it.
    [Item(Found) || Found <- Holding, maps:is_key(element(1, Found), Names) orelse not Running]
end,
%% The nodes that run the MQTT plugin with a store that keeps messages.
Retaining = fun(Nodes) ->
    Keeps = fun(Node) ->
        Ask = fun(Module, Function, Arguments) -> rpc:call(Node, Module, Function, Arguments, 5000) end,
        Ask(rabbit_boot_state, get, []) =:= ready andalso is_pid(Ask(erlang, whereis, [rabbit_mqtt_retainer_sup])) andalso
            lists:member(Ask(application, get_env, [rabbitmq_mqtt, retained_message_store]),
                         [{ok, rabbit_mqtt_retained_msg_store_dets}, {ok, rabbit_mqtt_retained_msg_store_ets}])
    end,
    Peers = [Node || Node <- Nodes, lists:member(Node, nodes())],
    [Node || {Node, true} <- lists:zip(Peers, Parallel(Keeps, Peers, 5000))]
end,

%% Tables and retained messages are judged above, by what their files hold.
IsOwnFile = fun(Name) ->
    re:run(Name, "\\.(DCD|DCL|DAT|DMP|TMP|LOGTMP|RET|BUPTMP)$|^mqtt_retained_ *[0-9a-f]+\\.d?ets$|^("
                 "msg_stores|quorum|stream|coordination|rabbitmq_metadata|queues|msg_store_(persistent|transient)|recovery\\.dets|"
                 "(LATEST|PREVIOUS|DECISION_TAB)\\.LOG|FALLBACK\\.BUP|cluster_nodes\\.config|nodes_running_at_shutdown|rabbit_serial|"
                 "schema_version|schema_upgrade_lock|node-type\\.txt|force_load|policies_are_invalid|node_initialized\\.marker|"
                 ".*-feature_flags|MnesiaCore\\..*|erl_crash\\.dump|core(\\.[0-9]+)?|\\.erlang\\.cookie.*|"
                 "lost\\+found|\\.nfs[0-9a-f]+|\\.snapshot|\\.zfs|\\.DS_Store)(\\.tmp)?$", [unicode]) =/= nomatch
end,
%% The names under which settings put RabbitMQ's own files into the data directory.
ConfiguredFiles = fun() ->
    Root = filename:split(InDataDir("")),
    Settings = maps:values(maps:with([feature_flags_file, enabled_plugins_file, plugins_expand_dir, pid_file, log_base_dir,
                                      main_log_file, upgrade_log_file, quorum_queue_dir, stream_queue_dir],
                                     rabbit_prelaunch:get_context())) ++
               [application:get_env(App, Key, undefined) || {App, Key} <- [{ra, data_dir}, {ra, wal_data_dir}, {osiris, data_dir}]],
    [hd(lists:nthtail(length(Root), Parts) ++ [atom_to_list(node())])
     || [_ | _] = Path <- Settings, Parts <- [filename:split(Path)], lists:prefix(Root, Parts)]
end,
ListDir = fun(Path) ->
    {ok, Names} = file:list_dir_all(Path),
    lists:sort([case is_binary(Name) of true -> binary_to_list(Name); false -> Name end || Name <- Names])
end,
HoldsBytes = fun Holds(Path) ->
    case file:read_link_info(Path) of
        {ok, Info} when element(3, Info) =:= directory ->
            {ok, Names} = file:list_dir_all(Path),
            lists:any(fun(Name) -> Name =/= "lost+found" andalso Holds(filename:join(Path, Name)) end, Names);
        {ok, Info} -> element(2, Info) > 0
    end
end,
FileData = fun(Name) ->
    Label = [Quoted(Name), " in the data directory"],
    %% From 4.2, the move to Khepri spares one directory for plugins.
    LostWithMnesia = Known(fun() -> filename:basename(rabbit_plugins:user_provided_plugins_data_dir()) end) =/= Name,
    case Known(fun() -> HoldsBytes(InDataDir(Name)) end) of
        false -> [];
        true -> [LocalItem(Label, false, LostWithMnesia)];
        null -> [LocalItem([Label, ", which cannot be read"], false, LostWithMnesia)]
    end
end,

%% A plugin's tables of which other members have a copy. Only the move to Khepri loses them.
ReplicatedTables = fun() ->
    lists:flatmap(TableData, [Table || Table <- MnesiaTables(), not IsOwnTable(atom_to_list(Table)), IsReplicated(Table), Store() =:= mnesia])
end,

%% An item that is the open store of a vhost's retained messages names it in retained_in.
LocalItems = fun() ->
    Look = fun(What, Find) ->
        case Known(Find) of null -> [LocalItem([What, " that cannot be read"], true, true)]; Items -> Items end
    end,
    Look("a data directory", fun() ->
        Files = [Name || Name <- ListDir(InDataDir("")), string:find(Name, ".aside-") =:= nomatch],
        Configured = ConfiguredFiles(),
        Look("retained MQTT messages", fun() -> RetainedData(Files) end) ++
        Look("Mnesia tables", fun() ->
            Names = lists:map(fun erlang:atom_to_list/1, MnesiaTables()) ++
                    [filename:rootname(Name) || Name <- Files, lists:member(filename:extension(Name), [".DCD", ".DCL", ".DAT"])],
            Tables = [list_to_atom(Name) || Name <- lists:usort(Names), not IsOwnTable(Name)],
            lists:flatmap(TableData, [Table || Table <- Tables, not IsReplicated(Table)])
        end) ++
        lists:flatmap(FileData, [Name || Name <- Files, not IsOwnFile(Name), not lists:member(Name, Configured)])
    end)
end,
LocalData = fun() ->
    Items = LocalItems(),
    IsRetained = fun(Item) -> maps:is_key(retained_in, Item) end,
    Taken = lists:any(IsRetained, Items) andalso Known(fun() -> Retaining(Members()) =/= [] end) =:= true,
    [maps:remove(retained_in, Item#{movable := Taken andalso IsRetained(Item)}) || Item <- Items]
end.
