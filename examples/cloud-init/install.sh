#!/bin/sh
# Usage: install.sh REGION COOKIE_PARAMETER
set -eu

# The package would boot the node at once, alone and with a random cookie.
systemctl mask rabbitmq-server
DEBIAN_FRONTEND=noninteractive apt-get install --yes rabbitmq-server
install -m 644 /run/mq/rabbitmq.conf /run/mq/enabled_plugins /etc/rabbitmq/

cookie_file=/var/lib/rabbitmq/.erlang.cookie
install -o rabbitmq -g rabbitmq -m 600 /dev/null "$cookie_file"
aws ssm get-parameter --region "$1" --name "$2" --with-decryption \
	--query Parameter.Value --output text >"$cookie_file"

systemctl unmask rabbitmq-server
systemctl enable --now rabbitmq-server
