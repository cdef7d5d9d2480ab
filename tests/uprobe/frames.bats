# bats file_tags=kernel,host
# The names of frames, while libraries and processes come and go.
# shellcheck disable=SC2016 # $arg1 is uprobe's
load ../helpers

PROBE='p:./plugins:hook caller=+0($arg1):string'

own_plugins() { own plugins && own alpha.so && own omega.so; }
lines_are() { [ "$(count "$2")" -ge "$1" ]; }

@test "a plugin that takes another's address gives its own names" {
	own_plugins
	start ./plugins wait ./alpha.so wait ./omega.so wait ./alpha.so wait
	trace uprobe -p "$target" -o caller,stack "$PROBE"
	for hits in 1 2 3; do
		go
		eventually lines_are $hits hook
		eventually waited $((hits + 1))
	done
	stop
	same "$(grep enter out | uniq | wc -l)" 1
	same "$(tail -n +2 rows | tr -s ' ' | cut -d ';' -f 1-3 | xargs)" \
		'in_alpha hook;in_alpha;enter in_omega hook;in_omega;enter in_alpha hook;in_alpha;enter'
}

@test "a frame in a plugin that is gone by the time we look is an address" {
	own_plugins
	for reader in raw text; do
		start ./plugins wait ./alpha.so ./omega.so wait
		trace uprobe --reader $reader -p "$target" -o caller,stack "$PROBE"
		kill -STOP "$tracer"
		go
		eventually waited 2
		kill -CONT "$tracer"
		eventually has '^in_omega'
		stop
		has '^in_alpha +hook;0x[0-9a-f]+;0x[0-9a-f]+;main;'
		has '^in_omega +hook;in_omega;enter;main;'
	done
}

@test "the JIT map of a process that has ended is let go" {
	own calls.pie prog
	clean_up() { rm -f "/tmp/perf-${target:-none}.map"; }
	{ seq -f '%.0f0 8 a function with a name of some length' 100000 && echo '70000000 8 compiled'; } >map
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:quarantine_size_mb=0 trace uprobe -o stack p:./prog:leaf
	local number kb=()
	for number in {1..20}; do
		start ./prog wait generated wait
		cp map "/tmp/perf-$target.map"
		go
		eventually lines_are "$number" '^leaf;compiled'
		go
		eventually gone "$target"
		clean_up
		kb+=("$(awk '/^VmRSS/ { print $2 }' "/proc/$tracer/status")")
	done
	stop
	[ "${kb[19]}" -lt $((2 * kb[4])) ]
}

@test "with few descriptors, every library's frames are named and the trace goes on" {
	own_plugins
	tee lib{1..100}.so <alpha.so >/dev/null
	start ./plugins wait keep ./lib*.so wait
	trace prlimit --nofile=64:64 uprobe -p "$target" -o stack "$PROBE"
	kill -STOP "$tracer"
	go
	eventually waited 2
	kill -CONT "$tracer"
	eventually lines_are 100 '^hook;in_alpha;enter;main'
	stop
}
