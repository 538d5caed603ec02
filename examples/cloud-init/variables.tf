variable "name" {
  description = "Name of the cluster, and value of the tag by which its nodes find each other."
  type        = string
  default     = "orders"
}

variable "region" {
  description = "AWS region."
  type        = string
}

variable "ami" {
  description = "Debian 12 image."
  type        = string
}

variable "subnet_id" {
  description = "Subnet with IP-based host names, which Terraform can reach over SSH."
  type        = string
}

variable "private_ips" {
  description = "One free address in the subnet for each node."
  type        = set(string)
}

variable "security_group_ids" {
  description = "Groups that admit SSH from Terraform, and ports 4369, 25672 and 6000 to 6500 between the nodes."
  type        = set(string)
}

variable "key_name" {
  description = "EC2 key pair whose private key is in the SSH agent."
  type        = string
}

variable "instance_profile" {
  description = "Instance profile that allows ec2:DescribeInstances, and reading the cookie's parameter."
  type        = string
}

variable "cookie_parameter" {
  description = "Name of the SecureString in Parameter Store that holds the Erlang cookie."
  type        = string
}
