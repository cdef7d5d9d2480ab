# bats file_tags=kernel,host
# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

# What lies beyond main() depends on the C library and its symbols.
BEYOND_MAIN='main;[^;]+;__libc_start_main[^;]*;_start'

# traced 'ACTION...' TRACER ARGUMENT...: traces ./prog while it does the actions and waits again.
traced() {
	# shellcheck disable=SC2086 # the actions are words
	start ./prog wait $1 wait
	trace "$2" -p "$target" "${@:3}"
	go
	eventually waited 2
	stop
}

@test "--unwind walks to the start of the program, through both readers" {
	for program in frameless frameless.clang frameless.static; do
		own $program prog
		for reader in raw text; do
			traced 'descend 30 realigned 5 sort' uprobe --reader $reader --unwind -o stack p:prog:leaf
			has "^leaf(;descend){30};(act;)?$BEYOND_MAIN$"
			has "^leaf;realigned;(act;)?$BEYOND_MAIN$"
			has "^leaf;compare;.*qsort[^;]*;(act;)?$BEYOND_MAIN$"
			lacks 'cut short' log
		done
		rm prog
	done
}

@test "--unwind starts inside a function at a marker" {
	own frameless prog
	traced 'descend 2 realigned 100' sdtprobe --unwind -o stack frameless:inside
	has "^leaf;descend;descend;$BEYOND_MAIN$"
	has "^leaf;realigned;$BEYOND_MAIN$"
}

@test "--unwind goes with returns, --slower, --folded and two probes at one place" {
	own frameless prog
	traced 'descend 2' uprobe --unwind -o func,stack r:prog:descend p:prog:descend
	same "$(count "^descend(%return)? +descend;descend;$BEYOND_MAIN$")" 2
	same "$(count "^descend(%return)? +descend;$BEYOND_MAIN$")" 2
	traced 'descend 2' uprobe --unwind --slower 0us -o stack p:prog:leaf
	has "^leaf;descend;descend;$BEYOND_MAIN$"
	traced 'descend 1 descend 1' uprobe --unwind --folded p:prog:leaf
	has '^prog;_start;.*;main;descend;leaf 2$'
}

@test "a stack that outgrows the copy is marked as cut, and a larger copy holds it" {
	own frameless prog
	traced 'descend 200' uprobe --unwind=1 -o stack p:prog:leaf
	has '^leaf(;descend){10,16};\\\.\.\.$'
	traced 'descend 200' uprobe --unwind=64 -o stack p:prog:leaf
	has "^leaf(;descend){200};$BEYOND_MAIN$"
}

@test "a thread's stack is whole, though the copy runs off its end" {
	own frameless.static prog
	traced thread uprobe --unwind -o stack p:prog:leaf
	has '^leaf;in_thread;start_thread;[_a-z]*clone3?$'
}

@test "--unwind crosses a signal's frame, to the very instruction that was interrupted" {
	own frameless.static prog
	capture uprobe --unwind=16 -o stack p:./prog:leaf -- ./prog fault 0
	has "^leaf;handler;__restore_rt;faulty;$BEYOND_MAIN$"
}

@test "code without a table is crossed by its frame pointer, but only if it keeps one" {
	own frameless prog
	own liblinked.so linked.so
	own libunlinked.so unlinked.so
	traced generated uprobe --unwind -o stack p:prog:leaf
	has "^leaf;0x[0-9a-f]+006;through;$BEYOND_MAIN$"
	traced 'relay ./linked.so relay ./unlinked.so' uprobe --unwind -o stack p:prog:leaf
	has "^leaf;relay;through;$BEYOND_MAIN$"
	has '^leaf;relay;\\\.\.\.$'
}

@test "--unwind follows a goroutine to its start" {
	own deep prog
	capture uprobe --unwind=16 -o stack 'p:./prog:main.descend depth=$arg1:u32' 'depth == 980' -- ./prog
	has '^(main\.descend;){20}main\.main;runtime\.main;runtime\.goexit[^;]*$'
}

@test "a frame without a symbol is its file and the offset that the call returns to" {
	needs objdump objcopy
	own frameless prog
	local offset
	offset=$(objdump -d --disassemble=realigned prog | grep -A 1 'call.*<leaf>' | awk 'NR == 2 { print $1 }')
	objcopy --strip-symbol realigned prog
	traced 'realigned 1' uprobe --unwind -o stack p:prog:leaf
	has "^leaf;prog\\+0x${offset%:};$BEYOND_MAIN$"
}

@test "the kernel's return probe hides a caller, and the stack is cut there" {
	own frameless.static prog
	capture uprobe --returns kernel --unwind -o stack r:./prog:descend -- ./prog descend 2
	has '^descend;descend;\?;\\\.\.\.$'
}

@test "a hit gets its pieces only if they came whole, in order, and with no loss between" {
	"$BIN/unit/pieces"
}

@test "threads that hit at once keep their own stacks, and a loss only cuts some" {
	own frameless prog
	start ./prog wait alternate 2000 wait
	trace uprobe -p "$target" -b 256 --unwind -o side,stack 'p:prog:sided side=$arg1:u8'
	go
	eventually waited 2
	stop
	has '^0 +sided(;approach){60};left;'
	has '^1 +sided(;approach){60};right;'
	lacks '^0 .*right|^1 .*left'
}

@test "--unwind crosses the libraries of a container" {
	mkdir -p image/bin image/only
	own frameless image/bin/app
	own liblinked.so image/only/here.so
	add_to_root image /bin/true
	container web app wait sort relay /only/here.so wait
	trace uprobe -p "$target" --unwind -o stack p:app:leaf
	go
	eventually has "^leaf;relay;through;$BEYOND_MAIN$"
	has "^leaf;compare;.*qsort[^;]*;$BEYOND_MAIN$"
	stop
}

@test "-C shows the frames of STACK and --folded as in the source" {
	own shop prog
	capture uprobe -o stack p:./prog:_ZN4shop4Cart3addEi -- ./prog
	has '^_ZN4shop4Cart3addEi;main;'
	capture uprobe -C -o stack p:./prog:_ZN4shop4Cart3addEi -- ./prog
	has '^shop::Cart::add;main;'
	capture uprobe -C --unwind --folded p:./prog:_Z7restocki -- ./prog
	has ';main;restock 1$'
}

@test "--unwind refuses a bad size and another machine" {
	own calls.32 prog
	fails 2 'from 1 to 64, not "0"' uprobe --unwind=0 -s p:./prog:leaf
	fails 2 'from 1 to 64, not "65"' uprobe --unwind=65 -s p:./prog:leaf
	fails 1 'built for i386' uprobe --unwind -s p:./prog:leaf -- ./prog
}

# agrees_with_gdb FUNCTION PROGRAM ARGUMENT...: both see the same calls of one run. Each stack must
# begin as gdb's does and have every frame that the copy holds, and one must be 20 deep.
agrees_with_gdb() {
	needs gdb
	FUNCTION=$1 CALLS=100 SIZE=8192 capture uprobe --compat --unwind -s -w traced "p:$2:$1" -- "${wrapper[@]}" \
		gdb -nx -batch -iex 'set auto-load off' -iex 'set debug-file-directory /none' -iex 'set debuginfod enabled off' \
		-x "$BATS_TEST_DIRNAME/../fixtures/unwind/backtraces.py" --args "${@:2}"
	awk -F '[<>]' '/user stack trace/ { printf "%s", (n++ ? "\n" : ""); depth = 0 } /^ =>/ && depth++ { printf "%s ", $3 }' traced >ours
	awk 'NR == FNR { ours[NR] = $0; next }
		{
			depth = split(ours[FNR], frames)
			for (i = 1; i <= depth; i++)
				wrong += frames[i] "" != $(i + 1)
			wrong += depth < $1
			deepest = depth > deepest ? depth : deepest
		}
		END { print FNR, "stacks,", wrong, "faults, at most", deepest, "deep"; exit wrong || deepest < 20 }' ours theirs
}

@test "Python's stacks are gdb's" {
	needs /usr/bin/python3.11
	cp /usr/bin/python3.11 python
	PYTHONHOME=/usr agrees_with_gdb PyImport_ImportModuleLevelObject ./python -S -c 'import json'
}

@test "PostgreSQL's stacks are gdb's" {
	start_postgres
	kill "$target" && wait "$target"
	echo 'select (select abs(1 + abs(2 + abs(3 + 4))) from pg_class where oid = 1 + 2);' >query
	local wrapper=(unshare --map-user=1 --map-group=1)
	agrees_with_gdb make_op \
		"$DEPS/usr/lib/postgresql/15/bin/postgres" --single -D data -F -c shared_buffers=4MB \
		-c shared_memory_type=mmap -c dynamic_shared_memory_type=mmap postgres <query
}

@test "nginx's stacks are gdb's" {
	needs "$DEPS/usr/sbin/nginx"
	cp "$DEPS/usr/sbin/nginx" .
	cat >nginx.conf <<-END
		user root; pid nginx.pid; events {}
		http { access_log off; $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
		server { listen unix:$PWD/socket; $(printf 'location /a { %.0s' {1..12}) $(printf '} %.0s' {1..14})
	END
	agrees_with_gdb ngx_conf_parse ./nginx -t -p "$PWD" -c nginx.conf -e error.log
}
