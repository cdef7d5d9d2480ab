# bats file_tags=kernel,host
# What all tracers have for an incident, and execsnoop's ends as far as no kprobe is needed.
load ../helpers

@test "-x keeps the ends that are not status 0, with --exits and with --deaths" {
	for mode in --exits --deaths; do
		capture execsnoop $mode -x -o comm,status -- sh -c 'opener exit 0; opener exit 3; doomed crash; true'
		rows_are 'opener 3' 'doomed SIGSEGV'
	done
	fails 2 'need --deaths' execsnoop -o sender
	fails 2 'add --exits' execsnoop -x -o status
}

# bats test_tags=paths
@test "-u selects a user, PCOMM is the parent's name, and a lone + stands for the usual columns" {
	capture execsnoop -u nobody -o pcomm,file -- sh -c 'opener name boss forks 1 /x; setpriv --reuid 65534 sleep 0.1; true'
	rows_are "sh $(type -P sleep)"
	capture opensnoop -o tid,+,pcomm -f /x -- opener name boss forks 1 /x
	same "$(head -n 1 rows | xargs)" 'TID COMM PID FD FILE PCOMM'
	has ' boss$'
	capture kprobe -u 12345 syscalls:sys_enter_openat -- opener open /x
	has 'but -u let none through' log
}
