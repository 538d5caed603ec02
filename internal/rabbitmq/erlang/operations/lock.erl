%% Takes, renews or releases this VM's share of the cluster's lock. The holder
%% is a process, so the lock ends with its lease or with the VM.
Token = Arg(token),
Lease = Arg(lease),
Caller = self(),
Hold = fun Until(Expiry) ->
    Now = fun() -> erlang:monotonic_time(millisecond) end,
    receive
        {From, Token, 0} -> unregister(terraform_cluster_lock), From ! {lock, false};
        {From, Token, Longer} -> From ! {lock, true}, Until(Now() + Longer);
        {From, _, _} -> From ! {lock, false}, Until(Expiry)
    after max(0, Expiry - Now()) -> expired
    end
end,
case {whereis(terraform_cluster_lock), Arg(take)} of
    {undefined, true} ->
        spawn(fun() ->
            put(token, Token),
            Won = Known(fun() -> register(terraform_cluster_lock, self()) end) =:= true,
            Caller ! {lock, Won},
            Keeper = self(),
            Won andalso spawn(fun() -> Known(fun() -> SkipStalledNames(Keeper) end) end),
            Won andalso Hold(erlang:monotonic_time(millisecond) + Lease)
        end);
    {undefined, _} -> Caller ! {lock, false};
    {Holder, _} -> Holder ! {Caller, Token, Lease}
end,
receive {lock, Held} -> Held after 2000 -> false end.
