%% The queue's record decides which process has it. A write that timed out may
%% still be applied, so whoever gives a move up first notes that in the record,
%% and the switch is made only where there is no such note.
owner(Name) ->
    case rabbit_amqqueue:lookup(Name) of
        {ok, Record} -> amqqueue:get_pid(Record);
        {error, not_found} -> gone
    end.

is_alive(Pid) -> rpc:call(node(Pid), erlang, is_process_alive, [Pid], 5000) =:= true.

%% These give the owner after the write, or gone, or unknown.
rename_owner(#move{name = Name}, From, To) ->
    update(Name, fun(Record) ->
        case amqqueue:get_pid(Record) =:= From andalso not lists:member(To, forbidden(Record)) of
            true -> amqqueue:set_type_state(amqqueue:set_pid(Record, To), maps:remove(terraform_forbidden, amqqueue:get_type_state(Record)));
            false -> Record
        end
    end).

forbid(#move{name = Name, old = Old, new = New}) ->
    insist(fun() ->
        update(Name, fun(Record) ->
            Noted = (amqqueue:get_type_state(Record))#{terraform_forbidden => lists:usort([New | forbidden(Record)])},
            case amqqueue:get_pid(Record) of
                Old -> amqqueue:set_type_state(Record, Noted);
                _ -> Record
            end
        end)
    end).

forbidden(Record) -> maps:get(terraform_forbidden, amqqueue:get_type_state(Record), []).

update(Name, Change) ->
    Written = try
        case erlang:function_exported(rabbit_db_queue, update, 2) of
            true -> rabbit_db_queue:update(Name, Change);
            false -> rabbit_misc:execute_mnesia_transaction(fun() -> rabbit_amqqueue:update(Name, Change) end)
        end
    catch _:_ -> failed
    end,
    if element(1, Written) =:= amqqueue -> amqqueue:get_pid(Written);
       %% Khepri says the same when it cannot be read.
       Written =:= not_found -> case owner(Name) of gone -> gone; _ -> unknown end;
       true -> unknown
    end.

insist(Write) ->
    case Write() of
        unknown -> timer:sleep(200), insist(Write);
        Owner -> Owner
    end.

%% Waits for the store, however long it has no majority: neither process can
%% serve until it knows the owner. It does not hold up a stop of its node.
settle(Server, Decide) ->
    Parent = field(parent, Server),
    {Pid, Watch} = start_task(Decide),
    receive
        {'DOWN', Watch, process, _, {ok, Owner}} -> Owner;
        {'DOWN', Watch, process, _, _} -> unknown;
        {'EXIT', Parent, _} -> exit(Pid, kill), abandon(Server)
    end.
