# What is stored stays whole, or the damage is named; and a command removes only what it was asked to.
load ../helpers

symbol_of() { nsmap sym --no-header -o symbol -p "$@"; }
listed() { nsmap cache list --no-header -o file | sed 's,.*/,,' | sort | xargs; }
stored_files() { find cache -type f -o -type l; }

# build FILE FUNCTION [OPTION...]: a program that waits, with one function of that name.
build() {
	printf '#include <stdio.h>\n#include <unistd.h>\nvoid %s(void) {}\n%s\n' "$2" \
		'int main(void) { printf("waiting %d\n", getpid()); fflush(0); return pause(); }' >source.c
	gcc -no-pie -o "$1" source.c "${@:3}"
}

address_in() { nm "$1" | awk -v name="$2" '$3 == name { print $1 }'; }

flip_bit() {
	local byte
	byte=$(od -An -tu1 -j "$2" -N 1 "$1")
	printf '%b' "\\$(printf %03o $((byte ^ 1 << $3)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "a command refuses each flag that its help does not list, and removes nothing" {
	build prog work
	start ./prog
	nsmap save -p "$target"
	local before command flag
	before=$(stored_files)
	for command in ps pid path maps perfmap sym save 'cache '{add,list,remove,purge}; do
		for flag in "-p $target" "--target-ns $target" '--container x' -a --annotate -C --saved \
			'--older-than 1s' '--cache-dir cache'; do
			if ! nsmap --help | grep -E "^  $command +-" | grep -qE -e " ${flag% *}( |$)"; then
				# shellcheck disable=SC2086 # each is several words
				fails 2 "$command does not take" nsmap $command $flag
			fi
		done
	done
	fails 2 'does not take --pid' nsmap cache purge -p "$target"
	fails 2 'does not take --json' nsmap cache purge --json
	same "$(stored_files)" "$before"
}

@test "an operand with two meanings is refused before anything is removed" {
	build dd one -Wl,--build-id=0x1111111111111111
	build server two -Wl,--build-id=0xdd22222222222222
	build other three -Wl,--build-id=0x1122222222222222
	nsmap cache add dd server other
	fails 2 'both a file and the start of a build id' nsmap cache remove other dd
	fails 2 ambiguous nsmap cache remove server 11
	ln -sf server other
	fails 2 'where it now leads' nsmap cache remove "$PWD/other"
	same "$(listed)" 'dd other server'
	nsmap cache remove ./dd DD2
	same "$(listed)" other
}

@test "a save that lacks a file or the JIT map does not replace one that has it" {
	build prog work
	start ./prog
	echo '1000 10 hot' >"/tmp/perf-$target.map"
	nsmap save -p "$target"
	rm "/tmp/perf-$target.map"
	fails 1 'keeps its earlier save.*JIT' nsmap save -p "$target"
	same "$(symbol_of "$target" --saved 1001)" hot

	gcc -shared -o libextra.so source.c -fPIC
	start env LD_PRELOAD="$PWD/libextra.so" ./prog
	nsmap save -p "$target"
	truncate -s 5G libextra.so
	fails 1 'keeps its earlier save.*libextra' nsmap save -p "$target"
	nsmap maps --saved -p "$target" | has 'cache .*libextra' -
}

@test "builds that differ only in a name each keep their own, and neither names a stripped one" {
	build old open_door -Wl,--build-id=0x1234
	build new shut_door -Wl,--build-id=0x1234
	strip -o bare old
	local address first
	address=$(address_in old open_door)
	start ./old
	first=$target
	nsmap save -p "$first"
	start ./new
	nsmap save -p "$target"
	nsmap cache add old new
	same "$(symbol_of "$first" --saved "$address") $(symbol_of "$target" --saved "$address")" 'open_door shut_door'
	start ./bare
	capture symbol_of "$target" "$address"
	same "$(<rows)" '?'
	has 'different names' log
	nsmap cache remove old
	same "$(symbol_of "$target" "$address")" shut_door
}

# bats test_tags=slow
@test "after a flipped bit the name is right or the damage is named, and adding the file mends it" {
	build prog pay_invoice -g
	local address file round
	address=$(address_in prog pay_invoice)
	split_debug prog
	start ./prog
	nsmap save -p "$target"
	local folder
	folder=cache$PWD/prog/$(build_id prog)
	local files=("$folder"/{elf,debug} cache/.snoopkit/files/"$(build_id prog)"-*)
	RANDOM=1
	for round in {0..89}; do
		file=${files[round % 3]}
		if [ "$round" = 1 ]; then
			flip_bit "$file" "$(grep -abo pay_invoice "$file" | tail -n 1 | cut -d: -f1)" 0
		else
			flip_bit "$file" $((RANDOM % $(stat -c %s "$file"))) $((RANDOM % 8))
		fi
		capture symbol_of "$target" --saved "$address"
		[ "$(<rows)" = pay_invoice ] || { same "$(<rows)" '?' && has 'damaged|newer' log; }
		nsmap cache add prog
		capture symbol_of "$target" --saved "$address"
		same "$(<rows)" pay_invoice
		[ ! -s log ]
	done
	for file in 'truncate -s 1000' rm; do
		$file "$folder/debug"
		capture symbol_of "$target" --saved "$address"
		has 'debug file for .*damaged' log
	done
}

@test "a copy that is being replaced by a richer one is sound wherever the writer is killed" {
	needs strace
	build prog work
	strip -o bare prog
	start ./bare
	for step in 1 2 3; do
		rm -rf cache
		nsmap save -p "$target"
		run -137 strace -o /dev/null -e inject=renameat:signal=KILL:when=$step nsmap cache add prog
		capture nsmap maps --saved -p "$target"
		[ ! -s log ]
	done
	rm -rf cache
	run -137 strace -o /dev/null -e inject=renameat:signal=KILL:when=2 nsmap cache add prog
	capture nsmap cache list
	has 'still being stored' log
	lacks damaged log
}

@test "writers at the same time lose nothing, and a reader among them sees no damage" {
	local writers=() round
	for round in {1..6}; do
		build "full$round" "work$round" -Wl,--build-id=0x1234560"$round"
		strip -o "bare$round" "full$round"
	done
	for round in {1..6}; do
		nsmap cache add "bare$round" &
		writers+=($!)
		nsmap cache add "full$round" &
		writers+=($!)
		nsmap cache list 2>>log
	done
	for round in "${writers[@]}"; do wait "$round"; done
	lacks damaged log
	same "$(nsmap cache list --no-header -o symbols | xargs)" 'symtab symtab symtab symtab symtab symtab'
}

@test "purge finds the copy of a damaged entry, and keeps the files of a process that it keeps" {
	build prog work
	start ./prog
	nsmap save -p "$target"
	touch -d '2 hours ago' cache/.snoopkit/files/*
	nsmap cache purge --older-than 1h
	same "$(symbol_of "$target" --saved "$(address_in prog work)")" work
	truncate -s 30 cache/.snoopkit/files/*
	nsmap cache purge
	same "$(stored_files)" ''
}

@test "purge leaves what perf put in a cache that we share" {
	needs perf
	build prog work
	mkdir -m 700 cache
	(umask 022 && perf --buildid-dir "$PWD/cache" buildid-cache -a prog)
	local before
	before=$(stored_files)
	nsmap cache add prog
	same "$(listed)" prog
	nsmap cache purge
	same "$(stored_files)" "$before"
}
