terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

variable "nodes" {
  type = map(object({ docker = object({ container = string }) }))
}

resource "rabbitmq_cluster" "main" {
  nodes = var.nodes
}

output "id" {
  value = rabbitmq_cluster.main.id
}

output "nodes" {
  value = var.nodes
}
