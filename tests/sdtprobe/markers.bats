load ../helpers

# bats test_tags=kernel
@test "a marker shows under the documented header, by any of its names" {
	own markers.pie prog
	start ./prog wait pairs 2
	trace sdtprobe -p "$target" demo:pair %sdt_demo:pair 'd*:pai?@./prog' "demo:pair@$(build_id prog | cut -c 1-8)"
	go
	finish
	same "$(cat rows)" "$(printf '%-16s %-7s %-25s %s\n' COMM PID MARKER ARGS \
		prog "$target" demo:pair 'arg1=0 arg2=0' prog "$target" demo:pair 'arg1=1 arg2=-1')"
}

# bats test_tags=kernel
@test "each site has its own size and sign, from every compiler and linker" {
	for shape in pie nopie gc clang 32; do
		own markers.$shape prog
		capture sdtprobe -o args demo:site demo:forms -- ./prog sites forms
		rows_are arg1=-1 arg1=4294967295 arg1=-5 \
			'arg1=255 arg2=-2 arg3=-3 arg4=-22 arg5=2.5 arg6=0.1 arg7=281474976710655 arg8=4294967295'
	done
	capture sdtprobe demo:site -- ./prog
	has '^Tracing 3 occurrences of demo:site' log
}

# bats test_tags=kernel
@test "rare operand forms are read, and the rest are ? and keep their numbers" {
	own notes
	for reader in raw text; do
		capture sdtprobe --reader $reader -o args odd:forms -- ./notes
		rows_are 'arg1=-2 arg2=128 arg3=65534 arg4=18446744073709551614 arg5=-200 arg6=100 arg7=4294967295 arg8=? arg9=1 arg10=? arg11=?'
	done
	own markers.pie prog
	capture sdtprobe -o args demo:hard -- ./prog hard
	has 'arg2=\? arg3=7$'
	sdtprobe -l --sites demo:hard@./prog | has 'arg2:thread-local' -
}

# bats test_tags=everywhere
@test "a variable is used only if its name is unique, and known" {
	own notes
	objcopy --add-symbol twin=.data:0,local,object notes twice
	sdtprobe -l --sites odd:forms@./twice | has arg9:ambiguous-symbol -
	strip notes
	sdtprobe -l --sites odd:forms@./notes | has arg5:symbol-not-in-the-file -
}

# bats test_tags=everywhere
@test "arm64 operands are parsed by the file's machine" {
	own notes.arm64
	capture sdtprobe --dry-run odd:forms@./notes.arm64
	has ' arg1=%x0:x64 arg2=\+16\(%sp\):x64 arg3=\+0\(%x8\):x64 arg7=%x1:x64$'
	sdtprobe -l --sites ./notes.arm64 | has ' 7 .*arg4:index-register,arg6:symbol-not-in-the-file ' -
	fails 1 'another kind of machine' sdtprobe odd:forms@./notes.arm64
}

# bats test_tags=kernel
@test "odd names and moved notes work, and a site that is no nop is never probed" {
	own notes
	capture sdtprobe -o marker '*:*' -- ./notes
	rows_are odd:forms my-provider:dotted.name odd:zero_base odd:prelinked
	has 'skipped odd:inside .* not a nop' log
	has 'skipped odd:in_data .* outside the code' log
	fails 1 'no site of odd:inside can be probed' sdtprobe odd:inside -- ./notes
}

# bats test_tags=kernel
@test "labels, types, bounded strings and filters are as in uprobe" {
	own markers.pie prog
	capture sdtprobe --string-size 5 -o args 'demo:text s=arg1:string first=+0(arg1):char' 's != "skip"' -- \
		./prog text hello text skip text "$(printf 'y%.0s' {1..4094})"
	rows_are 's="hello" first="h"' 's="yyyyy\..." first="y"'
	capture sdtprobe -o args 'demo:pair arg2:x16 a=arg1' 'a == 1' -- ./prog pairs 3
	rows_are 'arg2=0xffff a=1'
}

# bats test_tags=kernel
@test "--until times from one marker to another, and a second beginning replaces the first" {
	own markers.pie prog
	capture sdtprobe -o marker,args,lat demo:begin --until demo:end --slower 100ms -- ./prog end begin 1 begin 2 sleep 100 end end
	has '^demo:begin +arg1=2 +[0-9]{6,}$'
	same "$(wc -l <rows)" 2
	has '1 of 2 were unfinished' log
	capture sdtprobe demo:begin --until demo:end --latency -- ./prog begin 1 end begin 2 end
	has '^demo:begin count=2 '
}

# bats test_tags=kernel
@test "a throw has the stack of its thrower" {
	own throw
	capture sdtprobe -o stack libstdcxx:throw -- ./throw
	has '^__cxa_throw;thrower(\.cold)?;passer;main'
}

# bats test_tags=kernel
@test "a semaphore is raised without a PID, in any section, and is back at zero after any exit" {
	for shape in nopie data; do
		own markers.$shape prog
		capture sdtprobe -o marker demo:guarded -- ./prog guarded
		rows_are demo:guarded
	done
	start ./prog wait semaphore wait semaphore
	trace sdtprobe -p "$target" demo:guarded
	go
	eventually waited 2
	kill -KILL "$tracer"
	eventually nothing_left
	go
	wait "$target"
	same "$(grep ^semaphore out)" $'semaphore 1\nsemaphore 0'
}

# bats test_tags=kernel
@test "a semaphore that cannot be raised is warned of: .bss, lld's shared page, an old kernel" {
	own markers.bss
	own markers.lld
	own markers.pie
	capture sdtprobe demo:guarded -- ./markers.bss guarded
	has 'semaphore of demo:guarded has no bytes in the file' log
	capture sdtprobe demo:guarded -- ./markers.lld guarded
	has 'shares a file page' log
	start ./markers.lld wait guarded
	trace sdtprobe -p "$target" -o marker demo:guarded
	go
	finish
	rows_are demo:guarded
	lacks semaphore log
	capture faulty 'REFUSE=\(0x' sdtprobe demo:guarded -- ./markers.pie guarded
	has 'cannot be raised' log
}

@test "listings equal readelf's, on every installed file with markers" {
	needs gawk
	sdtprobe --scan /usr/bin /usr/lib/x86_64-linux-gnu /usr/lib32 /usr/lib/jvm "$FIXTURES"
	sdtprobe -l --no-header -o file | sort -u >files
	[ "$(wc -l <files)" -gt 10 ]
	while read -r file; do
		[[ $file != */notes ]] || continue
		same "$(sdtprobe -l --sites --no-header -o marker,addr,sem,operands "$file" | tr -s ' ' | sort)" \
			"$(readelf -n "$file" | gawk '/Provider:/ { provider = $2 } / Name:/ { name = $2 }
				/Location:/ { at = strtonum($2); sem = strtonum($6) ? "yes" : "no" }
				/Arguments:/ { $1 = ""; printf "%s:%s 0x%x %s%s\n", provider, name, at, sem, (NF > 1 ? $0 : " \"\"") }' | sort)"
	done <files
}

@test "-l lists a file or a process, one row for each marker" {
	own markers.pie prog
	capture sdtprobe -l ./prog
	same "$(head -n 1 rows | tr -s ' ')" 'MARKER SITES NARGS SEM STATE FILE'
	has "^demo:site +3 +1 yes +available +$PWD/prog$"
	start ./prog wait
	same "$(sdtprobe -l -p "$target")" "$(cat rows)"
}

@test "bad usage and missing markers are explained" {
	own markers.pie prog
	fails 2 PROVIDER:NAME sdtprobe pair
	fails 2 'no arg3: it has 2' sdtprobe --dry-run 'demo:pair@./prog arg3'
	fails 2 'no field "arg20"' sdtprobe --dry-run 'demo:*@./prog' 'arg20 == 1'
	fails 1 'has no marker demo:query-start' sdtprobe --dry-run demo:query-start@./prog
	fails 2 'A --until B' sdtprobe --latency demo:begin@./prog
	fails 2 'another marker' sdtprobe --dry-run --latency demo:begin@./prog --until demo:begin
	fails 1 'has no marker demo:none; list' sdtprobe --dry-run demo:none@./prog
	fails 1 'scan' sdtprobe --dry-run demo:pair
}

# bats test_tags=kernel
@test "--nested times the outer span as well" {
	own markers.pie prog
	capture sdtprobe -o args demo:begin --until demo:end --nested --slower 0us -- ./prog begin 1 begin 2 end end end
	rows_are arg1=2 arg1=1
	lacks unfinished log
}

@test "operands in Intel syntax mean what they do in AT&T's" {
	needs markers.intel
	for build in pie intel; do
		sdtprobe -l --no-header -o marker,nargs "$FIXTURES/markers.$build" >$build
	done
	diff pie intel
	capture sdtprobe --dry-run "demo:*@$FIXTURES/markers.intel"
	lacks '=@0x[0-9a-f]{1,2}:'
}
