# bats file_tags=kernel,paths
load ../helpers

watcher_of() { pgrep -P "$1" -x snoopkit-watch; }

@test "INT, TERM, HUP and QUIT end with status 0, and leave nothing" {
	start opener wait
	for signal in INT TERM HUP QUIT; do
		trace env --default-signal=HUP opensnoop -p "$target"
		kill -$signal "$tracer"
		finish
		nothing_left
	done
}

@test "a closed pipe ends the trace quietly, busy or idle" {
	set -o pipefail
	for workload in "wait" "wait loop 1000000000 /a /b"; do
		# shellcheck disable=SC2086 # a list of actions
		start opener $workload
		[ "$workload" = wait ] || go
		opensnoop -p "$target" 2>log | head -n 1 >rows
		lacks 'pipe|write' log
		nothing_left
		kill "$target"
	done
}

@test "a full disk is a failure, and leaves nothing" {
	fails 1 'No space left' opensnoop -w /dev/full -- opener open /x
	nothing_left
}

@test "TERM works while nobody reads our output" {
	mkfifo pipe
	exec 4<>pipe
	start opener wait loop 5000 /a /b wait
	trace opensnoop -p "$target" -w pipe
	go
	eventually has pipe_write "/proc/$tracer/stack"
	kill -TERM "$tracer"
	finish
	has 'not being read' log
}

@test "-d disarms on time while nobody reads our output, and loses no row" {
	mkfifo pipe
	exec 4<>pipe
	start opener wait loop 3000 /a /b wait
	trace opensnoop -p "$target" -w pipe -d 4
	go
	eventually has '^0$' "$TRACEFS"/instances/snoopkit_*/events/enable
	head -n 3001 <&4 >rows
	finish
	same "$(count ' /[ab]$')" 3000
}

@test "the watcher has its own session and none of our stdio, and cleans up after kill -9 of the group" {
	start opener wait
	trace setsid opensnoop -p "$target"
	local watcher
	watcher=$(watcher_of "$tracer")
	same "$(ps -o sid= -p "$watcher" | tr -d ' ')" "$watcher"
	for fd in 0 1 2; do [ ! -e "/proc/$watcher/fd/$fd" ]; done
	kill -KILL -- "-$tracer"
	eventually gone "$watcher"
	nothing_left
}

@test "the next session sweeps when the watcher died too, and spares live sessions and other people's probes" {
	cp /bin/true theirs
	clean_up() { echo -:theirs/probe >>"$TRACEFS"/uprobe_events; }
	echo "r:theirs/probe $PWD/theirs:0x1000" >>"$TRACEFS"/uprobe_events
	start opener wait open /alive
	trace opensnoop -p "$target"
	local dead=$tracer
	trace opensnoop -p "$target" -o file
	kill -KILL "$(watcher_of "$dead")" "$dead"
	eventually gone "$dead"
	compgen -G "$TRACEFS/instances/snoopkit_${dead}_*"
	unshare -pf --mount-proc opensnoop -- opener
	run ! compgen -G "$TRACEFS/instances/snoopkit_${dead}_*"
	go
	finish
	rows_are /alive
	has theirs/probe "$TRACEFS"/uprobe_events
}

@test "--cleanup removes a dead session's probes, and never a session that is starting" {
	cp /bin/true file
	echo "r:snoopkit_1_dead/probe $PWD/file:0x1000" >>"$TRACEFS"/uprobe_events
	capture opensnoop --cleanup
	has '1 dead session' log
	nothing_left
	background sh -c 'while opensnoop --cleanup; do :; done' 2>sweeps
	for _ in 1 2 3; do
		capture opensnoop -o file -- opener open /x
		rows_are /x
	done
	lacks 'what [1-9]' sweeps
}

@test "ten sessions at once disturb neither each other nor the top-level buffer" {
	top_level() { (cd "$TRACEFS" && cat trace_options trace_clock tracing_on set_event set_event_pid buffer_percent per_cpu/*/stats | grep -v ' ts:'); }
	local before pids=()
	exec 4<"$TRACEFS"/trace_pipe
	before=$(top_level)
	for n in {1..10}; do
		background opensnoop -b 512 --no-header -o file -w "rows$n" -- opener loop 50 "/$n" "/$n"
		pids+=($!)
	done
	for n in {1..10}; do
		wait "${pids[n - 1]}"
		same "$(uniq -c "rows$n" | tr -s ' ')" " 50 /$n"
	done
	same "$(top_level)" "$before"
}

@test "an idle tracer makes no events of its own" {
	start opener wait
	trace opensnoop -p "$target"
	events_read() { awk '/^(read events|entries):/ { sum += $NF } END { print sum }' "$TRACEFS"/instances/snoopkit_*/per_cpu/*/stats; }
	is_quiet() { local before && before=$(events_read) && sleep 0.5 && [ "$(events_read)" = "$before" ]; }
	eventually is_quiet
	stop
}
