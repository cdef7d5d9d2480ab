# bats file_tags=kernel,guest
load ../helpers

@test "a 32-bit program's open is seen, and exec's own are not" {
	needs open32
	capture opensnoop -o comm,file -- opener exec "$FIXTURES/open32"
	rows_are "open32 /from/32-bit"
}

@test "paths of every length are whole, up to the kernel's limit" {
	local paths=() arguments=()
	for length in 4095 62 63 64 65 4050 1 200; do
		paths+=("$(printf "%${length}s" "" | tr ' ' /)")
		arguments+=(open "${paths[-1]}")
	done
	capture opensnoop -o file -- opener "${arguments[@]}" open "/${paths[0]}"
	rows_are "${paths[@]}" '?'
}

@test "no syscall tracepoint is on, and -x is a filter in the kernel" {
	trace opensnoop -xF -n nothing
	lacks syscalls "$TRACEFS"/instances/snoopkit_*/set_event
	stop
	trace opensnoop -x -n nothing
	has 'ret < 0' "$TRACEFS"/instances/snoopkit_*/events/snoopkit_*/return*/filter
	stop
}

@test "sleeping opens do not hide others, and those past the kernel's slots are reported" {
	mkfifo fifo
	ulimit -n 8192
	start opener wait blocked 200 fifo wait open /seen blocked 4000 fifo wait
	trace opensnoop -p "$target" -o file
	go
	eventually waited 2
	go
	eventually waited 3
	stop
	rows_are /seen
	has 'missed [0-9]+ opens' log
}

@test "a hook that is refused, or accepted but silent, is passed over" {
	for fault in REFUSE=do_sys_openat2 SILENCE=do_sys_openat2; do
		capture faulty "$fault" opensnoop -o file -- opener open /once
		has 'Tracing opens \(syscall tracepoints and kprobes on do_fil[pe]_open' log
		rows_are /once
	done
}

@test "a kernel that cannot size return slots still works" {
	capture faulty REFUSE=^r4096 opensnoop -o file -- opener open /once
	rows_are /once
}

@test "a kernel without openat2 still works" {
	capture faulty REFUSE=openat2 HIDE=openat2 opensnoop -o file -- opener open /once
	rows_are /once
}

@test "with no route, the message says what the kernel lacks" {
	fails 1 'neither kprobes \(CONFIG_KPROBE_EVENTS\)' faulty 'HIDE=kprobe_events|user_buf' opensnoop -d 1
	fails 1 'neither kprobes that fire' faulty HIDE=user_buf "SILENCE=$(grep -om 1 'do_fil[pe]_open$' /proc/kallsyms)" opensnoop -d 1
}

@test "system-wide, every process but the tracer is shown" {
	trace opensnoop -o comm,uid,file
	opener open /anywhere
	eventually has '^opener .* /anywhere'
	stop
	lacks '^(opensnoop|snoopkit)'
}

@test "--dry-run prints definitions that the kernel accepts" {
	clean_up() { opensnoop --cleanup; }
	as_nobody sh -c 'exec /dev/fd/4 --dry-run' 4<"$BIN/opensnoop" >rows
	has '^r4096:.* do_sys_openat2 ret='
	cat rows >>"$TRACEFS"/kprobe_events
}
