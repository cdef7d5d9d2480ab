# bats file_tags=kernel,host
# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

@test "arguments and result stand on one row, and a filter may test both" {
	own calls.pie prog
	for how in '--returns instructions' '--returns kernel' '--reader text'; do
		# shellcheck disable=SC2086 # an option and its value
		capture uprobe $how -o func,args 'add a=arg1:s32 sum=retval:s32 b=$arg2:s32' 'sum != 0 && a > 1' -- \
			./prog add 2 -2 add 2 3 add 1 1
		rows_are 'add%return a=2 sum=5 b=3'
	done
}

@test "under --slower, a p: and an r: on one function give one row" {
	own calls.pie prog
	capture uprobe --slower 0us -o func,args 'p:./prog:add $arg1:s32' 'r:prog:add $retval:s32' -- ./prog add 2 3
	rows_are 'add%return arg1=2 arg2=5'
	lacks unfinished log
}

@test "every spelling of a definition means the same" {
	own calls.pie prog
	for spelling in 'r:./prog:add v=$retval:u8' 'uretprobe:./prog:add v=$retval:u8' './prog:add v=retval:u8' \
		'add v=$retval:u8' 'r:add v=$retval:u8' 'p:add%return v=retval:u8' '"./prog":"add"%return v=retval:u8'; do
		capture uprobe -o func,v "$spelling" -- ./prog add 2 3
		rows_are 'add%return 5'
	done
	capture uprobe -o func,args 'p:add arg2:u8' 'uprobe:sum add arg1:u8' -- ./prog add 2 3
	same "$(tail -n +2 rows | tr -s ' ' | sort)" $'add arg1=3\nsum arg1=2'
}

@test "without a file, a function is the one that the program really calls" {
	own libeach.so
	own libother.so
	own unwinds
	capture uprobe --dry-run inner -- ./unwinds
	has libeach.so:
	LD_PRELOAD=$PWD/libother.so capture uprobe --dry-run inner -- ./unwinds
	has libother.so:
	fails 1 'neither .*/unwinds nor its libraries' uprobe --dry-run no_such_function -- ./unwinds
	fails 2 'nothing says which file' uprobe --dry-run inner
}

@test "bytes[] shows text of a given length as it was at the call, whatever that length is" {
	own exits.pie prog
	for reader in raw text; do
		capture uprobe --reader $reader --string-size 8 -o args 'r:./prog:fill all=$arg1:bytes[$arg2] two=$arg1:bytes[2]' -- \
			./prog fill 6 fill 0 fill 0x7fffffffffff fill -1 fill 0xffffffff
		rows_are 'all="ab\x00cd\x0a" two="ab"' 'all="" two="ab"' 'all="ab\x00cd\x0aef\..." two="ab"' \
			'all=? two="ab"' 'all=? two="ab"'
	done
	fails 2 'buffer that the function fills cannot be shown' uprobe --dry-run './prog:fill $arg1:bytes[$retval]'
	fails 2 'bytes needs a length' uprobe --dry-run './prog:fill $arg1:bytes'
}

@test "bytes[] that run into memory which cannot be read are unknown" {
	own calls.pie prog
	capture uprobe -o args './prog:echo $arg1:bytes[8]' -- ./prog edge
	rows_are 'arg1=?' 'arg1=?'
}

@test "@NAME reads a variable, at the call and at the return" {
	for shape in pie static 32; do
		own exits.$shape prog
		capture uprobe -o func,args 'p:./prog:choose @counter:u32 @counter+1:u8' 'r:./prog:bump @counter:u32' -- ./prog choose 0 bump
		rows_are 'choose arg1=41 arg2=0' 'bump%return arg1=42'
		capture uprobe --returns kernel -o args 'r:./prog:bump @counter:u32' -- ./prog bump
		rows_are arg1=42
	done
	fails 1 'no global variable "absent"' uprobe --dry-run './prog:bump @absent'
}

@test "a filter's field that only some probes have lets the others' hits pass" {
	own calls.pie prog
	capture uprobe -o func,args './prog:add a=arg1:s32' './prog:echo s=arg1:string' ./prog:leaf '!(a < 5) && s != "no"' -- \
		./prog add 1 1 add 7 1 echo no echo yes stack 1
	rows_are 'add a=7' 'echo s="yes"' leaf
}

@test "a value that is not where its type says is ?, with the reason" {
	own calls.pie prog
	capture uprobe -o args 'r:./prog:add $arg1:f64 $retval:f32' -- ./prog add 1 1
	rows_are 'arg1=? arg2=?'
	has 'arg1 shows as \?: a float travels in a register' log
	own calls.32 prog
	capture uprobe -o args 'r:./prog:add $retval:s64' -- ./prog add 1 1
	rows_are 'arg1=?'
}

@test "a comparison that can never hold is refused" {
	own calls.pie prog
	for test in 'u == -1' 'u != -1' 'u > 0x100000000' 'u & 0x100000000' 's == 200' 's < -200' 'c == "ab"'; do
		fails 2 'unsigned|beyond it|one character' uprobe --dry-run './prog:add u=arg1:u32 s=arg2:s8 c=arg1:char' "$test"
	done
	uprobe --dry-run './prog:add u=arg1:u32 s=arg2:s8 x=arg1' 'u <= 0x100000000 && s > -200 && s == -128 && x == -1'
}

@test "a trace without rows ends with the likeliest reason" {
	own calls.pie prog
	own exits.pie other
	capture uprobe ./prog:add -- ./prog echo x
	has 'no probe fired: there was no call' log
	capture uprobe './prog:add a=arg1:u8' 'a == 9' -- ./prog add 1 1
	has 'none of 1 hit passed the filter' log
	capture uprobe --slower 100s ./prog:add -- ./prog add 1 1
	has 'all faster than' log
	capture uprobe -n nobody ./prog:add -- ./prog add 1 1
	has 'only in tasks that are not selected' log
	start ./other wait
	capture uprobe -d 0.01 -p "$target" ./prog:add
	has "process $target had not loaded .*/prog" log
	capture uprobe ./prog:add -- ./prog add 1 1
	lacks 'no rows|no probe' log
}

@test "code that was moved off its file is said to be out of a probe's reach" {
	own places.pie
	start ./places.pie
	capture uprobe -d 0.01 -p "$target" moved
	has "process $target has moved the code of .*/places.pie off its file" log
	has 'no probe fired: see the warning above' log
}
