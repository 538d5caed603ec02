variable "host" {
  description = "The machine's host name, which the other machines must resolve."
  type        = string
}

variable "container" {
  description = "The container's name."
  type        = string
}

variable "image" {
  description = "Another image replaces the machine."
  type        = string
}

variable "network" {
  description = "A Docker network that exists, and that all the machines share."
  type        = string
}

variable "peers" {
  description = "Every node of the cluster, this one too. Give names that do not come from the machines, so that no machine depends on another."
  type        = map(object({ docker = object({ container = string }) }))
}

variable "volume" {
  description = "A Docker volume for the data, which outlives the machine. Left out, the data is moved to the other nodes."
  type        = string
  default     = null
}

variable "run_options" {
  description = "More arguments for docker run, such as ports to publish."
  type        = list(string)
  default     = []
}

variable "allow_data_loss" {
  description = "Gives up what the node cannot hand over: for a dead machine, or to destroy the whole cluster."
  type        = bool
  default     = false
}
