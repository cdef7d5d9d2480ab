# bats file_tags=kernel,host
# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

@test "a call and its return show under the documented header" {
	own calls.pie prog
	start ./prog wait add 2 -5
	trace uprobe -p "$target" 'p:prog:add a=$arg1:s32 b=%si:s32 $arg1:u8' 'r:prog:add $retval:s32'
	go
	finish
	same "$(cat rows)" "$(printf '%-16s %-7s %-20s %s\n' COMM PID FUNC ARGS \
		prog "$target" add 'a=2 b=-5 arg3=2' prog "$target" add%return arg1=-3)"
}

@test "every kind of fetch gives the same values through both readers" {
	own calls.pie prog
	for reader in raw text; do
		capture uprobe --reader $reader -o args 'p:./prog:eight $arg6 $arg7:u8 $stack2:u64 k=\42:u8 c=$comm t=\"hi"' \
			'p:./prog:take_item id=+0(%di):s16 f=+2(%di):u8[3] b=+4(%di):b4@4/8 n=+0(+8(%di)):string w=+0($arg2):string[2] l=+u0(+8(%di)):char' \
			-- ./prog eight item one 'two 2'
		rows_are 'arg1=0x6 arg2=7 arg3=8 k=42 c="prog" t="hi"' 'id=-7 f={1,2,165} b=10 n="widget" w={"one","two 2"} l="w"'
	done
}

@test "a string of any length gives a row, cut and marked if need be" {
	own calls.pie prog
	capture uprobe -o s 'p:./prog:echo s=+0($arg1):string' -- ./prog sized 256 sized 257 sized 4094 sized 1048576
	local full
	full=$(printf 'x%.0s' {1..256})
	rows_are "$full" "$full\\..." "$full\\..." "$full\\..."
	capture uprobe --string-size 3000 -o s 'p:./prog:echo s=+0($arg1):string' -- ./prog sized 2999 sized 4094
	same "$(awk 'NR > 1 { print length }' rows)" $'2999\n3004'
}

@test "what cannot be read is ?, unlike an empty string" {
	own calls.pie prog
	capture uprobe -o args 'p:./prog:echo +0($arg1):string' 'p:./prog:take_item +0(%di):s16 +0(+8(%di)):string' -- \
		./prog item a b null echo '' edge sleep 500
	rows_are 'arg1=-7 arg2="widget"' 'arg1=?' 'arg1=? arg2=?' 'arg1=""' 'arg1="edge"' 'arg1=?'
}

@test "a traced string cannot forge an argument or a row, in text or JSON" {
	needs jq
	own calls.pie prog
	capture uprobe -o args 'p:./prog:echo s=+0($arg1):string' -- ./prog echo $'a" b="\n\e'
	rows_are 's="a\x22 b=\x22\x0a\x1b"'
	capture uprobe --json 'p:./prog:echo S=+0($arg1):string p=\16' -- ./prog echo 'a"b'
	same "$(jq -c '[.func, .args]' rows)" '["echo",{"s":"a\"b","p":"0x10"}]'
}

@test "filters test numbers and strings, and count what they cannot judge" {
	own calls.pie prog
	capture uprobe -o a 'p:./prog:add a=$arg1:s32 b=$arg2:u32' '(a < 0 || a >= 8) && !(b & 2) && comm == "prog"' -- \
		./prog add -1 0 add 3 0 add 8 1 add 9 2
	rows_are -1 8
	capture uprobe --string-size 4 -o s --filter 's ~ "ab*" || s ~ "*z"' 'p:./prog:echo s=+0($arg1):string' -- \
		./prog echo ab echo no echo abcdef echo cut-here-z null
	rows_are ab 'abcd\...'
	has '2 rows that a filter could not judge' log
}

@test "32-bit arguments come from the stack" {
	own calls.32 prog
	capture uprobe -o args 'p:./prog:add $arg1:s32 $arg2' 'r:./prog:add $retval:s32' -- ./prog add -2 5
	rows_are 'arg1=-2 arg2=0x5' arg1=3
}

@test "--compat prints the kernel's layout, with -H and -s" {
	own calls.nopie prog
	start ./prog wait add 1 2
	trace uprobe --compat -FHs -p "$target" 'r:sum ./prog:add pid=$retval:u8'
	go
	finish
	has "^Tracing uprobe sum \\(r:sum $PWD/prog:0x[0-9a-f]+ pid=.retval:u8\\)\\. Ctrl-C to end\\.$"
	has '^# +TASK-PID'
	has "^ +prog-$target +\\[00.\\] .... +[0-9]+\\.[0-9]{6}: sum: \\(0x40[0-9a-f]+ <- 0x40[0-9a-f]+\\) pid=3$"
	has ': <user stack trace>$'
	has '^ =>  <000000000040[0-9a-f]{4}>$'
	same "$(tail -n 2 rows)" $'\nEnding tracing...'
}

@test "-v prints the kernel's format" {
	own calls.pie prog
	capture uprobe -v -p $$ 'p:./prog:add first=$arg1:s32'
	has 'field:s32 first;'
}

@test "without shared events or arrays, as on old kernels, rows are the same" {
	own calls.pie prog
	capture faulty 'REFUSE=\\|\[' uprobe -o func,args 'p:./prog:twin $arg1:u8' 'p:./prog:echo +0($arg1):string' -- ./prog twins echo 'a longer string'
	rows_are 'twin arg1=1' 'twin arg1=2' 'echo arg1="a longer string"'
	own many
	fails 1 'limit is 512 sites' faulty 'REFUSE=__site' uprobe 'p:./many:f10*' -- ./many
}

@test "a kernel without uprobes, and its reason for a refusal, are named" {
	own calls.pie prog
	fails 1 'no uprobes' faulty HIDE=uprobe_events uprobe p:./prog:add -- ./prog
	fails 1 'kernel refused a probe' faulty REFUSE=^p: uprobe p:./prog:add -- ./prog
}

@test "@+OFFSET reads relative to the file, from each site" {
	own calls.pie prog
	capture uprobe -o magic 'p:./prog:add magic=@+1:char' 'p:./prog:echo magic=@+2:char' -- ./prog add 1 1 echo x
	rows_are E L
	capture uprobe -o magic 'r:./prog:add magic=@+1:char' -- ./prog add 1 1
	rows_are E
}
