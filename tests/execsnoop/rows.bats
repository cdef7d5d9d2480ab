# bats file_tags=kernel,both
# What holds with kprobes and without them.
load ../helpers

@test "an exec has a row under its new name, with its process and its parent" {
	own execer prog
	start opener wait exec ./prog
	trace execsnoop -p "$target" -o comm,pid,ppid,file
	go
	finish
	rows_are "prog $target $BASHPID ./prog"
	capture execsnoop -- ./prog
	has '^COMM +PID +PPID +ARGS$'
	has '^prog +[0-9]+ +[0-9]+ +\./prog$'
}

@test "scripts, execveat, threads and 32-bit programs each make one row" {
	own execer prog
	own execer.32 prog32
	echo '#!./prog' >script && chmod +x script
	for reader in raw text; do
		capture execsnoop --reader $reader -o file -- ./prog thread ./prog32 thread ./prog at ./prog exec ./script
		sed -i 's,/dev/fd/[0-9]*,/dev/fd/N,' rows
		rows_are ./prog ./prog32 ./prog /dev/fd/N ./script
	done
}

@test "the regex and -n choose rows, and -c counts files" {
	own execer one
	own execer two
	capture execsnoop -o file 'two$' -- sh -c './one; ./two; true'
	rows_are ./two
	capture execsnoop -o file -n '^one$' -- sh -c './one; ./two; true'
	rows_are ./one
	capture execsnoop -c '^\./' -- sh -c './one; ./two; ./two; true'
	rows_are '2 ./two' '1 ./one'
}

@test "without kprobes, ARGS is the file, and one notice says so" {
	own execer prog
	capture faulty HIDE=kprobe_events execsnoop -o args -- ./prog exec ./prog a
	rows_are ./prog ./prog
	same "$(count 'ARGS shows only the file' log)" 1
}

# bats test_tags=paths
@test "-x shows the failures and no success" {
	own execer prog
	echo junk >junk && chmod +x junk
	for reader in raw text; do
		capture execsnoop --reader $reader -x -o comm,err,file -- \
			sh -c './prog exec ./missing; ./prog thread ./junk; ./prog null; ./prog at rows; ./prog'
		rows_are 'prog ENOENT ./missing' 'prog ENOEXEC ./junk' 'prog EFAULT ?' 'prog EACCES ""'
	done
	capture execsnoop -x 'mis+ing' -- sh -c './prog exec ./missing; ./prog exec ./junk'
	has '^COMM +PID +PPID +ERR +FILE$'
	same "$(count '^prog ')" 1
}

@test "--exits gives the status of the process, not that of a thread" {
	own execer prog
	for fault in NOTHING=1 HIDE=kprobe_events; do
		capture faulty $fault execsnoop --exits -o status -n '^prog$' -- sh -c 'ulimit -c 0
			./prog exit 3; ./prog outlive 4; ./prog exit 511; ./prog thread ./prog exit 5
			./prog kill 15; ./prog kill 9; ./prog kill 11; ./prog kill 40; true'
		rows_are 3 4 255 - 5 SIGTERM SIGKILL SIGSEGV SIG40
	done
}

@test "--exits never takes a stranger's signal for SIGKILL" {
	for reader in raw text; do
		trace execsnoop --reader $reader --exits -w rows -o status,lat -- sh -c 'exec opener sleep 200 wait >out'
		eventually has '^waiting' out
		kill -TERM "$(printed waiting)"
		finish || same $? 143
		if [ -e "$TRACEFS"/kprobe_events ]; then has '^SIGTERM '; else has '^\? '; fi
		[ "$(awk 'END { print $2 }' rows)" -ge 200000 ]
		rm out
	done
}

@test "--sum adds up each program's time" {
	own opener prog
	capture execsnoop --sum lat --top 1 '^\./prog' -- sh -c './prog sleep 50; ./prog sleep 50; true'
	has '^ *2 +[0-9]{6,} +\./prog$'
}

@test "--exits counts a program that outlives the trace" {
	start sh -c 'trap "exec opener wait" USR1; echo waiting; while :; do :; done'
	trace execsnoop --exits -p "$target"
	go
	eventually waited 2
	stop
	rows_are
	has 'left out 1 program whose end was not seen' log
}

# bats test_tags=host
@test "10,000 programs that end at once each have a row" {
	own execer prog
	capture execsnoop -w counted -c -- ./prog many 10000 ./prog
	has '^ *10001 +\./prog$' counted
	lacks 'lost|left out' log
}
