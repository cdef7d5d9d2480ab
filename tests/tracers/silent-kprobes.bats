# The administrator can switch all kprobes off. The kernel then accepts them, and they never fire.
# bats file_tags=kernel,guest
load ../helpers

# The mount ends with the command, and the setting stays.
set_kprobes() {
	unshare --mount sh -c "mount -t debugfs debugfs /sys/kernel/debug && echo $1 >/sys/kernel/debug/kprobes/enabled"
}

clean_up() { set_kprobes 1; }

@test "while kprobes are off, UID still follows setuid, and kprobe does not blame the workload" {
	set_kprobes 0
	start opener wait chdir / uid 65534 chdir / wait
	trace kprobe -p "$target" -o uid syscalls:sys_enter_chdir
	go
	eventually waited 2
	stop
	rows_are 0 65534
	capture kprobe vfs_read -- cat /proc/version
	has 'kprobe that we tried did not fire' log
	lacks 'there was no call' log
}
