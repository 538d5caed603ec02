# Forms a cluster from RabbitMQ containers that already run on one Docker network.

terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

variable "hosts" {
  description = "Host names of the containers that form the cluster."
  type        = set(string)
  default     = ["mq1", "mq2", "mq3"]
}

variable "container_prefix" {
  description = "What comes before the host name in a container's name."
  type        = string
  default     = "rabbitmq-demo-"
}

variable "docker_host" {
  description = "Address of the Docker engine, if not the provider's default."
  type        = string
  default     = null
}

provider "rabbitmq" {
  docker = { host = var.docker_host }
}

locals {
  nodes = { for host in var.hosts : "rabbit@${host}" => {
    docker = { container = "${var.container_prefix}${host}" }
  } }
}

resource "rabbitmq_erlang_cookie" "main" {
  nodes = local.nodes
}

resource "rabbitmq_cluster" "main" {
  name       = "demo"
  nodes      = local.nodes
  depends_on = [rabbitmq_erlang_cookie.main]
}

output "running_nodes" {
  value = rabbitmq_cluster.main.status.running_nodes
}
