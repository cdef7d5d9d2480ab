# bats file_tags=kernel
load ../helpers

clean_up() {
	sdtprobe --del 'sdt_demo/*' 2>/dev/null || true
	sdtprobe --del 'mine/*' 2>/dev/null || true
}

defined() { grep -oE '^p:(sdt_demo|mine)/[^ ]+' "$TRACEFS"/uprobe_events | cut -c 3- | xargs; }

@test "--add defines one event for each site, once, and --del removes them" {
	own markers.pie prog
	sdtprobe --add demo:site@./prog mine/demo:pair@./prog
	sdtprobe --add demo:site@./prog
	same "$(defined)" 'sdt_demo/site sdt_demo/site_1 sdt_demo/site_2 mine/pair'
	has 'sdt_demo/site .*\(0x[0-9a-f]+\) arg1=%di:s8$' "$TRACEFS"/uprobe_events
	sdtprobe -l | has '^demo:site +3 +1 yes +defined' -
	sdtprobe --del demo:site
	same "$(defined)" mine/pair
	fails 1 'no event is called' sdtprobe --del demo:site
}

@test "an exact name reuses the defined sites, creates the rest, and deletes only its own" {
	mkdir 'a b'
	own markers.pie 'a b/prog'
	sdtprobe --add 'demo:site@"a b/prog"'
	echo -:sdt_demo/site_1 >>"$TRACEFS"/uprobe_events
	capture sdtprobe -o args demo:site -- sh -c "'a b/prog' sites"
	rows_are arg1=-1 arg1=4294967295 arg1=-5
	has '^sdtprobe: reusing sdt_demo/site 0x[0-9a-f]+@/.*sdtprobe --del sdt_demo/site$' log
	same "$(count reusing log)" 2
	same "$(defined)" 'sdt_demo/site sdt_demo/site_2'
}

@test "a pattern that matches defined events traces only those, unless --all" {
	own markers.pie prog
	sdtprobe --add demo:pair@./prog
	capture sdtprobe -o marker 'demo:*' -- ./prog pairs 1 text x
	rows_are demo:pair
	has 'matches 1 defined event.* 10 sites in all.*--all' log
	capture sdtprobe -o marker --all 'demo:*' -- ./prog pairs 1 text x
	rows_are demo:pair demo:text
}

@test "a site under another name is recognised, and our own goes beside one that lacks an argument" {
	own markers.pie prog
	sdtprobe --add --group mine 'demo:pair@./prog second=arg2'
	capture sdtprobe -o args 'demo:pair arg2' -- ./prog pairs 2
	rows_are arg2=0 arg2=-1
	has 'reusing mine/pair' log
	capture sdtprobe -o args 'demo:pair arg1' -- ./prog pairs 2
	rows_are arg1=0 arg1=1
	has 'mine/pair lacks an argument' log
}

@test "an event without the semaphore, or with an unbounded string, is not reused" {
	own markers.pie prog
	echo "p:mine/bare $PWD/prog:$(sdtprobe -l --sites --no-header -o offset demo:guarded@./prog)" >>"$TRACEFS"/uprobe_events
	sdtprobe --add --unsafe 'demo:text@./prog arg1:string'
	capture sdtprobe -o args demo:guarded 'demo:text arg1:string' -- ./prog text safe
	has "mine/bare lacks the marker's semaphore" log
	has 'without a bound' log
	rows_are 'arg1="safe"'
}

@test "an event whose file is gone is traced as it was defined" {
	own markers.pie prog
	ln prog link
	sdtprobe --add demo:pair@./link
	rm link
	capture sdtprobe -o args demo:pair -- sh -c './prog pairs 2'
	rows_are 'arg1=0 arg2=0' 'arg1=1 arg2=-1'
	has 'reusing sdt_demo/pair' log
}

@test "another run's events are never reused" {
	own markers.pie prog
	start ./prog wait pairs 1
	background sdtprobe -p "$target" demo:pair >first 2>&1
	eventually has ^Tracing first
	trace sdtprobe -p "$target" demo:pair
	go
	finish
	lacks reusing log
	eventually has demo:pair\ +arg1 first
	has demo:pair
}

@test "we trace what perf probe defined" {
	needs perf
	own markers.pie prog
	perf --buildid-dir "$PWD/perf" buildid-cache --add prog
	perf --buildid-dir "$PWD/perf" probe -x prog %sdt_demo:pair
	perf --buildid-dir "$PWD/perf" probe -x prog %sdt_demo:forms
	capture sdtprobe -o args demo:pair 'demo:forms arg1 arg8' -- sh -c './prog pairs 2 forms'
	rows_are 'arg1=0 arg2=0' 'arg1=1 arg2=-1' 'arg1=255 arg8=4294967295'
	same "$(count reusing log)" 2
}

@test "perf records what --add defined, semaphore and all" {
	needs perf
	own markers.pie prog
	sdtprobe --add demo:pair@./prog demo:guarded@./prog
	perf record -q -N -e sdt_demo:pair -e sdt_demo:guarded -o data ./prog pairs 2 guarded
	perf script -i data -F event,trace >rows
	has 'sdt_demo:pair: .* arg1=1 arg2=-1'
	has sdt_demo:guarded
}

# bats test_tags=guest
@test "trace-cmd records what --add defined" {
	needs trace-cmd
	own markers.pie prog
	sdtprobe --add demo:pair@./prog
	# trace-cmd mounts debugfs, and leaves it mounted. Its "record" forks readers that race a short program.
	unshare -m sh -ec 'trace-cmd start -e sdt_demo:pair; ./prog pairs 2; trace-cmd show >rows; trace-cmd reset'
	has 'pair: .* arg1=1 arg2=-1'
}

@test "the marker step_1 is no further site of step" {
	printf '#include <sys/sdt.h>\nint main(void) { %s }\n' \
		'DTRACE_PROBE(demo, step); DTRACE_PROBE(demo, step_1);' | gcc -x c -o prog -
	sdtprobe --add 'demo:step*@./prog'
	capture sdtprobe -o marker demo:step -- ./prog
	rows_are demo:step
	sdtprobe --del demo:step
	same "$(defined)" sdt_demo/step_1
}
