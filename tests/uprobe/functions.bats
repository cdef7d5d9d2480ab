# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

offsets() { uprobe --dry-run "$@" | sed -E 's/^[^ ]+ [^ ]*:(0x[0-9a-f]+).*/\1/'; }

# bats test_tags=kernel
@test "functions are found in every linker's layout, and in a second code segment" {
	for shape in pie nopie static gold lld 32; do
		own calls.$shape
		capture uprobe -o func "p:./calls.$shape:add" "p:./calls.$shape:far" -- ./calls.$shape add 1 1 far
		rows_are add far
	done
}

# bats test_tags=kernel
@test "every function of a name is probed, and each address once" {
	own calls.pie prog
	capture uprobe -o func,args 'p:./prog:twin $arg1:u8' 'p:./prog:add*' 'p:./prog:a_name_*' -- ./prog twins add 1 1 long
	same "$(awk 'NR > 1 { print substr($1, length($1) - 2), $2 }' rows)" "win arg1=1
win arg1=2
add 
s_1 
s_2 "
	has 'Tracing [0-9]+ functions' log
}

# bats test_tags=kernel
@test "a glob counts calls, and skips what the kernel refuses" {
	own calls.pie prog
	start ./prog wait adds 5 stack 3 locked
	trace uprobe -p "$target" -c 'p:prog:*'
	go
	finish
	has '^5 +add$'
	has '^3 +middle$'
	has 'skipped 1 of .* such as locked' log
	fails 1 'cannot probe locked.*kernel cannot probe' uprobe --unsafe p:./prog:locked -- ./prog
}

# bats test_tags=kernel,host
@test "10,000 functions are traced at once" {
	own many
	capture uprobe -o func 'p:./many:f1*' -- ./many all
	same "$(tail -n +2 rows)" "$(seq -f f%g 10000 19999)"
}

# bats test_tags=kernel
@test "a stripped Go program has names and Go's arguments, and one row for each call" {
	own deep
	strip deep
	capture uprobe -o args 'p:./deep:main.descend depth=$arg1:s64 tag=$arg2:s64' -- ./deep
	same "$(tail -n +2 rows)" "$(seq -f 'depth=%g tag=42' 999 -1 0)"
	has ^result log
}

# bats test_tags=kernel
@test "C++ and Rust functions are found by their names in the source, with every overload" {
	own shop
	own panics
	capture uprobe -o func,args 'shop::Cart::add n=$arg2:u8' 'p:./shop:restock' -- ./shop
	rows_are 'shop::Cart::add n=1' 'shop::Cart::add n=2' 'shop::Cart::add n=3' restock
	capture uprobe -c './shop:shop::*' -- ./shop
	rows_are '3 shop::Cart::add'
	capture uprobe -o func panics::main -- ./panics
	rows_are panics::main
}

# bats test_tags=kernel
@test "names stay mangled unless -C or a source name is given" {
	own shop
	capture uprobe -o func './shop:_Z7restocki' -- ./shop
	rows_are _Z7restocki
	capture uprobe -C -o func './shop:_Z7restocki' -- ./shop
	rows_are restock
	same "$(uprobe -l ./shop '*restock*') $(uprobe -lC ./shop '*restock*')" '_Z7restocki restock'
	same "$(uprobe -l ./shop 'shop::*')" shop::Cart::add
}

# bats test_tags=kernel
@test "a debug file gives names, and the real file offsets" {
	own calls.lld prog
	split_debug prog
	capture uprobe -o func p:./prog:add -- ./prog add 1 1
	rows_are add
	fails 1 'is a debug file' uprobe --dry-run p:./prog.debug:add
}

# bats test_tags=everywhere
@test "a debug file of another build is not used, whether told by build id or by checksum" {
	own calls.pie prog
	own calls.lld other
	objcopy --remove-section .note.gnu.build-id prog bare
	split_debug prog
	split_debug bare
	uprobe -l ./bare add
	objcopy --only-keep-debug other prog.debug
	echo >>bare.debug
	fails 1 'stripped: install its debug package.*prog.debug does not match' uprobe -l ./prog add
	fails 1 'bare.debug does not match' uprobe -l ./bare add
}

# bats test_tags=everywhere
@test "a missing name gets help" {
	own calls.nopie prog
	fails 1 'no function "echoo"; near names: echo' uprobe --dry-run p:./prog:echoo
	fails 1 'clones.*scaled\.constprop' uprobe --dry-run p:./prog:scaled
	fails 1 'imported from a library' uprobe --dry-run p:./prog:puts
	fails 1 'is data' uprobe --dry-run p:./prog:variable
	strip prog
	objcopy --add-section .gnu_debugdata=/etc/passwd prog
	fails 1 'stripped.*MiniDebugInfo' uprobe --dry-run p:./prog:add
}

# bats test_tags=everywhere
@test "the default version is taken unless one is named" {
	local libc=/lib/x86_64-linux-gnu/libc.so.6
	address() { readelf -W --dyn-syms $libc | awk -v name="$1" '$8 == name { sub(/^0+/, "0x", $2); print $2 }'; }
	same "$(offsets p:libc:pthread_cond_init)" "$(address pthread_cond_init@@GLIBC_2.3.2)"
	same "$(offsets p:libc:pthread_cond_init@GLIBC_2.2.5 | head -n 1)" "$(address pthread_cond_init@GLIBC_2.2.5)"
	same "$(offsets p:libc:cfree)" "$(address cfree@GLIBC_2.2.5)"
	fails 1 IFUNC uprobe --dry-run p:libc:memcpy
	fails 1 'no version NONE.*GLIBC_2.3.2' uprobe --dry-run p:libc:pthread_cond_init@NONE
}

# functions FILE: "OFFSET SIZE ADDRESS IS_DEFAULT" for each function, as readelf sees them.
functions() {
	readelf -W -l --syms "$1" 2>/dev/null | gawk '
		$1 == "LOAD" && / E / { from[++n] = strtonum($3); size[n] = strtonum($5); offset[n] = strtonum($2) }
		($4 == "FUNC" || $4 == "IFUNC") && $7 ~ /^[0-9]+$/ {
			name = $8; sub(/@.*/, "", name); at = strtonum("0x" $2)
			for (i = 1; i <= n; i++) if (at >= from[i] && at < from[i] + size[i]) {
				print name >"names"
				if ($4 == "FUNC") print at - from[i] + offset[i], strtonum($3), at, ($8 !~ /[^@]@[^@]/)
			}
		}'
}

# bats test_tags=slow
@test "names equal readelf's, and each probe is at a start that it shows, or on objdump's instruction inside" {
	local checked=0 moved=0 id
	for file in /usr/lib/x86_64-linux-gnu/lib[a-z]*.so.* /usr/lib32/lib*.so.*; do
		[[ -f $file && ! -L $file && $(stat -c %s "$file") -lt 1000000 && $((++checked % 8)) = 0 ]] || continue
		id=$(build_id "$file")
		[ ! -e "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" ] || continue
		functions "$file" >starts
		[ -s starts ] || continue
		same "$(uprobe -l "$file")" "$(sort -u names)"
		offsets "p:$file:*" 2>log >probed
		# This prints the address of each probe inside a function, and a word for each mistake.
		gawk -v skipped="$(sed -nE 's/.*skipped ([0-9]+) of.*/\1/p' log)" '
			NR == FNR { size[$1] = $2; address[$1] = $3; if ($4) unprobed[$1]; next }
			{ at = strtonum($1); if (at in size) { delete unprobed[at]; next }
			  for (start in size) if (at > start + 0 && at < start + size[start]) {
				printf "%x\n", address[start] + at - start; delete unprobed[start]; next }
			  print "stray" }
			END { if (length(unprobed) > skipped + 0) print "missed" }' starts probed | sort -u >inside
		[ -s inside ] || continue
		moved=$((moved + 1))
		same "$(objdump -d --no-show-raw-insn "$file" | awk -F '[ :]+' '/^ +[0-9a-f]+:/ { print $2 }' | sort -u | comm -13 - inside)" "" ||
			{ echo "$file"; false; }
	done
	[ "$checked" -gt 40 ] && [ "$moved" -gt 0 ]
}

@test "-l is sorted, takes a glob, and needs no root" {
	as_nobody /dev/fd/4 -l libc 'pthread_mutex_*lock' 4<"$BIN/uprobe" >rows
	sort -cu rows
	has '^pthread_mutex_trylock$'
	lacks 'init|FUNC'
}

@test "a file past the limit on segments is not called corrupt" {
	own calls.pie prog
	printf '\x01\x10' | dd of=prog bs=1 seek=56 conv=notrunc status=none
	fails 1 'more segments than the limit of 256' uprobe -l ./prog
}

@test "a truncated or corrupt file gets an error" {
	own calls.pie prog
	for size in 3 20 100 5000 $(($(stat -c %s prog) - 10)); do
		head -c "$size" prog >short
		fails 1 'truncated or corrupt|not an ELF' uprobe -l ./short
		fails 1 'truncated or corrupt|not an ELF' sdtprobe -l ./short
	done
	fails 1 'but a script' uprobe -l "$TOP/tests/run"
}

@test "a table above the limit is refused, within a memory cap" {
	own calls.pie prog
	local table index
	table=$(readelf -h prog | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -WS prog | sed -nE 's/ *\[ *([0-9]+)\] \.symtab.*/\1/p')
	printf '\0\0\0\100' | dd of=prog bs=1 seek=$((table + 64 * index + 32)) conv=notrunc status=none
	truncate -s 2G prog
	fails 1 'limit of 512 MiB' capped uprobe -l ./prog
}

@test "a wrong definition or filter is bad usage" {
	own calls.pie prog
	refused() { fails 2 "$1" uprobe --dry-run "${@:2}"; }
	refused 'does not name a function' p:./prog:
	refused 'which file "prog" is in' p:prog
	refused 'not closed' 'p:"./prog:add'
	refused 'not an offset' p:./prog:0xzz
	refused 'for --add only' 'p:group/name ./prog:add'
	refused 'no register %foo' 'p:./prog:add %foo'
	refused 'unknown type' 'p:./prog:add %di:u7'
	refused 'only in a return probe' 'p:./prog:add $retval'
	refused 'instructions or kernel' --returns both r:./prog:add
	refused 'built-in column' 'p:./prog:add pid=%di'
	refused 'two arguments are labelled' 'p:./prog:add a=%di A=%si'
	refused 'cannot be a label' $'p:./prog:add a;b=%di'
	refused 'too large' --string-size 2000 'p:./prog:add +0(%di):string +0(%si):string'
	refused 'no field "b"' 'p:./prog:add a=%di' 'b == 1'
	refused 'is unsigned' 'p:./prog:add a=%di' 'a < 0'
	refused 'is a number' 'p:./prog:add a=%di' 'a == "x"'
	refused 'cannot understand the filter' 'p:./prog:add a=%di' 'a = 1'
	refused 'limit of 4096' 'p:./prog:add a=%di' --filter "$(printf '(%.0s' {1..5000})"
	refused 'with its unit' --slower 10 p:./prog:add
	capture uprobe --dry-run 'p:./prog:add +0(%di):string'
	lacks :string
}
