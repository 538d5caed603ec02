%% Ends a change: nothing is owed to the cluster afterwards.
Redeclare(true),
ClearGlobal(terraform_cluster_journal),
ok.
