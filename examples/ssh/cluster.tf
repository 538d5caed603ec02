variable "installed_version" {
  description = "Change it after you have installed a new package or configuration."
  type        = string
  default     = "1"
}

variable "enable_feature_flags" {
  type    = bool
  default = false
}

variable "recover_from" {
  description = "Set it only when most of the machines are gone for good."
  type        = string
  default     = null
}

resource "rabbitmq_cluster" "main" {
  name                 = "orders"
  nodes                = local.nodes
  restart_triggers     = { version = var.installed_version }
  enable_feature_flags = var.enable_feature_flags
  recover_from         = var.recover_from
  depends_on           = [rabbitmq_erlang_cookie.main]
}
