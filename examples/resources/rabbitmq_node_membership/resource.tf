resource "rabbitmq_node_membership" "extra" {
  name       = "rabbit@mq4"
  node       = { ssh = { host = "mq4.example.com" } }
  peers      = rabbitmq_cluster.main.nodes
  cluster_id = rabbitmq_cluster.main.id
}
