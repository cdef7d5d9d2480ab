# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

chosen() { uprobe --dry-run "$@" | sed -E 's/^[^ ]+ ([^ ]*):0x.*/\1/'; }

# bats test_tags=everywhere
@test "a library is found by any of its names, on a multilib host and without an execute bit" {
	needs /usr/lib32/libc.so.6
	for name in libc c libc.so.6; do same "$(chosen p:$name:getenv)" /usr/lib/x86_64-linux-gnu/libc.so.6; done
	[[ $(chosen p:libz:inflate) == /usr/lib/x86_64-linux-gnu/libz.so.1* ]]
	same "$(chosen p:bash:readline)" /usr/bin/bash
	own calls.32
	same "$(chosen p:libc:getenv -- ./calls.32)" /usr/lib32/libc.so.6
	fails 1 'no program or library' uprobe -l no-such-thing
}

# bats test_tags=everywhere
@test "two versions of a library are listed, not guessed between" {
	own libtwin.so libtwin.so.1
	own libtwin.so libtwin.so.2
	LD_LIBRARY_PATH=$PWD fails 1 'several libraries.*so\.1.*so\.2' uprobe -l twin
	LD_LIBRARY_PATH=$PWD uprobe -l libtwin.so.2 twin
}

# bats test_tags=kernel
@test "spaces, colons and # in a path work, quoted or not" {
	mkdir 'a b:c#d'
	own calls.pie 'a b:c#d/prog'
	capture uprobe -o func "p:\"$PWD/a b:c#d/prog\":add" "p:alias ./a b:c#d/prog:far" -- './a b:c#d/prog' add 1 1 far
	rows_are add alias
}

# bats test_tags=kernel
@test "with -p, the file is the mapped one: replaced, deleted, oddly named or in a memfd" {
	own calls.pie prog
	own libtwin.so 'lib (deleted)'
	own libtwin.so
	start ./prog load './lib (deleted)' wait add 1 1 plugin 1 memfd libtwin.so wait plugin 2
	own calls.lld new
	mv new prog
	trace uprobe -p "$target" -o func -M 2 "p:$PWD/prog:add" 'p:"./lib (deleted)":twin'
	go
	finish
	rows_are add twin
	eventually waited 2
	rm prog libtwin.so
	trace uprobe -p "$target" -o args 'p:plugin:twin $arg1:u8'
	go
	finish
	rows_are arg1=2
}

# bats test_tags=kernel
@test "with -p, libc is the container's own, and stacks have names" {
	mkdir -p image/bin
	own calls.pie image/bin/app
	add_to_root image /bin/true
	container web app wait getenv SECRET wait
	trace uprobe -p "$target" -o nspid,container,stack,args 'p:libc:getenv +0($arg1):string'
	has '\(0 other processes map it\)' log
	go
	eventually has SECRET
	has '^1 +web +getenv;(act;)?main;.* arg1="SECRET"$'
	stop
}

# bats test_tags=kernel
@test "paths resolve inside a chroot: no symlink or .. leaves it, and a FIFO does not block" {
	mkdir -p "jail/$PWD" jail/real
	own calls.static jail/real/prog
	own libtwin.so outside
	ln -s /real jail/bin
	ln -s "$PWD/outside" jail/link
	mkfifo jail/fifo
	start chroot jail /bin/prog wait add 1 1
	fails 1 'No such file' uprobe -p "$target" -l /link
	fails 1 'No such file' uprobe -p "$target" -l /../outside
	fails 1 'not a regular file' uprobe -p "$target" -l /fifo
	trace uprobe -p "$target" -o func p:/bin/../../bin/prog:add
	go
	finish
	rows_are add
}

# bats test_tags=kernel
@test "two containers of one layer give one row for each call" {
	mkdir -p image/bin
	own calls.static image/bin/app
	container one app wait add 1 0
	local first=$target
	container two app wait add 2 0
	trace uprobe -p "$first,$target" -o args 'p:app:add $arg1:u8'
	go "$first"
	eventually has arg1=1
	go
	finish
	rows_are arg1=1 arg1=2
}

# bats test_tags=kernel
@test "a saved definition works on the stripped copy, and on no other build" {
	own calls.pie full
	own calls.lld other
	strip -o stripped full
	uprobe --save 'p:sum ./full:add a=$arg1:s32'
	sdtprobe -l | has "^%sum +1 +1 +no +available +$PWD/full" -
	rm full
	capture uprobe -o func,args %sum -- ./stripped add 7 1
	rows_are 'sum a=7'
	capture uprobe -o func,args 'r:./stripped:%sum $retval:u8' -- ./stripped add 7 1
	rows_are 'sum%return arg1=8'
	fails 1 'another build' uprobe --dry-run %sum@./other
	sdtprobe --forget %sum
	fails 1 'nothing is saved' uprobe --dry-run %sum
}

# bats test_tags=kernel
@test "--add defines a lasting event, and --del removes it" {
	clean_up() { uprobe --del 'lasting/*' || true; }
	own calls.pie prog
	same "$(uprobe --add 'p:lasting/both ./prog:twin n=$arg1:s32 +0(%si):string')" $'lasting/both\nlasting/both_1'
	same "$(count "^p:lasting/both(_1)? $PWD/prog:0x[0-9a-f]+ n=%di:s32 arg2=\\+0\\(%si\\):x8\\[64\\] " "$TRACEFS"/uprobe_events)" 2
	uprobe --del lasting/both
	lacks lasting "$TRACEFS"/uprobe_events
	fails 2 'cannot be a group' uprobe --add 'p:snoopkit_x/y ./prog:add'
}

# bats test_tags=kernel,guest
@test "what is typed into any bash is shown" {
	trace uprobe -o comm,args 'r:bash:readline +0($retval):string'
	echo 'echo typed' | bash --norc -i
	eventually has '^bash +arg1="echo typed"'
	stop
}

@test "every path that a tool prints is accepted by the others" {
	mkdir -p 'image/a b'
	own markers.pie 'image/a b/app'
	ln -s '/a b' image/link
	add_to_root image /bin/true
	container web /link/app wait
	local inside="/proc/$target/root/a b/app" path scope escaped
	escaped=$(nsmap path -p "$target" --no-header -o path,pid /link/app | cut -d ' ' -f 1)
	same "$escaped" "${inside/ /\\x20}"
	for scope in --pid="$target" --container=web; do
		for path in "$inside" "$escaped" "/proc/$target/"{exe,root/link/app,cwd/link/app} /proc/1/exe '/a\x20b/app'; do
			same "$(uprobe "$scope" -l "$path" main)" main
			sdtprobe "$scope" --dry-run "demo:pair@\"$path\"" | has pair -
			same "$(nsmap path "$scope" "$path")" "$inside"
			nsmap cache add "$scope" "$path"
			nsmap cache remove "${path/\/proc\/1\///proc/$target/}"
		done
	done
	same "$(uprobe -l "/proc/$target/root/link/app" main)" main
	rm "$inside"
	same "$(uprobe -p "$target" -l "/proc/$target/exe" main)" main
}

@test "the kernel's own files are not opened, however regular they look" {
	ln -s /proc/version innocent
	for path in ./innocent /sys/kernel/notes; do fails 1 'not a regular file' uprobe -l "$path"; done
}

@test "running out of descriptors is an error, and not a shorter list of files" {
	own calls.pie prog
	start ./prog wait
	run ! prlimit --nofile=6 "$BIN/unit/loaded" -p "$target"
	[[ $output == *'raise ulimit -n'* ]]
}
