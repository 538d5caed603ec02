variable "old_nodes" {
  description = "The members of the old cluster, in the form of nodes."
}

resource "rabbitmq_migration" "from_old" {
  from = var.old_nodes
  to   = rabbitmq_cluster.main.nodes

  timeouts = { create = "4h" }
}
