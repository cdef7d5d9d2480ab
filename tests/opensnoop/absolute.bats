# bats file_tags=kernel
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
