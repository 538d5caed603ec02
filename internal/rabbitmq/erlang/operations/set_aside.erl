%% Runs set_aside.sh on the directories that this VM uses, and returns the copies.
Context = rabbit_prelaunch:get_context(),
Port = open_port({spawn_executable, "/bin/sh"},
                 [{args, ["-c", Arg(script), "set_aside.sh", Arg(action), Arg(purpose), Arg(suffix),
                          maps:get(feature_flags_file, Context), DataDir(Context) | OtherDirs()]},
                  {cd, "/"}, binary, exit_status, stderr_to_stdout]),
Read = fun More(Printed) ->
    receive
        {Port, {data, Data}} -> More([Printed, Data]);
        {Port, {exit_status, _}} -> iolist_to_binary(Printed)
    end
end,
Output = Read([]),
Facts = fun(Name) ->
    [Value || Line <- binary:split(Output, <<"\n">>, [global]), [Key, Value] <- [binary:split(Line, <<"=">>)], Key =:= Name]
end,
case {Facts(<<"@fatal">>), Facts(<<"@finished">>)} of
    {[], [_]} -> Facts(<<"@aside">>);
    {[], []} -> Fail(["moving the data aside ended early: ", Output]);
    {Cause, _} -> Refuse(Cause)
end.
