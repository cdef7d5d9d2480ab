load ../helpers

# Runs a script in a mount namespace where no tracefs is mounted.
hidden() { unshare -m sh -ec "umount -l -a -t tracefs,debugfs; $1"; }

# bats test_tags=kernel,paths
@test "where tracefs is not mounted, it is mounted where nobody else sees it" {
	capture hidden 'opensnoop -o file ^/x$ -- sh -c "opener open /x; cat /proc/self/mounts"; cat /proc/self/mounts >&2'
	rows_are /x
	lacks ' tracefs ' log
}

# bats test_tags=kernel,paths
@test "tracefs is found elsewhere, and below debugfs, without the right to mount" {
	local trace='setpriv --bounding-set -sys_admin opensnoop -o file -- opener open /x'
	mkdir 'else where'
	capture hidden "mount -t tracefs tracefs 'else where'; $trace"
	rows_are /x
	fails 1 'tracefs is not mounted' hidden "$trace"
}

# bats test_tags=kernel,guest
@test "debugfs alone is enough" {
	capture hidden 'mount -t debugfs debugfs /sys/kernel/debug
		setpriv --bounding-set -sys_admin opensnoop -o file -- opener open /x'
	rows_are /x
}

# bats test_tags=kernel
@test "a read-only tracefs is named as the cause" {
	fails 1 read-only hidden "mount -t tracefs tracefs $TRACEFS; mount -o remount,bind,ro $TRACEFS; opensnoop -- opener"
}

@test "not being root is named as the cause, and the command does not run" {
	fails 1 'needs root' as_nobody /dev/fd/4 -- sh -c 'echo ran' 4<"$BIN/opensnoop"
	lacks ran log
}

# bats test_tags=lockdown
@test "lockdown is named as the cause, with or without securityfs" {
	fails 1 lockdown opensnoop
	fails 1 lockdown uprobe p:libc:getenv
	fails 1 lockdown unshare -m sh -c 'umount /sys/kernel/security && opensnoop'
}

# bats test_tags=kernel,guest
@test "odd options at the top level do not reach us" {
	clean_up() { printf 'no%s\n' stacktrace latency-format record-tgid | xargs -n 1 sh -c "echo \$0 >$TRACEFS/trace_options"; }
	for option in stacktrace latency-format record-tgid; do echo 1 >"$TRACEFS"/options/$option; done
	capture opensnoop --reader text -o file -- opener open /x
	rows_are /x
}

# bats test_tags=kernel,guest
@test "a CPU may go offline and come back" {
	clean_up() { echo 1 >/sys/devices/system/cpu/cpu1/online; }
	trace opensnoop -o cpu,file -f /on/
	taskset 2 opener open /on/1
	echo 0 >/sys/devices/system/cpu/cpu1/online
	opener open /on/0
	clean_up
	taskset 2 opener open /on/1
	stop
	rows_are "1 /on/1" "0 /on/0" "1 /on/1"
}
