%% The directories of Raft and of streams. Nodes can share Ra's, in which each has one of its own.
OtherDirs = fun() ->
    [filename:join([Dir | Below]) || {App, Key, Below} <- [{ra, data_dir, [node()]}, {ra, wal_data_dir, []}, {osiris, data_dir, []}],
                                     {ok, Dir} <- [application:get_env(App, Key)]]
end.
