%% Moves messages from this node's queues to those of the same name on the target,
%% a batch at a time. A batch leaves the source once the target has confirmed all of it.
%%
%% The shovel plugin does the same, but it returns a rejected message and takes it
%% again at once, until a quorum queue drops it at its delivery limit. It also
%% ignores a message that reached no queue.
Ends = erlang:monotonic_time(millisecond) + Arg(slice),
HasTime = fun() -> erlang:monotonic_time(millisecond) < Ends end,
Entrance = Arg(entrance),
Password = Arg(password),
Bookmark = BookmarkName(Arg(target_id)),
BatchBytes = 16 bsl 20,

%% Only atoms and the server's own words are quoted, since an exit can hold a message.
Cause = fun Words({failed, Said}) -> [Said];
            Words({server_initiated_close, _, Said}) -> [Said];
            Words({gen_server, call, _}) -> [];
            Words(Term) when is_tuple(Term) -> lists:flatmap(Words, lists:sublist(tuple_to_list(Term), 3));
            Words(Term) when is_atom(Term) -> [atom_to_binary(Term, utf8)];
            Words(_) -> []
        end,
Explain = fun(Term) -> Text(lists:join(": ", [Word || Word <- Cause(Term), Word =/= <<"shutdown">>])) end,
Flush = fun Next() -> receive {{_, _, _, _, _, _}, {amqp_msg, _, _}} -> Next(); {'basic.consume_ok', _} -> Next();
                              {'basic.cancel_ok', _} -> Next(); {{'basic.return', _, _, _, _}, _} -> Next() after 0 -> ok end end,
Size = fun(Message) -> byte_size(element(5, Message)) end,
Offset = fun(Message) -> Header(<<"x-stream-offset">>, Message, unknown) + 0 end,

Take = fun(Channel, #{record := Record, name := Name, batch := Batch, left := Left} = Progress) ->
    case Kind(Record) of
        %% Credit that is left over could bring a message just as the consumer ends, which would count as returned.
        quorum ->
            case amqp_channel:call(Channel, {'queue.declare', 0, Name, true, false, false, false, false, []}) of
                {'queue.declare_ok', _, 0, _} -> [];
                {'queue.declare_ok', _, Ready, _} -> Consume(Channel, Name, lists:min([Batch, Left, Ready]), [], fun(_) -> false end)
            end;
        stream ->
            #{copied := Copied, newest := Newest} = Progress,
            Consume(Channel, Name, min(Batch, Left), [{<<"x-stream-offset">>, long, Copied + 1}], fun(Message) -> Offset(Message) >= Newest end);
        _ -> Get(Channel, Name, min(Batch, Left), BatchBytes)
    end
end,
%% Splits a batch before the first message that the target would refuse, or drop another for.
Fitting = fun Split([], _, Fit) -> {lists:reverse(Fit), [], <<>>};
              Split([Message | Rest] = All, Room, Fit) ->
                  case Size(Message) of
                      Bytes when Bytes > map_get(<<"max_message_size">>, Entrance) ->
                          {lists:reverse(Fit), All, Text(["its next message has ", integer_to_list(Bytes), " bytes: raise the target's max_message_size"])};
                      _ when Room =:= null -> Split(Rest, Room, [Message | Fit]);
                      Bytes when Bytes > Room -> {lists:reverse(Fit), All, <<"its queue on the target is at its max-length-bytes: consume there, or raise that">>};
                      Bytes -> Split(Rest, Room - Bytes, [Message | Fit])
                  end
          end,
Settle = fun(_, Progress, []) -> Progress;
            (Channel, #{record := Record, moved := Moved, left := Left, room := Room, batch := Batch} = Progress, Messages) ->
                Sizes = lists:map(Size, Messages),
                Counted = Progress#{moved := Moved + length(Messages), left := Left - length(Messages),
                                    room := case Room of null -> null; _ -> Room - lists:sum(Sizes) end,
                                    batch := lists:min([4 * Batch, 2048, 1 + BatchBytes div (1 + lists:max(Sizes))])},
                Last = lists:last(Messages),
                case Kind(Record) of
                    stream ->
                        ok = osiris:write_tracking(amqqueue:get_pid(Record), Bookmark, Offset(Last)),
                        Counted#{copied := Offset(Last)};
                    _ ->
                        amqp_channel:call(Channel, {'basic.ack', element(1, Last), true}),
                        Counted
                end
         end,
%% A quorum queue drops a message that is returned once too often, so such a one is published to it anew.
Rescue = fun(Source, Channel, #{record := Record, name := Name}, Messages) ->
    Limit = lists:min([20 | Settings(<<"delivery-limit">>, Record)]),
    case [Message || Kind(Record) =:= quorum, Message <- Messages, Header(<<"x-delivery-count">>, Message, 0) >= Limit] of
        [] -> ok;
        Endangered ->
            Flush(),
            Inlet = OpenInlet(Source, Name),
            Deliver(Inlet, Endangered),
            [amqp_channel:call(Channel, {'basic.ack', element(1, Message), false}) || Message <- Endangered],
            CloseInlet(Inlet)
    end
end,
%% Each batch has a channel of its own, whose end returns what was not acknowledged.
MoveBatch = fun(Source, Inlet, Progress) ->
    {ok, Channel} = amqp_connection:open_channel(Source),
    Flush(),
    Taken = Take(Channel, Progress),
    {Fit, Unfit, Obstacle} = Fitting(Taken, maps:get(room, Progress), []),
    {Confirmed, Returned, Failure} = try Deliver(Inlet, Fit), {Fit, Unfit, Obstacle} catch _:Why -> {[], Taken, Explain(Why)} end,
    Settled = Settle(Channel, Progress, Confirmed),
    Known(fun() -> Rescue(Source, Channel, Progress, Returned) end),
    Known(fun() -> amqp_channel:close(Channel) end),
    Settled#{failure := Failure, left := case Taken of [] -> 0; _ -> maps:get(left, Settled) end}
end,
MoveBatches = fun Next(Source, Inlet, #{left := Left, failure := Failure, copied := Copied, newest := Newest} = Progress) ->
    case Left > 0 andalso Failure =:= <<>> andalso Copied < Newest andalso HasTime() of
        true -> Next(Source, Inlet, try MoveBatch(Source, Inlet, Progress) catch _:Why -> Progress#{failure := Explain(Why)} end);
        false -> Progress
    end
end,

Connecting = fun(Open, Work) -> Connection = Open(), try Work(Connection) after Disconnect(Connection) end end,
MoveQueue = fun(#{<<"queue">> := ID, <<"messages">> := Count, <<"bytes">> := Room}) ->
    {resource, VHost, queue, Name} = Resource = QueueName(ID),
    {ok, Record} = rabbit_amqqueue:lookup(Resource),
    {Copied, Newest} = case Kind(Record) of
        stream -> {case osiris:read_tracking(amqqueue:get_pid(Record), Bookmark) of {offset, Stored} -> Stored; undefined -> -1 end,
                   LastMessage(Record, amqqueue:get_pid(Record))};
        _ -> {-1, infinity}
    end,
    Start = #{record => Record, name => Name, left => Count, room => Room, batch => 16, moved => 0, failure => <<>>, copied => Copied, newest => Newest},
    Connecting(fun() -> ConnectTo(Entrance, Password, VHost) end, fun(Target) ->
        Connecting(fun() -> ConnectHere(VHost) end, fun(Source) ->
            Inlet = OpenInlet(Target, Name),
            #{moved := Moved, failure := Failure} = MoveBatches(Source, Inlet, Start),
            CloseInlet(Inlet),
            #{messages => Moved, failure => Failure}
        end)
    end)
end,
TryQueue = fun(Consignment) ->
    process_flag(trap_exit, true),
    try HasTime() andalso MoveQueue(Consignment) of
        false -> #{};
        Result -> Result
    catch
        throw:{no_connection, Why} -> #{failure => Explain(Why), no_connection => true};
        _:Why -> #{failure => Explain(Why)}
    end
end,

%% The client counts as a plugin, so it stops again unless one has come to need it.
{ok, Started} = application:ensure_all_started(amqp_client),
Results = Pool(4, TryQueue, Arg(consignments), Arg(slice) + 180000),
Needed = lists:append([Uses || {App, _, _} <- application:which_applications(), {ok, Uses} <- [application:get_key(App, applications)]]),
[application:stop(amqp_client) || lists:member(amqp_client, Started -- Needed)],
maps:from_list(lists:zipwith(fun(#{<<"queue">> := ID}, null) -> {ID, #{failure => <<"it did not answer in time">>}};
                                (#{<<"queue">> := ID}, Result) -> {ID, Result} end, Arg(consignments), Results)).
