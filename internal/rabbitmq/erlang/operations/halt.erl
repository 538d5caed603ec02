%% Ends the VM the way that SIGTERM does.
spawn(fun() -> timer:sleep(100), init:stop() end),
ok.
