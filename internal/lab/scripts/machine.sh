#!/bin/sh
# Runs as root inside a lab machine. "main" is the container's command.
set -eu

# Sets LAYOUT, IMITATES, VERSION, PREFIX, COOKIE, SERVICE_USER, SERVICE_HOME and CLI_DIR.
# shellcheck source=/dev/null
. /lab/settings

remove_debian_package() {
	rm -rf /usr/sbin/rabbitmq* /usr/lib/rabbitmq /etc/init.d/rabbitmq-server /etc/rabbitmq/* \
		/usr/bin/erl /usr/bin/erl_call /usr/bin/epmd /usr/bin/escript
}

# unpack PREFIX DIRECTORY SYS_PREFIX lays out a conda build like a release
# archive. conda's scripts keep data under the prefix, which is read-only here.
unpack() {
	mkdir -p "$2/sbin"
	cp "$1"/lib/rabbitmq/sbin/* "$2/sbin"
	sed -i "s|^SYS_PREFIX=.*|SYS_PREFIX=$3|" "$2/sbin/rabbitmq-defaults"
	ln -sfn "$1/lib/rabbitmq/plugins" "$2/plugins"
	ln -sfn "$1/lib/rabbitmq/escript" "$2/escript"
}

# switch_package VERSION PREFIX keeps Debian's wrappers and init script. They
# reset PATH, so Erlang has to change in /usr/bin.
switch_package() {
	release=/usr/lib/rabbitmq/lib/rabbitmq_server-$1
	unpack "$2" "$release" ''
	for script in "$release"/sbin/*; do
		[ "${script##*/}" = rabbitmq-script-wrapper ] || ln -sf "$script" /usr/lib/rabbitmq/bin/
	done
	# Team RabbitMQ's packages have this one, and Debian's does not.
	ln -sf ../lib/rabbitmq/bin/rabbitmq-script-wrapper /usr/sbin/rabbitmq-streams
	for program in erl erl_call epmd escript; do
		ln -sf "$2/lib/erlang/bin/$program" /usr/bin/
	done
}

install_layout() {
	case ${IMITATES:-$LAYOUT} in
	official | alpine)
		[ -n "$PREFIX" ] || return 0 # This is the real image.
		remove_debian_package
		unpack "$PREFIX" /opt/rabbitmq ''
		ln -sfn "$PREFIX/lib/erlang" /opt/erlang
		ln -sf /var/lib/rabbitmq/.erlang.cookie /root/.erlang.cookie
		[ "$IMITATES" != alpine ] || { mkdir /busybox && busybox --install -s /busybox && ln -sf /busybox/sh /bin/sh; }
		;;
	bitnami)
		remove_debian_package
		unpack "$PREFIX" /opt/bitnami/rabbitmq "\${RABBITMQ_HOME}"
		ln -sfn "$PREFIX/lib/erlang" /opt/bitnami/erlang
		mkdir "$SERVICE_HOME"
		chown -hR "$SERVICE_USER" /opt/bitnami /bitnami
		;;
	package)
		[ -z "$PREFIX" ] || switch_package "$VERSION" "$PREFIX"
		;;
	tarball)
		remove_debian_package
		unpack "$PREFIX" "${CLI_DIR%/sbin}" "\${RABBITMQ_HOME}"
		ln -sfn "$PREFIX/lib/erlang" "$SERVICE_HOME/erlang"
		;;
	esac
}

provision() {
	install_layout
	(cd /lab/files && find . -type f -exec sh -c 'install -D -m "$(stat -c %a "$1")" "$1" "/$1"' sh {} \;)

	cookie_file=$SERVICE_HOME/.erlang.cookie
	if [ -n "$COOKIE" ] && [ ! -e "$cookie_file" ]; then
		printf %s "$COOKIE" >"$cookie_file"
		chmod 400 "$cookie_file"
	fi
	chown -hR "$SERVICE_USER:$SERVICE_USER" "$SERVICE_HOME"
	[ "$LAYOUT" = tarball ] || chown -R "$SERVICE_USER:$SERVICE_USER" /etc/rabbitmq
	touch /lab/provisioned
}

server_pid() {
	pgrep --uid "$SERVICE_USER" --full 'beam.* -s rabbit boot'
}

start_server() {
	! server_pid >/dev/null || return 0
	case $LAYOUT in
	package)
		# What the init script does, less its two slow calls of the CLI.
		install -d -o rabbitmq -g rabbitmq /var/run/rabbitmq
		rm -f /var/run/rabbitmq/pid
		HOME=$SERVICE_HOME RABBITMQ_PID_FILE=/var/run/rabbitmq/pid start-stop-daemon --start --background \
			--chuid rabbitmq --exec /usr/sbin/rabbitmq-server --pidfile /var/run/rabbitmq/pid
		;;
	tarball)
		cd "$SERVICE_HOME"
		runuser -u "$SERVICE_USER" -- env PATH="$SERVICE_HOME/erlang/bin:$PATH" "$CLI_DIR/rabbitmq-server" -detached
		;;
	esac
}

signal_server() {
	pid=$(server_pid) || return 0
	# shellcheck disable=SC2086 # There can be several.
	kill -s "$1" $pid
	while server_pid >/dev/null; do sleep 0.1; done
}

# systemd needs to write the container's own cgroup, and no capability after that.
boot_systemd() {
	cgroup=/sys/fs/cgroup
	[ ! -d $cgroup/systemd ] || cgroup=$cgroup/systemd
	mount -o remount,bind,rw $cgroup
	printf '[Unit]\nWants=systemd-user-sessions.service ssh.service rabbitmq-server.service\n' >/etc/systemd/system/lab.target
	exec setpriv --bounding-set -sys_admin env container=docker /lib/systemd/systemd --unit=lab.target
}

main() {
	[ -e /lab/provisioned ] || provision

	if [ "$LAYOUT" = official ]; then
		[ -n "$PREFIX" ] || exec docker-entrypoint.sh rabbitmq-server
		[ "$IMITATES" != bitnami ] || export RABBITMQ_MNESIA_BASE=/bitnami/rabbitmq/mnesia
		[ "$(id -u)" = 0 ] || exec rabbitmq-server
		exec setpriv --reuid rabbitmq --regid rabbitmq --init-groups rabbitmq-server
	fi

	[ ! -e /lab/systemd ] || boot_systemd

	# A node that was made stopped still starts at the next reboot, as an enabled service does.
	if [ -e /lab/hold ]; then rm /lab/hold; else start_server; fi
	mkdir -p /run/sshd
	exec /usr/sbin/sshd -D -e
}

"$@"
