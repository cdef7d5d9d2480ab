# bats file_tags=kernel,paths
load ../helpers

CPU1=/sys/devices/system/cpu/cpu1/online

@test "with stderr closed, the -w file holds only rows" {
	opensnoop -o file -w rows -- opener open /x 2>&- 3>&-
	rows_are /x
	has ^FILE
}

@test "a closed stdout is a failure, unless -w names a file" {
	run -1 sh -c 'opensnoop -- opener open /x >&-'
	[[ $output == *'stdout is closed'* ]]
	opensnoop -o file -w rows -- opener open /x >&- <&- 2>log 3>&-
	rows_are /x
}

@test "an interval of a nanosecond still counts everything, and ends" {
	capture timeout -s KILL 20 opensnoop -c -i 1ns --no-header -- opener loop 50 /a /a
	same "$(awk '{ sum += $1 } END { print sum }' rows)" 50
	has 'at most every' log
}

# bats test_tags=host
@test "with any limit on descriptors, a session gives every row or names the limit" {
	local worked=0
	for ((limit = 4; worked < 2; limit++)); do
		if capture prlimit --nofile=$limit opensnoop -o uid,file -- "$FIXTURES/opener" open /x 4>&-; then
			rows_are '0 /x'
			worked=$((worked + 1))
		else
			has 'Too many open files|No file descriptors|cannot open shared object' log
		fi
	done
}

# bats test_tags=host
@test "a session that runs out of descriptors goes on, and still counts its losses" {
	start opener wait loop 100000 /a /b wait open /last
	trace opensnoop -p "$target" -b 4 -o file
	prlimit --pid "$tracer" --nofile="$(find "/proc/$tracer/fd" -type l -printf '%f\n' | sort -n | awk '$1 == NR - 1 { n = NR } END { print n }')"
	kill -STOP "$tracer"
	go
	eventually waited 2
	kill -CONT "$tracer"
	eventually has 'events are missing' log
	go
	finish
	has ^/last
	has 'lost [0-9]+ events' log
}

# bats test_tags=host
@test "on a terminal, -c -i cuts rows to its width" {
	needs script
	script -qec "stty cols 40 rows 10; opensnoop -c -i 5 -- opener open /$(printf 'x%.0s' {1..60})" /dev/null >rows </dev/null
	same "$(grep xx rows | tr -d '\r')" '1         /xxxxxxxxxxxxxxxxxxxxxxxxx\...'
}

# bats test_tags=guest
@test "a CPU that first comes online in mid-session is read at once" {
	clean_up() { echo 1 >"$CPU1"; }
	echo 0 >"$CPU1"
	capture opensnoop -o file ^/on/ -- sh -c "echo 1 >$CPU1; taskset 2 opener open /on/1; taskset 1 opener open /on/0"
	rows_are /on/1 /on/0
}

# bats test_tags=guest
@test "an absent CPU that reads as merely empty does not make an idle tracer spin" {
	clean_up() { echo 1 >"$CPU1"; }
	tracer_count() { awk -v key="$1:" '$1 == key { print $2 }' "/proc/$tracer/status" "/proc/$tracer/io"; }
	echo 0 >"$CPU1"
	start opener wait
	trace with_faults NO_ENODEV=1 opensnoop -p "$target"
	local sleeps reads
	sleeps=$(tracer_count voluntary_ctxt_switches) reads=$(tracer_count syscr)
	has_slept() { [ "$(tracer_count voluntary_ctxt_switches)" -ge $((sleeps + 3)) ]; }
	eventually has_slept
	[ $(($(tracer_count syscr) - reads)) -lt $((20 * ($(tracer_count voluntary_ctxt_switches) - sleeps))) ]
	stop
}

# bats test_tags=guest
@test "a probe that the kernel defines under another name is deleted" {
	capture faulty MISNAME=1 opensnoop -o file -- opener open /x
	rows_are /x
	[ -e misnamed ]
	same "$(cat "$TRACEFS"/kprobe_events)" ''
}

@test "tracing that is a folder of debugfs, as before Linux 4.1, is accepted" {
	capture faulty DEBUGFS=1 opensnoop -o file -- opener open /x
	rows_are /x
}

@test "the buffers of 32-bit kernels and of kernels with 64 KB pages are read" {
	mkdir small large
	(cd small && "$BIN/unit/merge" 4 300000 4096 4)
	(cd large && "$BIN/unit/merge" 4 300000 65536 8)
}
