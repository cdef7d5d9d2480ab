# The rules by which uprobe finds entries and exits, each on a function that needs it.
# bats file_tags=host
# shellcheck disable=SC2016 # $0 and the like are the assembler's
load ../helpers

# holds MACHINE DISASSEMBLER...: see tests/fixtures/flow/rules.h.
holds() {
	local file=$FIXTURES/flow/rules-$1.so name expected found wrong=0
	needs "$file" llvm-objcopy "$2"
	llvm-objcopy --dump-section .rules=rules "$file" copy
	"${@:2}" -d --no-show-raw-insn "$file" >listing
	# shellcheck disable=SC2046 # a list of names
	"$BIN/unit/flows" ${MODE:+"$MODE"} "$file" $(cut -d ' ' -f 1 rules) | awk '
		NR == FNR { sub(/:$/, "", $1); mnemonic[$1] = $2; next }
		{
			for (i = 3; i <= NF; i++)
				printf "%s%s", (split($i, part, "=") == 2 ? part[1] "=" mnemonic[part[2]] : $i), (i < NF ? " " : "\n")
		}' listing - >flows
	same "$(wc -l <flows)" "$(wc -l <rules)"
	while read -r name expected && read -r -u 5 found; do
		# shellcheck disable=SC2053 # a glob
		[[ $found == $expected ]] || { echo "$name: ${found:0:200}; wanted: $expected" && wrong=1; }
	done <rules 5<flows
	[ $wrong = 0 ]
}

@test "the rules hold on x86-64" { holds x86_64 objdump; }
@test "the rules hold at a fixed address" { holds fixed objdump && holds fixed-arm64 llvm-objdump; }
@test "the rules hold for callers" { MODE=-c holds callers objdump; }
@test "the rules hold on 32-bit x86" { holds i386 objdump; }
@test "the rules hold on arm64" { holds arm64 llvm-objdump; }
@test "the rules hold on 32-bit ARM" { holds arm llvm-objdump --triple=armv7a; }

@test "the rules of cost hold" {
	local file=$FIXTURES/flow/rules-costs.so name least most expected work found
	needs "$file" llvm-objcopy
	llvm-objcopy --dump-section .rules=rules "$file" copy
	# shellcheck disable=SC2046 # a list of names
	WORK=1 "$BIN/unit/flows" "$file" $(cut -d ' ' -f 1 rules) >rows
	same "$(wc -l <rows)" "$(wc -l <rules)"
	while read -r name least most expected && read -r -u 5 _ _ work found; do
		# shellcheck disable=SC2053 # a glob
		[[ $found == $expected ]] && ((least <= work && work <= most)) || echo "$name: $work ${found:0:80}"
	done <rules 5<rows >wrong
	same "$(<wrong)" ''
}

# assemble [COMPILER OPTION...]: builds lib.so from stdin, which may use the macros of the rules.
assemble() {
	needs "${1:-gcc}"
	"${@:-gcc}" -shared -nostdlib -Wl,-z,noexecstack -include "$TOP/tests/fixtures/flow/macros.h" -o lib.so -x assembler-with-cpp -
}

# costs LEAST MOST ARGUMENT...: runs flows for one function.
costs() {
	WORK=1 "$BIN/unit/flows" "${@:3}" >rows
	local work
	read -r _ _ work _ <rows
	((work >= $1 && work <= $2))
}

@test "the work ends soon after the budget does" {
	local file=$FIXTURES/flow/rules-costs.so
	needs "$file"
	BUDGET=3000 costs 3000 6000 "$file" walked
	BUDGET=20000 costs 20000 25000 "$file" many_escapes
	BUDGET=100 costs 100 3000 -c "$file" decoded
}

@test "the search for callers reads only code, walks only callers, and stops at some thousands" {
	assemble <<-'END'
		BEGIN(never); ret; END(never); BEGIN(often); ret; END(often)
		BEGIN(caller); .rept 5000; call often; .endr; ret; END(caller)
		.section .rodata; .fill 100000
	END
	costs 5000 8000 -c lib.so never
	costs 1000000 2000000 -c lib.so often
	same "$(grep -o calls= rows | wc -l)" 4096
}

@test "a row of jumps costs each switch that leads into it" {
	assemble clang --target=armv7a-linux-gnueabihf -fuse-ld=lld <<-'END'
		BEGIN(switches); adr r2, 1f; .rept 50; addeq pc, r2, r0, lsl #2; .endr
		1: .rept 500; b 2f; .endr; 2: bx lr; END(switches)
	END
	costs 25000 60000 lib.so switches
	BUDGET=1000 costs 1000 2000 lib.so switches
}

@test "the relocations and the stubs are read once" {
	needs strace
	assemble <<-'END'
		EXPORT(callee); ret; END(callee)
		BEGIN(calls); .rept 50; call callee@PLT; .endr; ret; END(calls)
		BEGIN(jumps); .rept 50; jz 1f; jmp *callee@GOTPCREL(%rip); 1: ; .endr; ret; END(jumps)
		BEGIN(switches); lea 9f(%rip), %rdx; jmp *(%rdx,%rdi,8); END(switches)
		.data; 9: .rept 50; .quad callee; .endr
	END
	# LeakSanitizer cannot work under ptrace.
	export ASAN_OPTIONS=detect_leaks=0
	strace -o calls -s 0 -e pread64 "$BIN/unit/flows" -c lib.so callee
	strace -o jumps -s 0 -e pread64 "$BIN/unit/flows" lib.so jumps switches
	same "$(sort calls jumps | uniq -c | awk '$1 > 20')" ''
}

@test "a name of more than 4,096 bytes makes no cold part, and is not taken for another that begins alike" {
	local long
	long=$(printf 'f%04096d' 0)
	assemble <<-END
		BEGIN(${long}a); jmp 1f; END(${long}a); BEGIN(${long}a.cold); 1: ret; END(${long}a.cold)
		BEGIN(imports); jmp ${long}b@PLT; END(imports)
	END
	"$BIN/unit/flows" lib.so "${long}a" imports | cut -d ' ' -f 3- >rows
	has '^entry=\w+ tail='
	has '^entry=\w+ escape'
}

@test "when a file has cost too much, a function is refused, and never misread" {
	local file=$FIXTURES/flow/x86_64.so budget
	needs "$file"
	"$BIN/unit/flows" "$file" >whole
	for budget in 1 2 3 4 6 8 12 16 24 32 64 128 256 512; do
		BUDGET=$budget "$BIN/unit/flows" "$file" >rows
		same "$(grep -vxFf whole rows | grep -vE '!|escape')" ''
	done
	BUDGET=1 "$BIN/unit/flows" "$file" >rows
	lacks '^[^!]*$'
}

# The compiler gives a function a stack check exactly if it has a call of morestack.
@test "a Go function's entry is moved if it can grow its stack or be run again, and is never a fault or that loop" {
	local file
	for file in flow/shapes.go flow/shapes.go-arm64 ../riscv64/fixtures/deep; do
		needs "$FIXTURES/$file"
		llvm-objdump -d --no-show-raw-insn --mattr=+m,+a,+f,+d "$FIXTURES/$file" 2>/dev/null >listing
		"$BIN/unit/flows" -e "$FIXTURES/$file" >flows
		awk '
			NR == FNR && /^[0-9a-f]+ </ { start = $1; sub(/^0+/, "", start) }
			NR == FNR && $2 ~ /^(mov|add|adrp|ldr)$/ && $3 ~ /^[wx]27,/ { restarts[substr($1, 1, length($1) - 1)] = 1 }
			NR == FNR { if (/<runtime\.morestack(c|_noctxt)?(\.abi0)?>$/) grows[start] = 1; next }
			/morestack|\.abi0 / || $3 !~ /^entry=/ { next }
			{ moved += is_moved = $3 != "entry=" $2 }
			is_moved != ($2 in grows || $2 in restarts) || substr($3, 7) in restarts || /fault=/ { print; wrong++ }
			/loop=/ { loops++ }
			END { print moved " moved, " loops + 0 " loops"; exit wrong || moved < 500 || loops > 20 }' listing flows
	done
}

@test "Go's assembly routines are not read as though the compiler had written them" {
	needs gofmt
	printf '%s\n' 'package main' 'func data()' 'func spin()' 'func main() { data(); spin() }' >main.go
	printf '%s\n' 'TEXT ·data(SB), 4, $0' RET 'BYTE $0xc3' \
		'TEXT ·spin(SB), 4, $0' 'top: BYTE $0xeb; BYTE $2' 'INCL AX' 'CALL ·data(SB)' 'JMP top' >routines_amd64.s
	GO111MODULE=off GOCACHE=$TOP/build/go-cache command go build -o prog
	"$BIN/unit/flows" prog >rows
	has '^main\.data\S* \w+ entry=\w+ return=\w+$'
	has '^main\.spin\S* (\w+) entry=\1 loop='
}

@test "a jump to an imported function does not lead to a local one, or an old one, of that name" {
	echo 'long labs(long), llabs(long); long a(long x) { return labs(x); } long b(long x) { return llabs(x); }' >a.c
	echo '__attribute__((used)) static long labs(long x) { return x; }
		long old(long x) { return ~x; } __asm__(".symver old, llabs@OLD");' >b.c
	echo 'OLD {}; NEW { global: a; b; } OLD;' >versions
	gcc -O2 -w -fno-builtin -shared -fPIC -Wl,--version-script=versions -o lib.so a.c b.c
	"$BIN/unit/flows" lib.so a b >rows
	same "$(count ' escape,always,popped=')" 2
}
