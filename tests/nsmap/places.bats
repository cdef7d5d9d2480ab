# Addresses that lie in no plain function of a plain file, and files that claim too much.
load ../helpers

names() { nsmap sym --no-header -o symbol,offset -p "$target" "$@" | tr -s ' '; }
plus() { printf '%x\n' $(($1 + $2)); }
clean_up() { rm -f "/tmp/perf-${target:-none}.map"; }

# put FILE OFFSET SIZE NUMBER: overwrites a little-endian number.
put() {
	local byte
	for ((byte = 0; byte < $3; byte++)); do printf '%b' "\\x$(printf %02x $(($4 >> 8 * byte & 255)))"; done |
		dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

drop_section_headers() { put "$1" 40 8 0 && put "$1" 60 4 0; }

# inflate FILE SECTION: makes the section claim 400 MiB, most of them a hole.
inflate() {
	local table index
	table=$(readelf -h "$1" | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -SW "$1" | tr -d '[]' | awk -v name="$2" '$2 == name { print $1 }')
	put "$1" $((table + 64 * index + 32)) 8 $((24 * 17 << 20))
	truncate -s 500M "$1"
}

@test "variables, the vDSO, moved code and functions without a size are named" {
	for shape in pie nopie lld 32; do
		own places.$shape
		start ./places.$shape
		same "$(names "$(printed filled)" "$(printed zeroed)" "$(plus "$(printed zeroed)" 0x4fff)")" $'filled 0x0\nzeroed 0x0\nzeroed 0x4fff'
		same "$(names "$(printed moved)" "$(plus "$(printed moved)" 1)" "$(plus "$(printed sizeless)" 2)")" $'moved 0x0\n? ?\nsizeless 0x2'
		nsmap sym -p "$target" "$(printed vdso)" | has 'clock_gettime +0x0 +\[vdso\]$' -
	done
}

@test "a saved process keeps the names of its .bss and its moved code" {
	own places.pie
	start ./places.pie
	nsmap save -p "$target"
	same "$(names --saved "$(plus "$(printed zeroed)" 0x4fff)" "$(printed moved)")" $'zeroed 0x4fff\nmoved 0x0'
}

@test "PLT stubs have the names that objdump gives them" {
	for shape in pie nopie lld ibt 32; do
		own places.$shape prog
		start ./prog
		local bias=$(($(printed main) - 0x$(nm prog | awk '$3 == "main" { print $1 }')))
		objdump -d prog | sed -n 's/^\([0-9a-f]*\) <\([a-z_0-9]*@plt\)>:$/\1 \2/p' >stubs
		has 'mremap@plt' stubs
		same "$(while read -r vaddr _; do plus $bias "0x$vaddr + 1"; done <stubs | names)" "$(awk '{ print $2, "0x1" }' stubs)"
		rm prog
	done
}

@test "an arm64 PLT stub is named" {
	own places.pie
	own stubs.arm64
	start ./places.pie stubs.arm64
	local plt
	plt=$(readelf -SW stubs.arm64 | tr -d '[]' | awk '$2 == ".plt" { print $5 }')
	same "$(names "$(plus "$(printed mapped)" "0x$plt + 36")")" 'inner@plt 0x4'
}

@test "a file without section headers has its dynamic symbols" {
	own plugins
	own alpha.so
	drop_section_headers alpha.so
	start ./plugins ./alpha.so wait
	same "$(names "$(printed enter)")" 'enter 0x0'
	cp "$(ldd plugins | awk '/libc.so/ { print $3 }')" libc.so
	objcopy -R .gnu_debuglink -R .note.gnu.build-id libc.so
	uprobe -l ./libc.so >with
	drop_section_headers libc.so
	uprobe -l ./libc.so >without
	has malloc with
	same "$(grep -vxFf without with)" ''
}

@test "a stripped Go program that lld linked has its functions" {
	own cgo.lld
	uprobe -l ./cgo.lld 'main.*' | has 'main\.Double' -
}

@test "names that are only in MiniDebugInfo are mentioned once" {
	own places.pie prog
	strip prog
	echo packed >mini
	objcopy --add-section .gnu_debugdata=mini prog
	start ./prog
	capture names "$(printed main)" "$(printed main)"
	same "$(count 'prog has more names in MiniDebugInfo' log)" 1
}

@test "a table or JIT map that claims a hole costs no memory" {
	own plugins
	for section in .shstrtab .symtab .strtab .dynsym .dynstr .rela.dyn .plt; do
		own alpha.so "lib$section"
		inflate "lib$section" $section
		start ./plugins "./lib$section" wait
		capture capped nsmap sym -p "$target" "$(printed enter)"
		has ' enter +0x0 '
	done
	truncate -s 400M "/tmp/perf-$target.map"
	printf '\n1000 10 after the hole\n' >>"/tmp/perf-$target.map"
	capped nsmap sym -p "$target" -o symbol 1000 | has 'after the hole' -
}

# bats test_tags=host
@test "more libraries than we may have descriptors are all named" {
	own plugins
	tee lib{1..100}.so <"$FIXTURES/alpha.so" >/dev/null
	start ./plugins keep ./lib*.so wait
	same "$(ulimit -n 40 && awk '$1 == "enter" { print $2 }' out | names | uniq -c | xargs)" '100 enter 0x0'
}

@test "a library that is rewritten in place gets its new names" {
	own plugins
	own alpha.so lib.so
	mkfifo input
	exec 4<>input
	background sh -c 'exec nsmap sym -o symbol <input' >rows 4>&-
	for name in alpha omega; do
		own $name.so lib.so
		start ./plugins ./lib.so wait
		echo "$target $(plus "$(printed enter)" -1)" >&4
		eventually has "^in_$name"
		kill -KILL "$target"
	done
}

@test "-C gives names as in the source" {
	own shop
	start ./shop wait
	same "$(names "$(printed restock)") $(names -C "$(printed restock)")" '_Z7restocki 0x0 restock 0x0'
	nsmap sym -C --annotate -p "$target" <out | has '<restock\+0x0>' -
}

@test "a link that leads through /proc/self means the process, and not nsmap" {
	ln -s /dev/stdout access.log
	start opener wait
	same "$(nsmap path -p "$target" "$PWD/access.log")" "$(readlink "/proc/$target/fd/1")"
}
