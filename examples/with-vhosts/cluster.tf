variable "hosts" {
  description = "Addresses for SSH, by short host name."
  type        = map(string)
}

resource "rabbitmq_cluster" "main" {
  provider = rabbitmq-cluster
  nodes    = { for name, address in var.hosts : "rabbit@${name}" => { ssh = { host = address } } }
}
