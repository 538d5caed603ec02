# Moves a node's data aside, as the service's user, under any POSIX sh. It only
# renames within a disk, so the size of the data does not matter. A directory is
# renamed whole where it can be. One that is or holds a mount or a link to a
# directory, or whose parent is closed, stays in use and gets the copy inside it.
#
# The action is "check", which changes nothing, or "move". The purpose is "join",
# "leave", or "vote" for a leaver whose Khepri store must stay for a last vote.
# The arguments after the data directory are the directories that settings give
# to Raft and to streams. Facts leave as in host.sh.
action=$1 purpose=$2 suffix=$3 flags=$4 data_setting=$5
shift 5
cd / || exit
# A move goes on when nobody listens any more.
trap '' HUP PIPE
newline='
'
copies=''

fact() { printf '\n@%s=%s\n' "$1" "$2"; }
refuse() {
	fact fatal "$1${copies:+. What has been moved is in $(printf %s "$copies" | tr '\n' ' ')}"
	exit 0
}
# Runs a command, and refuses with the cause that ends its message.
must() {
	complaint=$1
	shift
	cause=$("$@" 2>&1) || refuse "$complaint: ${cause##*: }"
}
is_within() {
	case $1/ in "${2%/}"/*) return 0 ;; esac
	return 1
}

if [ -r /proc/self/mountinfo ]; then
	mounts=$(cut -d ' ' -f 5 /proc/self/mountinfo | sed 's/\\040/ /g')
else
	mounts=$(df -P | sed 's/.*% *//')
fi

# Renaming such a path would fail, or take a disk away from RabbitMQ. The depth
# reaches the directory of one vhost or queue.
must_stay() {
	case $newline$mounts$newline in *"$newline$1$newline"* | *"$newline$1/"*) return 0 ;; esac
	[ -d "$1" ] && [ -n "$(find "$1" -maxdepth 3 -type l ! -path '*.aside-*' -exec test -d {} \; -print 2>/dev/null)" ]
}

note_copy() {
	case $newline$copies in *"$newline$1$newline"*) ;; *) copies=$1$newline$copies ;; esac
}

restore_store() {
	if is_within "$store" "$1"; then
		must "cannot make ${store%/*}" mkdir -p "${store%/*}"
		must "cannot copy the metadata store" cp -Rp "$2${store#"$1"}/." "$store"
	elif is_within "$1" "$store"; then
		must "cannot copy the metadata store" cp -Rp "$2" "$1"
	fi
}

# move SOURCE TARGET COPY
move() {
	must "cannot move $1 aside" mv "$1" "$2"
	note_copy "$3"
	[ "$2" != "$3" ] || must "cannot make $1 again" mkdir -m 750 "$1"
	[ -z "$store" ] || restore_store "$1" "$2"
}

# The function calls itself, so it keeps its state in its own arguments.
empty_in_place() {
	[ -d "$1" ] || refuse "$1 is a mounted file, which cannot be moved aside"
	[ -r "$1" ] || refuse "user $(id -un) cannot read $1"
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		case ${entry##*/} in lost+found | *.aside-*) continue ;; esac
		[ -e "$entry" ] || [ -L "$entry" ] || continue
		if must_stay "$entry"; then
			target=$(readlink -f "$entry")
			if is_within "$data" "$target" || is_within "$1" "$target"; then refuse "$entry is a link to a directory above it"; fi
			empty_in_place "$target"
			continue
		fi
		[ ! -d "$entry" ] || [ -w "$entry" ] || refuse "user $(id -un) cannot move $entry: it may not write in it"
		[ -d "$1/data$suffix" ] || must "user $(id -un) cannot make a directory in $1" mkdir -m 750 "$1/data$suffix"
		[ "$stage" = check ] || move "$entry" "$1/data$suffix/${entry##*/}" "$1/data$suffix"
		[ "$stage" = move ] || rmdir "$1/data$suffix"
	done
}

set_aside() {
	if must_stay "$1" || ! { mkdir "$1$suffix" && rmdir "$1$suffix"; } 2>/dev/null; then
		empty_in_place "$1"
	elif [ "$stage" = move ]; then
		move "$1" "$1$suffix" "$1$suffix"
	fi
}

# The data directory comes last: once it is empty, nothing old is left elsewhere.
set_all_aside() {
	for directory; do
		if [ ! -d "$directory" ] || is_within "$directory" "$data_setting"; then continue; fi
		directory=$(readlink -f "$directory")
		! is_within "$directory" "$data" || continue
		! is_within "$data" "$directory" || refuse "$directory holds Raft or stream files and the data directory too: give them a directory of their own"
		for other; do
			other=$(readlink -f "$other") && [ "$other" != "$directory" ] && is_within "$directory" "$other" && continue 2
		done
		[ -e "$directory$suffix" ] || set_aside "$directory"
	done
	set_aside "$data"
}

# The copy frees no space, and the node has to write a new store.
check_space() {
	free=$(df -Pk "$1" | sed -n '2s/.* \([0-9][0-9]*\)  *[0-9][0-9]*%.*/\1/p')
	[ "${free:-$2}" -ge "$2" ] || refuse "the disk of $1 is full: it has $free KiB free, and moving the data aside needs $2 KiB"
}

[ -d "$data_setting" ] || refuse "no data directory at $data_setting: set data_dir"
data=$(readlink -f "$data_setting")
store=''
if [ "$purpose" = vote ] && [ -d "$data/coordination" ]; then
	store=$(readlink -f "$data/coordination")
	check_space "$store" $((4096 + 2 * $(du -sk "$store" | cut -f 1)))
fi
[ "$purpose" = leave ] || check_space "$data" 4096
if [ -f "$flags" ] && { [ ! -w "${flags%/*}" ] || must_stay "$flags"; }; then
	# RabbitMQ deletes this file in a join. A leaver can keep it.
	[ "$purpose" != join ] || refuse "user $(id -un) cannot replace $flags, as a join must: make its directory writable, or set RABBITMQ_FEATURE_FLAGS_FILE"
	flags=''
fi
stage=check
set_all_aside "$@"

if [ "$action" = move ]; then
	stage=move
	# A removal that was cut short has left only the store, and made the real copy.
	if [ "$purpose" = vote ] && [ ! -e "$data/msg_stores" ]; then
		for earlier in "$data".aside-* "$data"/data.aside-*; do
			[ ! -d "$earlier/msg_stores" ] || copies=$earlier$newline
		done
	fi
	[ -n "$copies" ] || set_all_aside "$@"
	if [ -f "$flags" ] && [ "$purpose" = vote ]; then
		# Without its flags, a leaver that had to boot again would not use its store.
		must "cannot copy $flags" cp -p "$flags" "$flags$suffix"
	elif [ -f "$flags" ]; then
		must "cannot move $flags aside" mv "$flags" "$flags$suffix"
	fi
	printf %s "$copies" | while IFS= read -r copy; do fact aside "$copy"; done
fi
fact finished yes
