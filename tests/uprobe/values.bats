# bats file_tags=kernel
# shellcheck disable=SC2016,SC2154 # $arg1 is uprobe's, and helpers.bash sets variables
load ../helpers

@test "a row at the return says which memory was read at the call" {
	own misread prog
	capture uprobe -o args 'r:./prog:stamp sheet=$arg1:string first=+0($arg1):u8 at=$arg1 $retval:char' -- ./prog stamp
	has 'sheet="blank" first=98 '
	same "$(grep -o '[a-z]* is read at the call' log)" $'sheet is read at the call\nfirst is read at the call'
	capture uprobe --slower 1ns './prog:stamp sheet=$arg1:string' -- ./prog stamp
	has 'sheet is read at the call' log
	capture uprobe './prog:stamp sheet=$arg1:string' -- ./prog stamp
	lacks 'at the call' log
}

@test "a buffer that a well-known function fills is refused in a row at its return" {
	local definition
	for definition in 'read got=$arg2:string' '__read got=$arg2:bytes[8]' 'fstat got=+48($arg2):u64' \
		'readv got=+0(+0($arg2)):string' 'pread6[4] got=$arg2:u8[4]'; do
		fails 1 'got cannot be shown: it is read at the call, before .* fills it' uprobe --dry-run "r:libc:$definition"
	done
	fails 1 'got cannot be shown' uprobe --dry-run --slower 1ms 'libc:read got=$arg2:string'
	for definition in 'r:libc:read $arg2' 'r:libc:readv room=+8($arg2):u64' 'r:libc:stat $arg1:string' 'libc:read $arg2:string'; do
		capture uprobe --dry-run "$definition"
	done
}

@test "a number behind a pointer that cannot be read is unknown, and a real zero is not" {
	own misread prog
	start ./prog wait weigh 0 weigh 4096 wait
	trace uprobe -p "$target" -o args './prog:weigh grams=+0($arg1):s32'
	go
	eventually has 'grams=\?'
	stop
	rows_are grams=0 'grams=?'
}
