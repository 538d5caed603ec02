# The part of host.sh that finds the node's user, VM, runtime and directories. What a
# process or a setting names may be the service user's invention, so root runs none of it.
newline='
'
tab='	'

# The packages' wrapper in /usr/sbin passes its arguments through a shell.
PATH=${cli_dir:+$cli_dir:}$PATH:/usr/sbin:/sbin:/usr/local/sbin:/opt/rabbitmq/sbin:/opt/erlang/bin
ctl=$(command -v rabbitmqctl)
[ "$ctl" = /usr/sbin/rabbitmqctl ] && [ -x /usr/lib/rabbitmq/bin/rabbitmqctl ] && ctl=/usr/lib/rabbitmq/bin/rabbitmqctl

# Team RabbitMQ's RPM has erl_call only among the libraries.
# shellcheck disable=SC2016 # The service user's shell runs this too.
extend_path='for dir in "$1" "$1"/../erts-*/bin "$1"/../lib/erl_interface-*/bin "$1"/../../lib/erl_interface-*/bin; do PATH=$PATH:$dir; done'
extend_path() { eval "$extend_path"; }
if erl=$(command -v erl) && ! { command -v erl_call && command -v epmd; } >/dev/null; then
	erl=$(readlink -f "$erl")
	extend_path "${erl%/*}"
fi

given_epmd=$ERL_EPMD_PORT runtime='' scripts='' other_dirs='' flags_file='' log_dir='' log_file='' address=''

find_account() {
	me=$(id -u) uid=''
	if account=$(getent passwd "$user" 2>/dev/null || grep "^$user:" /etc/passwd); then
		IFS=: read -r _ _ uid gid _ home _ <<-END
			$account
		END
	fi
	# A container that was given a user runs everything as that one.
	if [ -z "$uid" ] || { [ "$contained" = true ] && [ "$me" != 0 ] && [ "$me" != "$uid" ]; }; then
		uid=$me gid=$(id -g) home=$HOME
	fi
	account_uid=$uid
}

as_service() {
	if [ "$me" = "$uid" ]; then sh "$@"; else [ "$me" = 0 ] && su -m -s /bin/sh -- "$user" "$@"; fi
}

# Runs one of Erlang's programs.
erlang() {
	if command -v "$1" >/dev/null; then
		"$@"
	else
		[ -n "$runtime" ] && as_service -c "$extend_path"'; shift; exec "$@"' sh "$runtime" "$@"
	fi
}

# Prints the user, group, epmd port, runtime and home of each broker's VM, from its arguments.
list_vms() (
	IFS=$newline
	grep -l '^beam' /proc/[0-9]*/comm | while read -r comm; do
		set -f
		# shellcheck disable=SC2046 # Each line is an argument.
		set -- $(tr '\0' '\n' <"${comm%/*}/cmdline")
		program=$1 epmd=4369 its_home='' is_broker=''
		while [ $# -gt 1 ]; do
			case $1 in -epmd_port) epmd=$2 ;; -home) its_home=$2 ;; rabbit) [ "$2" = boot ] && is_broker=yes ;; esac
			shift
		done
		case $its_home in */terraform-restore-*) continue ;; esac
		# shellcheck disable=SC2046 # A process in a container on this machine has a second ID.
		set -- $(grep -e '^[UG]id:' -e '^NSpid:' "${comm%/*}/status" | tr '\t' '\n')
		[ -n "$is_broker" ] && [ $# -ge 10 ] && [ $# -le 12 ] && printf '%s\t' "$3" "$8" "$epmd" "${program%/*}" "$its_home" && echo
	done
) 2>/dev/null

# Sets the node's port, and the names of the other nodes, from what an epmd has printed.
read_names() {
	port='' others=''
	while read -r word name _ _ number; do
		case $word:$name in
		"name:${node%@*}") port=$number ;;
		# A boot and the CLI run these for a moment.
		name:epmd-starter-* | name:rabbitmqcli-*) ;;
		name:*) others="$others $name" ;;
		esac
	done <<-END
		$1
	END
}

# Takes the user, runtime and home from the VMs whose epmd knows the node, as far as they
# agree. Any user can start a process that looks like one, and would be handed the cookie.
find_vm() {
	vm='' vm_home='' stranger=''
	while IFS=$tab read -r its_uid its_gid its_epmd its_runtime its_home; do
		[ -n "$its_uid" ] && [ "${given_epmd:-$its_epmd}" = "$its_epmd" ] || continue
		[ "$its_uid" = "$me" ] || [ "$its_uid" = "$account_uid" ] || { stranger=$its_uid && continue; }
		names=$(uid=$its_uid runtime=$its_runtime && erlang epmd -port "$its_epmd" -names </dev/null 2>/dev/null)
		case $names in *"name ${node%@*} at "*) ;; *) continue ;; esac
		if [ -z "$vm" ]; then
			vm=$names vm_home=$its_home uid=$its_uid gid=$its_gid runtime=$its_runtime
			export ERL_EPMD_PORT="$its_epmd"
		elif [ "$its_home $its_uid" != "$vm_home $uid" ]; then
			vm_home=''
			[ "$its_uid" != "$account_uid" ] || uid=$its_uid gid=$its_gid
		fi
	done <<-END
		$(list_vms)
	END
	read_names "${vm:-$(erlang epmd -names </dev/null 2>/dev/null)}"
}

# Distribution can be bound to one address, which the kernel prints backwards.
find_address() {
	address=127.0.0.1
	line=$(grep -m 1 ":$(printf %04X "$port") 00000000:0000 0A" /proc/net/tcp 2>/dev/null) || return 0
	line=${line#*: }
	number=$((0x${line%%:*}))
	[ "$number" = 0 ] || address=$((number & 255)).$((number >> 8 & 255)).$((number >> 16 & 255)).$((number >> 24))
}

# Finding the VM costs more than most commands do, so a look notes it for those that follow.
# An address other than the loopback could be another machine's by then.
note_vm() {
	[ "$address" != 127.0.0.1 ] || [ -z "$vm_home" ] || fact vm_note "$me:$uid:$gid:$port:$runtime$tab$vm_home"
}

recall_vm() {
	IFS=: read -r me uid gid port runtime <<-END
		${vm_note%%"$tab"*}
	END
	vm=noted address=127.0.0.1 vm_home=${vm_note#*"$tab"}
	home=$vm_home
}

# Runs ask.sh: beside RabbitMQ's scripts, or else in the VM that a wrapper starts for the CLI.
ask() (
	[ -n "$ctl" ] || exit
	real=$(readlink -f "$ctl")
	[ "$has_commands" = true ] || [ ! -d /run/systemd/system ] || unit=$(systemctl show rabbitmq-server -p Environment -p EnvironmentFiles)
	export ASK_HOME="$home" ASK_NODE="$node" ASK_DATA_DIR="$given_dir" ASK_UNIT="$unit" ASK="$ask_script" ASK_PATH="$PATH"
	# shellcheck disable=SC2016 # The service user's shell expands these.
	if [ -r "${real%/*}/rabbitmq-env" ]; then
		as_service -c 'export HOME="$ASK_HOME"; PATH=$ASK_PATH ASK_SCRIPTS=$1; eval "$ASK"' sh "${real%/*}"
	else
		as_service -c 'HOME=$ASK_HOME PATH=$ASK_PATH ERL_AFLAGS=$2 exec "$1" version' sh "$ctl" "-eval 'io:put_chars(os:cmd(os:getenv(\"ASK\"))),halt()'"
	fi
) </dev/null 2>/dev/null

take_places() {
	while IFS= read -r line; do
		value=${line#*=}
		case $line in
		data_dir=/*) data_dir=$value ;;
		other_dir=/*) other_dirs=$other_dirs$value$newline ;;
		flags_file=/*) flags_file=$value ;;
		log_dir=/*) log_dir=$value ;;
		log_file=/*) log_file=$value ;;
		home=/*) [ ! -d "$value" ] || home=$value ;;
		runtime=/*) [ -n "$vm" ] || [ ! -x "$value/erl" ] || runtime=$value ;;
		scripts=/*) [ ! -x "$value/rabbitmqctl" ] || scripts=$value ;;
		esac
	done <<-END
		$1
	END
}

# The same rule as HasData in data_dir.erl: files count, and so does what cannot
# be read. Empty directories, such as mount points, lost+found and copies do not.
has_data() {
	[ -e "$1" ] && [ -n "$(find -L "$1/." \( -name lost+found -o -name '*.aside-*' \) -prune -o ! -type d -print 2>&1 | head -n 1)" ]
}

# The settings may have changed since the node was seen, or be where only the service can
# read them. So where the two differ, the data decides. Without an answer, data_dir stays empty.
find_places() {
	seen=${remembered%%"$newline"*}
	seen=${seen#data_dir=}
	[ -n "$port" ] && [ -n "$seen" ] || take_places "$(ask)"
	doubt="RabbitMQ's own scripts do not say where the node's data is"
	if [ -z "$data_dir" ] || [ "$data_dir" -ef "$seen" ] || { [ -z "$given_dir" ] && ! has_data "$data_dir"; }; then
		take_places "$remembered"
	elif [ -z "$given_dir" ] && has_data "$seen"; then
		doubt="the node last ran on $seen, its settings now say $data_dir, and both have data" data_dir=''
	fi
	data_dir=${given_dir:-$data_dir}
	[ -n "$erl$port" ] || find_vm
}

check_installed() {
	[ -z "$vm" ] && { [ -z "$ctl$scripts" ] || [ -z "$erl$runtime" ]; } || return 0
	[ -z "$stranger" ] || fatal "RabbitMQ runs there as user $stranger, with tools that are not in PATH: set service_user"
	# While packages are being unpacked, either can come first.
	[ -z "$ctl" ] || [ -z "$(find "$ctl" -cmin +5 2>/dev/null)" ] ||
		fatal "$ctl does not lead to Erlang on this machine: set cli_dir, and PATH in env, or reach a container by docker or exec"
	fact missing "rabbitmqctl or erl is not in $PATH"
	exit 0
}
