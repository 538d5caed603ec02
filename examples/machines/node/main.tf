# One machine and its membership. The machine here is a container. For a virtual
# machine, put its resource in that place, and use ssh where this has docker.

terraform {
  required_providers {
    rabbitmq = { source = "terraform.local/local/rabbitmq" }
  }
}

resource "terraform_data" "machine" {
  triggers_replace = { container = var.container, image = var.image }

  provisioner "local-exec" {
    interpreter = concat(
      ["docker", "run", "--detach", "--name", var.container, "--hostname", var.host],
      ["--network", var.network, "--network-alias", var.host],
      ["--volume", join(":", compact([var.volume, "/var/lib/rabbitmq"]))],
      var.run_options,
    )
    command = var.image
  }

  provisioner "local-exec" {
    when        = destroy
    interpreter = ["docker", "rm", "--force", "--volumes"]
    command     = self.triggers_replace.container
  }
}

resource "rabbitmq_node_membership" "this" {
  name = "rabbit@${var.host}"
  node = {
    docker      = { container = var.container }
    instance_id = terraform_data.machine.id
    volume_id   = var.volume
  }
  peers           = var.peers
  allow_data_loss = var.allow_data_loss
}

output "nodes" {
  description = "The node, as an entry for rabbitmq_cluster."
  value       = { (rabbitmq_node_membership.this.name) = rabbitmq_node_membership.this.node }
}
