locals {
  host     = path_relative_to_include()
  settings = jsondecode(file("${get_parent_terragrunt_dir()}/machines.json"))
  network  = local.settings.network
}

terraform {
  source = "${get_parent_terragrunt_dir()}/../node"
}

remote_state {
  backend = "local"
  generate = {
    path      = "backend.tf"
    if_exists = "overwrite_terragrunt"
  }
  config = {
    path = "${get_terragrunt_dir()}/terraform.tfstate"
  }
}

# No unit depends on another: the memberships take turns by themselves.
inputs = {
  host        = local.host
  container   = "${local.network}-${local.host}"
  image       = local.settings.image
  network     = local.network
  run_options = try(local.settings.run_options[local.host], [])
  peers       = { for host in local.settings.hosts : "rabbit@${host}" => { docker = { container = "${local.network}-${host}" } } }
}
