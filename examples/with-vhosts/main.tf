# A module that forms the cluster with this provider, and fills it with
# cyrilgdn/rabbitmq. Both call their resources rabbitmq_*, so this one takes a
# second local name, and each of its resources says so.
#
# The tests validate cluster.tf only: they have no copy of cyrilgdn/rabbitmq.

terraform {
  required_providers {
    rabbitmq         = { source = "cyrilgdn/rabbitmq" }
    rabbitmq-cluster = { source = "terraform.local/local/rabbitmq" }
  }
}

variable "app_password" {
  type      = string
  sensitive = true
}

resource "rabbitmq_vhost" "orders" {
  name = "orders"

  # A definition made before the formation could make a node count as not blank.
  depends_on = [rabbitmq_cluster.main]
}

resource "rabbitmq_user" "app" {
  name       = "app"
  password   = var.app_password
  depends_on = [rabbitmq_cluster.main]
}

resource "rabbitmq_permissions" "app" {
  user  = rabbitmq_user.app.name
  vhost = rabbitmq_vhost.orders.name

  permissions {
    configure = ".*"
    write     = ".*"
    read      = ".*"
  }
}
