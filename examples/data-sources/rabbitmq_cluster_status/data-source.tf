data "rabbitmq_cluster_status" "main" {
  nodes = local.nodes
}

output "queues_that_lack_replicas" {
  value = data.rabbitmq_cluster_status.main.under_replicated_queues[*].name
}
