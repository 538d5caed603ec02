# Runs on a node's machine, under any POSIX sh. Names and paths arrive as
# arguments and secrets on stdin. Facts leave as lines of "@name=value".
verb=$1 node=$2 cli_dir=$3 cookie=$4 data_dir=$5 user=$6
shift 6
umask 077
cd / || exit
export LC_ALL=C.UTF-8

fact() { printf '\n@%s=%s\n' "$1" "$2"; }
# Waiting cannot cure what this reports.
fatal() {
	fact fatal "$1"
	exit 0
}

# The packages' wrapper in /usr/sbin passes its arguments through a shell.
PATH=${cli_dir:+$cli_dir:}$PATH:/usr/sbin:/sbin:/usr/local/sbin:/opt/rabbitmq/sbin:/opt/erlang/bin
ctl=$(command -v rabbitmqctl)
[ "$ctl" = /usr/sbin/rabbitmqctl ] && [ -x /usr/lib/rabbitmq/bin/rabbitmqctl ] && ctl=/usr/lib/rabbitmq/bin/rabbitmqctl
if [ -z "$ctl" ] || ! erl=$(command -v erl); then
	fact missing "rabbitmqctl or erl is not in $PATH"
	exit 0
fi
if ! command -v erl_call >/dev/null || ! command -v epmd >/dev/null; then
	erl=$(readlink -f "$erl")
	for dir in "${erl%/*}" "${erl%/*}"/../erts-*/bin; do PATH=$PATH:$dir; done
fi

me=$(id -u)
if account=$(getent passwd "$user" 2>/dev/null || grep "^$user:" /etc/passwd); then
	IFS=: read -r _ _ uid gid _ home _ <<-END
		$account
	END
else
	uid=$me gid=$(id -g) home=$HOME
fi
cookie=${cookie:-$home/.erlang.cookie}
staged=$cookie.new

# rabbitmq-env.conf is read, not run: the service's user may own it.
env_file=${RABBITMQ_CONF_ENV_FILE:-/etc/rabbitmq/rabbitmq-env.conf}
setting() {
	[ -r "$env_file" ] && sed -n "s/^\(export \)\{0,1\}\(RABBITMQ_\)\{0,1\}$1=[\"']\{0,1\}\(\/[^\"'[:space:]]*\).*/\3/p" \
		"$env_file" | tail -n 1
}
find_data_dir() {
	data_dir=${data_dir:-${RABBITMQ_MNESIA_DIR:-$(setting MNESIA_DIR)}}
	[ -n "$data_dir" ] && return
	base=${RABBITMQ_MNESIA_BASE:-$(setting MNESIA_BASE)}
	[ -z "$base" ] && [ -d "${ctl%/*}/../var/lib/rabbitmq" ] && base=${ctl%/*}/../var/lib/rabbitmq/mnesia
	data_dir=${base:-/var/lib/rabbitmq/mnesia}/$node
}

find_port() {
	port='' others=''
	while read -r word name _ _ number; do
		[ "$word" = name ] || continue
		if [ "$name" = "${node%@*}" ]; then port=$number; else others="$others $name"; fi
	done <<-END
		$(epmd -names 2>/dev/null)
	END
}

print_lines() {
	while IFS= read -r line || [ -n "$line" ]; do fact "$1" "$line"; done <"$2"
}

describe_host() {
	fact hostname "$(uname -n)"
	fact cookie_path "$cookie"
	fact service_uid "$uid"
	[ -d "${cookie%/*}" ] && [ ! -x "${cookie%/*}" ] && fatal "user $(id -un) cannot enter ${cookie%/*}"
	if [ -e "$cookie" ]; then
		[ -f "$cookie" ] && [ -r "$cookie" ] || fatal "user $(id -un) cannot read $cookie"
		fact cookie_stat "$(ls -lnL "$cookie")"
		print_lines cookie "$cookie"
		grep -qF " $cookie " /proc/self/mountinfo 2>/dev/null && fact cookie_mounted yes
	fi
	[ -f "$staged" ] && print_lines staged "$staged"
	[ -n "$RABBITMQ_ERLANG_COOKIE" ] && fact env_cookie "$RABBITMQ_ERLANG_COOKIE"
	{ [ -d /run/systemd/system ] || [ -x /etc/init.d/rabbitmq-server ]; } && fact service yes

	find_data_dir
	fact data_dir "$data_dir"
	for dir in "${data_dir%/*}"/*@*; do
		case $dir in
		"$data_dir" | *.aside-* | *-plugins-expand) ;;
		*) [ -d "$dir" ] && fact other_data "$dir" ;;
		esac
	done
	if [ -n "$port" ]; then
		fact vm listening
		return
	fi
	for name in $others; do fact other_vm "$name"; done
	[ -n "$(ls -A "$data_dir" 2>/dev/null)" ] && fact has_data yes
	[ -f "$data_dir/cluster_nodes.config" ] && print_lines remembered "$data_dir/cluster_nodes.config"
	# A VM has read its cookie some seconds before it registers with epmd.
	for process in $(broker_processes); do
		[ -z "$others" ] && [ -n "$(find "$process" -maxdepth 0 -mmin -1 2>/dev/null)" ] && fact vm starting
	done
}

broker_processes() {
	for comm in $(grep -l '^beam' /proc/[0-9]*/comm 2>/dev/null); do
		tr '\0' ' ' <"${comm%/*}/cmdline" | grep -q -- '-s rabbit boot' && echo "${comm%/*}"
	done 2>/dev/null
}

print_overrides() {
	for process in $(broker_processes); do
		tr '\0' '\n' <"$process/cmdline" | sed -n '/^-setcookie$/{n;s/^/@other_cookie=/p;}'
		tr '\0' '\n' <"$process/environ" | sed -n 's/^RABBITMQ_ERLANG_COOKIE=/@other_cookie=/p'
	done 2>/dev/null
}

# Both carriers read the cookie from HOME, and the CLI would make one there.
private_home() {
	scratch=$(mktemp -d /dev/shm/rabbitmq.XXXXXX 2>/dev/null || mktemp -d) || fatal "cannot make a temporary directory"
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 1' HUP INT TERM PIPE
	export HOME="$scratch"
	printf %s "$1" >"$scratch/.erlang.cookie"
}

# Stdin is a cookie, or an empty line for the file's, and then the program.
call() {
	carrier=$1 seconds=$2
	IFS= read -r secret
	[ -n "$port" ] || return 0
	if [ "$carrier" = erl_call ]; then
		if [ -z "$secret" ] && [ "${cookie##*/}" = .erlang.cookie ]; then
			export HOME="${cookie%/*}"
		else
			[ -n "$secret" ] || IFS= read -r secret <"$cookie"
			private_home "$secret"
		fi
		erl_call -address "127.0.0.1:$port" -R -timeout "$seconds" -e 2>&1 || print_overrides
		return 0
	fi
	private_home "$secret"
	cat >"$scratch/program.erl"
	case ${node#*@} in *.*) mode=--longnames ;; *) mode='' ;; esac
	unset RABBITMQ_ERLANG_COOKIE
	export CTL="$ctl" CTL_NODE="$node" CTL_MODE="$mode" CTL_PATH="$PATH"
	run='PATH=$CTL_PATH exec "$CTL" $CTL_MODE -n "$CTL_NODE" eval_file "$HOME/program.erl"'
	if [ "$me" = "$uid" ]; then
		sh -c "$run" 2>&1
	else
		chown -R "$uid:$gid" "$scratch" && su -m -s /bin/sh -c "$run" "$user" 2>&1
	fi
	return 0
}

# The staged file appears whole, with its final owner and mode, or not at all.
stage_cookie() {
	temporary=$(mktemp "$cookie.XXXXXX") || fatal "cannot write in ${cookie%/*}"
	{ cat >"$temporary" && chmod 400 "$temporary" && { [ "$me" = "$uid" ] || chown -h "$uid:$gid" "$temporary"; } &&
		mv -f "$temporary" "$staged"; } || {
		rm -f "$temporary"
		fatal "cannot write $staged"
	}
	fact staged_path "$staged"
}

# Another node that shares the file may have moved it already.
install_cookie() {
	mv -f "$staged" "$cookie" 2>/dev/null || [ ! -e "$staged" ] || fatal "cannot replace $cookie"
}

set_aside() {
	[ -z "$port" ] || fatal "the node still runs"
	find_data_dir
	real=$(readlink -f "$data_dir")
	[ -d "$real" ] || fatal "no data directory at $data_dir: set data_dir"
	mv "$real" "$real$1" && mkdir -m 750 "$real" && chown -h "$uid:$gid" "$real" || fatal "cannot move $real aside"
	[ -f "$data_dir-feature_flags" ] && mv "$data_dir-feature_flags" "$data_dir-feature_flags$1"
	fact aside "$real$1"
}

# An init script returns only after a boot that may be waiting for other nodes,
# so the command runs on while this returns as soon as the VM is there.
control_service() {
	action=$1
	shift
	if [ $# -gt 0 ]; then
		:
	elif [ -d /run/systemd/system ]; then
		set -- systemctl "$action" rabbitmq-server
	else
		set -- /etc/init.d/rabbitmq-server "$action"
	fi
	command -v setsid >/dev/null && set -- setsid "$@"
	log=$(mktemp)
	trap 'rm -f "$log"' EXIT
	umask 022
	nohup "$@" >"$log" 2>&1 </dev/null &
	command=$!
	tries=3000
	[ "$action" = start ] && tries=600
	while [ "$tries" -gt 0 ]; do
		find_port
		[ "$action" = start ] && [ -n "$port" ] && return
		if [ -n "$command" ] && ! kill -0 "$command" 2>/dev/null; then
			wait "$command" || break
			command=''
		fi
		[ "$action" = stop ] && [ -z "$port$command" ] && return
		sleep 0.1
		tries=$((tries - 1))
	done
	find_port
	[ "$action" = stop ] && [ -z "$port" ] && return
	fact failed "the service did not $action: $(tail -n 5 "$log" | tr '\n' ' ')"
}

find_port
case $verb in
observe) describe_host; call "$@" ;;
call) call "$@" ;;
stage_cookie) stage_cookie ;;
install_cookie) install_cookie ;;
set_aside) set_aside "$1" ;;
log) tail -n 200 "${RABBITMQ_LOG_BASE:-/var/log/rabbitmq}/$node.log" ;;
service) control_service "$@" ;;
esac
fact end yes
