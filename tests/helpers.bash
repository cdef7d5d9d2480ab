# Shared by every bats file. Each test runs in a folder of its own, where a tracer's stdout goes
# to "rows" and its stderr to "log".
# shellcheck disable=SC2034 # bats and the tests share these variables
bats_require_minimum_version 1.8.0

TOP=${BATS_TEST_DIRNAME%/tests/*}
BIN=${SNOOPKIT_BIN:-$TOP/build}
FIXTURES=$TOP/build/fixtures
DEPS=$TOP/build/deps
TRACEFS=/sys/kernel/tracing
PATH=$BIN:$FIXTURES:$PATH:/usr/sbin:/sbin
export LC_ALL=C

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export SNOOPKIT_CACHE=$PWD/cache
	started=()
	if [ -n "${IN_GUEST:-}" ]; then
		return
	elif tagged 'guest|lockdown'; then
		skip "runs only in a guest: see tests/run"
	elif [ ! -w $TRACEFS/instances ] && tagged kernel; then
		skip "needs root and tracefs"
	elif [ ! -e $TRACEFS/kprobe_events ] && [ ! -e $TRACEFS/syscall_user_buf_size ] && tagged paths; then
		skip "needs syscall tracepoints that carry the path (Linux 6.19)"
	fi
}

# Before 1.9, bats does not tell a test its tags.
tagged() {
	{ grep file_tags= "$BATS_TEST_FILENAME"; grep -B 1 -F "@test \"$BATS_TEST_DESCRIPTION\"" "$BATS_TEST_FILENAME"; } |
		grep -qE "^# bats .*[=,]($1)"
}

# Every test also proves that the tracers left nothing.
teardown() {
	if [ ${#started[@]} -gt 0 ]; then
		kill -KILL "${started[@]}" 2>/dev/null || true
		wait "${started[@]}" 2>/dev/null || true
	fi
	[ -n "$BATS_TEST_COMPLETED" ] || head -n 30 rows log out 2>/dev/null | cut -c 1-300
	if declare -F clean_up >/dev/null; then clean_up; fi
	[ ! -w $TRACEFS/instances ] || eventually nothing_left
}

needs() {
	local thing
	for thing; do
		[ -e "$thing" ] || command -v "$thing" >/dev/null || skip "needs ${thing##*/}: make test-deps"
	done
}

needs_root() {
	[ "$EUID" = 0 ] || skip "needs root"
}

# Whether a session's name is that of a tracer that still runs, and that this run did not start.
is_foreign() {
	local pid=${1//[^0-9_]/}
	pid=${pid#_} pid=${pid%%_*}
	[ -d "$TOP/bin/$(cat "/proc/$pid/comm" 2>/dev/null || echo none)" ] &&
		! grep -qsF "$BATS_RUN_TMPDIR" "/proc/$pid/environ"
}

nothing_left() {
	local name
	compgen -G "$TRACEFS/instances/snoopkit_*" >/dev/null || grep -qs snoopkit_ $TRACEFS/[ku]probe_events || return 0
	# shellcheck disable=SC2013 # the names are words
	for name in $(grep -hos 'snoopkit_[0-9a-z_]*' - $TRACEFS/[ku]probe_events <<<"$(echo $TRACEFS/instances/*)" | uniq); do
		is_foreign "$name" || return 1
	done
}

eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-30}))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || { echo "timed out waiting for: $*"; return 1; }
		sleep 0.02
	done
}

background() {
	"$@" 3>&- &
	started+=($!)
}

has() { grep -qsE -- "$1" "${2:-rows}"; }
count() { grep -cE -- "$1" "${2:-rows}" || true; }
gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# Only grep's status 1 means "no match". A missing file or a bad regex gives 2.
lacks() {
	local status=0
	grep -E -- "$1" "${2:-rows}" || status=$?
	[ $status = 1 ]
}

same() {
	[ "$1" = "$2" ] || { printf 'got:\n%s\nwanted:\n%s\n' "$1" "$2"; return 1; }
}

# The rows with single spaces, and without the header, must be these.
rows_are() {
	same "$(tail -n +2 rows | tr -s ' ' | sed 's/^ //')" "$(printf '%s\n' "$@")"
}

# Starts a fixture, and waits until it waits. `go` lets it continue.
start() {
	: >out
	background "$@" >>out
	target=$!
	eventually has '^waiting' out
}

go() { kill -USR1 "${1:-$target}"; }
waited() { [ "$(count '^waiting' out)" -ge "$1" ]; }
armed() { has '^Tracing ' log || gone "$tracer"; }

trace() {
	: >log
	background "$@" >rows 2>log
	tracer=$!
	eventually armed
	has '^Tracing ' log
}

finish() {
	eventually gone "$tracer"
	wait "$tracer"
}

stop() {
	kill -INT "$tracer"
	finish
}

# Runs a tracer to its end.
capture() { "$@" >rows 2>log 3>&-; }

# fails STATUS REGEX COMMAND...: the message must match, and stdout must stay empty.
fails() {
	local status=0
	capture "${@:3}" || status=$?
	same "$status" "$1" && has "$2" log && [ ! -s rows ]
}

# A file name that does harm, by creating the file "pasted", wherever a shell gets it unquoted.
HOSTILE=$'a b;touch pasted;\'$(touch pasted)"`touch pasted`\\*\n\e\xff'

# follow_hint REGEX: pastes into a shell what follows REGEX on its line of the log.
follow_hint() {
	local hint
	hint=$(sed -nE "s/.*$1//p" log | head -n 1)
	[ -n "$hint" ] || { echo "there is no hint after: $1"; return 1; }
	capture bash -c "$hint" && [ ! -e pasted ]
}

# See fixtures/faults.c.
with_faults() { exec env LD_PRELOAD="$FIXTURES/faults.so" "$@"; }
faulty() { (with_faults "$@"); }

as_nobody() {
	if [ "$EUID" = 0 ]; then setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; else "$@"; fi
}

# The child of a process, such as the one that unshare --fork made.
child_of() { pgrep -P "$1" | head -n 1; }

# Copies fixtures here, so that probes go on our own files: `own calls.pie prog`.
own() {
	needs "$FIXTURES/$1"
	cp "$FIXTURES/$1" "${2:-$1}"
}

# The value that a fixture printed after a word, such as an address.
printed() { awk -v word="$1" '$1 == word { value = $2 } END { print value }' out; }

build_id() { readelf -n "$1" | awk '/Build ID/ { print $3; exit }'; }

# Moves a program's symbols into PROGRAM.debug.
split_debug() {
	objcopy --only-keep-debug "$1" "$1.debug"
	strip "$1"
	objcopy --add-gnu-debuglink="$1.debug" "$1"
}

# Copies programs of this machine into a root, with their libraries.
add_to_root() {
	local program
	for program in "${@:2}"; do
		{ echo "$program"; ldd "$program" | grep -o '/[^ ]*'; } | xargs cp -L --parents -t "$1"
	done
}

# container NAME COMMAND...: runs it under crun, on an overlay of ./image, with NAME as hostname.
# Sets `target` once it waits.
container() {
	local name=$1 cgroups=(--cgroup-manager disabled)
	needs_root
	needs crun jq
	[ -z "${CGROUP:-}" ] || cgroups=()
	mkdir -p image/{proc,dev,tmp} "$name"/{root,upper,work}
	jq -n --arg name "$name" --arg cgroup "${CGROUP:-}" '{
		ociVersion: "1.0.0", hostname: $name, root: { path: "root" },
		process: { args: $ARGS.positional, cwd: "/", env: ["PATH=/bin:/usr/bin"], user: { uid: 0, gid: 0 } },
		mounts: [{ destination: "/proc", type: "proc", source: "proc" }, { destination: "/dev", type: "tmpfs", source: "tmpfs" }],
		linux: { cgroupsPath: $cgroup, namespaces: [{ type: ("pid", "mount", "uts") }] } }' --args -- "${@:2}" >"$name/config.json"
	# crun needs a pure cgroup v2 view, which this private mount namespace can have on any host.
	start unshare -m sh -c "umount -l /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup &&
		mount -t overlay -o lowerdir=image,upperdir=$name/upper,workdir=$name/work overlay $name/root &&
		exec crun --root $PWD/crun ${cgroups[*]} run --no-new-keyring --bundle $name --pid-file $PWD/$name/pid $name"
	eventually test -s "$name/pid"
	target=$(<"$name/pid")
	started+=("$target")
}

# Runs a command in 64 MiB of address space, or CAP_MIB, which the sanitizers alone would exceed.
capped() ( [ -n "${ASAN_OPTIONS:-}" ] || ulimit -v $((${CAP_MIB:-64} * 1024)) && exec "$@" )

# Starts our own copy of PostgreSQL on a socket in this folder, and sets `target` and `sql`.
# It refuses root, so a user namespace gives us another name.
start_postgres() {
	local unpacked=$DEPS/usr/lib/postgresql/15/bin as_user=(unshare --map-user=1 --map-group=1)
	needs "$unpacked/postgres"
	[ -e "$DEPS/database" ] || "${as_user[@]}" "$unpacked/initdb" -N -U tester --locale C -D "$DEPS/database" >/dev/null
	cp -a "$DEPS/database" data
	background "${as_user[@]}" "$unpacked/postgres" -D data -k "$PWD" -F -c listen_addresses= \
		-c shared_buffers=4MB -c shared_memory_type=mmap -c dynamic_shared_memory_type=mmap 2>server.log
	target=$!
	sql=("$unpacked/psql" -XAt -h "$PWD" -U tester postgres -c)
	eventually has 'ready to accept' server.log
}
