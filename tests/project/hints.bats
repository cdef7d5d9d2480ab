# A command in a message can be pasted into a shell, whatever names it holds.
load ../helpers

@test "a shell reads back the very words of a hint" {
	local words=("$HOSTILE" '' "it's" '~' 'a=b' '#' '{a,b}' '!x' '\x41' $'\\x41\n' '設定' $'\xe2\x80\xae')
	for byte in {1..255}; do
		printf -v byte '\\x%02x' "$byte"
		printf -v byte '%b1' "$byte"
		words+=("$byte")
	done
	capture "$BIN/unit/quoted" printf '%s\0' "${words[@]}"
	follow_hint 'run: '
	printf '%s\0' "${words[@]}" | cmp - rows
}

@test "a shell without \$'...' runs no part of a name either" {
	needs dash
	capture "$BIN/unit/quoted" echo "$HOSTILE"
	dash -c "$(sed 's/.*run: //' log)" >rows
	has 'touch pasted'
	[ ! -e pasted ]
}

@test "the hint to list a file's functions or markers lists that file, whatever its name" {
	own markers.pie "$HOSTILE"
	ln -s "$HOSTILE" prog
	fails 1 'has no function' uprobe --dry-run ./prog:absent
	follow_hint 'functions with: '
	has '^main$'
	fails 1 'has no marker' sdtprobe --dry-run no:such@./prog
	follow_hint 'markers with: '
	same "$(<rows)" "$(sdtprobe -l ./prog)"
}

@test "that hint finds a file that only the process still has" {
	own markers.pie "$HOSTILE"
	start "./$HOSTILE" wait
	rm "$HOSTILE"
	fails 1 'has no function' uprobe --dry-run "/proc/$target/exe:absent"
	follow_hint 'functions with: '
	has '^main$'
	fails 1 'has no marker' sdtprobe --dry-run "no:such@/proc/$target/exe"
	follow_hint 'markers with: '
	has available
}

@test "the hint to probe the library that comes first names it as a definition" {
	own calls.pie prog
	own libtwin.so "$HOSTILE"
	own libtwin.so libsecond.so
	ln -s "$HOSTILE" libfirst.so
	local name command=(env LD_PRELOAD='./libfirst.so ./libsecond.so' ./prog)
	name=$(nm -D --defined-only libsecond.so | awk '$2 == "T" { print $3; exit }')
	capture uprobe --dry-run "./libsecond.so:$name" -- "${command[@]}"
	sed -i 's/probe this instead: /&uprobe --dry-run /' log
	follow_hint 'probe this instead: '
	same "$(<rows)" "$(uprobe --dry-run "./libfirst.so:$name")"
}

@test "underscores are advised for a marker's dashes only if that marker exists" {
	printf '#include <sys/sdt.h>\nint main(void) { DTRACE_PROBE(app, job__done); }\n' | gcc -x c -o prog -
	fails 1 'as in app:job__done$' sdtprobe --dry-run app:job-done -- ./prog
	fails 1 "as in 'a\\*:job__done'\$" sdtprobe --dry-run 'a*:job-done@./prog'
	fails 1 'has no marker app:job-lost; list' sdtprobe --dry-run app:job-lost@./prog
}

@test "a marker in bpftrace's spelling needs no hint" {
	printf '#include <sys/sdt.h>\nint main(void) { DTRACE_PROBE1(usdt, done, 7); }\n' | gcc -x c -o a@b -
	for marker in usdt:./a@b:usdt:done usdt:./a@b:done usdt::usdt:done 'usdt:*:done' usdt:done usdt:done@./a@b; do
		same "$(sdtprobe --dry-run "$marker n=arg1" -- ./a@b)" "$(sdtprobe --dry-run '*:done@./a@b n=arg1')"
	done
}
