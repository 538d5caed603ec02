resource "rabbitmq_cluster" "main" {
  name       = "orders"
  nodes      = local.nodes
  depends_on = [rabbitmq_erlang_cookie.main]
}
