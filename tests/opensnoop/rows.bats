# bats file_tags=kernel,both,paths
load ../helpers

@test "an open shows its process, descriptor and path, under the documented header" {
	touch a.conf
	start opener wait open a.conf open /missing.conf
	trace opensnoop -p "$target"
	go
	finish
	same "$(cat rows)" "$(printf '%-16s %-7s %4s %s\n' COMM PID FD FILE \
		opener "$target" 3 a.conf opener "$target" -1 /missing.conf)"
	same "$(head -c 8 log)" "Tracing "
}

@test "open, creat, openat and openat2 each appear once, with flags and mode" {
	capture opensnoop -f new -o fd,err,flags,mode,file -- opener every new
	local last="6 - O_RDWR|O_CLOEXEC - new"
	has kprobes\ on log || last="6 - ? ? new"
	rows_are "3 - O_WRONLY|O_CREAT|O_TRUNC 0640 new" "4 - O_WRONLY|O_APPEND - new" \
		"5 - O_RDONLY|O_CREAT 0600 new" "$last"
}

@test "-x keeps failures, and -e names the error" {
	capture opensnoop -xe -- opener open /dev/null open /missing open /dev/null/below
	same "$(awk '{ print $3, $4, $5, $7 }' rows)" "FD ERR FLAGS FILE
-1 ENOENT O_RDONLY /missing
-1 ENOTDIR O_RDONLY /dev/null/below"
}

@test "a failure before the path is known shows ?, never an earlier path" {
	capture opensnoop -o err,file -- opener open /first exec "$FIXTURES/opener" null open '?'
	rows_are "ENOENT /first" "EFAULT ?" 'ENOENT \x3f'
}

@test "a path on a page that was never touched is read" {
	printf /from/the/mapping >stored
	capture opensnoop -o file -- opener untouched stored
	rows_are stored /from/the/mapping
}

@test "-f is literal, the operand is a regex, repeats are ORed and kinds ANDed" {
	local paths=(open /a.conf open /axconf open /b.log open /c.log open '/[x]*')
	capture opensnoop -o file -f .conf -f '[x]*' -- opener "${paths[@]}"
	rows_are /a.conf '/[x]*'
	capture opensnoop -o file -f .log '^/(a|b)' -- opener "${paths[@]}"
	rows_are /b.log
}

@test "-u and UID follow the user" {
	start opener wait open /as/root sleep 300 wait uid 65534 open /as/nobody wait
	trace opensnoop -p "$target" -u nobody -o uid,file
	go
	eventually waited 2
	go
	eventually has nobody
	stop
	rows_are "65534 /as/nobody"
}

@test "LAT is the time that the open took" {
	mkfifo fifo
	start opener wait open fifo
	trace opensnoop -p "$target" -o lat,file
	go
	eventually has wait_for_partner "/proc/$target/stack"
	sleep 0.2
	: >fifo
	finish
	[ "$(awk '/fifo/ { print $1 }' rows)" -ge 200000 ]
}

@test "a run without rows ends with a hint" {
	capture opensnoop -- opener
	has 'stat and access are not opens' log
}

@test "a run without rows names the filter that rejected them" {
	capture opensnoop -x -f null -- opener open /dev/null open /missing
	has 'saw 2 opens, but -x and -f together let none through$' log
	capture opensnoop -x -f nowhere -- opener open /dev/null open /missing
	has 'but -f let none through' log
	capture opensnoop -f null zero -- opener open /dev/null open /missing
	has 'saw 2 opens, but the regex let none through' log
	capture opensnoop -n nobody -- opener open /missing
	has 'no opens were seen from a task that -n matches' log
}

# bats test_tags=guest
@test "a command without -- gets a hint, and the Tracing line shows the regex" {
	trace opensnoop ls
	stop
	has '^Tracing .* matching "ls"' log
	has 'use: opensnoop -- ls' log
	trace opensnoop no-such-command
	stop
	lacks 'use: opensnoop' log
}

@test "--compat prints what perf-tools does" {
	start opener wait dir / dir / dir / dir / dir / dir / dir / dir /dev open /missing
	trace opensnoop --compat -p "$target" -d 600 'dev|miss'
	go
	finish
	same "$(cat rows)" "Tracing open()s issued by PID $target for filenames containing \"dev|miss\" for 600 seconds (buffered)...
$(printf '%-16.16s %-6s %4s %s\n' COMM PID FD FILE opener "$target" 0xa /dev opener "$target" -1 /missing)

Ending tracing..."
}

@test "after a loss no name has another call's result, through either reader" {
	for reader in raw text; do
		start opener wait loop 3000 /dev/null /missing wait loop 6 /dev/null /missing
		trace opensnoop -p "$target" -b 8 --reader $reader -o fd,file
		kill -STOP "$tracer"
		go
		eventually waited 2
		kill -CONT "$tracer"
		eventually has 'events are missing' log
		go
		finish
		same "$(tail -n +2 rows | tr -s ' ' | sort -u)" " -1 /missing
 3 /dev/null"
		has 'lost [0-9]+ events' log
	done
}
