include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}

terraform {
  source = "../modules/member"
}

dependency "cluster" {
  config_path = "../cluster"
}

inputs = {
  name       = "rabbit@mq4"
  node       = { docker = { container = "${include.root.locals.containers}mq4" } }
  peers      = dependency.cluster.outputs.nodes
  cluster_id = dependency.cluster.outputs.id
}
