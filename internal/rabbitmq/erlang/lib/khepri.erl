%% Reads this node's own copy of the Khepri tree, which needs no leader. The
%% atoms '*' and '**' stand for any one name and for any path.
KhepriRead = fun(Path) ->
    Pattern = lists:map(fun('*') -> {if_name_matches, any, undefined};
                           ('**') -> {if_path_matches, any, undefined};
                           (Name) -> Name
                        end, Path),
    {ok, Found} = khepri:get_many(rabbitmq_metadata, Pattern, #{favor => low_latency, timeout => 10000}),
    Found
end.
