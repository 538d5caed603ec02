%% A vhost's store of retained MQTT messages, on this node or another. The fun is
%% sent as its syntax tree, so it may use nothing from outside itself.
RetainedStore = fun(StoreVHost, Request) ->
    StoreName = rabbit_mqtt_util:vhost_name_to_table_name(StoreVHost),
    %% From 3.13, a message has properties and can expire.
    HasProperties = lists:member({expire, 2}, rabbit_mqtt_retained_msg_store:module_info(exports)),
    Open = fun() ->
        [{dets, StoreName} || lists:member(StoreName, dets:all())] ++
            [{ets, Tid} || Tid <- ets:all(), ets:info(Tid, name) =:= StoreName]
    end,
    Lookup = fun([], _) -> none;
                ([{Engine, Tid}], Key) ->
                    case Engine:lookup(Tid, Key) of [] -> none; [{retained_message, _, Stored}] -> Stored end
             end,
    %% Clients write through the retainer, so what runs inside it has no race with them.
    InRetainer = fun(Change) ->
        Retainer = case lists:member({child_for_vhost, 1}, rabbit_mqtt_retainer_sup:module_info(exports)) of
            true -> rabbit_mqtt_retainer_sup:child_for_vhost(StoreVHost);
            false -> rabbit_mqtt_retainer_sup:start_child_for_vhost(StoreVHost)
        end,
        sys:replace_state(Retainer, fun(RetainerState) -> Change(Open(), RetainerState) end, 60000),
        ok
    end,
    %% The retainer sets the timer for the time that is left, but would also make the message look new.
    SetTimer = fun(_, _, RetainerState) when not HasProperties -> RetainerState;
                  (Key, {mqtt_msg, _, _, _, _, _, _, Given, Since} = Stored, RetainerState) ->
                      Remaining = maps:map(fun('Message-Expiry-Interval', Life) -> max(0, Since + Life - os:system_time(second));
                                              (_, Property) -> Property
                                           end, Given),
                      element(2, rabbit_mqtt_retainer:handle_cast({retain, Key, setelement(8, Stored, Remaining)}, RetainerState))
               end,
    case Request of
        describe -> #{has_properties => HasProperties, clock => os:system_time(millisecond)};
        topics ->
            [{Backend, Handle}] = Open(),
            lists:sort(Backend:select(Handle, [{{retained_message, '$1', '_'}, [], ['$1']}]));
        {read, Keys} ->
            Opened = Open(),
            lists:map(fun(Key) -> Lookup(Opened, Key) end, Keys);
        %% A row is written only over the one that was read.
        {write, Writes} ->
            [exit({alarm, Resource}) || {{resource_limit, Resource, Alarmed}, _} <- rabbit_alarm:get_alarms(), Alarmed =:= node()],
            InRetainer(fun([{Engine, Tid}] = Tables, First) ->
                lists:foldl(fun({Key, Expected, Stored}, RetainerState) ->
                    case Lookup(Tables, Key) of
                        Expected ->
                            Timed = SetTimer(Key, Stored, RetainerState),
                            true = lists:member(Engine:insert(Tid, {retained_message, Key, Stored}), [ok, true]),
                            Timed;
                        _ -> RetainerState
                    end
                end, First, Writes)
            end);
        %% The ets store writes its file only as it stops, but reads it at any start.
        sync ->
            Context = rabbit_prelaunch:get_context(),
            Directory = maps:get(mnesia_dir, Context, maps:get(data_dir, Context, undefined)),
            InRetainer(fun([{Engine, Tid}], RetainerState) ->
                ok = case Engine of
                    dets -> dets:sync(Tid);
                    ets ->
                        Draft = filename:join(Directory, "retained.TMP"),
                        ok = ets:tab2file(Tid, Draft, [{extended_info, [object_count]}, {sync, true}]),
                        file:rename(Draft, rabbit_mqtt_util:path_for(Directory, StoreVHost))
                end,
                RetainerState
            end),
            {ok, Entries} = file:open(Directory, [read, raw, directory]),
            try file:sync(Entries) after file:close(Entries) end
    end
end,
AskStore = fun(Node, VHost, Request) ->
    {fun_data, _, Clauses} = erl_eval:fun_data(RetainedStore),
    Call = {call, 0, {'fun', 0, {clauses, Clauses}}, [{var, 0, 'Of'}, {var, 0, 'Wanted'}]},
    Failed = fun(Why) -> Fail(["the store of retained MQTT messages on ", atom_to_list(Node), " failed: ", Describe(Why)]) end,
    case rpc:call(Node, erl_eval, exprs, [[Call], [{'Of', VHost}, {'Wanted', Request}]], 90000) of
        {value, {error, Reason}, _} -> Failed(Reason);
        {value, Answer, _} -> Answer;
        %% A stack trace could show a payload.
        {badrpc, {'EXIT', {Reason, [_ | _]}}} -> Failed(Reason);
        {badrpc, Reason} -> Failed(Reason)
    end
end.
