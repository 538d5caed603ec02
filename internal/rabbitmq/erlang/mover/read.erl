%% Reads a part's messages from inside the old process, and leaves them there.

%% The messages with an ID from From up to To, in their order. Those on disk may lack a body.
entries(From, To, #view{ready = Ready, pending = Pending, paged = Paged}, Part) ->
    InMemory = [Entry || List <- [Pending | Ready], #msg_status{id = ID} = Entry <- List, ID >= From, ID < To],
    {OnDisk, Read} = case Paged of
        {First, End} when First < To, End > From -> read_index(max(From, First), min(To, End), Part);
        _ -> {[], Part}
    end,
    {lists:ukeysort(#msg_status.id, InMemory ++ OnDisk), Read}.

read_index(From, To, Part) ->
    {Rows, Read} = read_rows(From, To, field(index, Part)),
    true = lists:all(fun({_, ID, _, _, _}) -> ID >= From andalso ID < To end, Rows),
    %% Transient messages from before a restart are still in the index, but not in the queue.
    Threshold = field(threshold, Part),
    {[#msg_status{id = ID, store_id = Content, persistent = Persistent, place = Place, properties = Properties,
                  message = if is_tuple(Content) -> Content; true -> undefined end}
      || {Content, ID, Place, Properties, Persistent} <- Rows, Persistent orelse ID >= Threshold],
     set(index, Read, Part)}.

read_rows(From, To, Index) when From >= To ->
    {[], Index};
read_rows(From, To, Index) when element(1, Index) =:= qi ->
    rabbit_classic_queue_index_v2:read(From, To, Index);
%% The older index gives wrong IDs if one read covers two segments.
read_rows(From, To, Index) when element(1, Index) =:= qistate ->
    End = min(To, rabbit_queue_index:next_segment_boundary(From)),
    {Rows, Read} = rabbit_queue_index:read(From, End, Index),
    {Later, Last} = read_rows(End, To, Read),
    {Rows ++ Later, Last}.

%% The lowest ID from From on that a message may have.
lowest(From, Lists, #view{paged = Paged, next = Next}) ->
    OnDisk = case Paged of
        {First, End} when End > From -> max(From, First);
        _ -> Next
    end,
    Lower = fun(#msg_status{id = ID}, Least) when ID >= From, ID < Least -> ID;
               (_, Least) -> Least
            end,
    lists:foldl(fun(List, Least) -> lists:foldl(Lower, Least, List) end, OnDisk, Lists).

%% Gives {Message, Properties, Persistent} for each entry.
bodies(Entries, Part) ->
    Places = [{ID, Place} || #msg_status{id = ID, message = undefined, place = Place} <- Entries, is_tuple(Place)],
    {Stored, Store} = read_store(Places, field(store, Part)),
    Counts = delivery_counts(Part),
    {Bodies, {[], Clients}} = lists:mapfoldl(fun(#msg_status{id = ID, properties = Properties, persistent = Persistent} = Entry, Sources) ->
        {Message, Rest} = body(Entry, Sources),
        case Counts of
            #{ID := Count} -> {{mc:set_annotation(delivery_count, Count, Message), Properties, Persistent}, Rest};
            _ -> {{Message, Properties, Persistent}, Rest}
        end
    end, {Stored, field(clients, Part)}, Entries),
    {Bodies, set(clients, Clients, set(store, Store, Part))}.

body(#msg_status{message = undefined, place = Place}, {[Message | Stored], Clients}) when is_tuple(Place) ->
    {Message, {Stored, Clients}};
body(#msg_status{message = undefined, place = rabbit_msg_store, store_id = ID, persistent = Persistent}, {Stored, Clients}) ->
    Position = if Persistent -> 1; true -> 2 end,
    {{ok, Message}, Client} = rabbit_msg_store:read(ID, element(Position, Clients)),
    {Message, {Stored, setelement(Position, Clients, Client)}};
body(#msg_status{message = Message}, Sources) when is_tuple(Message) ->
    {Message, Sources}.

read_store([], Store) ->
    {[], Store};
read_store([{First, _} | _] = Places, Store) ->
    case erlang:function_exported(rabbit_classic_queue_store_v2, read_many, 2) of
        %% It opens every segment between two places, and looks for only the newest messages in its write buffer.
        true ->
            End = (First div segment() + 1) * segment(),
            {Near, Later} = lists:splitwith(fun({ID, _}) -> ID < End end, Places),
            {Messages, Read} = rabbit_classic_queue_store_v2:read_many(Near, rabbit_classic_queue_store_v2:sync(Store)),
            {More, Last} = read_store(Later, Read),
            {Messages ++ More, Last};
        false -> lists:mapfoldl(fun({ID, Place}, Open) -> rabbit_classic_queue_store_v2:read(ID, Place, Open) end, Store, Places)
    end.
