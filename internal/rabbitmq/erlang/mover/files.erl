%% A queue's directories, one for each part.
directory(Node, {resource, VHost, queue, Queue}) ->
    <<Digest:128>> = erlang:md5([<<"queue">>, VHost, Queue]),
    filename:join([rpc:call(Node, rabbit_vhost, msg_store_dir_path, [VHost], 5000), "queues", integer_to_list(Digest, 36)]).

part_name(Name, none) -> Name;
part_name({resource, VHost, queue, Queue}, Priority) -> {resource, VHost, queue, <<Queue/binary, 0, Priority>>}.

%% True, false or unknown.
has_files(Node, Name) ->
    try lists:usort([rpc:call(Node, filelib, is_dir, [directory(Node, part_name(Name, Priority))], 5000) || Priority <- [none, 0]]) of
        [false] -> false;
        Answers -> lists:member(true, Answers) orelse unknown
    catch _:_ -> unknown
    end.

%% Keeps two copies, or a copy and clear/1, out of one directory.
lock(Name, Retries) -> global:set_lock({{terraform_queue_move, Name}, self()}, [node()], Retries).

unlock(Name) -> global:del_lock({{terraform_queue_move, Name}, self()}, [node()]).

%% Forces the queue's files to disk, and those of the shared store that changed since a time.
sync_files({resource, VHost, _, _} = Name, Since) ->
    {ok, Record} = rabbit_amqqueue:lookup(Name),
    Shared = filename:join(rabbit_vhost:msg_store_dir_path(VHost), "msg_store_persistent"),
    Priorities = case has_priorities(Record) of true -> lists:seq(0, 255); false -> [] end,
    Directories = [Shared | [directory(node(), part_name(Name, Priority)) || Priority <- [none | Priorities]]],
    Outcomes = [sync_file(filename:join(Directory, File), Since)
                || amqqueue:is_durable(Record), Directory <- Directories, {ok, Files} <- [file:list_dir(Directory)], File <- Files],
    case [Why || {error, Why} <- Outcomes, Why =/= enoent] of
        [] -> ok;
        [Why | _] -> {failed, ["its copy could not be written to disk: ", file:format_error(Why)]}
    end.

has_priorities(Record) -> lists:keymember(<<"x-max-priority">>, 1, amqqueue:get_arguments(Record)).

sync_file(Path, Since) ->
    case file:read_file_info(Path, [raw, {time, posix}]) of
        {ok, {file_info, Size, regular, _, _, Changed, _, _, _, _, _, _, _, _}} when Size > 0, Changed >= Since ->
            case file:open(Path, [read, raw]) of
                {ok, File} -> try file:sync(File) after file:close(File) end;
                Error -> Error
            end;
        _ -> ok
    end.

%% Ends a process that cannot tell whether its files are still needed. The
%% node's next boot or the next move deletes them if not.
abandon(Server) ->
    try rabbit_priority_queue:handle_pre_hibernate(queue_field(backing, Server)) after leave(moved) end.

%% Deleting a backlog takes seconds, so its directories are only renamed here. A
%% janitor deletes them, or else the next boot. Close ends the backing queue.
discard(#move{name = {resource, VHost, _, _} = Name, coordinator = Coordinator}, Server, MayShare, Close) ->
    Record = queue_field(record, Server),
    Shared = MayShare andalso amqqueue:is_durable(Record),
    Close(if Shared -> Server; true -> map_parts(fun(_, Part) -> leave_shared_store(Part) end, Server) end),
    Renamed = [begin
                   Directory = directory(node(), part_name(Name, Priority)),
                   Key = unicode:characters_to_list(filename:basename(Directory)),
                   {ok, Terms} = rabbit_recovery_terms:read(VHost, Key),
                   %% If the queue came back, a boot after a crash would believe these counts.
                   ok = dets:delete(VHost, Key),
                   Alias = {resource, VHost, queue, <<"amq.moved.", (integer_to_binary(erlang:unique_integer([positive])))/binary>>},
                   %% The older index has no directory until it writes.
                   filelib:is_dir(Directory) andalso (ok = file:rename(Directory, directory(node(), Alias))),
                   {amqqueue:set_name(Record, Alias), Terms}
               end || {Priority, _} <- parts(Server)],
    Coordinator ! {janitor, spawn(fun() -> [delete(Alias, Terms, Shared) || {Alias, Terms} <- Renamed] end)}.

leave_shared_store(Part) ->
    {Persistent, Transient} = field(clients, Part),
    Persistent =:= undefined orelse rabbit_msg_store:client_delete_and_terminate(Persistent),
    set(clients, {undefined, Transient}, Part).

%% Only a queue's own deletion releases its messages in the shared store.
delete(Record, Terms, Shared) ->
    try
        Shared andalso rabbit_variable_queue:delete_and_terminate(normal, rabbit_variable_queue:init(Record, Terms, fun(_, _) -> ok end))
    after
        file:del_dir_r(directory(node(), amqqueue:get_name(Record)))
    end.

%% Deletes what a broken move has left here of a queue that runs elsewhere. The
%% files are looked for first: while they exist, no new queue can take the name here.
clear(Name) ->
    has_files(node(), Name) =:= true andalso lock(Name, 0) andalso
        try
            {ok, Record} = rabbit_amqqueue:lookup(Name),
            Owner = amqqueue:get_pid(Record),
            node(Owner) =/= node() andalso is_alive(Owner) andalso rabbit_priority_queue:delete_crashed(Record)
        after unlock(Name)
        end.
