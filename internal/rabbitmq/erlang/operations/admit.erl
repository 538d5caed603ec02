%% Removes what a migration has made here and, given a password, lets one in. A
%% process removes it again when the run's lock ends, so a killed run leaves nothing.
Dismiss = fun() ->
    element(1, rabbit_auth_backend_internal:lookup_user(Migrator)) =:= ok andalso rabbit_auth_backend_internal:delete_user(Migrator, User),
    [rabbit_exchange:delete(Name, false, User) || {resource, _, _, Own} = Name <- rabbit_exchange:list_names(), IsTemporary(Own)]
end,
Keep = fun(Lock) ->
    group_leader(whereis(init), self()),
    Watch = erlang:monitor(process, Lock),
    receive {'DOWN', Watch, process, _, _} -> Eventually(60000, fun() -> is_list(Dismiss()) end) end
end,
Certificates = fun(Node) ->
    [base64:encode(Certificate) || {Key, Path} <- On(Node, application, get_env, [rabbit, ssl_options, []]), Key =:= certfile orelse Key =:= cacertfile,
                                   {ok, File} <- [On(Node, file, read_file, [Path])], {'Certificate', Certificate, _} <- public_key:pem_decode(File)]
end,

[exit(Earlier, kill) || Earlier <- [whereis(terraform_cluster_admission)], is_pid(Earlier)],
Dismiss(),
case Arg(password) of
    <<>> -> #{};
    Password ->
        lists:member(rabbit_auth_backend_internal, lists:flatmap(fun(Backend) -> [element(1, Backend) || is_tuple(Backend)] ++ [Backend] end,
                                                                 application:get_env(rabbit, auth_backends, [])))
            orelse Refuse("a migration logs in as an internal user, and auth_backends lacks internal: add it"),
        is_pid(whereis(terraform_cluster_lock)) orelse Fail("the run has lost the cluster's lock"),
        register(terraform_cluster_admission, spawn(fun() -> Keep(terraform_cluster_lock) end)),
        ok = rabbit_auth_backend_internal:add_user_sans_validation(Migrator, Password, User),
        %% The tag lets a message keep its user_id.
        ok = rabbit_auth_backend_internal:set_tags(Migrator, [impersonator], User),
        [ok = rabbit_auth_backend_internal:set_permissions(Migrator, VHost, <<"^terraform-migration\\.">>, <<".*">>, <<"^terraform-migration\\.">>, User)
         || VHost <- rabbit_vhost:list_names()],
        #{certificates => lists:usort(lists:flatmap(Certificates, Connected(Members()))),
          max_message_size => application:get_env(rabbit, max_message_size, 128 bsl 20)}
end.
