# bats file_tags=kernel
load ../helpers

waits_in() { has "^$1 " "/proc/$target/syscall"; }

@test "a command's exec has one row, its search of PATH none, and exit_group has no result" {
	capture syssnoop -e 'exec*,exit*,kill,umask' -o call,ret,err,file,sig -- syscalls signal 28
	rows_are "execve 0 - $FIXTURES/syscalls -" 'kill 0 - - SIGWINCH' 'exit_group - - - -'
}

# bats test_tags=paths
@test "arguments have the kernel's names, the right sign, and names for flags" {
	capture syssnoop -e openat,lseek,fchown -o call,ret,err,args -- sh -c 'exec syscalls negative >made'
	has '^openat +3 - +dfd=AT_FDCWD filename="made" flags=O_WRONLY\|O_CREAT\|O_TRUNC mode=0666$'
	has '^lseek +-1 EBADF +fd=-3 offset=-4 whence=1$'
	has '^fchown +-1 EBADF +fd=-3 user=4294967295 group=4294967294$'
	lacks 'O_RDONLY.* mode='
}

# bats test_tags=both
@test "-p starts with what each thread waits in, and a restarted call has the kernel's own error" {
	start traffic threads 1 wait restart wait
	go
	eventually waits_in 0
	trace syssnoop -p "$target" -y -e read,pause,write -o call,ret,err,lat,file
	kill -USR2 "$target"
	eventually waited 2
	stop
	has '^pause +- running +\? -$'
	same "$(sed -nE 's/^(read +\S+ \S+) +(\?|[0-9])[0-9]* pipe:.*/\1/p' rows | tr -s ' ')" \
		"$(printf '%s\n' 'read - running' 'read -1 ERESTARTSYS' 'read 1 -')"
}

@test "a blocked open has its path: as it passes --slower, and at the end of the trace" {
	mkfifo pipe
	trace syssnoop -e openat --slower 300ms --unfinished -f pipe -o ret,err,file -- traffic write pipe
	eventually has running
	cat pipe
	finish
	rows_are '- running pipe' '3 - pipe'
	start traffic wait write pipe
	trace syssnoop -p "$target" -f pipe -o call,ret,err,file
	go
	eventually waits_in 257
	stop
	rows_are 'openat - running pipe'
}

# bats test_tags=both
@test "a 32-bit call is counted and never named, also in a 64-bit program" {
	capture syssnoop -o call -- traffic int80 int80
	lacks writev
	has 'left out 2 calls that the kernel does not name' log
	capture syssnoop -o call,ret -- open32
	rows_are 'execve 0'
	has 'left out [0-9]+ calls that' log
	capture syssnoop -e fstat -o call -- open32
	rows_are
	has 'the calls of 1 32-bit program' log
}

@test "an exec from a thread has one row, under the process's id" {
	capture syssnoop -e execve -o pid,tid,ret,file -- traffic thread-exec "$FIXTURES/syscalls"
	same "$(awk 'NR > 1 { print $1 == $2, $3, $4 }' rows)" "$(printf '1 0 %s\n' "$FIXTURES"/{traffic,syscalls})"
	lacks 'left out' log
}

# bats test_tags=paths
@test "-y never gives a descriptor the name of what had its number before or after" {
	local actions
	mapfile -t actions < <(awk 'BEGIN { for (i = 0; i < 200; i++) printf "write\n%0" (1 + i % 100) "d\n", 0 }')
	start traffic wait "${actions[@]}" wait
	trace syssnoop -p "$target" -y -e write -o count,file 'fd == 3'
	go
	eventually waited 2
	stop
	same "$(awk 'NR > 1 { sub(/.*\//, "", $2); right += $1 == length($2) } END { print NR - 1, right }' rows)" '200 200'
}

# bats test_tags=host
@test "-y keeps its names when a program closes a negative descriptor" {
	start syscalls wait wait close -1 close -2 signals 1
	trace syssnoop -p "$target" -y -e write -o fd
	go
	eventually has '^1<'
	go
	finish
	rows_are "1<$PWD/out>" "1<$PWD/out>"
}

# bats test_tags=host
@test "-y follows a file that is renamed while it is open" {
	background sh -c 'while :; do echo; sleep 0.05; done' >a.log
	trace syssnoop -p $! -y -e write -o fd
	eventually has "^1<$PWD/a.log>"
	mv a.log b.log
	eventually has "^1<$PWD/b.log>"
	stop
}

# bats test_tags=host
@test "-c counts calls and errors, and adds up their time" {
	capture syssnoop -c -e close,clock_nanosleep,exit_group '!(fd < 90)' -- syscalls sleep 200 close 98 close 99
	same "$(head -n 1 rows | tr -s ' ')" 'COUNT ERRORS SUM CALL'
	has '^1 +0 +[2-9][0-9]{5} +clock_nanosleep$'
	has '^2 +2 +[0-9]+ +close$'
	has '^1 +0 +0 +exit_group$'
	capture syssnoop -c -o err -e close --json 'fd > 90' -- syscalls close 99
	same "$(<rows)" '{"count":1,"err":"EBADF"}'
	capture syssnoop --latency -e clock_nanosleep -- syscalls sleep 1
	has '^clock_nanosleep'
}

# bats test_tags=host,paths
@test "-x, -f and a filter choose rows, and a comparison is false for a call that lacks its argument" {
	chosen() { capture syssnoop --no-header -o call "$@" -- traffic write a.conf calls 1 && same "$(grep -v nanos rows | uniq | xargs)" "$wanted"; }
	wanted=close chosen -x
	wanted=openat chosen -f a.conf -e '!execve'
	wanted=close chosen 'err == ebadf && ret == -1'
	wanted='write close' chosen -e '!close_range' 'fd == 3 && err != EBADF'
	wanted=openat chosen 'flags & O_CREAT'
	wanted='openat write' chosen -e 'trace=OPENAT,write' 'file ~ "*.conf" || count == 6'
	wanted=getppid chosen -e '%file,get*' -e '!%file,!getrandom'
}

# bats test_tags=host,paths
@test "a path cannot forge a row, and JSON has each argument under its name" {
	capture syssnoop -e openat --json -o call,ret,err,args -- traffic write $'a\n"b'
	same "$(jq -c '[.call, .ret, .err, .args.dfd, .args.mode, (.args.filename | length)]' rows)" '["openat",3,null,"AT_FDCWD","0600",4]'
}

# bats test_tags=host
@test "with 2,000 threads, each has its row at the start" {
	start traffic threads 2000 wait
	all_wait() { [ "$(cat /proc/"$target"/task/*/syscall | count '^34 ' -)" = 2000 ]; }
	eventually all_wait
	capture syssnoop -p "$target" -e pause -d 0.1
	same "$(count 'pause +- running')" 2000
}

# bats test_tags=host
@test "after a loss, no call is paired with another's exit" {
	start traffic wait calls 200000 wait
	trace syssnoop -p "$target" -b 64 -o call,ret
	kill -STOP "$tracer"
	go
	eventually waited 2
	kill -CONT "$tracer"
	stop
	has 'lost [0-9]+ events' log
	same "$(awk '$1 == "getppid" { print $2 }' rows | sort -u)" "$BASHPID"
}

# bats test_tags=host
@test "syssnoop's bad usage has status 2, and names the cause" {
	fails 2 'would flood the screen' syssnoop
	fails 2 'no system call or class "opnat"; near names: openat' syssnoop -e opnat
	fails 2 'near names: %net' syssnoop -e %nett
	fails 2 'leaves out every call' syssnoop -e 'read,!read'
	fails 2 "for strace's -f" syssnoop -f -p 1
	fails 2 'choose some with -p' syssnoop --data -e write
	fails 2 'put a command after --' syssnoop ls -- true
	fails 2 'never shows as "ENOENTT"' syssnoop 'err == ENOENTT' -- true
	fails 2 'no field "fd"' syssnoop -e kill 'fd == 1'
	fails 2 'no column "count"' syssnoop -e kill -o count
}
