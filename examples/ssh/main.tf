# Forms a cluster from machines that run RabbitMQ's Debian or RPM package.

terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

variable "machines" {
  description = "By short host name. The id is what a cloud changes when it replaces a machine."
  type        = map(object({ address = string, port = optional(number), id = optional(string), retire = optional(bool) }))
}

variable "ssh_key_file" {
  description = "Left out, the agent is used."
  type        = string
  default     = null
}

provider "rabbitmq" {
  ssh = {
    user              = "ops"
    private_key       = var.ssh_key_file == null ? null : file(var.ssh_key_file)
    host_key_checking = "accept-new"
  }
}

locals {
  nodes = { for host, machine in var.machines : "rabbit@${host}" => {
    ssh         = { host = machine.address, port = machine.port }
    instance_id = machine.id
    retire      = machine.retire
  } }
}
