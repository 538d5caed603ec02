%% Where RabbitMQ keeps what a move needs. A shape that is not listed here
%% fails the move before anything has changed.
field(Name, Record) -> element(position(element(1, Record), tuple_size(Record), Name), Record).

set(Name, Value, Record) -> setelement(position(element(1, Record), tuple_size(Record), Name), Record, Value).

position(gs2_state, 13, Name) ->
    maps:get(Name, #{parent => 2, state => 4, mailbox => 8});
position(q, 26, Name) ->
    maps:get(Name, #{record => 2, module => 5, backing => 6, expires => 8, unconfirmed => 13, ttl => 14,
                     max_length => 20, max_bytes => 21});
%% Here and below, the size of vqstate tells the version: 46 until 4.2, and 33 since.
position(vqstate, 46, Name) ->
    maps:get(Name, #{paged => 4, next => 7, undelivered => 8, index => 13, store => 14, clients => 15, threshold => 17});
position(vqstate, 33, Name) ->
    maps:get(Name, #{paged => 3, next => 4, undelivered => 5, index => 9, store => 10, clients => 11, threshold => 14}).

ready_positions(Part) when tuple_size(Part) =:= 46 -> [2, 3, 5, 6];
ready_positions(Part) when tuple_size(Part) =:= 33 -> [2].

pending_positions(Part) when tuple_size(Part) =:= 46 -> [9, 10, 11];
pending_positions(Part) when tuple_size(Part) =:= 33 -> [7, 8].

%% 4.3 counts the failed deliveries of each message.
delivery_counts(Part) when tuple_size(Part) =:= 46 -> #{};
delivery_counts(Part) when tuple_size(Part) =:= 33 -> element(6, Part).

%% By default, each file of an index holds this many entries, or a multiple of it.
segment() -> 2048.

index_directory(Part) ->
    Index = field(index, Part),
    element(case element(1, Index) of qistate -> 2; qi -> 3 end, Index).

queue_field(Name, Server) -> field(Name, field(state, Server)).

set_queue_field(Name, Value, Server) -> set(state, set(Name, Value, field(state, Server)), Server).

%% A queue has one part for each priority, or a single one.
parts(Server) ->
    case {queue_field(module, Server), queue_field(backing, Server)} of
        {rabbit_priority_queue, {passthrough, rabbit_variable_queue, Part}} -> [{none, Part}];
        {rabbit_priority_queue, {state, rabbit_variable_queue, Parts, _}} -> Parts;
        _ -> throw("it is mirrored, or a plugin stores its messages")
    end.

set_parts([{none, Part}], Server) -> set_queue_field(backing, setelement(3, queue_field(backing, Server), Part), Server);
set_parts(Parts, Server) -> set_queue_field(backing, setelement(3, queue_field(backing, Server), Parts), Server).

map_parts(Change, Server) -> set_parts([{Priority, Change(Priority, Part)} || {Priority, Part} <- parts(Server)], Server).

%% The lists of ready messages are not joined: before 3.12 they can hold the whole backlog.
view(Part) ->
    Paged = field(paged, Part),
    #view{ready = lists:append([halves(element(Position, Part)) || Position <- ready_positions(Part)]),
          pending = lists:append([values(element(Position, Part)) || Position <- pending_positions(Part)]),
          paged = case element(3, Paged) of
                      0 -> none;
                      _ -> {element(2, Paged), element(tuple_size(Paged), Paged)}
                  end,
          next = field(next, Part)}.

halves(undefined) -> [];
halves({_, {Back, Front}}) -> [Back, Front];
halves({_, Back, Front}) -> [Back, Front].

values(undefined) -> [];
values(Map) when is_map(Map) -> maps:values(Map);
values(Tree) -> gb_trees:values(Tree).

%% Replaces each term inside Term for which Change gives {ok, New}.
rewrite(Change, Term) ->
    case Change(Term) of
        {ok, New} -> New;
        no when is_tuple(Term) -> list_to_tuple(rewrite(Change, tuple_to_list(Term)));
        no when is_map(Term) -> maps:map(fun(_, Value) -> rewrite(Change, Value) end, Term);
        no when is_list(Term), Term =/= [] -> [rewrite(Change, hd(Term)) | rewrite(Change, tl(Term))];
        no -> Term
    end.
