load ../helpers

listed() { sdtprobe -l --no-header -o marker,state,file "$@" | tr -s ' '; }

# bats test_tags=kernel
@test "after --scan a marker needs no path, and each is listed once" {
	mkdir -p tree/{a,b}
	own markers.pie tree/a/prog
	own markers.pie tree/b/copy
	ln -s /usr tree/loop
	mkfifo tree/fifo
	sdtprobe --scan tree tree/a/prog
	same "$(listed | count ^demo:pair -)" 1
	capture sdtprobe -o comm,marker demo:pair -- sh -c 'tree/a/prog pairs 1; tree/b/copy pairs 1'
	rows_are 'prog demo:pair' 'copy demo:pair'
}

@test "a file that changed or vanished is stale, and never probed" {
	own markers.pie prog
	sdtprobe --scan prog
	own markers.nopie prog
	same "$(listed demo:pair)" "demo:pair stale $PWD/prog"
	fails 1 stale sdtprobe --dry-run demo:pair
	sdtprobe --scan prog
	same "$(listed demo:pair)" "demo:pair available $PWD/prog"
	rm prog
	same "$(listed demo:pair)" "demo:pair stale $PWD/prog"
	sdtprobe --forget prog
	same "$(listed)" ""
}

@test "a build id's prefix picks a file, unless it is ambiguous" {
	for id in abcd01 abcd02; do gcc -nostdlib -static -Wl,--build-id=0x$id -o $id "$TOP/tests/fixtures/notes.S"; done
	sdtprobe --scan abcd01 abcd02
	sdtprobe --dry-run odd:forms@ABCD02 | has /abcd02: -
	fails 2 ambiguous sdtprobe --dry-run odd:forms@abcd
	fails 2 ambiguous sdtprobe --forget abcd
	sdtprobe --forget ABCD01
	same "$(listed odd:forms)" "odd:forms available $PWD/abcd02"
}

@test "a cache that others can write is refused" {
	own markers.pie prog
	sdtprobe --scan prog
	for path in cache cache/.snoopkit/markers; do
		chmod o+w $path
		fails 1 'others can write' sdtprobe --dry-run demo:pair
		chmod o-w $path
	done
}

@test "a damaged entry is reported, and harms no other" {
	own markers.pie prog
	own notes
	sdtprobe --scan prog notes
	sed -i s/pair/pear/ "cache/.snoopkit/markers/$(build_id prog)"*
	capture sdtprobe -l
	has 'is damaged' log
	has ^odd:forms
	lacks ^demo
}

@test "scans at the same time lose nothing" {
	local scans=()
	for shape in pie nopie lld gc clang 32; do
		own markers.$shape
		background sdtprobe --scan markers.$shape
		scans+=($!)
	done
	wait "${scans[@]}"
	same "$(listed demo:pair | wc -l)" 6
}

@test "a container's files are scanned inside it, and are stale once it is gone" {
	mkdir -p "image/$PWD"
	own markers.pie "image/$PWD/prog"
	own markers.pie prog
	add_to_root image /bin/true
	container scanned "$PWD/prog" wait
	sdtprobe --container scanned --scan /
	same "$(listed demo:pair)" "demo:pair available $PWD/prog"
	go
	eventually gone "$target"
	same "$(listed demo:pair)" "demo:pair stale $PWD/prog"
}

@test "--forget takes a path as it was listed, and refuses a file that is also a build id" {
	own markers.lld 'my app'
	own markers.pie server
	local start
	start=$(build_id server | cut -c 1-4)
	own markers.nopie "$start"
	sdtprobe --scan 'my app' server "$start"
	fails 2 'both a file and the start of a build id' sdtprobe --forget server "$start"
	sdtprobe --forget "$(sdtprobe -l --no-header -o file,marker demo:pair | awk '/app/ { print $1 }')"
	same "$(sdtprobe -l --no-header -o file demo:pair | sort | xargs)" "$PWD/$start $PWD/server"
}

@test "a slow scan of an earlier build keeps what a later scan stored" {
	own markers.pie prog
	needs strace
	# The second lock is the one under which earlier builds are dropped.
	ASAN_OPTIONS=detect_leaks=0 strace -o calls -e flock -e inject=flock:delay_enter=2s:when=2 sdtprobe --scan prog &
	local slow=$!
	eventually compgen -G 'cache/.snoopkit/markers/*'
	own markers.nopie newer
	mv newer prog
	sdtprobe --scan prog
	wait "$slow"
	sdtprobe -l demo:pair | has ' available ' -
}
