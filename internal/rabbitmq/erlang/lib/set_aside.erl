%% Moves the data of a node whose application is stopped, and returns where
%% to. A reset would delete it, and on 4.2 leave a stream coordinator behind.
SetAside = fun(Node) ->
    Context = On(Node, rabbit_prelaunch, get_context, []),
    Suffix = binary_to_list(Arg(suffix)),
    Resolve = fun(Path) ->
        case On(Node, file, read_link, [Path]) of
            {ok, Linked} -> filename:absname(Linked, filename:dirname(Path));
            _ -> Path
        end
    end,
    Move = fun(Path) ->
        case On(Node, file, rename, [Path, Path ++ Suffix]) of
            ok -> true;
            {error, enoent} -> false;
            {error, Why} -> Fail(["cannot move ", Path, " aside: ", file:format_error(Why)])
        end
    end,
    Data = DataDir(Context),
    Elsewhere = [Dir || {App, Key} <- [{ra, data_dir}, {ra, wal_data_dir}, {osiris, data_dir}],
                        {ok, Dir} <- [On(Node, application, get_env, [App, Key])],
                        not lists:prefix(filename:split(Data), filename:split(Dir))],
    %% A stopped node still runs Ra if a forget started its store.
    [On(Node, application, stop, [App]) || App <- [khepri, ra]],
    [Move(Dir) andalso On(Node, file, make_dir, [Dir]) || Dir <- lists:map(Resolve, [Data | lists:usort(Elsewhere)])],
    Move(maps:get(feature_flags_file, Context)),
    {Data, Resolve(Data) ++ Suffix}
end.
