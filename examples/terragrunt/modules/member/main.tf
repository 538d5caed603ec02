terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

variable "name" {
  type = string
}

variable "node" {
  type = object({ docker = object({ container = string }) })
}

variable "peers" {
  type = map(object({ docker = object({ container = string }) }))
}

variable "cluster_id" {
  type = string
}

resource "rabbitmq_node_membership" "main" {
  name       = var.name
  node       = var.node
  peers      = var.peers
  cluster_id = var.cluster_id
}
