variable "image" {
  description = "The machines' image, such as rabbitmq:4.2.5."
  type        = string
}

variable "network" {
  description = "A Docker network that exists. Its name starts the name of each container."
  type        = string
}

variable "hosts" {
  description = "The host names of the three machines."
  type        = list(string)
  default     = ["mq1", "mq2", "mq3"]
}

variable "volumes" {
  description = "By host name, a Docker volume that keeps the machine's data."
  type        = map(string)
  default     = {}
}

variable "run_options" {
  description = "By host name, more arguments for docker run."
  type        = map(list(string))
  default     = {}
}

variable "allow_data_loss_on" {
  description = "The hosts that may give up what they cannot hand over."
  type        = set(string)
  default     = []
}
