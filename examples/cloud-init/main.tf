# Validated only: this example passes `terraform validate` and has never been applied.

terraform {
  required_providers {
    aws      = { source = "hashicorp/aws", version = "~> 5.0" }
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

provider "aws" {
  region = var.region
}

provider "rabbitmq" {
  ssh = {
    user              = "admin"
    host_key_checking = "accept-new"
  }
}

locals {
  tags = { rabbitmq-cluster = var.name }

  # EC2 names a host after its address, so the node names are known at plan time.
  addresses = { for ip in var.private_ips : "rabbit@ip-${replace(ip, ".", "-")}" => ip }
}

data "rabbitmq_peer_discovery_config" "main" {
  aws = {
    region        = var.region
    instance_tags = local.tags
  }
  partition_handling = { strategy = "pause_minority" }
}

resource "aws_instance" "mq" {
  for_each = local.addresses

  ami                    = var.ami
  instance_type          = "t3.medium"
  subnet_id              = var.subnet_id
  private_ip             = each.value
  vpc_security_group_ids = var.security_group_ids
  key_name               = var.key_name
  iam_instance_profile   = var.instance_profile
  tags                   = local.tags

  user_data = join("\n", ["#cloud-config", yamlencode({
    packages = ["awscli"]
    write_files = [
      { path = "/run/mq/rabbitmq.conf", content = data.rabbitmq_peer_discovery_config.main.config },
      { path = "/run/mq/enabled_plugins", content = data.rabbitmq_peer_discovery_config.main.enabled_plugins },
      { path = "/run/mq/install.sh", content = file("${path.module}/install.sh") },
    ]
    runcmd = [["sh", "/run/mq/install.sh", var.region, var.cookie_parameter]]
  })])

  lifecycle {
    # A change to either would stop or replace every instance at once.
    ignore_changes = [ami, user_data]
  }
}

resource "rabbitmq_cluster" "main" {
  name      = var.name
  formation = "discovery"

  nodes = { for name, vm in aws_instance.mq : name => {
    ssh         = { host = vm.private_ip }
    instance_id = vm.id
  } }
}
