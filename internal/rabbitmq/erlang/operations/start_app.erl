%% Not a job: the boot may wait for peers that are started next.
Caller = self(),
spawn(fun() ->
    group_leader(whereis(init), self()),
    try StartApp(node()) catch _:Why -> Caller ! {did_not_start, Why} end
end),
Eventually(10000, fun() ->
    receive {did_not_start, _} = Failure -> self() ! Failure, true after 0 -> rabbit_boot_state:get() =/= stopped end
end),
receive {did_not_start, Cause} -> throw(Cause) after 0 -> ok end.
