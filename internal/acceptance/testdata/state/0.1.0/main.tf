terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

locals {
  nodes = { for host in ["mq1", "mq2", "mq3", "mq4"] : "rabbit@${host}" => {
    docker      = { container = "rabbitmq-demo-${host}" }
    instance_id = "i-${host}"
  } }
}

resource "rabbitmq_erlang_cookie" "main" {
  nodes       = local.nodes
  rotation_id = "1"
}

resource "rabbitmq_cluster" "main" {
  name             = "orders"
  nodes            = { for name, node in local.nodes : name => node if name != "rabbit@mq1" }
  restart_triggers = { config = "1" }
  timeouts         = { update = "10m" }
  depends_on       = [rabbitmq_erlang_cookie.main]
}

resource "rabbitmq_node_membership" "extra" {
  name       = "rabbit@mq1"
  node       = local.nodes["rabbit@mq1"]
  peers      = rabbitmq_cluster.main.nodes
  cluster_id = rabbitmq_cluster.main.id
}
