# Pass ephemeral.rabbitmq_erlang_cookie.current.value to a write-only attribute,
# such as secret_string_wo of aws_secretsmanager_secret_version.
ephemeral "rabbitmq_erlang_cookie" "current" {
  nodes       = local.nodes
  fingerprint = rabbitmq_erlang_cookie.main.fingerprint
}
