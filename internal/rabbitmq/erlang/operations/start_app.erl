%% Not a job: the boot may wait for peers that are started next.
StartAppUntil(10000, fun(State) -> State =/= stopped end).
