%% The files of this directory make one module, which moves a classic queue to
%% another node. It is compiled on the nodes, since the interpreter is too slow
%% for work on each message.
%%
%% 1. The target starts a queue process that no record names (target.erl).
%% 2. The old process goes on serving, and is visited for a few milliseconds at a
%%    time (copy.erl). Each visit reads the next messages without taking them,
%%    and finds those that have gone since they were copied (ledger.erl).
%% 3. Once the copy has caught up, the old process is held. It sends the rest,
%%    and the target says that it has stored it all. Only then does the record
%%    change (switch.erl, record.erl).
%% 4. Publishes that were on their way to the old process go to the new one,
%%    ahead of any later ones (clients.erl). The old process ends, and the new
%%    one starts to serve.
%%
%% Both processes run this code from inside, and so neither can reach RabbitMQ's
%% own end of a queue, which would write the record as if it were the owner.
-export([move/5, start_target/1, pause_channels/2, await_senders/2, detach/3, clear/1, sync_files/2]).

-record(move, {
    %% The name that this module has for the job.
    module,
    %% The nodes that have loaded it.
    nodes,
    name,
    old,
    new,
    coordinator,
    %% The one process that sends to the new one, which keeps requests in order.
    link,
    %% The first message's ID on the target, at the start of a segment. It is well
    %% above those of the old process, so that a late acknowledgement names no
    %% other message. It cannot be huge: to start an empty queue, RabbitMQ 3.x
    %% looks for every segment from 0 on.
    base,
    %% The target's clock less the source's, in microseconds.
    skew
}).

%% What the target holds of one priority. IDs are the source's unless they say so.
-record(ledger, {
    %% Everything below this ID has been copied.
    cursor = 0,
    %% The queue's next ID at the last visit.
    seen,
    %% The target's ready messages, as ranges {From, To} in their order.
    runs = queue:new(),
    ready = 0,
    %% The target's ID for the first of them.
    head,
    %% Messages taken off the target's head that the source still has, with the target's IDs.
    held = #{},
    %% Whether any message is in the store that a vhost's queues share.
    shared = false
}).

%% What one priority of a queue holds, at one moment.
-record(view, {ready, pending, paged, next}).

%% The new process, while it is not yet RabbitMQ's.
-record(target, {move, server, stage = copying, last}).

%% RabbitMQ's records that have one shape from 3.10 to 4.3.
-record(msg_status, {id, store_id, message, persistent, delivered, place, indexed, destination, properties}).
-record(message_properties, {expiry, confirm, size}).
-record(delivery, {mandatory, confirm, sender, message, number, flow}).
