#!/usr/bin/env escript
%% Usage: escript read_conf.escript PLUGINS_DIR CONF_FILE...
%%
%% Prints, on one line for each file, the settings that RabbitMQ's parser and
%% schemas make of it. It starts no application, so no plugin's code runs.
-mode(compile).

main([PluginsDir | Files]) ->
    %% Older releases ship each plugin as an archive.
    [{ok, _} = zip:extract(Archive, [{cwd, "plugins"}])
     || Archive <- filelib:wildcard(PluginsDir ++ "/{cuttlefish,lager,goldrush,rabbit}*.ez")],
    Find = fun(Pattern) -> lists:append([filelib:wildcard(Dir ++ Pattern) || Dir <- [PluginsDir, "plugins"]]) end,
    code:add_pathsz(Find("/*/ebin")),
    Schema = cuttlefish_schema:files(Find("/{rabbit-,rabbitmq_peer_discovery_}*/priv/schema/*.schema")),
    [io:format("~100000p~n", [read(Schema, File)]) || File <- Files].

read(Schema, File) ->
    [_ | _] = cuttlefish_generator:map(Schema, cuttlefish_conf:file(File)).
