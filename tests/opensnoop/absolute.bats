# bats file_tags=kernel,both,paths
load ../helpers

@test "-F resolves against the working directory and against a descriptor" {
	mkdir sub
	start opener dir sub wait open inner wait
	trace opensnoop -F -p "$target" -o file
	go
	eventually has inner
	stop
	rows_are "$PWD/sub/inner"
}

@test "-F works for a command that is gone before /proc can be read" {
	mkdir -p a/b
	capture opensnoop -F -o file -- opener open ./one dir a dir b open two
	rows_are "$PWD/one" "$PWD/a" "$PWD/a/b" "$PWD/a/b/two"
}

@test "-F never uses a directory that was changed after the open" {
	mkdir a b
	start opener chdir a wait chdir ../b open x chdir ../a open y dir . redirect ../b open z redirect ../a wait
	trace opensnoop -F -p "$target" -o file '[xyz]$'
	kill -STOP "$tracer"
	go
	eventually waited 2
	kill -CONT "$tracer"
	eventually has 'z$'
	stop
	rows_are x "$PWD/a/y" z
}

@test "-F follows a stranger's rename of any ancestor" {
	mkdir -p current/etc/sub
	start opener chdir current/etc dir sub wait open one wait open two wait
	trace opensnoop -F -p "$target" -o file
	go
	eventually has one
	mv current old
	mkdir -p current/etc/sub
	go
	eventually has two
	stop
	rows_are "$PWD/current/etc/sub/one" "$PWD/old/etc/sub/two"
}

@test "-F uses no name that a directory got only after the open, or had only meanwhile" {
	mkdir a b
	start opener chdir a wait chdir ../b open y wait open z wait
	trace opensnoop -F -p "$target" -o file
	kill -STOP "$tracer"
	go
	eventually waited 2
	mv b c
	go
	eventually waited 3
	mv c b
	kill -CONT "$tracer"
	eventually has z
	stop
	rows_are y z
}

@test "-F is never wrong while a stranger swaps two directories" {
	mkdir a b
	touch a/file
	start opener chdir a wait loop 300 file file wait
	trace opensnoop -F -p "$target" -o file
	background opener swap a b
	eventually test -e b/file
	kill -STOP "$tracer"
	go
	eventually waited 2
	eventually test -e b/file
	eventually test -e a/file
	kill -CONT "$tracer"
	stop
	same "$(count '^file$')" 300
}

@test "-F is not put off by renames of other names, through either reader" {
	mkdir a
	for reader in raw text; do
		touch temporary
		capture opensnoop -F --reader $reader -o file -- opener open x rename temporary other open y dir a open z
		rows_are "$PWD/x" "$PWD/y" "$PWD/a" "$PWD/a/z"
	done
}

@test "-F names no directory that was removed and made anew" {
	mkdir a
	start opener chdir a wait open x wait
	trace opensnoop -F -p "$target" -o file
	rmdir a
	mkdir a
	go
	eventually has x
	stop
	rows_are x
}

@test "-F follows chroot, and names no directory outside the root" {
	mkdir -p jail/inner outside
	start opener chdir jail/inner dir ../../outside wait chroot .. open x wait
	trace opensnoop -F -p "$target" -o file
	go
	eventually has x
	stop
	rows_are x

	start opener chdir jail/inner wait chroot .. open x wait
	trace opensnoop -F -p "$target" -o file
	go
	eventually has x
	stop
	rows_are /inner/x
}

@test "-F leaves nothing behind after kill -9" {
	start opener wait
	trace opensnoop -F -p "$target"
	kill -KILL "$tracer"
	eventually nothing_left
}

@test "-F still knows a directory that was idle for long, and is left just after the open" {
	mkdir a b
	start opener chdir a wait sleep 1100 open x chdir ../b wait
	trace opensnoop -F -p "$target" -o file
	go
	eventually has x
	stop
	rows_are "$PWD/a/x"
}

@test "-F follows a mount that moves the directory" {
	mkdir outer
	mount -t tmpfs none outer
	mount --make-private outer
	mkdir outer/old outer/new
	mount -t tmpfs none outer/old
	start opener chdir outer/old wait open one wait open two wait
	trace opensnoop -F -p "$target" -o file
	go
	eventually has one
	mount --move outer/old outer/new
	go
	eventually has two
	stop
	umount -l outer
	rows_are "$PWD/outer/old/one" "$PWD/outer/new/two"
}

@test "-F with -L and --lookups sees another thread's chdir" {
	mkdir a b
	start opener chdir a wait open one wait thread-chdir ../b open two wait
	trace opensnoop -F --lookups -L "$target" -o file
	go
	eventually has one
	go
	eventually has two
	stop
	rows_are "$PWD/a/one" "$PWD/b/two"
}
