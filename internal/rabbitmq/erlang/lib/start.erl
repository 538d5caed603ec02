%% Starts this node's application, and returns once its boot state passes Reached, or
%% the start is over. RabbitMQ's own start looks for the end of the boot only every 200 ms.
StartAppUntil = fun(Limit, Reached) ->
    Caller = self(),
    spawn(fun() ->
        group_leader(whereis(init), self()),
        Caller ! {start_ended, try StartApp(node()) catch Class:Why -> {Class, Why} end}
    end),
    Eventually(Limit, fun() -> receive {start_ended, _} = Ended -> self() ! Ended, true after 0 -> Reached(rabbit_boot_state:get()) end end),
    receive {start_ended, {Raised, Cause}} -> erlang:raise(Raised, Cause, []) after 0 -> ok end
end.
