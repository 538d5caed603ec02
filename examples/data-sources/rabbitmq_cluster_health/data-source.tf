check "cluster" {
  data "rabbitmq_cluster_health" "main" {
    nodes = local.nodes
  }

  assert {
    condition     = data.rabbitmq_cluster_health.main.healthy
    error_message = join(" ", data.rabbitmq_cluster_health.main.problems)
  }
}
