%% A reset would delete a node's data, and on 4.2 leave a stream coordinator
%% behind, so set_aside.sh moves it instead. That script describes Purpose.
RunSetAside = fun(Node, Action, Purpose) ->
    RunOn(Node, set_aside, #{script => Arg(script), action => Action, purpose => Purpose, suffix => Arg(suffix)})
end,
%% Refuses the job if the move could not work. It changes nothing.
CheckSetAside = fun(Node, Purpose) -> RunSetAside(Node, "check", Purpose) end,
%% Moves the data of a node whose application is stopped, and returns where to.
SetAside = fun(Node, Purpose) ->
    %% A stopped node still runs Ra if a forget started its store.
    [On(Node, application, stop, [App]) || App <- [khepri, ra]],
    CancelUndo(),
    RunSetAside(Node, "move", Purpose)
end.
