%% Gives classic queues of this node another home, and returns the failures.
Wanted = lists:map(fun(#{<<"queue">> := ID, <<"to">> := To}) -> {QueueName(ID), Atom(To)} end, Arg(transfers)),
maps:from_list([{iolist_to_binary([base64:encode(VHost), " ", base64:encode(Queue)]), Why}
                || {{resource, VHost, queue, Queue}, Why} <- TransferAll(node(), Wanted)]).
