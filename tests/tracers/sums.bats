# bats file_tags=kernel,host
# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

@test "--sum adds a column up for each distinct row, largest sum first, and --top cuts the list" {
	own calls.pie prog
	local calls=(./prog add 1 10 add 1 -3 add 2 100 add 3 -50 add 1 0)
	capture uprobe --sum b -o a './prog:add a=arg1:u8 b=arg2:s32' -- "${calls[@]}"
	same "$(tr -s ' ' <rows)" $'COUNT SUM A\n1 100 2\n3 7 1\n1 -50 3'
	capture uprobe --sum B --top 1 --json './prog:add b=arg2:s32' -- "${calls[@]}"
	same "$(cat rows)" '{"count":5,"sum":57,"func":"add"}'
	capture uprobe -c --top 1 -o a './prog:add a=arg1:u8' -- "${calls[@]}"
	rows_are '3 1'
}

@test "a sum does not overflow, and leaves out and counts what is unknown" {
	own calls.pie prog
	capture uprobe --sum n './prog:add n=\0xffffffffffffffff:u64' './prog:echo n=\-9223372036854775808:s64' -- \
		./prog adds 3 echo a echo b echo c
	rows_are '3 55340232221128654845 add' '3 -27670116110564327424 echo'
	capture uprobe --sum id './prog:take_item id=+0(arg1):s16' -- ./prog item a b null item a b
	rows_are '2 -14 take_item'
	has 'left out 1 row whose id was unknown' log
}

# bats test_tags=paths
@test "naming LAT times the calls, and their sum keeps what each row would round away" {
	own calls.pie prog
	capture uprobe --sum lat ./prog:nap ./prog:add -- ./prog nap 20 1 nap 30 1 add 1 1
	[ "$(awk '$3 == "nap" && $1 == 2 { print $2 }' rows)" -ge 50000 ]
	capture opensnoop --sum LAT -o FILE --top 1 -f /dev/null -- opener loop 200 /dev/null /dev/null
	[ "$(awk '$3 == "/dev/null" { print $2 }' rows)" -gt 0 ]
	own markers.pie marked
	capture sdtprobe demo:begin --until demo:end --sum LAT -o arg1 -- ./marked begin 1 end begin 2 sleep 50 end
	[ "$(awk '$3 == 2 { print $2 }' rows)" -ge 50000 ]
}

@test "--hist draws any number, once or for each distinct row of -o" {
	own calls.pie prog
	local calls=(./prog add 1 4096 add 1 4096 add 1 20000 add 2 -3 add 2 0)
	capture uprobe --hist b './prog:add a=arg1:u8 b=arg2:s32' -- "${calls[@]}"
	same "$(cut -d '|' -f 1 rows | tr -s ' ' | sed -E 's/^ | $//g' | grep -v ' 0$')" 'b count=5 median=4096 p99=20000 max=20000
-4 .. -2 1
0 .. 1 1
4096 .. 8192 2
16384 .. 32768 1'
	has '^ +8192 \.\. 16384 +0 \| +\|$'
	capture uprobe --hist b -o a --json './prog:add a=arg1:u8 b=arg2:s32' -- "${calls[@]}"
	same "$(cat rows)" '{"args":{"a":1},"count":3,"median":4096,"p99":20000,"max":20000,"buckets":[{"from":4096,"count":2},{"from":16384,"count":1}]}
{"args":{"a":2},"count":2,"median":-3,"p99":0,"max":0,"buckets":[{"from":-4,"count":1},{"from":0,"count":1}]}'
}

@test "--sum weighs folded stacks" {
	own calls.pie prog
	capture uprobe --folded --sum depth './prog:outer depth=arg1:u8' -- ./prog stack 3 stack 4
	has ';main;(act;)?outer 7$'
}

@test "with -i, each report has its own sums" {
	own calls.pie prog
	start ./prog wait add 5 0 wait add 7 0
	trace uprobe -p "$target" -i 0.05 --json --sum a './prog:add a=arg1:u8'
	go
	eventually has '"sum":5,'
	eventually waited 2
	go
	finish
	has '^\{"interval":[0-9]+,"count":1,"sum":7,"func":"add"\}$'
	same "$(wc -l <rows)" 2
}

@test "a column that is not a number cannot be measured" {
	own calls.pie prog
	fails 2 'FILE is not a number' opensnoop --sum FILE
	fails 2 's is not a number.*these are: LAT n$' uprobe --hist s './prog:echo s=arg1:string n=arg1'
	fails 2 'no column "size"' uprobe --sum size ./prog:add
	fails 2 '--top needs -c' opensnoop --top 3
	fails 2 'cannot go with --sum' opensnoop --hist LAT --sum LAT
	fails 2 'only one column' opensnoop --sum FD --sum LAT
}

@test "PPID is the parent, unless a label has that name" {
	own calls.pie prog
	start ./prog wait forks 1
	trace uprobe -p "$target" --children -o ppid ./prog:add
	go
	finish
	rows_are "$target"
	capture uprobe -o ppid,sum './prog:add ppid=arg1:u8 sum=arg2:u8' -- ./prog add 1 2
	rows_are '1 2'
}

# bats test_tags=paths
@test "digits just after -p are more PIDs" {
	start opener wait open /first
	local first=$target
	start opener wait open /second
	trace opensnoop -o file -p "$first" "$target" '^/(first|second)'
	go "$first"
	eventually has /first
	go
	finish
	rows_are /first /second
}
