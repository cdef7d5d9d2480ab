# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

# bats test_tags=everywhere
@test "a return probe in Go is refused, even stripped" {
	own deep
	strip deep
	fails 1 'Go moves its stacks.*--unsafe' uprobe --dry-run r:./deep:main.descend
	fails 1 'Go moves its stacks' uprobe --dry-run --latency p:./deep:main.descend
	fails 1 'skipped 2 of the 2' uprobe --dry-run --unsafe 'r:./deep:main.*'
	uprobe --dry-run --unsafe r:./deep:main.descend
}

# bats test_tags=everywhere
@test "a return probe on what is no ordinary function is refused, with or without its name" {
	own throw
	own calls.pie prog
	for place in ./prog:_start ./throw:main.cold libc:_setjmp libc:swapcontext libc:vfork; do
		fails 1 'not an ordinary function entry' uprobe --dry-run "r:$place"
	done
	local cold
	cold=$(nm throw | awk '$3 == "main.cold" { print "0x" $1 }')
	strip throw
	uprobe --dry-run "p:./throw:$cold"
	fails 1 'not an ordinary function entry' uprobe --dry-run "r:./throw:$cold"
}

# bats test_tags=everywhere
@test "return probes come with a warning in C++, and on kernels where seccomp kills for them" {
	own throw
	own calls.pie prog
	capture uprobe --dry-run r:./throw:passer
	has exceptions log
	capture faulty RELEASE=6.11.5 uprobe --dry-run r:./prog:add
	has seccomp log
	capture faulty RELEASE=6.12.30 uprobe --dry-run r:./prog:add
	[ ! -s log ]
}

# bats test_tags=kernel
@test "an offset must start a function, by the symbols or by the unwind table" {
	own calls.nopie prog
	local address offset
	address=$(nm prog | awk '$3 == "eight" { print "0x" $1 }')
	offset=$(printf '0X%X' $((address - 0x400000)))
	fails 1 "is an address.*${offset,,}" uprobe --dry-run "p:./prog:$address"
	strip prog
	fails 1 'inside an instruction.*--unsafe' uprobe --dry-run "p:./prog:$(printf 0x%x $((offset + 1)))"
	capture uprobe -o func "p:./prog:$offset" -- ./prog eight
	rows_are "${offset,,}"
}

# bats test_tags=everywhere
@test "an offset from a debug file or the cache is checked against the real file" {
	own calls.pie prog
	cp prog full
	uprobe --save --unsafe "p:inside ./full:$(printf 0x%x $((0x$(nm prog | awk '$3 == "eight" { print $1 }') + 1)))"
	fails 1 'inside an instruction' uprobe --dry-run %inside
	split_debug prog
	objcopy --add-symbol forged=.text:1,function,global prog.debug
	fails 1 'inside an instruction' uprobe --dry-run p:./prog:forged
}

# bats test_tags=kernel
@test "an IFUNC is refused, skipped by a glob, or with -p followed to its implementation" {
	own calls.pie prog
	cp /lib/x86_64-linux-gnu/libc.so.6 .
	fails 1 'IFUNC resolver' uprobe --dry-run p:./libc.so.6:strlen
	capture uprobe --dry-run 'p:./libc.so.6:strto*' 'p:./libc.so.6:str[lx]*'
	has 'skipped 1 of' log
	LD_LIBRARY_PATH=$PWD start ./prog wait strlen needle
	trace uprobe -p "$target" -o func,args 'p:libc:strlen s=+0($arg1):string' 's == "needle"'
	go
	finish
	rows_are 'strlen s="needle"'
}

# bats test_tags=kernel
@test "other processes that map the file are counted, and spared many sites" {
	own many
	start ./many wait
	start ./many wait
	fails 1 'refusing 1000 sites.*1 other process.*--unsafe' uprobe -p "$target" 'p:many:f10*'
	trace uprobe -p "$target" 'p:many:f100*'
	has '1 other process maps it' log
	stop
}

# bats test_tags=kernel,guest
@test "a probe on write does not feed on its own pipeline" {
	own calls.pie prog
	trace sh -c "uprobe -d 600 -o comm p:libc:write | grep --line-buffered -v nothing | cat"
	./prog addresses >/dev/null
	/bin/echo once >/dev/null
	eventually has '^echo'
	pkill -INT -x uprobe
	finish
	lacks '^(grep|cat|uprobe)' <(grep -v ^grep rows; uniq -c rows | awk '$1 > 50 { print $2 }')
	has 'read our output' log
}

# bats test_tags=kernel
@test "after kill -9, probes of both kinds are gone and the program runs on" {
	own calls.pie prog
	start ./prog wait nap 300 3 add 1 1
	trace uprobe -p "$target" p:prog:nap r:prog:nap
	go
	eventually has nap
	kill -KILL "$tracer"
	eventually nothing_left
	wait "$target"
}
