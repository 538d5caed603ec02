include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}

terraform {
  source = "../modules/cluster"
}

inputs = {
  nodes = { for host in ["mq1", "mq2"] : "rabbit@${host}" => {
    docker = { container = "${include.root.locals.containers}${host}" }
  } }
}
