# bats file_tags=kernel,host
# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
# A name means all that it can, and what is left out or mixed in is said.
load ../helpers

# trace_meant ARGUMENT...
trace_meant() {
	own meant
	own libshared_one.so
	own libshared_two.so
	capture uprobe -o func,args "$@" -- ./meant </dev/null
}

@test "a glob without a file covers every library of the program" {
	trace_meant 'shared_*'
	rows_are shared_one shared_two
}

@test "a library's variable is read where the program has copied it" {
	trace_meant './libshared_one.so:shared_one level=@level:s32'
	rows_are 'shared_one level=7'
}

@test "a function that the linker folded with another says so" {
	trace_meant ./meant:twin_a
	rows_are twin_a twin_a
	has 'rows also show twin_b' log
}

@test "a clone that is left out is named, and a glob takes it but no cold part" {
	trace_meant ./meant:split
	rows_are split
	has 'left out split.part.0' log
	trace_meant './meant:split*'
	same "$(tail -n +2 rows | sort | xargs)" 'split split.part.0'
}

@test "a first instruction that faults and is resumed gives one row" {
	trace_meant ./meant:load
	rows_are load
}

@test "a child that is gone has the frames of its parent's mappings" {
	own meant
	own libshared_one.so
	own libshared_two.so
	mkfifo input
	exec 5<>input
	background sh -c 'exec ./meant <input' 5>&-
	target=$!
	eventually has libshared_one "/proc/$target/maps"
	eventually has 'State:.S' "/proc/$target/status"
	trace uprobe --children -p "$target" -o stack ./libshared_one.so:shared_one 5>&-
	kill -STOP "$tracer"
	printf x >&5
	eventually has '^[0-9]+ \(meant\) S( -?[0-9]+){7} [1-9]' "/proc/$target/stat"
	kill -CONT "$tracer"
	eventually has shared_one
	stop
	has '^shared_one;main'
}

@test "a program that is called c is not taken for libc" {
	own calls.pie c
	capture uprobe -o func c:add -- ./c add 1 2
	rows_are add
	lacks libc log
}

@test "Go's generic functions and early panics hide no argument or result" {
	own generic
	capture uprobe -o args './generic:main.pick* $arg1:s64 $arg2:s64' 'r:./generic:main.checked $arg1:s64 $retval:s64' -- ./generic
	rows_are 'arg1=41 arg2=1000' 'arg1=41 arg2=1041'
}

@test "a Go stack is cut after the function that faulted" {
	own generic
	for option in -s --unwind; do
		capture uprobe $option -o stack ./generic:main.report -- ./generic
		has ';runtime.sigpanic;main.load;\\\.\.\.$'
	done
}

@test "the stacks of processes with other addresses add up" {
	own calls.pie prog
	capture uprobe --folded ./prog:leaf -- sh -c './prog stack 2; ./prog stack 2; ./prog stack 2'
	lacks '(^|;)0x'
}

# As the input of meant, this keeps it alive for the tracer to look at.
outlast_start() { eventually has ^Tracing log >&2 && sleep 1; }

@test "another copy of a library is advised only if the named one gave no row" {
	mkdir box
	for file in meant libshared_one.so libshared_two.so; do own $file && own $file box/$file; done
	outlast_start | capture uprobe -o func box/libshared_one.so:shared_one -- ./meant
	has 'no probe fired: the command has loaded .*name that file' log
	rm log
	outlast_start | capture uprobe -o func ./libshared_one.so:shared_one box/libshared_two.so:shared_two -- ./meant
	rows_are shared_one
	lacks 'name that file' log
}
