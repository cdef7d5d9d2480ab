# bats file_tags=kernel
load ../helpers

# bats test_tags=host
@test "PostgreSQL's queries show across its backends, with their times" {
	start_postgres
	trace sdtprobe -p "$target" --children -o pid,sql 'postgresql:query__start sql=arg1:string'
	"${sql[@]}" 'select 1;'
	"${sql[@]}" 'select 2;'
	stop
	same "$(awk 'NR > 1 { print $2, $3, !seen[$1]++ }' rows)" $'select 1; 1\nselect 2; 1'

	trace sdtprobe -p "$target" --children 'postgresql:query__start sql=arg1:string' --until postgresql:query__done --slower 300ms
	"${sql[@]}" 'select pg_sleep(0.3)'
	stop
	has 'postgresql:query__start +[0-9]{6,} sql="select pg_sleep\(0.3\)"'

	trace sdtprobe -p "$target" --children postgresql:query__start --until postgresql:query__done --latency
	"${sql[@]}" 'select 1'
	stop
	has '^postgresql:query__start count=1 '
	kill "$target" && wait "$target"
}

# bats test_tags=host
@test "all of PostgreSQL's arguments can be fetched, global variables included" {
	start_postgres
	capture sdtprobe -l --sites --no-header -o nargs,problems -p "$target" 'postgresql:*'
	same "$(awk '$2 == "-" { sum += $1 } END { print sum }' rows)" "$(readelf -n "/proc/$target/exe" | grep -o @ | wc -l)"
	trace sdtprobe -p "$target" --children --all 'postgresql:*'
	"${sql[@]}" checkpoint
	stop
	has 'postgresql:checkpoint__done +arg1=[0-9]+ arg2=512 '
	lacks '=\?'
	kill "$target" && wait "$target"
}

@test "Python's returns show file, function and line" {
	needs /usr/bin/python3.11
	cp /usr/bin/python3.11 python
	printf 'def answer():\n    return 42\nanswer()\n' >script.py
	PYTHONHOME=/usr capture sdtprobe -o args 'python:function__return file=arg1:string func=arg2:string line=arg3' \
		'func == "answer"' -- ./python -S script.py
	rows_are "file=\"$PWD/script.py\" func=\"answer\" line=2"
}

# bats test_tags=host
@test "every site of libjvm is armed at once" {
	local jvm=/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so
	needs $jvm
	cp $jvm .
	capture sdtprobe '*:*@./libjvm.so' -- opener
	has "^Tracing $(readelf -n libjvm.so | grep -c Provider:) occurrences" log
}

# bats test_tags=guest
@test "a marker in a container is traced by -p and by --target-ns, and --add pins its mount" {
	clean_up() { sdtprobe --del 'sdt_demo/*'; }
	mkdir -p image/bin
	own markers.pie image/bin/app
	add_to_root image /bin/true
	container box app wait text one wait text two wait
	for way in -p --target-ns; do
		trace sdtprobe $way "$target" -M 1 -o nspid,args 'demo:text arg1:string'
		go
		finish
		has '^1 +arg1="(one|two)"'
	done
	capture sdtprobe --target-ns "$target" --add demo:text@/bin/app
	has 'pins' log
	# The container could swap its own path, so the kernel is given a symlink in the cache.
	same "$(readlink "$(sed -nE 's|^p:sdt_demo/text ([^:]*):.*|\1|p' "$TRACEFS"/uprobe_events)")" "/proc/$target/root/bin/app"
}

# bats test_tags=guest
@test "Python in another mount namespace is traced by -p and by --target-ns" {
	needs /usr/bin/python3.11
	mkdir private
	printf '%s\n' 'import _signal as s' 'def answer(): return 42' 's.pthread_sigmask(s.SIG_BLOCK, [s.SIGUSR1])' \
		'print("waiting", flush=True)' 'while s.sigwait([s.SIGUSR1]): answer()' >script.py
	start unshare -m sh -c 'mount -t tmpfs tmpfs private && cp /usr/bin/python3.11 private &&
		PYTHONHOME=/usr exec private/python3.11 -S script.py'
	for way in -p --target-ns; do
		trace sdtprobe $way "$target" -M 1 -o args 'python:function__return func=arg2:string line=arg3'
		go
		finish
		rows_are 'func="answer" line=2'
	done
}

# bats test_tags=host
@test "a throw in the shared libstdc++ has its callers, though the command ends at once" {
	own throw.shared prog
	cp "$(ldd prog | grep -o '/.*/libstdc++.so.6')" .
	named() {
		LD_LIBRARY_PATH=$PWD capture sdtprobe -o stack libstdcxx:throw -- ./prog
		has '^__cxa_throw;thrower;passer;main'
	}
	# On a busy machine the command can outrun us.
	eventually named
}
