# Three machines that form a cluster. Change the image, and one apply replaces them in turn.

terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

locals {
  containers = { for host in var.hosts : host => "${var.network}-${host}" }
  peers      = { for host, container in local.containers : "rabbit@${host}" => { docker = { container = container } } }
}

module "mq1" {
  source          = "./node"
  host            = var.hosts[0]
  container       = local.containers[var.hosts[0]]
  image           = var.image
  network         = var.network
  peers           = local.peers
  volume          = lookup(var.volumes, var.hosts[0], null)
  run_options     = lookup(var.run_options, var.hosts[0], [])
  allow_data_loss = contains(var.allow_data_loss_on, var.hosts[0])
}

module "mq2" {
  source          = "./node"
  host            = var.hosts[1]
  container       = local.containers[var.hosts[1]]
  image           = var.image
  network         = var.network
  peers           = local.peers
  volume          = lookup(var.volumes, var.hosts[1], null)
  run_options     = lookup(var.run_options, var.hosts[1], [])
  allow_data_loss = contains(var.allow_data_loss_on, var.hosts[1])
}

module "mq3" {
  source          = "./node"
  host            = var.hosts[2]
  container       = local.containers[var.hosts[2]]
  image           = var.image
  network         = var.network
  peers           = local.peers
  volume          = lookup(var.volumes, var.hosts[2], null)
  run_options     = lookup(var.run_options, var.hosts[2], [])
  allow_data_loss = contains(var.allow_data_loss_on, var.hosts[2])
}

# This is optional. It gives the cluster's name and status, restarts and feature flags.
resource "rabbitmq_cluster" "main" {
  name  = "orders"
  nodes = merge(module.mq1.nodes, module.mq2.nodes, module.mq3.nodes)
}

output "running_nodes" {
  value = rabbitmq_cluster.main.status.running_nodes
}
