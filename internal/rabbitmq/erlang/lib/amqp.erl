%% AMQP 0-9-1 through RabbitMQ's own client. Records are written as tuples, since
%% the interpreter has no headers. A message is {Tag, Exchange, Key, Properties, Body}.
Connect = fun(URI, Fields) ->
    %% The parser of 4.3 knows the default ways to log in only once their module is loaded.
    code:ensure_loaded(amqp_auth_mechanisms),
    {ok, Defaults} = amqp_uri:parse(URI),
    Parameters = lists:foldl(fun({Position, Value}, Record) -> setelement(Position, Record, Value) end, Defaults, Fields),
    case amqp_connection:start(Parameters, <<"terraform migration">>) of
        {ok, Connection} -> link(Connection), Connection;
        {error, Why} -> throw({no_connection, Why})
    end
end,
ConnectHere = fun(VHost) -> Connect("amqp://", [{4, VHost}]) end,
%% The target has said which certificates are its own, so no name or authority has to vouch for them.
TLSOptions = fun(Encoded) ->
    Own = lists:map(fun base64:decode/1, Encoded),
    Pinned = [public_key:pkix_decode_cert(Certificate, otp) || Certificate <- Own],
    Verify = fun(_, {extension, _}, State) -> {unknown, State};
                (_, valid, State) -> {valid, State};
                (Certificate, _, State) -> case lists:member(Certificate, Pinned) of true -> {valid, State}; false -> {fail, unknown_ca} end
             end,
    [{verify, verify_peer}, {cacerts, Own}, {verify_fun, {Verify, none}}, {server_name_indication, disable}
     | [Option || {Key, _} = Option <- application:get_env(rabbit, ssl_options, []), lists:member(Key, [certfile, keyfile, password])]]
end,
ConnectTo = fun(#{<<"host">> := Host, <<"port">> := Port, <<"tls">> := TLS, <<"certificates">> := Certificates}, Password, VHost) ->
    %% The node that opens a copy resolves no name itself, so that it cannot find its old peers.
    Found = [inet:ntoa(Address) || Family <- [inet, inet6],
                                   {ok, {hostent, _, _, _, _, [Address | _]}} <- [inet_gethost_native:gethostbyname(binary_to_list(Host), Family)]],
    Connect("amqp://host", [{2, Migrator}, {3, Password}, {4, VHost}, {5, hd(Found ++ [binary_to_list(Host)])}, {6, Port}, {10, 10000}
                            | [{11, TLSOptions(Certificates)} || TLS]])
end,
Disconnect = fun(Connection) ->
    unlink(Connection),
    Within(5000, fun() -> amqp_connection:close(Connection) end) =:= ok orelse exit(Connection, kill)
end,

Headers = fun(Properties) -> case element(4, Properties) of undefined -> []; Table -> Table end end,
Header = fun(Name, {_, _, _, Properties, _}, Default) ->
    case lists:keyfind(Name, 1, Headers(Properties)) of {_, _, Value} -> Value; false -> Default end
end,

%% basic.get makes no consumer, whose end would delete an auto-delete queue.
Get = fun Next(_, _, Count, Bytes) when Count =:= 0; Bytes =< 0 -> [];
          Next(Channel, Queue, Count, Bytes) ->
              case amqp_channel:call(Channel, {'basic.get', 0, Queue, false}) of
                  {{'basic.get_ok', Tag, _, Exchange, Key, _}, {amqp_msg, Properties, Body}} ->
                      [{Tag, Exchange, Key, Properties, Body} | Next(Channel, Queue, Count - 1, Bytes - byte_size(Body))];
                  {'basic.get_empty', _} -> []
              end
      end,
Receive = fun Next(_, 0, _) -> [];
              Next(Consumer, Count, IsLast) ->
                  receive {{'basic.deliver', Consumer, Tag, _, Exchange, Key}, {amqp_msg, Properties, Body}} ->
                      Message = {Tag, Exchange, Key, Properties, Body},
                      [Message | case IsLast(Message) of true -> []; false -> Next(Consumer, Count - 1, IsLast) end]
                  after 1000 -> []
                  end
          end,
%% What comes after the wait has a higher tag, so no acknowledgement of these covers it.
Consume = fun(Channel, Queue, Count, Arguments, IsLast) ->
    amqp_selective_consumer:register_default_consumer(Channel, self()),
    {'basic.qos_ok'} = amqp_channel:call(Channel, {'basic.qos', 0, Count, false}),
    {'basic.consume_ok', Consumer} = amqp_channel:subscribe(Channel, {'basic.consume', 0, Queue, <<>>, false, false, false, false, Arguments}, self()),
    Messages = Receive(Consumer, Count, IsLast),
    {'basic.cancel_ok', _} = amqp_channel:call(Channel, {'basic.cancel', Consumer, false}),
    Messages
end,

%% An inlet leads to one queue. The default exchange would replace a message's
%% routing key, and would send it to the queues in its CC header again.
OpenInlet = fun(Connection, Queue) ->
    {ok, Channel} = amqp_connection:open_channel(Connection),
    Exchange = <<"terraform-migration.", (integer_to_binary(rand:uniform(1 bsl 60)))/binary>>,
    {'exchange.declare_ok'} = amqp_channel:call(Channel, {'exchange.declare', 0, Exchange, <<"fanout">>, false, true, true, false, false, []}),
    {'queue.bind_ok'} = amqp_channel:call(Channel, {'queue.bind', 0, Queue, Exchange, <<>>, false, []}),
    {'confirm.select_ok'} = amqp_channel:call(Channel, {'confirm.select', false}),
    amqp_channel:register_return_handler(Channel, self()),
    {Channel, Exchange, Queue}
end,
CloseInlet = fun({Channel, Exchange, _}) -> Within(5000, fun() -> amqp_channel:call(Channel, {'exchange.delete', 0, Exchange, false, false}) end) end,
Relabel = fun({<<"x-stream-offset">>, Type, Offset}) -> [{<<"x-source-offset">>, Type, Offset}];
             ({Name, _, _}) when Name =:= <<"x-delivery-count">>; Name =:= <<"x-acquired-count">>; Name =:= <<"x-source-offset">> -> [];
             (Other) -> [Other]
          end,
Publish = fun({Channel, Fanout, Queue}, {_, From, Key, Properties, Body}) ->
    Kept = lists:flatmap(Relabel, Headers(Properties)),
    {Exchange, Table} = case From =:= <<>> andalso Key =:= Queue andalso not lists:keymember(<<"CC">>, 1, Kept) of
        true -> {<<>>, Kept};
        false -> {Fanout, Kept ++ [{<<"x-source-exchange">>, longstr, From} || not lists:keymember(<<"x-source-exchange">>, 1, Kept)]}
    end,
    Sent = case Table =:= [] andalso element(4, Properties) =:= undefined of true -> Properties; false -> setelement(4, Properties, Table) end,
    ok = amqp_channel:call(Channel, {'basic.publish', 0, Exchange, Key, true, false}, {amqp_msg, Sent, Body})
end,
%% Returns only if the queue has every one of the messages.
Deliver = fun({Channel, _, _} = Inlet, Messages) ->
    lists:foreach(fun(Message) -> Publish(Inlet, Message) end, Messages),
    case amqp_channel:wait_for_confirms(Channel, 120) of
        true -> receive {{'basic.return', _, _, _, _}, _} -> Fail("its queue on the target is gone") after 0 -> ok end;
        false -> Fail("its queue on the target rejected messages, as one does that is full or has no leader");
        _ -> Fail("the target did not confirm messages within 2 minutes")
    end
end.
