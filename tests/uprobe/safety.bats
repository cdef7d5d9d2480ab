# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

# bats test_tags=everywhere
@test "the kernel's return probe is refused in Go, even stripped" {
	own deep
	strip deep
	kernel() { uprobe --dry-run --returns kernel "$@"; }
	fails 1 'Go moves its stacks.*--unsafe' kernel r:./deep:main.descend
	fails 1 'Go moves its stacks' kernel --latency p:./deep:main.descend
	fails 1 'skipped 2 of the 2' kernel --unsafe 'r:./deep:main.*'
	fails 1 'Go moves its stacks' uprobe --dry-run --add r:./deep:main.descend
	kernel --unsafe r:./deep:main.descend
	capture uprobe --dry-run --unsafe 'r:./deep:runtime.g*'
	lacks '^r:'
}

# bats test_tags=everywhere
@test "a return probe on what is no ordinary function is refused, with or without its name" {
	own throw
	own calls.pie prog
	for place in ./prog:_start ./throw:main.cold libc:vfork; do
		fails 1 'not an ordinary function entry' uprobe --dry-run "r:$place"
	done
	for place in libc:_setjmp libc:swapcontext libc:dlopen; do
		fails 1 'uses its return address' uprobe --dry-run --returns kernel "r:$place"
	done
	local cold
	cold=$(nm throw | awk '$3 == "main.cold" { print "0x" $1 }')
	strip throw
	uprobe --dry-run "p:./throw:$cold"
	fails 1 'not an ordinary function entry' uprobe --dry-run "r:./throw:$cold"
}

# bats test_tags=everywhere
@test "the kernel's return probes come with a warning, which names seccomp where it kills for them" {
	own throw
	own calls.pie prog
	own exits.pie
	capture uprobe --dry-run --returns kernel r:./throw:passer
	has 'can kill .*exceptions' log
	capture uprobe --dry-run --add r:./prog:add
	has '^r:uprobes/add__return '
	has 'can kill any process' log
	capture faulty RELEASE=6.11.5 uprobe --dry-run --returns kernel r:./prog:add
	has seccomp log
	capture faulty RELEASE=6.11.5 uprobe --dry-run r:./exits.pie:through
	lacks '^r:'
	has 'unsafe.*seccomp' log
	capture faulty RELEASE=6.12.30 uprobe --dry-run --returns kernel r:./prog:add
	lacks seccomp log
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
	fails 1 'refusing 1000 functions.*1 other process.*--unsafe' uprobe -p "$target" 'p:many:f10*'
	trace uprobe -p "$target" --latency 'p:many:f100*'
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
	lacks '^(cat|uprobe)'
	# grep may write a few rows before we have found it.
	[ "$(count ^grep)" -lt 50 ]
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

# bats test_tags=kernel
@test "overwriting a probed file disarms the probes, and the new program runs unharmed" {
	own exits.pie prog
	own exits.static new
	mkfifo gate
	trace uprobe './prog:*' -- sh -c 'read -r _ <gate; ./prog ways even 9'
	cp new prog
	eventually has 'prog is being overwritten' log
	echo >gate
	finish
	same "$(grep ^result log)" "$(./new ways even 9)"
	rows_are
}

# bats test_tags=kernel
@test "without a command, overwriting a probed file ends the trace" {
	own libeach.so
	own calls.pie prog
	start ./prog wait
	trace uprobe -p "$target" ./libeach.so:each
	echo >>libeach.so
	local status=0
	finish || status=$?
	same $status 1
	has 'libeach.so is being overwritten' log
}

# bats test_tags=kernel
@test "the probes in an overwritten file are disarmed even while the tracer is stopped" {
	own libeach.so
	own calls.pie prog
	start ./prog wait
	trace uprobe -p "$target" ./libeach.so:each
	local state=("$TRACEFS/instances/snoopkit_$tracer"_*/events/snoopkit_"$tracer"_*/enable)
	has 1 "${state[0]}"
	kill -STOP "$tracer"
	echo >>libeach.so
	eventually has 0 "${state[0]}"
	kill -CONT "$tracer"
	eventually has 'libeach.so is being overwritten' log
}
