variable "installed_version" {
  description = "Change it after you have installed a new package or configuration."
  type        = string
  default     = "1"
}

variable "enable_feature_flags" {
  type    = bool
  default = false
}

resource "rabbitmq_cluster" "main" {
  name                 = "orders"
  nodes                = local.nodes
  restart_triggers     = { version = var.installed_version }
  enable_feature_flags = var.enable_feature_flags
  depends_on           = [rabbitmq_erlang_cookie.main]
}
