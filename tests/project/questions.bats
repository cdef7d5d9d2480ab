# bats file_tags=kernel,host
# The questions that the manual answers, each asked of a packaged program.
# shellcheck disable=SC2016,SC2154 # $arg1 and the like are uprobe's; start_postgres sets $sql
load ../helpers

LIBRARIES=/usr/lib/x86_64-linux-gnu

# Starts Python on our own copy of libc. It runs the code once it is let go.
start_python() {
	needs /usr/bin/python3.11
	cp -L $LIBRARIES/libc.so.6 .
	LD_LIBRARY_PATH=$PWD start /usr/bin/python3.11 -u -c "import os, signal, socket
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]); print('waiting'); signal.sigwait([signal.SIGUSR1])
$1"
}

@test "which calls failed, and with what?" {
	start_python 'for name in b"127.0.0.1", b"db.internal":
	try: socket.getaddrinfo(name, 0, flags=socket.AI_NUMERICHOST)
	except OSError: pass'
	trace uprobe -p "$target" 'getaddrinfo name=$arg1:string ret=$retval:s32' 'ret != 0'
	go
	finish
	rows_are "python3.11 $target getaddrinfo%return name=\"db.internal\" ret=-2"
}

@test "what does it send over TLS?" {
	needs openssl
	cp -L $LIBRARIES/libssl.so.3 .
	mkfifo input
	exec 7<>input
	background openssl s_server -unix socket -nocert -psk 01 -naccept 1 -rev >server.log 2>&1
	eventually test -S socket
	background sh -c 'LD_LIBRARY_PATH=$PWD exec openssl s_client -unix socket -psk 01 -brief <input >/dev/null 2>client.log'
	local client=$!
	eventually has 'CONNECTION ESTABLISHED' client.log
	trace uprobe -p $client -M 1 -o args 'libssl:SSL_write buf=$arg2:bytes[$arg3]'
	printf 'GET /secret\0\n' >&7
	finish
	rows_are 'buf="GET /secret\x00\x0a"'
}

@test "who allocates the most bytes?" {
	start_python 'kept = [bytearray(size) for size in (3000000, 4000000)]; os.write(1, b"done\n"); signal.pause()'
	trace uprobe -p "$target" --unwind --folded --sum size 'malloc size=$arg1:u64'
	go
	eventually has '^done' out
	stop
	head -n 1 rows | has '^python3\.11;_start;.*;Py_RunMain;.*;PyByteArray_Resize;.*malloc 7000002$' -
}

@test "how large are its writes?" {
	start_python 'for size in 1, 600, 700, 5000: os.write(2, b" " * size)' 2>/dev/null
	trace uprobe -p "$target" --hist n 'write n=$arg3:u64'
	go
	finish
	has '^n count=4 median=600 p99=5000 max=5000$'
	has '^ +512 \.\. 1024 +2 '
}

@test "which queries take the most time in all?" {
	start_postgres
	trace sdtprobe -p "$target" --children 'postgresql:query__start sql=arg1:string' \
		--until postgresql:query__done --sum LAT -o sql --top 1
	for _ in 1 2 3; do "${sql[@]}" 'select pg_sleep(0.4)'; done
	"${sql[@]}" 'select 1'
	stop
	[ "$(awk '$1 == 3 && $4 == "pg_sleep(0.4)" { print $2 }' rows)" -ge 1200000 ]
	same "$(wc -l <rows)" 2
}

# bats test_tags=paths
@test "which files does it wait for?" {
	mkfifo slow
	# shellcheck disable=SC2016 # for the inner shell
	capture opensnoop --sum LAT -o FILE --top 10 -- sh -c 'cat slow /etc/passwd >/dev/null &
		until grep -qs wait_for_partner /proc/$!/stack; do sleep 0.02; done; sleep 1; echo >./slow'
	same "$(awk 'NR == 2 { print $1, $3 }' rows)" '1 slow'
}

@test "how slow is this method?" {
	needs apt-config
	cp -L $LIBRARIES/libapt-pkg.so.6.0 .
	LD_LIBRARY_PATH=$PWD capture uprobe --latency Configuration::Set -- apt-config dump Dir::Cache
	has '^Configuration::Set count=[0-9]+ median='
}
