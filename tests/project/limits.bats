# The limits of snoopkit(7) that no tool's own tests reach, each at the limit and past it.
# shellcheck disable=SC2016 # $arg1 is uprobe's
load ../helpers

# crowded NAME COUNT: a program with that many functions, each with a marker in it.
crowded() {
	needs gcc
	awk -v count="$2" 'BEGIN {
		print ".globl _start; _start: ret"
		for (i = 0; i < count; i++) {
			printf ".text; .type f%d, @function; f%d: nop; ret; .size f%d, 2\n", i, i, i
			print ".section .note.stapsdt, \"\", @note; .long 8, 2f - 1f, 3; .asciz \"stapsdt\""
			printf "1: .quad f%d, 0, 0; .asciz \"crowd\", \"m%d\", \"8@%%rdi\"; 2: .balign 4\n", i, i
		} }' | gcc -x assembler -nostdlib -static -o "$1" -
}

@test "65,536 sites are planned within a memory cap, and one more is refused" {
	crowded full 65536
	crowded over 65537
	capture capped uprobe --dry-run 'p:./full:f* $arg1'
	same "$(wc -l <rows)" 65536
	fails 1 'limit of 65536 sites' capped uprobe --dry-run 'p:./over:f* $arg1'
	CAP_MIB=128 capture capped sdtprobe --dry-run 'crowd:*@./full'
	same "$(wc -l <rows)" 65536
	CAP_MIB=128 fails 1 'limit of 65536 sites' capped sdtprobe --dry-run 'crowd:*@./over'
}

# bats test_tags=kernel,host
@test "the largest string, arguments and filter work within a memory cap, and larger ones are refused" {
	own calls.pie prog
	local text probe='p:./prog:echo s=+0($arg1):string' filter
	text=$(printf '%03000d' 7)
	filter=$(printf '%-4096s' 's ~ "*7"')
	capture capped uprobe -o s --string-size 3000 "$probe more=+0(\$stack):x64[6]" --filter "$filter" -- ./prog echo "$text"
	rows_are "$text"
	fails 2 'from 1 to 3000' uprobe --string-size 3001 "$probe" -- ./prog
	fails 2 'limit is 3064' uprobe --string-size 3000 "$probe more=+0(\$stack):x64[7]" -- ./prog
	fails 2 'limit of 4096' uprobe "$probe" --filter "$filter " -- ./prog
}

@test "a saved process keeps 16 GiB of files within a memory cap, and leaves out the rest" {
	own calls.pie prog
	for number in 1 2 3 4 5; do
		echo "int in$number;" | gcc -x c -shared -o lib$number.so - "$TOP/tests/fixtures/twin.c"
		truncate -s 4000M lib$number.so
	done
	start env LD_PRELOAD="$(echo "$PWD"/lib?.so)" ASAN_OPTIONS= ./prog addresses wait
	fails 1 'left out: .* 16384 MiB for a process' capped nsmap save -p "$target"
	same "$(find cache -name elf -size 4000M | wc -l)" 4
	capture nsmap sym --saved -p "$target" -o symbol "$(printed add)"
	rows_are add
}

# bats test_tags=kernel,host,paths
@test "on 256 CPUs the default buffers total 128 MiB, wherever we may run" {
	seq -f 'cpu%g 0' 0 255 | sed '1i cpu 0' >stat
	start opener wait
	trace unshare -m sh -c "mount --bind stat /proc/stat && exec taskset 1 opensnoop -p $target"
	# The kernel rounds up to whole pages.
	has '^51[2-6]$' "$TRACEFS/instances/snoopkit_${tracer}"_*/buffer_size_kb
	stop
}
