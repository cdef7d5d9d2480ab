# bats file_tags=kernel,guest
load ../helpers

@test "odd arguments are whole and stay apart, through either reader and in JSON" {
	own execer prog
	local odd=('two words' '' '?' $'a\nb="c"' 設定 $'\xff\\' '')
	for reader in raw text; do
		capture execsnoop --reader $reader -o args -- ./prog "${odd[@]}"
		rows_are './prog two\x20words "" \x3f a\x0ab="c" 設定 \xff\x5c ""'
		lacks 'lost|left out' log
	done
	capture execsnoop --json -o args 'two words' -- ./prog "${odd[@]:0:3}"
	same "$(<rows)" '{"args":["./prog","two words","","?"]}'
}

@test "arguments come from a thread, execveat, a script, 32 bits and an untouched page" {
	own execer prog
	own execer.32 prog32
	echo '#!./prog untouched' >script && chmod +x script
	capture execsnoop -o args -- ./prog thread ./prog32 at ./prog32 bare ./prog 1
	rows_are './prog thread ./prog32 at ./prog32 bare ./prog 1' './prog32 at ./prog32 bare ./prog 1' \
		'./prog32 bare ./prog 1' './prog 1'
	capture execsnoop -o file,args -- ./script
	rows_are './script ./prog untouched ./script' './prog ./prog #!./prog\x20untouched\x0a'
}

@test "the limit is exact, and what is cut is marked" {
	own execer prog
	local fits
	fits=$(printf '%0992d' 7)
	# shellcheck disable=SC2016 # for the inner shell
	capture execsnoop -o args -n '^prog$' -- sh -c './prog $1; ./prog $1 ""; ./prog ${1}8; ./prog ${1}89 x
		./prog $(printf %0131000d 0); ./prog $(seq 20000)' - "$fits"
	rows_are "./prog $fits" "./prog $fits \\..." "./prog ${fits}8\\..." "./prog ${fits}8\\... \\..." \
		"./prog $(printf %0993d 0)\\..." "./prog $(seq -s ' ' 275) 2\\... \\..."
	capture execsnoop -o args 'x$' -- ./prog "$fits" x
	rows_are
	has 'left out 1 row that a filter could not judge' log
}

@test "--args-size joins its parts, through either reader and with the oldest syntax" {
	own execer prog
	# shellcheck disable=SC2046 # a list of numbers
	for reader in raw text; do
		capture execsnoop --reader $reader --args-size 4400 -o args -- ./prog $(seq 1000)
		rows_are "./prog $(seq -s ' ' 1000)"
	done
	capture faulty REFUSE=ustring execsnoop -o args -- ./prog a b
	rows_are './prog a b'
}

# Such a fetch fails for a 32-bit program, whose new stack begins above its own addresses.
@test "arguments that the kernel cannot read are unknown, not stale" {
	own execer prog
	own execer.32 prog32
	capture faulty REFUSE=ustring execsnoop -o args -- ./prog exec ./prog32 a
	rows_are './prog exec ./prog32 a' '? \...'
}

@test "each of many short programs has its arguments" {
	own execer prog
	capture execsnoop -w listed --no-header -o args 'short [0-9]' -- ./prog many "${PROGRAMS:-200}" ./prog short
	same "$(<listed)" "$(seq -f './prog short %.0f' 0 $((${PROGRAMS:-200} - 1)))"
}

@test "the arguments are those that strace sees" {
	needs strace
	own execer prog
	capture execsnoop --json -o args -n '^prog$' -- strace -f -qq -s 99 -o seen -e trace=execve \
		./prog exec ./prog many 3 ./prog 'a b' '' '"'
	same "$(sed 's/^{"args"://; s/}$//' rows)" "$(grep -o '\[".*"\]' seen | sed 's/", "/","/g')"
	same "$(wc -l <rows)" 5
}

@test "an argument of about a page leaves its row in place" {
	own execer prog
	for reader in raw text; do
		# shellcheck disable=SC2016 # for the inner shell
		capture execsnoop --reader $reader -c -o args -n '^prog$' -- sh -c \
			'for n in $(seq 4990 12 5098); do ./prog "$(printf "%0${n}d\n." 0)"; done'
		rows_are "10 ./prog $(printf %0993d 0)\\..."
		lacks 'lost|left out' log
	done
}

@test "a 32-bit program's failure and status are seen" {
	own execer.32 prog
	capture execsnoop -x -o err,file -- ./prog exec ./missing
	rows_are 'ENOENT ./missing'
	capture execsnoop --exits -o status -- sh -c './prog exit 3; true'
	rows_are 3 0
}

@test "the whole machine is traced, but not the tracer's own sample" {
	own execer prog
	trace execsnoop -o args
	./prog anyone
	stop
	has '^\./prog anyone$'
	lacks '^execsnoop'
}
