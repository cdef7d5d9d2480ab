# bats file_tags=kernel
# shellcheck disable=SC2016,SC2154 # $arg1 is uprobe's, and helpers.bash sets variables
load ../helpers

@test "text, arrays and stacks are refused while any process that maps the file has a userfaultfd" {
	own lazy.static prog
	start ./prog userfaultfd wait
	local refusal="refusing to trace: process $target has a userfaultfd"
	for type in string 'string[2]' 'bytes[$arg2]' 'u8[3]'; do
		fails 1 "$refusal, and fetching text " uprobe "./prog:label n=\$arg2 text=\$arg1:$type" -- ./prog label
	done
	fails 1 "$refusal, and fetching the stack" uprobe -s ./prog:label -- ./prog label
	fails 1 "$refusal, and fetching the stack" uprobe --unwind --folded ./prog:label -- ./prog label
	fails 1 "$refusal" sdtprobe 'lazy:label@./prog text=arg1:string' -- ./prog label

	capture uprobe -o args './prog:label n=$arg2:u8 first=+0($arg1):char' -- ./prog label
	rows_are 'n=5 first="s"'
	capture uprobe --unsafe -o text './prog:label text=$arg1:string' -- ./prog label
	rows_are shelf
	own lazy.static other
	capture uprobe -o text './other:label text=$arg1:string' -- ./other label
	rows_are shelf
}

@test "a userfaultfd is found in a process whose main thread has ended" {
	own lazy.static prog
	start ./prog userfaultfd leave-to-thread
	eventually gone "$target"
	fails 1 "process $target has a userfaultfd" uprobe './prog:label $arg1:string' -- ./prog label
}

@test "the trace ends when a process that is not traced gets a userfaultfd" {
	own lazy.static prog
	start ./prog wait
	trace uprobe -p "$target" './prog:label $arg1:string'
	start ./prog userfaultfd wait
	local status=0
	finish || status=$?
	same $status 1
	has "disarmed: process $target has a userfaultfd" log
}

@test "a command that gets a userfaultfd runs on without the probes" {
	own lazy.static prog
	trace uprobe --no-header -o text './prog:label text=$arg1:string' -- ./prog label wait userfaultfd wait label
	eventually has '^waiting' log
	local command
	command=$(awk '/^waiting/ { print $2 }' log)
	started+=("$command")
	go "$command"
	eventually has "disarmed: process $command has a userfaultfd" log
	go "$command"
	finish
	same "$(cat rows)" shelf
}
