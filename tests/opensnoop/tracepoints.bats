# bats file_tags=kernel,host
load ../helpers

without_kprobes() {
	[ -e "$TRACEFS"/syscall_user_buf_size ] || skip "needs syscall tracepoints that carry the path (Linux 6.19)"
	trace with_faults HIDE=kprobe_events opensnoop -p "$target" -o file "$@"
	go
}

@test "the limits of the route are told once" {
	start opener wait open /a open /b
	without_kprobes
	finish
	same "$(count 'cut at 165 bytes' log)" 1
}

@test "a damaged name is repaired from the process, through either reader" {
	for reader in raw text; do
		start opener wait open /設定.conf open $'/two\nlines' wait
		without_kprobes --reader $reader
		eventually has lines
		stop
		rows_are /設定.conf '/two\x0alines'
	done
}

@test "a control character is repaired after a burst of other names with dots" {
	start opener wait loop 1000 /a.so /b.py open $'/two\nlines' wait
	without_kprobes -f lines
	eventually has lines
	stop
	rows_are '/two\x0alines'
}

@test "a name that the process has overwritten is not taken from it" {
	start opener wait wipe /設定.conf wait
	without_kprobes
	eventually has conf
	stop
	rows_are '/設\xe5\xae..conf'
	has '1 name could not be repaired' log
}

@test "names that share a buffer and look alike never get each other's bytes" {
	start opener wait reuse /第一章 reuse /第七章 reuse /第三章 wait
	without_kprobes
	eventually has 第三章
	stop
	rows_are '/第\xe4\xb8.章' '/第\xe4\xb8.章' /第三章
	has '2 names could not be repaired' log
}

@test "a buffer that has held two such names is no longer trusted, but one with a single name is" {
	start opener wait reuse /第一章 open /1 wait reuse /第一章 open /2 wait reuse /第七章 open /3 wait
	without_kprobes
	for step in 1 2; do
		eventually has /$step
		go
	done
	eventually has /3
	stop
	rows_are /第一章 /1 /第一章 /2 '/第\xe4\xb8.章' /3
}

@test "a long name is marked as cut" {
	local long
	long=/$(printf '%0164d' 0)
	start opener wait open "$long" open "${long}x"
	without_kprobes
	finish
	rows_are "$long" "$long\\..."
}

@test "-f counts the names that it could not judge" {
	start opener wait wipe /設定.conf open "/$(printf '%0200d' 0)設定" open /other.conf
	without_kprobes -f 設定
	finish
	rows_are
	has '2 rows that a filter could not judge' log
}
