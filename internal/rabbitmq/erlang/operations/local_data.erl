LocalData().
