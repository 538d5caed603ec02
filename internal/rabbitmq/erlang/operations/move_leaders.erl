%% A leader that cannot be moved stays, which harms nothing.
Pool(32, fun(#{<<"queue">> := ID, <<"to">> := To}) ->
    {ok, Record} = rabbit_amqqueue:lookup(QueueName(ID)),
    amqqueue:qnode(Record) =:= Atom(To) orelse Lead(Record, [Atom(To)])
end, Arg(transfers), 1000 * Arg(seconds)),
ok.
