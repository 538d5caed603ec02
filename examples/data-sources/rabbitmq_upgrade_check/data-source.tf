variable "next_version" {
  type    = string
  default = "4.2.5"
}

data "rabbitmq_upgrade_check" "next" {
  nodes          = local.nodes
  target_version = var.next_version
}

check "upgrade" {
  assert {
    condition     = data.rabbitmq_upgrade_check.next.ready
    error_message = join("\n", data.rabbitmq_upgrade_check.next.problems)
  }
}
