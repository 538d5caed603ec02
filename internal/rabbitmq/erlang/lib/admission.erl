%% What a migration makes on its target for a while: one user, and an exchange
%% for each queue that is being filled.
Migrator = <<"terraform-migration">>,
IsTemporary = fun(<<"terraform-migration.", _/binary>>) -> true; (_) -> false end.
