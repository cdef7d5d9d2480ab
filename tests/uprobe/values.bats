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

# bats test_tags=host
@test "floats in memory are filtered, summed and drawn" {
	echo 'void f(double *x) {} int main(void) { for (double x = -1; x < 4; x += 1.25) f(&x); }' | gcc -o prog -x c -
	local probe='./prog:f x=+0($arg1):f64'
	capture uprobe -o x "$probe" 'x <= 0.25' -- ./prog
	rows_are -1 0.25
	capture uprobe --sum x "$probe" -- ./prog
	rows_are '4 3.5 f'
	capture uprobe --sum x --json "$probe" -- ./prog
	has '"sum":3.5,'
	capture uprobe --hist x "$probe" -- ./prog
	has 'count=4 .*max=2.75$'
}

# bats test_tags=host
@test "a generic Go method has its receiver and its arguments, past the dictionary" {
	needs gofmt
	printf '%s\n' 'package main' 'type Box[T any] struct { n int; t T }' \
		'//go:noinline' 'func (b *Box[T]) Put(a, c int) int { return b.n + a + c }' \
		'func main() { b := &Box[int]{n: 7}; println(b.Put(8, 9)) }' >main.go
	GO111MODULE=off GOCACHE=$TOP/build/go-cache command go build -o prog
	capture uprobe -o args './prog:main.*.Put n=+0($arg1):s64 a=$arg2:s64 c=$arg3:s64' -- ./prog
	rows_are 'n=7 a=8 c=9'
	capture uprobe --dry-run './prog:main.*.Put s=$arg2:string'
	has 'which a Go string lacks' log
}

# bats test_tags=host
@test "--add writes bit fields, arrays and the task's name as the kernel spells them" {
	own calls.pie prog
	capture uprobe --add --dry-run './prog:add b=+0($arg1):b4@8/32 a=+0($arg2):u16[3] c=$comm'
	has ' b=\+0\(%di\):b4@8/32 a=\+0\(%si\):u16\[3\] c=\$comm$'
}
