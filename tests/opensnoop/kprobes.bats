# bats file_tags=kernel,guest
load ../helpers

@test "a 32-bit program's open is seen, and exec's own are not" {
	needs open32
	capture opensnoop -o comm,file -- opener exec "$FIXTURES/open32"
	rows_are "open32 /from/32-bit"
}

@test "paths of every length are whole, up to the kernel's limit" {
	local paths=() arguments=()
	for length in 4095 46 47 48 49 62 63 64 65 4050 4060 1 200; do
		paths+=("$(printf "%${length}s" "" | tr ' ' /)")
		arguments+=(open "${paths[-1]}")
	done
	for fault in NOTHING=1 'REFUSE=u64\['; do
		capture faulty "$fault" opensnoop -o file -- opener "${arguments[@]}" open "/${paths[0]}"
		rows_are "${paths[@]}" '?'
	done
}

armed_probes() { grep -c ^snoopkit_ "$TRACEFS"/instances/snoopkit_*/set_event; }

@test "only what the columns need is armed, and no syscall tracepoint" {
	trace opensnoop -xF -n nothing
	[ "$(cat "$TRACEFS"/instances/snoopkit_*/set_event | grep -c syscalls)" = 0 ]
	stop
	trace opensnoop -o lat,file -n nothing
	same "$(armed_probes)" 4
	stop
	trace opensnoop -x -n nothing
	same "$(armed_probes)" 3
	stop
}

@test "without an entry probe, a failed exec's path is not taken for an open's" {
	capture opensnoop -o err,file -- opener try-exec /missing null try-exec /missing open /last
	rows_are 'EFAULT ?' 'ENOENT /last'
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

@test "a kernel that ignores the name after r4096 works, and keeps no stray probe" {
	local before
	before=$(<"$TRACEFS"/kprobe_events)
	capture env LD_PRELOAD="$FIXTURES/old-kprobes.so" opensnoop -o file -- opener open /once
	has 'Tracing opens \(kprobes on do_sys_openat2' log
	rows_are /once
	same "$(<"$TRACEFS"/kprobe_events)" "$before"
}

@test "missed returns are counted where the kernel does not count them" {
	mkfifo fifo
	start opener wait blocked 40 fifo wait
	trace env LD_PRELOAD="$FIXTURES/old-kprobes.so $FIXTURES/faults.so" HIDE=kprobe_profile opensnoop -p "$target" -o file
	go
	eventually all_blocked 40
	exec 5>fifo
	eventually threads_are 1
	go
	finish
	[ "$(count fifo)" -lt 40 ]
	has "missed $((40 - $(count fifo))) opens: the kernel follows only a few" log
}

all_blocked() { [ "$(grep -l wait_for_partner "/proc/$target"/task/*/stack | wc -l)" = "$1" ]; }
threads_are() { has "^Threads:.$1\$" "/proc/$target/status"; }

@test "a function that serves openat but not openat2 is passed over" {
	capture env LD_PRELOAD="$FIXTURES/old-kprobes.so" ONLY_OPENAT=1 opensnoop -o lat,file -- opener every new
	has 'Tracing opens \(syscall tracepoints' log
	same "$(count new)" 4
}

@test "a kernel without openat2 still works" {
	capture faulty REFUSE=openat2 HIDE=openat2 opensnoop -o file -- opener open /once
	rows_are /once
}

@test "with no route, the message says what the kernel lacks" {
	fails 1 'neither kprobes \(CONFIG_KPROBE_EVENTS\)' faulty 'HIDE=kprobe_events|user_buf' opensnoop -d 1
	fails 1 'neither kprobes that fire' faulty HIDE=user_buf "SILENCE=$(grep -om 1 'do_fil[pe]_open$' /proc/kallsyms)" opensnoop -d 1
}

@test "--lookups takes the part of filename_lookup that a compiler has left" {
	printf '0 T %s\n' register_kprobe do_sys_open do_filp_open filename_lookup.part.58 >symbols
	capture unshare -m sh -c 'mount --bind symbols /proc/kallsyms && opensnoop --lookups --dry-run'
	has ' filename_lookup\.part\.58 '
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

@test "-F joins a path under RESOLVE_IN_ROOT to its directory, and never takes it for the real root's" {
	mkdir -p jail/etc
	start opener wait dir jail in-root /etc open shadow wait
	trace opensnoop -F -p "$target" -o file
	go
	eventually has shadow
	stop
	rows_are "$PWD/jail" "$PWD/jail/etc" "$PWD/jail/etc/shadow"
}

@test "another tracer's return probe hides a path once, with a notice, and then no more" {
	start opener wait open /hidden wait open /seen try-exec /missing null wait
	trace opensnoop -p "$target" -o file
	echo "r:other/back $(grep -oE 'do_fil[pe]_open' log)" >>"$TRACEFS"/kprobe_events
	echo 1 >"$TRACEFS"/events/other/back/enable
	go
	eventually has 'another tracer' log
	go
	eventually waited 3
	stop
	echo 0 >"$TRACEFS"/events/other/back/enable
	echo -:other/back >>"$TRACEFS"/kprobe_events
	rows_are '?' /seen '?'
}

@test "the path of an open whose return was missed is not shown for the next one" {
	mkfifo fifo
	ulimit -n 8192
	start opener wait blocked 4100 fifo wait open /missed wait null wait
	trace opensnoop -x -p "$target" -o err,file
	go
	eventually all_blocked 4100
	go
	eventually waited 3
	exec 5>fifo
	eventually threads_are 1
	go
	eventually has EFAULT
	stop
	has '^EFAULT +\?$'
}
