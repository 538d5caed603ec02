variable "copy" {
  description = "The node on whose machine the directory is, and the directory."
  type        = object({ nodes = any, path = string })
}

resource "rabbitmq_migration" "restore" {
  from           = var.copy.nodes
  from_directory = var.copy.path
  to             = rabbitmq_cluster.main.nodes
}
