# Containers that already run, each in a zone.

terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

variable "zones" {
  description = "The zone of each host."
  type        = map(string)
  default     = { a1 = "a", a2 = "a", b1 = "b", b2 = "b", c1 = "c", c2 = "c" }
}

variable "container_prefix" {
  type = string
}

variable "placement" {
  type    = string
  default = "balanced"
}

resource "rabbitmq_cluster" "main" {
  placement = var.placement
  nodes = { for host, zone in var.zones : "rabbit@${host}" => {
    docker = { container = "${var.container_prefix}${host}" }
    zone   = zone
  } }
}

data "rabbitmq_cluster_health" "main" {
  nodes = rabbitmq_cluster.main.nodes
}

data "rabbitmq_cluster_status" "main" {
  nodes = rabbitmq_cluster.main.nodes
}
