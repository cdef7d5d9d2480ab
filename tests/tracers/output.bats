# bats file_tags=kernel,host,paths
load ../helpers

@test "traced text cannot forge a row or drive a terminal" {
	start opener name $'a b-[1]:\nc' wait open $'/q"\nopener 1 3 /forged\e[2J\\ \xff\xe2\x80\xae' wait
	trace opensnoop -p "$target" -o comm,file
	go
	eventually has forged
	stop
	rows_are 'a\x20b-[1]:\x0ac /q"\x0aopener 1 3 /forged\x1b[2J\x5c \xff\xe2\x80\xae'
}

@test "the text reader survives a task name made of its own separators" {
	start opener name $'a-1 [0]\n1.2: b' wait open '/x flags=1 y'
	trace opensnoop --reader text -p "$target" -o comm,file
	go
	finish
	rows_are 'a-1\x20[0]\x0a1.2:\x20b /x flags=1 y'
}

@test "JSON keeps every byte, and uses null for what is unknown" {
	needs jq
	start opener wait open $'/a "b"\\\xff\n' null wait
	trace opensnoop -p "$target" --json -t -o +TID,ERR
	go
	eventually has EFAULT
	stop
	same "$(jq -c '[(.time | type), .pid == .tid, .fd, .err, .file]' rows)" \
		'["number",true,-1,"ENOENT","/a \"b\"\\x5c\\xff\n"]
["number",true,-1,"EFAULT",null]'
}

@test "broken UTF-8 that would decode to a quote is escaped in JSON" {
	own calls.pie prog
	# shellcheck disable=SC2016 # for uprobe
	capture uprobe --json -o s 'p:./prog:echo s=+0($arg1):string' -- ./prog echo $'\xe0\xa2-\xc0\xa2'
	same "$(cat rows)" '{"args":{"s":"\\xe0\\xa2-\\xc0\\xa2"}}'
}

@test "-t, -o and --no-header choose the columns" {
	start opener wait open '/a b' wait
	trace opensnoop -p "$target" -t -o File,nspid,WALL,cpu
	go
	eventually has x20
	stop
	has '^TIMEs +FILE +NSPID +WALL +CPU$'
	has "^[0-9]+\\.[0-9]{6} +/a.x20b +$target +20[0-9-]{8}T[0-9:]{8}\\.[0-9]{6}[-+][0-9:]{5} [0-9]+$"
	capture opensnoop --no-header -o file -- opener open /x
	same "$(cat rows)" /x
}

@test "rows from several CPUs are in time order" {
	capture opensnoop --no-header -o time ^/x$ -- sh -c 'for i in 1 2 3; do opener loop 1000 /x /x & done; wait'
	same "$(wc -l <rows)" 3000
	sort -c -n rows
}

@test "-c counts distinct rows, largest first" {
	capture opensnoop -c -- opener open /b loop 5 /a /c
	same "$(head -n 1 rows | tr -s ' ')" "COUNT FILE"
	rows_are "3 /a" "2 /c" "1 /b"
	capture opensnoop -c --json -o comm,fd -- opener loop 5 /a /c
	same "$(cat rows)" '{"count":5,"comm":"opener","fd":-1}'
}

@test "-i counts afresh" {
	start opener wait open /a wait open /b
	trace opensnoop -p "$target" -c -i 0.2 --no-header
	go
	eventually has /a
	go
	finish
	same "$(tr -s ' ' <rows)" "1 /a
1 /b"
}

@test "-i redraws on a terminal" {
	needs script
	script -qec "opensnoop -c -i 0.1 -- opener open /a sleep 400" /dev/null >rows </dev/null
	has $'\e\\[2JCOUNT'
}

@test "past 100,000 keys the rest count as (other), within a memory cap" {
	capture capped opensnoop -c -b 32768 -- opener distinct 100500
	same "$(sed -n 2p rows | tr -s ' ')" "500 (other)"
	same "$(wc -l <rows)" 100002
}

@test "-d stops by itself, and a failed start leaves the -w file alone" {
	start opener wait
	capture opensnoop -p "$target" -d 0.2
	has ^COMM
	echo precious >kept
	fails 1 'cannot' faulty FAIL_AT=3 opensnoop -p "$target" -w kept
	same "$(cat kept)" precious
}

@test "a file that -w creates is private, and one that exists keeps its mode" {
	umask 022
	touch shared
	for file in new shared; do capture opensnoop -w $file -- true; done
	same "$(stat -c %a new shared | xargs)" '600 644'
}
