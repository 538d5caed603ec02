%% Has a node take no more clients and close the ones it has, until its
%% application stops or the job ends. Options are those of operations/suspend.erl.
%% The fun that it returns fails if the node has resumed in the meantime.
Suspend = fun(Node, Options) ->
    OnFailure(fun() ->
        Watch = erlang:monitor(process, {terraform_cluster_suspension, Node}),
        {terraform_cluster_suspension, Node} ! resume,
        receive {'DOWN', Watch, process, _, _} -> ok end
    end),
    Holder = RunOn(Node, suspend, Options#{job => whereis(terraform_cluster_job)}),
    Lost = erlang:monitor(process, Holder),
    fun() ->
        receive {'DOWN', Lost, process, _, _} -> Fail(["the connection to ", atom_to_list(Node), " broke after the last look"])
        after 0 -> ok
        end
    end
end.
