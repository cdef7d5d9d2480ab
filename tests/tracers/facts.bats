# bats file_tags=kernel
# What /proc says is read after the event. A stopped tracer is as late as any can be.
load ../helpers

@test "the task table agrees with a model of forks, execs, exits, reused PIDs and losses" {
	"$BIN/unit/tasks"
}

# bats test_tags=paths
@test "UID is the user at the time of the event, or unknown, through both readers" {
	for reader in raw text; do
		start opener wait open /root uid 65534 open /nobody forks 1 /child wait
		trace opensnoop --reader $reader -p "$target" --children -o uid,file
		kill -STOP "$tracer"
		go
		eventually waited 2
		kill -CONT "$tracer"
		stop
		rows_are '0 /root' '65534 /nobody' '65534 /child'

		start opener wait uid 0 open /between uid 65534 wait
		trace opensnoop --reader $reader -p "$target" -o uid,file
		kill -STOP "$tracer"
		go
		eventually waited 2
		kill -CONT "$tracer"
		stop
		rows_are '? /between'
	done
}

# bats test_tags=paths
@test "processes that live for a moment inherit their UID and CONTAINER" {
	capture opensnoop -o uid,container,file -- opener forks 20 /x
	same "$(tail -n +2 rows | uniq | wc -l) $(count '^0 +[^?]+ /x')" '1 20'
}

# bats test_tags=guest
@test "CONTAINER never shows a hostname that was set after the event" {
	start unshare -u sh -c 'echo first >/proc/sys/kernel/hostname; opener wait
		opener open /before; hostname second; exec opener wait'
	trace opensnoop -p "$target" --children -o container,file ^/before
	kill -STOP "$tracer"
	go "$(child_of "$target")"
	eventually waited 2
	kill -CONT "$tracer"
	stop
	rows_are 'first /before'
}

# bats test_tags=paths
@test "a stranger on the kernel's list of PIDs is not shown" {
	start opener wait open /stranger wait
	local stranger=$target
	start opener wait open /mine
	trace opensnoop -p "$target" --children -o file
	echo "$stranger" >>"$(echo "$TRACEFS"/instances/snoopkit_*)/set_event_pid"
	go "$stranger"
	eventually waited 2
	go
	finish
	rows_are /mine
}

# bats test_tags=guest
@test "a stranger who takes the PID of a selected task that has just ended is not shown" {
	mkfifo pids
	start reuser wait give pids wait open /mine
	background reuser take pids open /stranger
	trace opensnoop -p "$target" --children -o file '^/(mine|stranger)'
	go
	wait "${started[1]}"
	go
	finish
	rows_are /mine
}

# bats test_tags=guest
@test "a child that the kernel drops for having a dead task's PID is put back, and reported" {
	start reuser wait reuse wait open /child
	trace opensnoop -p "$target" --children -o file ^/child
	kill -STOP "$tracer"
	go
	eventually waited 2
	local child list=("$TRACEFS"/instances/snoopkit_*/set_event_pid)
	child=$(child_of "$target")
	started+=("$child")
	eventually lacks "^$child$" "${list[0]}"
	kill -CONT "$tracer"
	eventually has "^$child$" "${list[0]}"
	go "$child"
	finish
	rows_are /child
	has 'may have missed events of 1 task' log
}

# bats test_tags=host
@test "children that end at once are not said to have reused a PID" {
	# shellcheck disable=SC2016 # for the inner shell
	capture execsnoop -- bash -c 'for ((i = 0; i < 1500; i++)); do (:); done'
	has bash
	lacks 'reused the PID' log
}
