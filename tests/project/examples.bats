# bats file_tags=kernel
load ../helpers

EXAMPLES=$TOP/examples

# bats test_tags=host,paths
@test "demo shows the file that was missing and the one that was found" {
	capture "$EXAMPLES/demo"
	has 'ENOENT .* /etc/demo.conf$'
	has '^cat .* 3 .*/demo.conf$'
}

# bats test_tags=host,paths
@test "missing-config lists what a reload did not find" {
	start opener wait open site.conf open /dev/null sleep 100
	capture "$EXAMPLES/missing-config" "$target" kill -USR1 "$target"
	rows_are "1 ENOENT $PWD/site.conf"
}

# bats test_tags=host
@test "slow-queries shows a slow query's text" {
	start_postgres
	trace "$EXAMPLES/slow-queries" "$target" 200ms
	"${sql[@]}" 'select pg_sleep(0.2)'
	stop
	has ' select pg_sleep\(0.2\)$'
	kill "$target" && wait "$target"
}

# bats test_tags=host
@test "flame-graph escapes what would end a section of XML" {
	own calls.pie prog
	objcopy --redefine-sym 'leaf=a]]>b' prog
	capture "$EXAMPLES/flame-graph" 'p:./prog:a??>b' -- ./prog stack 1
	has 'a]]&gt;b'
}

@test "flame-graph draws each frame as wide as its share" {
	own calls.pie prog
	capture "$EXAMPLES/flame-graph" p:./prog:leaf p:./prog:add -- ./prog stack 1 adds 3
	has 'width="300.0" height="17"><title>leaf: 1<'
	has 'width="900.0" height="17"><title>add: 3<'
	has 'width="1200.0" height="17"><title>prog: 4<'
}

# bats test_tags=guest
@test "container-opens shows a container's files by their full paths" {
	mkdir -p image/bin
	own opener image/bin/opener
	container shop opener chdir /tmp wait open 'cart file' wait
	trace "$EXAMPLES/container-opens" shop
	go
	eventually has cart
	stop
	rows_are 'shop 1 opener -1 ENOENT /tmp/cart file'
}

# bats test_tags=host,paths
@test "many-hosts merges each host's rows" {
	needs jq "$TOP/build/static/opensnoop"
	# shellcheck disable=SC2016 # for the stand-in
	printf '#!/bin/sh\nHOST=$1 exec sh -c "$2"\n' >ssh && chmod +x ssh
	# shellcheck disable=SC2016 # for each host's shell
	PATH=$PWD:$PATH capture "$EXAMPLES/many-hosts" 'one two' "$TOP/build/static/opensnoop" -f "it's" -- sh -c 'opener open "/it'\''s $HOST"'
	same "$(jq -r '.host + " " + .file' rows | sort)" "one /it's one
two /it's two"
}

start_node() {
	needs node perf
	local node
	node=$(readlink -f "$(command -v node)")
	mkdir -p image
	add_to_root image "$node"
	[ ! -d /usr/share/nodejs ] || cp -a --parents /usr/share/nodejs image
	echo 'function spinning() { let s = 0; for (let i = 0; i < 2e4; i++) s += i % 7; return s }
		console.log("waiting"); for (;;) { spinning(); JSON.parse(JSON.stringify(process.versions)) }' >image/app.js
	container shop "$node" --perf-basic-prof --no-turbo-inlining /app.js
}

# bats test_tags=host
@test "container-profile names native and JavaScript functions after the container is gone" {
	start_node
	"$EXAMPLES/container-profile" record shop 1
	kill -KILL "$target"
	wait
	rm -rf image shop
	capture "$EXAMPLES/container-profile" report
	has '^node;.*;v8::.*spinning /app.js'
}

# bats test_tags=host
@test "live-top shows sampled symbols, round after round" {
	start_node
	capture "$EXAMPLES/live-top" "$target" 2
	same "$(count '^SAMPLES')" 2
	has 'spinning /app.js'
}
