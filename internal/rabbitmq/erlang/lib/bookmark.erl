%% Reading a stream removes nothing, so a migration notes how far it has come as
%% any consumer does: as a stored offset, named after the ID of its target.
BookmarkName = fun(ClusterID) -> <<"terraform-migration:", ClusterID/binary>> end,
Bookmarks = fun(Writer) ->
    case Known(fun() -> osiris:read_tracking(Writer) end) of
        #{offsets := Stored} -> maps:from_list([{ID, Offset} || {<<"terraform-migration:", ID/binary>>, Offset} <- maps:to_list(Stored)]);
        _ -> #{}
    end
end,
%% The offset of a stream's last message, or -1, by a replica on this node. The
%% log's own end will not do, since stored offsets take up offsets too.
LastMessage = fun(Record, Replica) ->
    {ok, Reader} = osiris:init_reader(Replica, last, {{terraform_migration, make_ref()}, []}),
    Start = osiris_log:next_offset(Reader),
    try osiris_log:read_header(Reader) of
        {ok, #{type := 0, chunk_id := First, num_records := Count}, _} -> First + Count - 1;
        %% A reader starts at a chunk that is not committed yet, but cannot read it.
        {end_of_stream, _} ->
            case osiris_log:overview(osiris_log:directory(maps:get(name, amqqueue:get_type_state(Record)))) of
                {{_, End}, _} when Start =< End -> Start;
                {_, _} -> -1
            end
    after
        osiris_log:close(Reader)
    end
end.
