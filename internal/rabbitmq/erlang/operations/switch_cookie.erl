%% Makes the staged cookie the live one. Open connections stay open.
Cookie = case file:read_file(Arg(staged)) of
    {ok, Content} -> Content;
    {error, Why} -> Fail(["the node cannot read ", Arg(staged), ": ", file:format_error(Why)])
end,
Old = Known(fun() -> credentials_obfuscation:secret() end),
erlang:set_cookie(node(), Atom(Cookie)),

%% Shovels and federation keep their URIs encrypted under the cookie that the
%% node started with, and a shovel's copy moves between nodes. A node that
%% restarts with the new cookie could not read it, so all are encrypted anew.
Rewrite = fun Walk({encrypted, _} = Secret) ->
                  %% Supervisors use these as keys, so equal ones must stay equal.
                  get({terraform, Secret}) =:= undefined andalso
                      put({terraform, Secret}, case credentials_obfuscation:decrypt(Secret) of
                          {encrypted, _} -> Secret;
                          Plain -> credentials_obfuscation:encrypt(Plain)
                      end),
                  get({terraform, Secret});
              Walk(Tuple) when is_tuple(Tuple) -> list_to_tuple(Walk(tuple_to_list(Tuple)));
              Walk(Map) when is_map(Map) -> maps:from_list(Walk(maps:to_list(Map)));
              Walk([Head | Tail]) -> [Walk(Head) | Walk(Tail)];
              Walk(Other) -> Other
          end,
Tree = fun Below(Supervisor) ->
    [Supervisor | lists:append([case Type of supervisor -> Below(Child); worker -> [Child] end
                                || {_, Child, Type, _} <- supervisor:which_children(Supervisor), is_pid(Child)])]
end,
Roots = [whereis(Name) || Name <- registered(), re:run(atom_to_list(Name), "^rabbit_.*(shovel|federation).*_sup$") =/= nomatch],
RewriteStored = fun() ->
    case Store() of
        mnesia ->
            {atomic, _} = mnesia:transaction(fun() ->
                [mnesia:write(Rewrite(Spec)) || Key <- mnesia:all_keys(mirrored_sup_childspec),
                                                Spec <- mnesia:read(mirrored_sup_childspec, Key, write)]
            end);
        khepri ->
            {ok, Entries} = khepri:get_many(rabbitmq_metadata, "/**"),
            [khepri:update(rabbitmq_metadata, Path, Rewrite(Spec))
             || {Path, {mirrored_sup_childspec, _, _, _} = Spec} <- maps:to_list(Entries), Rewrite(Spec) =/= Spec]
    end
end,
case rabbit_boot_state:get() of
    stopped -> ok;
    Phase ->
        is_binary(Old) andalso Old =/= Cookie andalso Has(credentials_obfuscation, set_fallback_secret, 1) andalso begin
            credentials_obfuscation:set_fallback_secret(Old),
            credentials_obfuscation:set_secret(Cookie),
            Processes = lists:usort(lists:append([Below || Below <- Parallel(Tree, Roots, 5000), Below =/= null])),
            Parallel(fun(Process) -> sys:replace_state(Process, Rewrite) end, Processes, 5000),
            Phase =:= ready andalso Roots =/= [] andalso Within(10000, RewriteStored)
        end
end,
ok.
