data "rabbitmq_peer_discovery_config" "main" {
  consul = {
    host          = "consul.example.com"
    cluster_name  = "orders"
    svc_addr_auto = true

    # The name of a variable in each node's environment, not the token.
    acl_token_env = "DISCOVERY_TOKEN"
  }

  # After a full stop, wait 10 minutes for the other nodes.
  mnesia_table_loading_retry_timeout = 60000
  mnesia_table_loading_retry_limit   = 10

  partition_handling = { strategy = "pause_minority" }
  additional_plugins = ["rabbitmq_management"]
}

# Put these on each node before its first boot.
output "files" {
  value = {
    "/etc/rabbitmq/rabbitmq.conf"   = data.rabbitmq_peer_discovery_config.main.config
    "/etc/rabbitmq/enabled_plugins" = data.rabbitmq_peer_discovery_config.main.enabled_plugins
  }
}
