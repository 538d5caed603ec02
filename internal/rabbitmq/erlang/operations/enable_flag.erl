AwaitQuorumQueues(),

%% The move to Khepri deletes every table, and every entry of a data directory
%% that RabbitMQ does not know.
ToKhepri = [Node || Arg(flag) =:= <<"khepri_db">>, Store() =:= mnesia, Node <- Members()],
[case [Label || #{label := Label, lost_with_mnesia := true} <- RunOn(Node, local_data, #{replicated_tables => true})] of
     [] -> ok;
     Labels -> Fail(["the move to Khepri would delete what ", atom_to_list(Node), " holds: ", lists:join(", ", Labels)])
 end || Node <- ToKhepri -- Atoms(Arg(consented))],

%% A copy that had to stay inside a data directory waits in one that is spared.
Copies = [{Node, filename:join(Data, Name), filename:join([Data, "coordination", Name])}
          || Node <- ToKhepri, Data <- [DataDir(On(Node, rabbit_prelaunch, get_context, []))],
             Name <- On(Node, filelib, wildcard, ["*.aside-*", Data])],
PutBack = fun() -> [rpc:call(Node, file, rename, [Spared, Path], 10000) || {Node, Path, Spared} <- Copies] end,
[On(Node, file, rename, [Path, Spared]) =:= ok orelse begin
     PutBack(),
     Refuse(["the move to Khepri would delete the copy at ", Path, " on ", atom_to_list(Node), ": move it elsewhere"])
 end || {Node, Path, Spared} <- Copies],
%% A job that is ended at its deadline leaves them there, since the move may go on.
try Command(node(), ["rabbitmqctl", "enable_feature_flag", Arg(flag)], {rabbit_feature_flags, enable, [Atom(Arg(flag))]})
after PutBack()
end.
