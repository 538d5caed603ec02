# terraform apply -invoke=action.rabbitmq_rebalance.all
action "rabbitmq_rebalance" "all" {
  config {
    nodes    = local.nodes
    replicas = true
  }
}
