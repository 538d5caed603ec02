terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

provider "rabbitmq" {
  ssh = {
    user    = "ops" # with the agent's keys
    bastion = { host = "bastion.example.com", user = "jump" }
  }
}

locals {
  nodes = { for host in ["mq1", "mq2", "mq3"] : "rabbit@${host}" => {
    ssh = { host = "${host}.example.com" }
  } }
}
