%% Runs the program, which takes the place of the atom, and prints its result so
%% that both carriers leave it whole: erl_call cuts binaries short, and prints a
%% string over 64 KiB as numbers.
Document = try
    case atom_to_binary(node(), utf8) =:= maps:get(<<"node">>, Args) of
        true -> #{result => begin 'PROGRAM' end};
        false -> #{answers_as => node()}
    end
catch
    throw:{failed, Message} -> #{error => Message};
    throw:{refused, Message} -> #{error => Message, permanent => true};
    Class:Reason -> #{error => unicode:characters_to_binary(io_lib:format("~0tP", [{Class, Reason}, 30]))}
end,
Chunks = fun Split(<<Chunk:60000/binary, Rest/binary>>) -> ["reply:" ++ binary_to_list(Chunk) | Split(Rest)];
             Split(Last) -> ["reply:" ++ binary_to_list(Last)]
         end,
Chunks(base64:encode(zlib:gzip(rabbit_json:encode(Document)))).
