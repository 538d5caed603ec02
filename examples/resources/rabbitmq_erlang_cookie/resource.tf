resource "rabbitmq_erlang_cookie" "main" {
  nodes       = local.nodes
  rotation_id = "2027-01"
}
