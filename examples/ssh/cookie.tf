variable "cookie_generation" {
  type    = string
  default = "1"
}

resource "rabbitmq_erlang_cookie" "main" {
  nodes       = local.nodes
  rotation_id = var.cookie_generation
}
