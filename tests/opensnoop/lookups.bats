# bats file_tags=kernel,both,paths
load ../helpers

@test "each lookup has a row with its call, and fstat has none" {
	ln -s /dev link
	capture opensnoop --lookups -o call,fd,err,file 'opener$|^link|null|^$' -- opener lookups link open /dev/null
	rows_are "execve 0 - $FIXTURES/opener" 'access 0 - link' 'readlink 0 - link' 'statx 0 - link' \
		'faccessat 0 - link' 'readlinkat 0 - link' 'chdir 0 - link' 'execve -1 ENOENT link' 'openat 3 - /dev/null'
}

@test "CALL comes before FD, and -x and -f apply to lookups" {
	capture opensnoop --lookups -x -f conf -- opener lookups /a.conf lookups /other
	same "$(awk 'NR == 1 { $1 = $1; print }' rows)" "COMM PID CALL FD FILE"
	same "$(count ' -1 /a.conf$') $(wc -l <rows)" "7 8"
}

@test "an exec from a thread, of a script or of a 32-bit program has one row" {
	needs open32
	printf '#!%s\n' "$FIXTURES/open32" >script
	chmod +x script
	capture opensnoop --lookups -o call,fd,file script -- opener thread-exec ./script
	rows_are 'execve 0 ./script'
}

@test "-F makes a lookup's path absolute" {
	capture opensnoop --lookups -F -o call,file missing -- opener lookups missing
	same "$(count "^(.?access|readlink|statx|exec).* $PWD/missing\$")" 6
}

@test "without --lookups, CALL names the open and no lookup is shown" {
	capture opensnoop -o call,file -- opener lookups /missing every new
	rows_are 'creat new' 'open new' 'openat new' 'openat2 new'
}
