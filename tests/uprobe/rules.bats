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
