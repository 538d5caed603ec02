%% Ends a change.
Redeclare(true),
SetGlobal(terraform_cluster_journal, Arg(journal)).
