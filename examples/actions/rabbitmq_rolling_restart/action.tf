# terraform apply -invoke=action.rabbitmq_rolling_restart.all
action "rabbitmq_rolling_restart" "all" {
  config {
    nodes = local.nodes
  }
}
