# bats file_tags=kernel,paths
load ../helpers

# Prints "FD PATH" for each open that strace saw.
straced() {
	sed -nE 's/^[0-9]+ +open(at)?\((AT_FDCWD, |[0-9]+, )?"([^"]*)".*\) += (-?[0-9]+).*/\4 \3/p' strace.log
}

agrees_with_strace() {
	needs strace "$1"
	for reader in raw text; do
		capture opensnoop --reader $reader -o comm,fd,file -- strace -fqq -s 4096 -e trace=open,openat -o strace.log "$@"
		[ "$(straced | wc -l)" -gt 10 ]
		same "$(awk 'NR > 1 && $1 != "strace" { print $2, $3 }' rows)" "$(straced)"
	done
}

@test "a compile's opens equal strace's, through both readers" {
	echo '#include <stdio.h>' >hello.c
	agrees_with_strace gcc -c hello.c
}

@test "a Python start-up's opens equal strace's, through both readers" {
	agrees_with_strace /usr/bin/python3.11 -I -c 'import json'
}

@test "nginx shows its config files as it reloads, through a pipe to awk" {
	needs "$DEPS/usr/sbin/nginx" gawk
	mkdir conf.d
	echo "server { listen unix:$PWD/socket; }" >conf.d/site.conf
	cat >nginx.conf <<-END
		daemon off; master_process on; user root; pid nginx.pid; events {}
		http {
			access_log off; include conf.d/*.conf;
			$(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
		}
	END
	background "$DEPS/usr/sbin/nginx" -p "$PWD" -c nginx.conf -e error.log
	local nginx=$!
	eventually pgrep -P $nginx
	mkfifo pipe
	# shellcheck disable=SC2016 # for awk
	background gawk '{ print $1, $4; fflush() }' pipe >parsed
	trace opensnoop -p $nginx -f conf -w pipe
	kill -HUP $nginx
	eventually has site.conf parsed
	same "$(cat parsed)" "COMM FILE
nginx $PWD/nginx.conf
nginx $PWD/conf.d
nginx $PWD/conf.d/site.conf"
	has 'add --children' log
	kill $nginx
	finish
}

# Prints "CALL FD PATH" for each call with a path that strace saw in the command's own process.
straced_lookups() {
	sed -nE 's/^([a-z0-9]+)\((AT_FDCWD, |[0-9]+, )?"([^"]+)".*\) += (-?[0-9]+).*/\1 \4 \3/p' strace.log |
		awk '$1 !~ /^open/ && $2 > 0 { $2 = 0 } 1'
}

lookups_agree_with_strace() {
	local calls=open,openat,newfstatat,statx,access,faccessat,faccessat2,readlink,readlinkat,chdir,execve
	needs strace "$1"
	for reader in raw text; do
		capture opensnoop --lookups --reader $reader -o comm,call,fd,file -- strace -qq -s 4096 -e trace=$calls -o strace.log "$@"
		[ "$(straced_lookups | grep -vc ^open)" -gt 1 ]
		same "$(awk 'NR > 1 && $1 != "strace" { print $2, $3, $4 }' rows)" "$(straced_lookups)"
	done
}

@test "the lookups of Python's imports equal strace's" {
	lookups_agree_with_strace /usr/bin/python3.11 -I -c 'import json'
}

@test "the lookups of a shell's PATH search equal strace's" {
	lookups_agree_with_strace /bin/bash -c 'PATH=/none:/nor/here:/usr/bin; cd /; exec true'
}

@test "the lookups of nginx -t equal strace's" {
	echo 'user root; pid nginx.pid; events {} include conf.d/*.conf; include plain.conf;' >nginx.conf
	touch plain.conf
	lookups_agree_with_strace "$DEPS/usr/sbin/nginx" -t -p "$PWD" -c nginx.conf -e error.log
}
