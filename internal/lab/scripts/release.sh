#!/bin/sh
# Copies Debian's RabbitMQ, which must be of version or series $1, to the prefix
# $2. That has the shape of a conda build, so every layout installs from it.
set -eu

release=$(echo /usr/lib/rabbitmq/lib/rabbitmq_server-*)
case ${release##*-}. in
"$1".*) ;;
*)
	echo "this Debian has RabbitMQ ${release##*-}, not $1" >&2
	exit 1
	;;
esac

mkdir -p "$2/lib"
cp -RL "$release" "$2/lib/rabbitmq"
ln -s /usr/lib/erlang "$2/lib/erlang"
