# bats file_tags=kernel,guest
# shellcheck disable=SC2016 # $arg1 and the like are kprobe's
load ../helpers

clean_up() { echo 0 >/proc/sys/kernel/kptr_restrict; }

@test "a return carries the call's arguments, and its stack" {
	capture kprobe -s -o func,n,ret,stack 'vfs_write n=$arg3:u64 ret=$retval:s64' 'ret < 0' -- syscalls write 3
	has '^vfs_write%return +3 +-9 +vfs_write;ksys_write;'
}

@test "perf-tools' definitions work unchanged" {
	capture kprobe -o func,args 'p:myopen do_sys_openat2 filename=+0(%si):string mode=%di:u16' 'filename ~ "*ssing"' -- opener open /missing open /other
	rows_are 'myopen filename="/missing" mode=65436'
	capture kprobe -o func,args 'r:myopen do_sys_openat2 $retval' -- opener open /missing
	rows_are 'myopen%return arg1=0xfffffffffffffffe'
}

@test "memory that cannot be read is unknown, never an earlier hit's, and no row is lost" {
	for reader in raw text; do
		capture kprobe --reader $reader --string-size 12 -o args 'vfs_write n=$arg3:u8 s=$arg2:ustring w=+u0($arg2):x32' -- syscalls pointers
		rows_are 'n=1 s="good\x0aline" w=0x646f6f67' 'n=2 s=? w=?' 'n=3 s="xxxxxxxxxxxx\..." w=0x78787878' 'n=4 s=? w=?' \
			'n=5 s="xxxxxxxx\..." w=0x78787878' 'n=6 s="edge" w=0x65676465' 'n=7 s=? w=?'
	done
}

@test "two probes at one place, and a return, each know what they could not read" {
	capture kprobe -o args 'vfs_write a=+0($arg2):char' 'vfs_write b=+0(+0($arg2)):u8' -- syscalls pointers
	same "$(sed -n 's/^a=//p' rows | xargs)" 'g ? x ? x e x'
	same "$(count '^b=\?$')" 7
	capture kprobe -o args 'r:getname name=+0(+0($retval)):string' -- opener open /missing null
	same "$(tail -n 2 rows)" $'name="/missing"\nname=?'
}

@test "a variable of the kernel is read by its name" {
	capture kprobe -o args 'vfs_write banner=@linux_banner+6:bytes[7]' -- syscalls write 1
	rows_are 'banner="version"'
}

@test "calls are timed, across an exec too, and p: and r: give one row" {
	capture kprobe --slower 40ms -o func,lat,args 'p:hrtimer_nanosleep ns=$arg1:u64' 'r:hrtimer_nanosleep ret=$retval:s32' -- syscalls sleep 50
	has '^hrtimer_nanosleep%return +[0-9]{5,} ns=50000000 ret=0$'
	capture kprobe --latency --json __x64_sys_execve -- syscalls exec "$FIXTURES/opener"
	has '"count":1,'
}

@test "interrupts and the idle task are shown as such, and timed" {
	capture kprobe -d 1 -c -o comm,func --slower 0ns hrtimer_interrupt schedule_idle run_timer_softirq
	has '<hardirq> +hrtimer_interrupt'
	has '<softirq> +run_timer_softirq'
	has '<idle> +schedule_idle'
	same "$(count hrtimer_interrupt)" 1
}

@test "our own reads and writes, and our reader's, make no rows" {
	kprobe -d 2 -o comm vfs_read vfs_write 2>log | cat >rows &
	eventually has ^Tracing log
	syscalls write 1
	wait $!
	has '^syscalls$'
	lacks '^(kprobe|cat)$'
}

@test "a missing, cloned or forbidden function gets near names" {
	fails 1 'inlined.*near names: .*vfs_read' kprobe vfs_reed
	clone=$(awk '{ name = $3; if (sub(/\.isra\.0$/, "", name)) clones[name]; else plain[name] }
		END { for (name in clones) if (!(name in plain) && name ~ /^tcp_/) { print name; exit } }' /proc/kallsyms)
	fails 1 "clones of it.* $clone.isra.0" kprobe "$clone"
	fails 1 'forbids probes on do_int3' kprobe do_int3
	fails 1 'is data' kprobe linux_banner
}

@test "a glob counts calls, and one above 100 functions needs --unsafe" {
	capture kprobe -c 'vfs_write*' -- syscalls write 1 write 2
	rows_are '2 vfs_write'
	fails 1 'above 100.*--unsafe' kprobe 'tcp_*'
	capture kprobe --dry-run --unsafe 'tcp_*'
	has '^p:snoopkit_RUN/[a-z_0-9]+ tcp_sendmsg '
}

@test "a module's function is probed and named, unless kptr_restrict hides the addresses" {
	capture kprobe -o stack p:9p:v9fs_vfs_lookup -- opener open "$TOP/no-such-file"
	has '^v9fs_vfs_lookup;.*;ovl_lookup;'
	echo 2 >/proc/sys/kernel/kptr_restrict
	capture kprobe -o stack vfs_write -- syscalls write 1
	has '^(0xffff[0-9a-f]+;)+0xffff[0-9a-f]+$'
	has kptr_restrict log
}

@test "hits that the kernel misses are counted" {
	# The first probe calls the second function to read its string, and no probe fires inside another.
	capture kprobe -c 'vfs_write $arg2:ustring' copy_from_user_nofault -- syscalls write 1
	has 'the kernel missed [0-9]+ hit' log
}

@test "a return probe has room for many calls, and nothing is left after kill -9" {
	trace kprobe -n nothing --latency 'vfs_read +0($arg1)'
	has '^r4096:snoopkit_' "$TRACEFS/kprobe_events"
	kill -KILL "$tracer"
	eventually nothing_left
}

@test "an address and an offset name a place in a function, where only registers are known" {
	local address offset
	address=$(awk '$3 == "vfs_write" { print $1; exit }' /proc/kallsyms)
	# ftrace's hook has 5 bytes, and some kernels put an endbr64 before it.
	for offset in 5 9; do
		! capture kprobe -o func,n "0x$address n=\$arg3:u64" "vfs_write+$offset n=%dx:u64" -- syscalls write 3 || break
	done
	rows_are 'vfs_write 3' "vfs_write+0x$offset 3"
	fails 1 'no instruction starts there' kprobe vfs_write+1 -- true
	fails 2 "only at a function's start" kprobe --dry-run 'vfs_write+5 $arg1'
	fails 2 'cannot go with a return' kprobe --dry-run r:vfs_write+5
}

@test "a glob skips a function that the kernel forbids, and a name fails" {
	capture kprobe -o func 'vfs_write' 'do_int[3]' -- syscalls write 1
	rows_are vfs_write
	has 'skipped.*do_int3' log
	fails 1 'do_int3' kprobe do_int3 -- true
}

@test "the terminal that shows our rows makes none itself" {
	needs script
	background script -qec 'kprobe -d 1 -o comm vfs_write' /dev/null >rows
	tracer=$!
	finish
	has '^COMM'
	lacks '^script'
}
