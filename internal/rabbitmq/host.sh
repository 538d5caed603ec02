# Runs on a node's machine, under any POSIX sh. Names and paths arrive as
# arguments and secrets on stdin. Facts leave as lines of "@name=value".
[ "$0" = terraform-provider-rabbitmq ] || {
	echo "@fatal=the command in exec splits its arguments again, as ssh does: reach the node by ssh, with the provider's config_file or proxy_command"
	exit 0
}
verb=$1 node=$2 cli_dir=$3 cookie=$4 given_dir=$5 user=$6 contained=$7 has_commands=$8 remembered=$9
shift 9
ask_script=$1 vm_note=$2 data_dir=''
shift 2
umask 077
cd / || exit
export LC_ALL=C.UTF-8

fact() { printf '\n@%s=%s\n' "$1" "$2"; }
# Waiting cannot cure what this reports.
fatal() {
	fact fatal "$1"
	exit 0
}

. ./locate.sh

# Reports the directories with data that a container loses when it stops.
describe_container() {
	grep -q -e rabbitmq-server -e beam /proc/1/cmdline && fact main_process yes
	# Most containers have no tmpfs beyond the engine's own, and so are quickly done.
	case $data_dir in /dev/*) ;; *) grep -v -E '^[^ ]* /(dev|proc|sys)[ /]' /proc/self/mounts | grep -q -E ' (tmp|ram)fs ' || return ;; esac
	{
		printf '%s\n' "$data_dir" "$data_dir/quorum" "$data_dir/stream" "$data_dir/msg_stores" "$data_dir/coordination"
		printf %s "$other_dirs"
	} | while IFS= read -r dir; do
		[ -d "$dir" ] && case $(stat -f -c %T "$dir") in tmpfs | ramfs) fact in_memory "$dir" ;; esac
	done
} 2>/dev/null

print_lines() {
	while IFS= read -r line || [ -n "$line" ]; do fact "$1" "$line"; done <"$2"
}

describe_cookies() {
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
	# Bitnami's image and the Cluster Operator write the file of each new container.
	if [ -f "$RABBITMQ_ERL_COOKIE_FILE" ] && [ -r "$RABBITMQ_ERL_COOKIE_FILE" ]; then
		fact rewritten_from RABBITMQ_ERL_COOKIE_FILE
		print_lines rewritten_cookie "$RABBITMQ_ERL_COOKIE_FILE"
	elif [ -n "$RABBITMQ_ERL_COOKIE" ]; then
		fact rewritten_from RABBITMQ_ERL_COOKIE
		fact rewritten_cookie "$RABBITMQ_ERL_COOKIE"
	elif [ "$RABBITMQ_ENABLED_PLUGINS_FILE" = /operator/enabled_plugins ] && [ -f "$cookie" ]; then
		# Only the init container can read the Secret, and the file is its copy.
		fact rewritten_from "the Cluster Operator's erlang-cookie Secret"
		print_lines rewritten_cookie "$cookie"
	fi
}

# What the next start would run, which an upgrade in place changes under a running VM.
describe_install() {
	[ -n "$ctl" ] && [ -n "$erl" ] || return 0
	real=$(readlink -f "$ctl")
	for app in "${real%/*}"/../plugins/rabbit_common-*; do
		app=${app%.ez}
		[ -e "$app" ] || [ -e "$app.ez" ] && fact installed "${app##*/rabbit_common-}"
	done
	real=$(readlink -f "$erl")
	for file in "${real%/*}"/../releases/*/OTP_VERSION; do
		[ -r "$file" ] && print_lines installed_erlang "$file"
	done
}

# Runs a command on each directory that the node's data was moved aside to.
each_copy() {
	for copy in "$data_dir".aside-* "$data_dir"/data.aside-*; do
		[ -d "$copy" ] && "$@" "$copy"
	done
}

size_of() { fact size "$(du -sk "$1" 2>/dev/null)"; }

describe_host() {
	describe_cookies
	describe_install
	{ [ -d /run/systemd/system ] || [ -x /etc/init.d/rabbitmq-server ]; } && fact service yes

	[ -n "$vm" ] || [ -z "$stranger" ] || fact stranger "$stranger"
	fact data_dir "$data_dir"
	each_copy fact copy
	[ "$contained" = false ] || describe_container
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
	[ -n "$data_dir" ] || fact has_data unknown
	has_data "$data_dir" && fact has_data yes
	[ -f "$data_dir/cluster_nodes.config" ] && print_lines remembered "$data_dir/cluster_nodes.config"
	is_starting && fact vm starting
}

# A VM has read its cookie some seconds before it registers with epmd. Where
# other nodes run, a process cannot be told from theirs.
is_starting() {
	[ -z "$port$others" ] || return 1
	for process in $(broker_processes); do
		[ -n "$(find "$process" -maxdepth 0 -mmin -1 2>/dev/null)" ] && return
	done
	return 1
}

# The start scripts count too, since they run a moment before the VM.
broker_processes() {
	grep -l -E '^(beam|rabbitmq-server|erl$|erlexec)' /proc/[0-9]*/comm 2>/dev/null | while IFS= read -r comm; do
		tr '\0' ' ' <"${comm%/*}/cmdline" | grep -q -e '-s rabbit boot' -e '^[^ ]*sh [^ ]*bin/rabbitmq-server' && echo "${comm%/*}"
	done 2>/dev/null
}

print_overrides() {
	for process in $(broker_processes); do
		tr '\0' '\n' <"$process/cmdline" | sed -n '/^-setcookie$/{n;p;}'
		tr '\0' '\n' <"$process/environ" | sed -n 's/^RABBITMQ_ERLANG_COOKIE=//p'
	done 2>/dev/null | while IFS= read -r line; do fact other_cookie "$line"; done
}

# Both carriers read the cookie from HOME, and the CLI would make one there.
private_home() {
	scratch=$(mktemp -d /dev/shm/rabbitmq.XXXXXX 2>/dev/null || mktemp -d) || fatal "cannot make a temporary directory"
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 1' HUP INT TERM PIPE
	export HOME="$scratch"
	printf %s "$1" >"$scratch/.erlang.cookie"
}

# The cookie comes from "file", or from the first line of "stdin". The rest of
# stdin is the program.
call() {
	carrier=$1 seconds=$2 source=$3 secret=''
	[ "$source" = file ] || IFS= read -r secret
	[ -n "$port" ] || return 0
	if [ "$carrier" = erl_call ]; then
		if [ "$source" = file ] && [ "${cookie##*/}" = .erlang.cookie ]; then
			export HOME="${cookie%/*}"
		else
			[ "$source" = stdin ] || IFS= read -r secret <"$cookie"
			private_home "$secret"
			command -v erl_call >/dev/null || [ "$me" = "$uid" ] || chown -R "$uid:$gid" "$scratch"
		fi
		[ -n "$address" ] || find_address
		erlang erl_call -address "$address:$port" -R -timeout "$seconds" -e 2>&1 || print_overrides
		return 0
	fi
	fact hostname "$(uname -n)"
	private_home "$secret"
	cat >"$scratch/program.erl"
	case ${node#*@} in *.*) mode=--longnames ;; *) mode='' ;; esac
	unset RABBITMQ_ERLANG_COOKIE
	export CTL="${ctl:-$scripts/rabbitmqctl}" CTL_NODE="$node" CTL_MODE="$mode" CTL_PATH="$PATH${runtime:+:$runtime}"
	# shellcheck disable=SC2016 # The service user's shell expands these.
	run='PATH=$CTL_PATH exec "$CTL" $CTL_MODE -n "$CTL_NODE" eval_file "$HOME/program.erl"'
	{ [ "$me" = "$uid" ] || chown -R "$uid:$gid" "$scratch"; } && as_service -c "$run" 2>&1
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

# Stdin is set_aside.sh. It runs as the service's user, who can plant links in
# the data directory, and has to own what is made there.
set_aside() {
	if [ -n "$port" ] || is_starting; then fatal "the node still runs"; fi
	[ -n "$data_dir" ] || fatal "$doubt: set data_dir"
	set -- -s move join "$1" "${flags_file:-$data_dir-feature_flags}" "$data_dir"
	while IFS= read -r dir; do set -- "$@" "$dir"; done <<-END
		$other_dirs
	END
	as_service "$@" || fatal "user $(id -un) cannot move the data as user $user"
}

# Stdin is restore.sh, which starts a VM and so runs as the service's user too.
restore() {
	[ -z "$scripts" ] || ctl=$scripts/rabbitmqctl
	as_service -s "$PATH${runtime:+:$runtime}" "$ctl" "$home" "${port:+$data_dir}" "$@" || fatal "user $(id -un) cannot run a command as user $user"
}

print_logs() {
	for file in "${RABBITMQ_LOGS:-$log_file}" "$log_dir/$node.log" "$log_dir/startup_err" "$log_dir/startup_log" \
		"$log_dir/rabbitmq-server.error.log" "$log_dir/rabbitmq-server.log"; do
		[ -f "$file" ] && tail -n "$1" "$file" && printf '\n%s\n' "$2"
	done
	[ -d /run/systemd/system ] && journalctl --unit rabbitmq-server --lines "$1" --output cat --no-pager
} 2>/dev/null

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
		find_vm
		[ "$action" = start ] && [ -n "$port" ] && return
		if [ -n "$command" ] && ! kill -0 "$command" 2>/dev/null; then
			wait "$command" || break
			command=''
		fi
		[ "$action" = stop ] && [ -z "$port$command" ] && ! is_starting && return
		sleep 0.1
		tries=$((tries - 1))
	done
	find_vm
	[ "$action" = stop ] && [ -z "$port" ] && ! is_starting && return
	[ -s "$log" ] || echo "its command printed nothing" >"$log"
	fact failed "the service did not $action: $(tail -n 5 "$log" | tr '\n' ' ')"
}

if [ -n "$vm_note" ]; then recall_vm; else find_account; find_vm; fi
# A call to a VM that has been found is the most frequent, and needs no directory.
case $verb:$vm_home:$ctl in
service:* | call:?*:?*) ;;
*) find_places; check_installed ;;
esac
home=${vm_home:-$home}
cookie=${cookie:-$home/.erlang.cookie}
staged=$cookie.new
case $verb in
observe) describe_host; call "$@"; note_vm ;;
describe) describe_host ;;
call) call "$@" ;;
stage_cookie) stage_cookie ;;
install_cookie) install_cookie ;;
set_aside) set_aside "$1" ;;
copies) each_copy size_of ;;
restore) restore "$@" ;;
logs) print_logs "$@"; describe_cookies; print_overrides ;;
service) control_service "$@" ;;
esac
fact end yes
