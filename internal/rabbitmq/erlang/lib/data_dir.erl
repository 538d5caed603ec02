%% The same rule as has_data in locate.sh: files count, and so does what cannot be
%% read. Empty directories, such as mount points, lost+found and copies do not.
HasData = fun() ->
    Holds = fun Below(Path) ->
        case file:list_dir_all(Path) of
            {ok, Names} ->
                lists:any(fun(Name) ->
                    Name =/= "lost+found" andalso (is_binary(Name) orelse string:find(Name, ".aside-") =:= nomatch)
                        andalso Below(filename:join(Path, Name))
                end, Names);
            {error, enoent} -> element(1, file:read_link_info(Path)) =:= ok;
            {error, _} -> true
        end
    end,
    Holds(DataDir(rabbit_prelaunch:get_context()))
end.
