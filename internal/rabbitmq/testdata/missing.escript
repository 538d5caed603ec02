#!/usr/bin/env escript
%% Usage: escript missing.escript PLUGINS_DIR MODULE:FUNCTION/ARITY...
%%
%% Prints the functions that neither a release nor its OTP exports. It reads the
%% release's modules without loading them.
-mode(compile).

main([PluginsDir | Functions]) ->
    %% Older releases ship each plugin as an archive.
    Archived = [{filename:basename(Name, ".beam"), {Archive, Name}}
                || Archive <- filelib:wildcard(PluginsDir ++ "/*.ez"),
                   {zip_file, Name, _, _, _, _} <- element(2, {ok, _} = zip:list_dir(Archive)),
                   filename:extension(Name) =:= ".beam"],
    Plain = [{filename:basename(Name, ".beam"), Name} || Name <- filelib:wildcard(PluginsDir ++ "/*/ebin/*.beam")],
    Beams = #{"rabbit" := _} = maps:from_list(Archived ++ Plain),
    [io:format("~s~n", [Function]) || Function <- Functions, not exported(string:lexemes(Function, ":/"), Beams)].

exported([Module, Function, Arity], Beams) ->
    lists:member({list_to_atom(Function), list_to_integer(Arity)}, exports(list_to_atom(Module), maps:get(Module, Beams, otp))).

exports(Module, otp) ->
    case code:ensure_loaded(Module) of
        {module, _} -> Module:module_info(exports);
        {error, nofile} -> []
    end;
exports(Module, {Archive, Name}) ->
    {ok, [{_, Beam}]} = zip:extract(Archive, [memory, {file_list, [Name]}]),
    exports(Module, Beam);
exports(Module, Beam) ->
    {ok, {Module, [{exports, Exports}]}} = beam_lib:chunks(Beam, [exports]),
    Exports.
