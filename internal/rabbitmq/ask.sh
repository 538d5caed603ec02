# Prints where a node's next start would have things, as lines of "name=value". It has
# RabbitMQ's own script read the settings. Those are code, so it runs as the service's user.
#
# ASK_NODE is the node, ASK_DATA_DIR what the user gave as its directory, and ASK_UNIT
# what systemd says of the service. Inside a wrapper's VM, ERL_LIBS leads to the scripts.
RABBITMQ_SCRIPTS_DIR=${ASK_SCRIPTS:-${ERL_LIBS%%:*}/../sbin}

while IFS= read -r ask_line; do
	case $ask_line in
	Environment=?*) eval "export ${ask_line#*=}" ;;
	EnvironmentFile*=/*)
		ask_file=${ask_line#*=}
		ask_file=${ask_file% (ignore_errors=*}
		set -a
		# shellcheck source=/dev/null
		[ ! -e "$ask_file" ] || . "$ask_file"
		set +a
		;;
	esac </dev/null >/dev/null
done <<END
$ASK_UNIT
END

# shellcheck source=/dev/null
. "$RABBITMQ_SCRIPTS_DIR/rabbitmq-env" >/dev/null
set +e
[ -n "$RABBITMQ_HOME" ] || exit

# The server takes each setting with or without its prefix.
base=${RABBITMQ_MNESIA_BASE:-${MNESIA_BASE:-$SYS_PREFIX/var/lib/rabbitmq/mnesia}}
data_dir=${ASK_DATA_DIR:-${RABBITMQ_MNESIA_DIR:-${MNESIA_DIR:-$base/$ASK_NODE}}}
flags=${RABBITMQ_FEATURE_FLAGS_FILE:-$FEATURE_FLAGS_FILE}
[ -f "$data_dir-feature_flags" ] && flags=${flags:-$data_dir-feature_flags}
quorum=${RABBITMQ_QUORUM_DIR:-$QUORUM_DIR}
etc=$SYS_PREFIX/etc/rabbitmq
config=${RABBITMQ_CONFIG_FILE:-${CONFIG_FILE:-$etc/rabbitmq}}
advanced=${RABBITMQ_ADVANCED_CONFIG_FILE:-${ADVANCED_CONFIG_FILE:-$etc/advanced.config}}
erl=$(command -v erl) && erl=$(readlink -f "$erl")

printf '%s\n' "data_dir=$data_dir" "flags_file=${flags:-$base/$ASK_NODE-feature_flags}" \
	"log_dir=${RABBITMQ_LOG_BASE:-${LOG_BASE:-$SYS_PREFIX/var/log/rabbitmq}}" "log_file=${RABBITMQ_LOGS:-$LOGS}" \
	"home=$HOME" "runtime=${erl%/*}" "scripts=$RABBITMQ_HOME/sbin" \
	"other_dir=${quorum:+$quorum/$ASK_NODE}" "other_dir=${RABBITMQ_STREAM_DIR:-$STREAM_DIR}"

# Nodes can share Raft's directory, in which each has one of its own.
cat "${config%.conf}.conf" "$etc"/conf.d/*.conf 2>/dev/null | sed -n \
	-e "s|^ *raft\.data_dir *= *\(/[^#]*[^#[:space:]]\).*|other_dir=\1/$ASK_NODE|p" \
	-e 's|^ *stream\.data_dir *= *\(/[^#]*[^#[:space:]]\).*|other_dir=\1|p'
cat "${config%.config}.config" "$advanced" 2>/dev/null | sed 's/%.*//' | tr -d '\n' | tr '{' '\n' |
	sed -n 's|^ *\(wal_\)\{0,1\}data_dir *, *"\(/[^"]*\)".*|other_dir=\2|p'
