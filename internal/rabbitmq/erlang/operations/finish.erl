%% Ends a change.
Redeclare(true),
case Arg(journal) of
    <<>> -> ClearGlobal(terraform_cluster_journal);
    Rest -> SetGlobal(terraform_cluster_journal, Rest)
end,
ok.
