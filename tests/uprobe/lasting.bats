# --add, --del and --save: what outlives a run.
load ../helpers

clean_up() { uprobe --del 'lasting/*' >/dev/null 2>&1 || true; }
defined() { grep -oE '^p:lasting/[^ ]+' "$TRACEFS"/uprobe_events | cut -d / -f 2 | sort | xargs; }

# build FILE FUNCTION...
build() {
	{ printf 'void %s(void) {}\n' "${@:2}" && echo 'int main(void) {}'; } | gcc -x c -o "$1" -
}

# bats test_tags=kernel
@test "--del takes an event's further sites, but not the event of a function with such a name" {
	build one step step_2
	build two step
	uprobe --add --group lasting './one:step*' ./two:step
	same "$(defined)" 'step step_1 step_2'
	uprobe --del lasting/step
	same "$(defined)" step_2
}

# bats test_tags=kernel
@test "two --add at the same time define separate events" {
	build one fn_a{100..139}
	cp one two
	uprobe --add --group lasting './one:fn_*' >/dev/null &
	local other=$!
	uprobe --add --group lasting './two:fn_*' >/dev/null
	wait "$other"
	same "$(defined | tr ' ' '\n' | uniq | wc -l)" 80
}

# bats test_tags=kernel
@test "the link that an event is defined by leads to its file wherever --add is killed" {
	needs strace
	build 'my prog' first second
	for step in 2 3 4 5; do
		run -137 strace -o /dev/null -e inject=renameat:signal=KILL:when=$step \
			uprobe --add --group lasting '"./my prog":first' '"./my prog":second'
		flock cache true
		same "$(readlink cache/.snoopkit/links/*)" "$PWD/my prog"
		clean_up
	done
}

# bats test_tags=kernel
@test "perf shows the bytes of a string that --add defined" {
	needs perf
	echo 'void greet(char *s) {} int main(void) { char s[300] = "hi"; greet(s); }' | gcc -x c -o prog -
	# shellcheck disable=SC2016 # a fetch
	uprobe --add --group lasting './prog:greet s=$arg1:string'
	perf record -q -N -o data -e lasting:greet -- ./prog
	perf script -i data | has 's=.0x68,0x69,0' -
}

@test "--save refuses two definitions with one name, and stores neither" {
	build prog work other
	fails 2 'two definitions.*%work' uprobe --save ./prog:other ./prog:work ./prog:work%return
	fails 1 'nothing is saved' uprobe --dry-run %other
	uprobe --save ./prog:work 'r:work_done ./prog:work'
	uprobe --dry-run %work %work_done
}

@test "a saved function keeps what only its other names tell" {
	build prog work
	objcopy --add-symbol "outer.cold=.text:$((0x$(nm prog | awk '$3 == "work" { print $1 }') - \
		0x$(objdump -h prog | awk '$2 == ".text" { print $4 }'))),function" prog
	uprobe --save ./prog:work
	strip prog
	fails 1 'no return of its own' uprobe --dry-run r:./prog:%work
}

@test "a saved Go function that takes its arguments on the stack is not read from registers" {
	own deep prog
	# shellcheck disable=SC2016 # a fetch
	uprobe --save 'p:w ./prog:runtime.write1.abi0 fd=$arg1:s32'
	capture uprobe --dry-run %w@./prog
	has 'fd shows as \?' log
}
