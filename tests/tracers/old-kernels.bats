# bats file_tags=kernel
# What Linux 4.4, RHEL 8's 4.18 and RHEL 7's 3.10 were seen to do, imitated on this kernel.
load ../helpers

SHARED='HIDE=^options(/event-fork)?$|^set_event'
NO_MONO='REFUSE=^mono$'

# bats test_tags=paths
@test "strangers are not shown when the kernel's list of PIDs has no effect" {
	start opener wait open /mine
	trace with_faults NO_PID_LIST=1 opensnoop -p "$target" -o file
	opener open /stranger
	go
	finish
	rows_are /mine
}

# bats test_tags=paths
@test "an instance that another reader holds is emptied, and the last session to end removes it" {
	own calls.pie prog
	start opener wait
	trace opensnoop -p "$target"
	faulty BUSY=1 HIDE=notrace_pid uprobe -o func p:./prog:add -- ./prog add 1 2 >rows 2>first.log 3>&-
	rows_are add
	local left
	left=$(sed -n 's/.*left the empty instance \(snoopkit_[0-9a-f_]*\), .*/\1/p' first.log)
	[ "$(<"$TRACEFS/instances/$left/buffer_size_kb")" -le 128 ]
	lacks "$left" "$TRACEFS/uprobe_events"
	stop
	nothing_left
}

# bats test_tags=paths
@test "on a newer kernel, a busy instance is still a failure" {
	clean_up() { opensnoop --cleanup; }
	run -1 faulty BUSY=1 opensnoop -- opener
	[[ $output == *'cannot remove snoopkit_'* ]]
}

# bats test_tags=paths
@test "where options and filters are common to all instances, we set none" {
	local instance
	for reader in raw text; do
		start opener wait open /x wait
		trace with_faults "$SHARED" opensnoop --reader $reader -L "$target" -o file
		instance=$(echo "$TRACEFS"/instances/snoopkit_"$tracer"_*)
		has '^irq-info' "$instance/trace_options"
		same "$(sort -u "$instance"/events/{task,syscalls}/*/filter)" none
		go
		eventually waited 2
		stop
		rows_are /x
	done
}

# bats test_tags=guest
@test "a common option that is in our way is named, and left as it is" {
	clean_up() { echo 1 >"$TRACEFS"/options/overwrite; }
	echo 0 >"$TRACEFS"/options/overwrite
	fails 1 'echo overwrite >' faulty "$SHARED" opensnoop -- opener
}

@test "uprobes are refused where they would write to the top-level buffer" {
	own calls.pie prog
	own markers.pie markers
	fails 1 'top-level buffer' faulty "$SHARED" uprobe p:./prog:add -- ./prog add 1 2
	fails 1 'top-level buffer' faulty "$SHARED" sdtprobe demo:pair -- ./markers pairs 1
}

# bats test_tags=paths
@test "without the mono clock, TIME is still monotonic time and WALL the time of day" {
	local before after began=$EPOCHSECONDS time wall
	for reader in raw text; do
		before=$(opensnoop --no-header -o time ^/x -- opener open /x 2>log)
		capture faulty "$NO_MONO" CLOCK_AHEAD=1000 opensnoop --reader $reader --no-header -o time,wall ^/x -- opener open /x
		after=$(opensnoop --no-header -o time ^/x -- opener open /x 2>log)
		read -r time wall <rows
		awk "BEGIN { exit !($before < $time - 1000 && $time - 1000 < $after) }"
		wall=$(date -d "$wall" +%s)
		[ "$began" -le "$wall" ]
		[ "$wall" -le "$EPOCHSECONDS" ]
	done
}

# bats test_tags=paths
@test "without the mono clock, a signal ends the trace after the events before it" {
	start opener wait open /before wait open /after wait
	trace with_faults "$NO_MONO" CLOCK_AHEAD=1000 opensnoop -p "$target" -o file
	go
	eventually waited 2
	stop
	rows_are /before
}

# bats test_tags=guest
@test "where a kernel has no arrays, no filter has the empty operand that Linux 4.4 refuses" {
	capture faulty 'REFUSE=""|u64\[' opensnoop -o file -- opener open "/$(printf %0100d 0)"
	rows_are "/$(printf %0100d 0)"
}

# Old kernels do not clear the memory for a path, so there a short path has a tail of old bytes.
# bats test_tags=guest
@test "a newline in a path's tail costs the text reader no other row" {
	capture opensnoop --reader text -o file -- opener open "/$(printf '%0100d\nx' 0)" open /next
	has '^/0+\\\.\.\.$'
	has '^/next$'
	lacks lost log
}

@test "a stack is read though its format gives the frames no size" {
	for reader in raw text; do
		capture faulty BARE_FRAMES=1 kprobe --reader $reader -o stack signal:signal_generate 'sig == 28' -- syscalls signal 28
		has 'send_signal.*sys_kill'
	done
}

@test "a kernel without Unix sockets is told what it lacks" {
	fails 1 CONFIG_UNIX faulty NO_UNIX=1 opensnoop -d 1
	fails 1 CONFIG_UNIX faulty NO_UNIX=1 opensnoop -- opener
}

@test "without NSpid, the container's own /proc tells inner PIDs" {
	start unshare -pf --kill-child --mount-proc opener wait
	local inner
	inner=$(child_of "$target")
	same "$(faulty NO_NSPID="$inner" nsmap pid "$inner" $$ | xargs)" "1 $$"
	same "$(faulty NO_NSPID="$inner" nsmap pid --target-ns "$inner" 1)" "$inner"
}

@test "without NSpid or a /proc of the container's, an inner PID is unknown" {
	start unshare -pf --kill-child opener wait
	local inner
	inner=$(child_of "$target")
	same "$(faulty NO_NSPID="$inner" nsmap pid "$inner")" '?'
	fails 1 "container's own /proc" faulty NO_NSPID="$inner" nsmap pid --target-ns "$inner" 1
}
