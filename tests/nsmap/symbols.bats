load ../helpers

names() { nsmap sym --no-header -o symbol,offset "$@" | tr -s ' '; }
clean_up() { rm -f "/tmp/perf-${target:-none}.map"; }

@test "addresses are named in every linker's layout, and a gap gives file and offset" {
	for shape in pie nopie static gold lld; do
		own calls.$shape prog
		start ./prog addresses wait
		rm prog
		same "$(names -p "$target" "$(printed add)" "$(printed far)" "$(printf %X $(($(printed add) + 1)))")" $'add 0x0\nfar 0x0\nadd 0x1'
		nsmap sym -p "$target" "$(printed gap)" 0x10 >rows
		has "^$(printed gap) +\\? +0x[0-9a-f]{3,5} +$PWD/prog$"
		has '^0x10 +\? +\? +\?$'
	done
	own calls.32
	start ./calls.32 addresses wait
	same "$(names -p "$target" "$(printed add)" "$(printed puts)")" $'add 0x0\nputs 0x0'
}

@test "the mapped file is used: under chroot, with a mount namespace or without" {
	needs_root
	mkdir jail
	own calls.static jail/prog
	for wrapper in env 'unshare -m'; do
		# shellcheck disable=SC2086 # a command and its option
		start $wrapper chroot jail /prog addresses wait
		nsmap sym -p "$target" "$(printed add)" | has ' add +0x0 +/prog$' -
	done
}

@test "libraries that were replaced, oddly named or put in a memfd are read as mapped" {
	own calls.pie prog
	for name in 'lib one.so' 'lib (deleted)'; do
		own libtwin.so "$name"
		start ./prog load "./$name" wait
		nsmap sym --json -p "$target" "$(printed plugin)" | grep -F "\"symbol\":\"call_other_twin\",\"offset\":\"0x0\",\"file\":\"$PWD/$name\""
	done
	needs_root
	own calls.lld new && mv new "$name"
	same "$(names -p "$target" "$(printed plugin)")" 'call_other_twin 0x0'
	start ./prog memfd "$FIXTURES/libtwin.so" wait
	same "$(names -p "$target" "$(printed plugin)")" 'call_other_twin 0x0'
}

@test "a debug file that exists only in the container is used, and maps says so" {
	own calls.static app
	split_debug app
	local id
	id=$(build_id app)
	mkdir -p image/bin "image/usr/lib/debug/.build-id/${id:0:2}"
	mv app image/bin
	mv app.debug "image/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	container box app addresses wait
	same "$(names --container box "$(printed add)")" 'add 0x0'
	nsmap maps -p "$target" | has "^0x400000 +0x[0-9a-f]+ +$id debug +/bin/app$" -
}

@test "a debug file under the path from before /lib led into /usr is used" {
	own calls.static app
	split_debug app
	objcopy --remove-section .gnu_debuglink --add-gnu-debuglink app.debug app
	mkdir -p image/usr/bin image/usr/lib/debug/bin
	ln -s usr/bin image/bin
	mv app image/usr/bin
	mv app.debug image/usr/lib/debug/bin
	container box app addresses wait
	same "$(names --container box "$(printed add)")" 'add 0x0'
}

@test "as a filter it answers each line before the next comes" {
	own calls.pie prog
	start ./prog addresses wait
	mkfifo input
	exec 4<>input
	background sh -c 'exec nsmap sym -o symbol <input' >rows 4>&-
	for name in far add; do
		echo "$target $(printed $name)" >&4
		eventually has "^$name"
	done
	rows_are far add
}

@test "input may have a title, CRLF, blank lines, commas, any case, or perf's call chains" {
	own calls.pie prog
	start ./prog addresses wait
	local add far
	add=$(printed add) far=$(printed far)
	printf '\xef\xbb\xbfPID,IP\r\n\r\n%s,"%s"\r\n  %s/1\t%s \n%s \n\t%s\n\t%s\n\n%s %s' \
		"$target" "${add^^}" "$target" "${far#0x}" "$target" "${add#0x}" "${far#0x}" "$target" "$add" >input
	same "$(names <input | cut -d ' ' -f 1 | xargs)" 'add far add far add'
	run -1 --separate-stderr nsmap sym --no-header -o symbol <<<"$target $add"$'\nnonsense\n'"$add"$'\n'"$target $far"
	same "$output" $'add\nfar'
	[[ $stderr == *'line 2 is neither'*'line 3 has an address and no PID'* ]]
	fails 1 'limit of 1048576' capped nsmap sym --no-header </dev/zero
}

@test "--annotate keeps the text, and names pass through c++filt" {
	needs c++filt
	own calls.pie prog
	objcopy --redefine-sym add=_ZN5space3addEii --strip-symbol add_alias prog
	start ./prog addresses wait
	printf 'crash at %s, (deadbeef) 12\r\nlast' "$(printed add)" | nsmap sym -p "$target" --annotate | c++filt >rows
	same "$(cat rows)" "crash at $(printed add) <space::add(int, int)+0x0>, (deadbeef) 12"$'\r\nlast'
	nsmap sym --annotate <<<"prog $target [000] $(printed far)" | has ' <far\+0x0>$' -
}

@test "a JIT map takes both number forms, the latest entry wins, and bad lines are counted" {
	start opener wait
	printf '%s\n' '1000 100 old name' $'0x0000000000001040 0x20 int P.fib(int)\r' '' 'of a split name' >"/tmp/perf-$target.map"
	printf '2000 10 half' >>"/tmp/perf-$target.map"
	capture nsmap sym -p "$target" -o offset,symbol 1000 1041 1060 1100 2000
	rows_are '0x0 old name' '0x1 int P.fib(int)' '0x60 old name' '? ?' '? ?'
	has 'skipped 2 bad' log
	same "$(nsmap perfmap -p "$target")" "/tmp/perf-$target.map"
}

@test "a JIT map that grows or is rewritten is read again" {
	start opener wait
	mkfifo input
	exec 4<>input
	background sh -c "exec nsmap sym -p $target -o symbol <input" >rows 4>&-
	names_it() { echo 1000 >&4 && has "^$1$"; }
	echo '1000 10 first' >"/tmp/perf-$target.map"
	eventually names_it first
	echo '1000 10 second' >>"/tmp/perf-$target.map"
	eventually names_it second
	echo '1000 10 third' >"/tmp/perf-$target.map"
	eventually names_it third
}

@test "a container's JIT map is under its inner PID, and cannot be a FIFO, our file, stale or huge" {
	mkdir -p image/bin
	own opener image/bin/opener
	container box opener threads 1 wait
	local map=/proc/$target/root/tmp/perf-1.map thread
	thread=$(find "/proc/$target/task" -mindepth 1 -maxdepth 1 ! -name "$target" -printf %f)
	echo '1000 10 host secret' >secret
	ln -s "$PWD/secret" "$map"
	fails 1 'no JIT map' nsmap perfmap -p "$target"
	rm "$map" && mkfifo "$map"
	fails 1 'not a regular file' nsmap perfmap -p "$target"
	rm "$map" && truncate -s 1T "$map"
	capture capped nsmap sym -p "$target" 1000
	has 'limit of 512 MiB' log
	echo '1000 10 inner' >"$map"
	same "$(names -p "$thread" 1000)" 'inner 0x0'
	touch -d yesterday "$map"
	fails 1 'older than process' nsmap perfmap -p "$target"
	echo '1000 10 outer' >"/tmp/perf-$target.map"
	same "$(names -p "$target" 1000)" 'outer 0x0'
}

@test "Java's own map is read" {
	needs java jcmd
	echo 'class Idle { public static void main(String[] a) throws Exception { System.out.println("waiting"); Thread.sleep(600000); } }' >Idle.java
	start java Idle.java
	jcmd "$target" Compiler.perfmap
	tail -n 50 "/tmp/perf-$target.map" >entries
	same "$(cut -d ' ' -f 1 entries | nsmap sym -p "$target" --no-header -o symbol)" "$(cut -d ' ' -f 3- entries)"
	kill "$target"
}
