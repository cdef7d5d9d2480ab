# bats file_tags=kernel
# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
# Calls that leave by a jump that cannot be followed.
load ../helpers

@test "a call that leaves through a pointer is seen to return in its direct caller" {
	for shape in pie clang cet 32; do
		own exits.$shape prog
		capture uprobe -o v 'r:./prog:through v=$retval:s32' -- ./prog through
		rows_are 11 -1
		lacks 'unseen' log
		capture uprobe --dry-run r:./prog:through
		lacks '^r:'
	done
}

@test "a caller's handler ends no call, a return ends two, and an indirect call shows ?" {
	own callers
	capture uprobe -o n,v 'r:./callers:relay n=$arg2:s32 v=$retval:s32' -- ./callers
	rows_are '1 101' '3 103' '2 103' '4 ?'
	has '^done' log
	has '1 call left unseen.*--unsafe' log
	has '1 of 5 were unfinished' log
}

@test "--unsafe follows the indirect call too, with the kernel's return probe" {
	own exits.pie prog
	capture uprobe --unsafe -o v 'r:./prog:through v=$retval:s32' -- ./prog through
	same "$(tail -n +2 rows | tr -d ' ' | sort)" $'-1\n11'
	has "using the kernel's return probe for through" log
	capture uprobe --unsafe --dry-run r:./prog:through
	same "$(count '^r:')" 1
}

@test "a program that starts during the trace throws through an escaped call, unharmed" {
	own libeach.so
	own unwinds
	own calls.pie prog
	local untraced
	untraced=$(./unwinds)
	start ./prog load ./libeach.so wait
	trace uprobe -p "$target" r:libeach:forward
	same "$(./unwinds)" "$untraced"
	stop
}

@test "each other function that gets a probe is named" {
	own callers
	capture uprobe --dry-run r:./callers:relay
	has 'around the calls in: .*swallows' log
	has 'around the calls in: .*\bdirect' log
	lacks 'around the calls in: .*indirect' log
	own exits.pie prog
	capture uprobe --dry-run r:./prog:first_way
	has 'what they jump to: shared_tail$' log
	capture uprobe --dry-run r:./prog:seldom
	lacks 'also probing' log
	local start
	start=$(nm prog | sed -n 's/^0*\(\w*\) . shared_tail$/\1/p')
	strip -K first_way prog
	capture uprobe --dry-run r:./prog:first_way
	has "what they jump to: 0x$start\$" log
}

@test "returns that nest deeper than the kernel's return probe follows are counted" {
	own exits.pie prog
	capture uprobe --returns kernel r:./prog:descend -- ./prog descend 99
	same "$(count %return)" 64
	has '36 of 100 were unfinished' log
}
