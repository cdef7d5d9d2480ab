# Which of the kernel's symbols take a probe, and what a probe may cost the kernel.
# bats file_tags=kernel,guest
# shellcheck disable=SC2016 # $arg1 and the like are kprobe's
load ../helpers

clean_up() { echo 1 >/proc/sys/kernel/ftrace_enabled; }

first_symbol() { awk -v field="$1" -v name="$2" '$3 ~ name { print $field; exit }' /proc/kallsyms; }

@test "a return probe goes on nothing but a function's entry, however that is named" {
	local pattern='^([a-z_]+[.]cold|__pfx_vfs_write)$' symbol
	symbol=$(first_symbol 3 "$pattern")
	for place in "$symbol" "0x$(first_symbol 1 "$pattern")"; do
		fails 1 'is jumped to|padding' kprobe --dry-run "r:$place"
		fails 1 'is jumped to|padding' kprobe --dry-run --unsafe --latency "$place"
	done
	fails 1 'does not list it as a function' kprobe --dry-run r:entry_SYSCALL_64_after_hwframe
	symbol=${symbol#__pfx_}
	capture kprobe --dry-run --latency "*${symbol%.cold}*"
	lacks '\.cold|__pfx'
}

@test "no kprobe is armed while ftrace is off, so it can be switched on again" {
	echo 0 >/proc/sys/kernel/ftrace_enabled
	fails 1 ftrace_enabled kprobe vfs_write -- true
	capture execsnoop -o +uid -- true
	run opensnoop -o +uid -- true
	echo 1 >/proc/sys/kernel/ftrace_enabled
	capture opensnoop -- opener open /missing
	has /missing
	same "$(dmesg | grep -cE 'WARNING.*(ftrace|kprobe)')" 0
}

@test "the return slots of all probes fit in 8 MiB, however many CPUs there could be" {
	local cpus bytes
	for cpus in 2 64 512; do
		echo "0-$((cpus - 1))" >possible
		unshare -m sh -c 'mount --bind possible /sys/devices/system/cpu/possible &&
			kprobe --dry-run --latency "vfs_[g-w]*"' >rows
		bytes=$(awk -F : -v cpus=$cpus '/^r/ { n += substr($1, 2) } END { print n * (64 + 8 * cpus) }' rows)
		[ "$bytes" -gt $((2 << 20)) ]
		[ "$bytes" -le $((8 << 20)) ]
	done
}

@test "a system call's wrapper gives the call's own arguments, and a glob finds its aliases" {
	capture kprobe -o args '__x64_sys_write n=$arg3:u64' -- syscalls write 3
	has '^n=3$'
	capture kprobe -o func '__x64_sys_getp*' -- bash -c :
	has '^__x64_sys_getpid$'
	kprobe -l '__x64_sys_getp*' | has '^__x64_sys_getpid$' -
}

@test "the parts that a function's callers may go to are named" {
	local part
	part=$(awk '$3 ~ /^[a-z_]+$/ { known[$3] } $3 ~ /^[a-z_]+[.]part[.]0$/ { parts[$3] }
		END { for (p in parts) if (substr(p, 1, length(p) - 7) in known) print p }' /proc/kallsyms | sort | head -n 1)
	capture kprobe --dry-run "${part%.part.0}"
	has "straight to $part" log
}
