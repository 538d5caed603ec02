#!/bin/sh
# Turns Debian into the lab's base image. $1 lists packages, with commas.
set -eu

if [ ! -x /usr/sbin/sshd ]; then
	apt-get update
	echo "$1" | tr , ' ' | DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends
fi

# Machines must not share what the packages generated.
find /var/lib/rabbitmq -mindepth 1 -delete
rm -f /etc/ssh/ssh_host_*

# A conda prefix only works at the path where it was made, which may be under /root.
chmod 755 /root

for user in ops app; do
	useradd --create-home --shell /bin/bash --password '*' "$user"
done
echo 'ops ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops

mkdir -p /run/sshd
cat >>/etc/ssh/sshd_config <<CONFIG
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /etc/ssh/authorized_keys .ssh/authorized_keys
CONFIG
