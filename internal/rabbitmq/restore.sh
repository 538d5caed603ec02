# Opens a data directory that no node runs on, as the service's user, under any POSIX
# sh. A temporary node runs on a working copy, so the original is only read. That node
# has no plugin and no client port, and cannot reach its old peers: it has its own
# epmd and cookie, and resolves no name but its own.
#
# The action is "check", which changes nothing, "open", "renew", "stop" or "discard".
# The node stops by itself two minutes after the last renewal. Facts leave as in host.sh.
PATH=$1 ctl=$2 home=$3 in_use=$4 action=$5 original=${6%/} base=$7 node=$8 port=$9
base=${base:-$home}
cd / || exit

fact() { printf '\n@%s=%s\n' "$1" "$2"; }
refuse() {
	fact fatal "$1"
	exit 0
}

# The file lies beside the directory, or beside the one that was emptied into it.
find_flags() {
	case $original in
	*/data.aside-*) flags=${original%/*}-feature_flags.aside-${original##*.aside-} ;;
	*.aside-*) flags=${original%.aside-*}-feature_flags.aside-${original##*.aside-} ;;
	*) flags=$original-feature_flags ;;
	esac
	[ -f "$flags" ] || [ ! -f "$original-feature_flags" ] || flags=$original-feature_flags
	# Without it, a node would not know which metadata store to read, and would start empty.
	[ -f "$flags" ] || refuse "$flags is missing: copy the node's file of feature flags there, which lay beside its data directory"
	[ -r "$flags" ] || refuse "user $(id -un) cannot read $flags"
}

check() {
	[ -d "$original" ] || refuse "user $(id -un) finds no directory at $original"
	[ -z "$in_use" ] || [ "$(readlink -f "$original")" != "$(readlink -f "$in_use")" ] ||
		refuse "$original is in use by the node that runs there: leave out from_directory to migrate from that node"
	usage=$(du -skL "$original" 2>&1) || refuse "user $(id -un) cannot read all of $original: $(printf '%s\n' "$usage" | head -n 1)"
	size=${usage%%[!0-9]*}
	[ -d "$original/msg_stores" ] || refuse "$original has no msg_stores, so it is not the data directory of one node, or not all of it"
	find_flags
	[ -d "$base" ] && [ -w "$base" ] || refuse "user $(id -un) cannot write in $base: set work_directory"
	case $(readlink -f "$base")/ in "$(readlink -f "$original")"/*) refuse "$base is inside $original: set work_directory" ;; esac
	# Other contents under the same path get another working copy.
	sum=$({ printf '%s %s\n' "$original" "$size" && find -L "$original" | sort; } | cksum)
	work=$base/terraform-restore-${sum%% *}
	# The node that runs on this disk must not get near its alarm.
	needed=$((size + size / 10 + 262144))
	free=$(df -Pk "$base" | sed -n '2s/.* \([0-9][0-9]*\)  *[0-9][0-9]*%.*/\1/p')
	[ -d "$work/data" ] || [ "${free:-$needed}" -ge "$needed" ] ||
		refuse "a working copy needs $((needed / 1024)) MiB, and $base has $((free / 1024)) MiB free: set work_directory"
	for store in "$original"/coordination/*@* "$original"/quorum/*@*; do
		[ -d "$store" ] && fact node "${store##*/}"
	done
	fact size "$size"
	fact work "$work"
}

# The copy of an interrupted run stays, without the messages that it has handed over.
copy() {
	[ ! -d data ] || return 0
	rm -rf partial.*
	cause=$(cp -RL "$original" "partial.$$" 2>&1 && cp "$flags" feature_flags 2>&1 && chmod -R u+w . 2>&1) ||
		refuse "$original cannot be copied: $(printf '%s\n' "$cause" | head -n 1)"
	[ -d data ] || mv "partial.$$" data
}

configure() {
	host=${node#*@}
	printf '127.0.0.1 localhost %s %s\n' "$host" "${host%%.*}" >hosts
	echo '{lookup, [file]}.' >inetrc
	echo '[].' >enabled_plugins
	echo '[{rabbit, [{tcp_listeners, []}, {permit_deprecated_features, #{transient_nonexcl_queues => true}}]}].' >advanced.config
	: >rabbitmq.conf
	: >log
	rm -f .erlang.cookie
	od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >.erlang.cookie
	# Mnesia would wait for its old peers.
	: >data/force_load
}

# shellcheck disable=SC2016 # The keeper's own shell expands these.
keeper='
epmd -port "$ERL_EPMD_PORT" -address 127.0.0.1 &
epmd=$!
"$0" &
server=$!
while kill -0 "$server" && kill -0 "$epmd" && [ -n "$(find lease -mmin -2)" ]; do sleep 0.5; done 2>/dev/null
kill "$server"
tries=100
while [ -e keep_copy ] && [ "$tries" -gt 0 ] && kill -0 "$server"; do sleep 0.2; tries=$((tries - 1)); done 2>/dev/null
kill -9 "$server" "$epmd"
wait
rm -f keeper lease'

runs() { [ -f keeper ] && tr '\0' ' ' <"/proc/$(cat keeper)/cmdline" | grep -q -F 'find lease'; } 2>/dev/null

start() {
	case ${node#*@} in *.*) long=true ;; *) long=false ;; esac
	set -- sh -c "$keeper" "${ctl%/*}/rabbitmq-server"
	command -v setsid >/dev/null && set -- setsid "$@"
	# RUNNING_UNDER_SYSTEMD makes the start script become the VM.
	env -i PATH="$PATH" LD_LIBRARY_PATH="$LD_LIBRARY_PATH" LC_ALL=C.UTF-8 HOME="$work" RUNNING_UNDER_SYSTEMD=true \
		ERL_EPMD_PORT="$port" ERL_EPMD_ADDRESS=127.0.0.1 ERL_INETRC="$work/inetrc" ERL_INET_ETC_DIR="$work" ERL_CRASH_DUMP_SECONDS=0 \
		RABBITMQ_NODENAME="$node" RABBITMQ_USE_LONGNAME="$long" RABBITMQ_DIST_PORT=$((port + 1)) \
		RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+sbwt none -kernel inet_dist_use_interface {127,0,0,1} -kernel dist_auto_connect never' \
		RABBITMQ_CONF_ENV_FILE="$work/none" RABBITMQ_CONFIG_FILE="$work/rabbitmq.conf" RABBITMQ_CONFIG_FILES="$work/none" \
		RABBITMQ_ADVANCED_CONFIG_FILE="$work/advanced.config" RABBITMQ_ENABLED_PLUGINS_FILE="$work/enabled_plugins" \
		RABBITMQ_MNESIA_BASE="$work" RABBITMQ_MNESIA_DIR="$work/data" RABBITMQ_FEATURE_FLAGS_FILE="$work/feature_flags" \
		RABBITMQ_LOG_BASE="$work" RABBITMQ_LOGS=- RABBITMQ_PID_FILE="$work/pid" \
		nohup "$@" >>log 2>&1 </dev/null &
	echo "$!" >keeper
}

stop() {
	rm -f lease
	while runs; do sleep 0.2; done
}

case $action in
check) check ;;
open)
	check
	{ mkdir -p "$work" && cd "$work"; } || refuse "cannot make $work"
	: >keep_copy
	stop
	copy
	configure
	: >lease
	start
	;;
# From here on, the directory is the working copy's.
renew) cd "$original" && runs && : >lease && fact runs yes ;;
stop) cd "$original" && stop ;;
discard)
	case $original in */terraform-restore-*) cd "$original" && rm -f keep_copy && stop && cd / && rm -rf "$original" ;; esac
	[ ! -e "$original" ] || refuse "cannot delete $original"
	;;
esac
fact finished yes
