# bats file_tags=kernel,paths
load ../helpers

@test "-p covers 1,000 threads and one started later, and PID is the process" {
	start opener threads 1000 wait thread /late
	trace opensnoop -p "$target" -o pid,tid,file
	[ "$(wc -l <"$(echo "$TRACEFS"/instances/snoopkit_*)/set_event_pid")" -gt 1000 ]
	go
	finish
	rows_are "$target $(awk '/^thread/ { print $2 }' out) /late"
}

@test "-L shows one thread" {
	start opener wait thread /other open /mine
	trace opensnoop -L "$target" -o file
	go
	finish
	rows_are /mine
}

@test "-p takes lists and repeats, and ends when the last is gone" {
	local pids=()
	for name in a b c; do start opener wait open /$name && pids+=("$target"); done
	trace opensnoop -p "${pids[0]}, ${pids[1]}"$'\r\n' -p "${pids[2]}" -o file
	for pid in "${pids[@]}"; do go "$pid" && eventually gone "$pid"; done
	finish
	rows_are /a /b /c
}

@test "children are left out with a hint, and --children shows present and future ones" {
	start opener wait forks 1 /child open /parent
	trace opensnoop -p "$target" -o file
	go
	finish
	rows_are /parent
	has 'add --children' log

	start sh -c 'opener wait forks 1 /grandchild daemon sleep 200 open /orphan; :'
	trace opensnoop -p "$target" --children -o file
	go "$(child_of "$target")"
	finish
	rows_are /grandchild /orphan
}

@test "COMM is right across rename and exec, even an exec by a thread" {
	cp "$FIXTURES/opener" second
	start opener wait open /1 name renamed open /2 thread-exec ./second open /3 thread /4
	trace opensnoop -p "$target" -o comm,pid,file
	go
	finish
	rows_are "opener $target /1" "renamed $target /2" "second $target /3" "second $target /4"
}

@test "processes that live for a moment have their own PID and COMM" {
	capture opensnoop -o comm,pid,tid -- opener name brief forks 200 /x
	same "$(awk '$1 == "brief" && $2 == $3 { print $2 }' rows | sort -u | wc -l)" 200
}

@test "-n matches the name that the task had at the time" {
	capture opensnoop -n '^b' -n '^d' -o file -- opener name a open /1 name b open /2 name c open /3 name d open /4
	rows_are /2 /4
}

@test "a command gives its status, is followed to its last descendant, and writes to our stderr" {
	local status=0
	capture opensnoop -o file -f /late -- sh -c 'echo hello; opener daemon sleep 300 open /late; exit 7' || status=$?
	same $status 7
	rows_are /late
	has '^hello$' log
	run -127 opensnoop -- no-such-command
	run -143 opensnoop -- sh -c 'kill $$'
}

@test "with -w the command keeps our stdout" {
	run --separate-stderr opensnoop -w rows -o file ^/x$ -- sh -c 'echo hello; opener open /x'
	same "$output" hello
	rows_are /x
}

@test "if we stop first, the command runs on and the status is 0" {
	capture opensnoop -M 2 -o file -- opener open /1 open /2 open /3 wait exit 9
	rows_are /1 /2
	eventually has ^waiting log
	started+=("$(awk '/^waiting/ { print $2 }' log)")
	kill -0 "${started[-1]}"
}

@test "inside a PID namespace, a command's PIDs are that namespace's, through both readers" {
	for reader in raw text; do
		capture unshare -pf --mount-proc opensnoop --reader $reader -o pid,tid,file -- opener thread /x
		local tid
		tid=$(awk '/^thread/ { print $2 }' log)
		has "^3 +($tid|\\?) +/x"
		# A child's PID is known once fork has returned it, which is before the signaller is forked.
		# shellcheck disable=SC2016 # for the inner shell
		capture unshare -pf --mount-proc opensnoop --reader $reader -o pid,file ^/y$ -- \
			sh -c 'opener wait open /y | { read -r _ pid; echo "child $pid"; kill -USR1 "$pid"; }'
		rows_are "$(awk '/^child/ { print $2 }' log) /y"
	done
}

@test "inside a PID namespace, -p is translated" {
	# shellcheck disable=SC2016 # for the inner shell
	trace unshare -pf --mount-proc --kill-child sh -c '
		opener wait open /inside >out &
		until grep -q waiting out; do sleep 0.02; done
		opensnoop -p $! -o pid,file'
	go "$(pgrep -x opener -P "$(child_of "$tracer")")"
	finish
	rows_are "$(awk '{ print $2 }' out) /inside"
}

@test "with another namespace's /proc, -p is refused and a command still works" {
	fails 1 'another PID namespace' unshare -pf opensnoop -p 1
	capture unshare -pf opensnoop -o comm,uid,file -- opener open /x
	rows_are "opener ? /x"
}

@test "a time namespace does not delay or drop rows" {
	capture unshare -T --monotonic -1 opensnoop -o file -- opener open /x
	rows_are /x
}

# bats test_tags=guest
@test "without event-fork, later threads are still followed and strangers are not shown" {
	start opener wait thread /late
	trace with_faults HIDE=event-fork opensnoop -p "$target" -o pid,file
	opener open /stranger
	go
	finish
	rows_are "$target /late"
}
