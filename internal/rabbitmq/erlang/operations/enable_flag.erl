Command(node(), ["rabbitmqctl", "enable_feature_flag", Arg(flag)], {rabbit_feature_flags, enable, [Atom(Arg(flag))]}).
