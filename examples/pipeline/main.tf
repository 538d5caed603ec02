provider "rabbitmq" {
  ssh = { config_file = "${path.module}/ssh_config" }
}

resource "rabbitmq_cluster" "main" {
  nodes = {
    "rabbit@mq1" = { ssh = { host = "mq1" } }
    "rabbit@mq2" = { ssh = { host = "mq2" } }
  }
  timeouts = { create = "20m", update = "45m" }
}
