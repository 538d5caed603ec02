LocalData() ++ [Table || Arg(replicated_tables) =:= true, Table <- ReplicatedTables()].
