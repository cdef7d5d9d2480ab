# What uprobe learns from a function's instructions. Nothing here needs the kernel.
load ../helpers
# bats file_tags=host

FLOW=$FIXTURES/flow
LIBRARIES=/usr/lib/x86_64-linux-gnu

# in_file FILE: the fixture that the next functions read.
in_file() {
	file=$FLOW/$1
	needs "$file"
	nm "$file" | grep -vE ' ([$]|\.L)' >labels
}

# Prints a function's flow with labels for addresses. "name.ret" wins over another name.
flow_of() {
	"$BIN/unit/flows" "$file" "$1" | awk '
		NR == FNR { sub(/^0+/, "", $1); if (!($1 in label) || $3 ~ /\.[a-z]+$/) label[$1] = $3; next }
		{
			for (i = 3; i <= NF; i++)
				printf "%s%s", (split($i, part, "=") == 2 ? part[1] "=" label[part[2]] : $i), (i < NF ? " " : "\n")
		}' labels -
}

is() { same "$(flow_of "$1")" "${*:2}"; }
matches() { flow_of "$1" | tee flow && has "$2" flow; }
hazard_at() { "$BIN/unit/flows" -a "$file" "$(printf %x $((0x$(awk -v name="$1" '$3 == name { print $1 }' labels) + ${2:-0})))"; }

# agrees FILE MINIMUM [PERCENT]: no disagreement with the disassembler over that many functions, of
# which that share have no way out but their returns.
agrees() {
	local disassembler=(objdump) functions unread escaping
	needs "$1"
	case $(readelf -h "$1" | grep Machine:) in
	*AArch64) disassembler=(llvm-objdump) ;;
	*ARM) disassembler=(llvm-objdump --triple=armv7a) ;;
	*RISC-V) disassembler=(llvm-objdump "--mattr=+m,+a,+f,+d,+c") ;;
	esac
	needs "${disassembler[0]}"
	"${disassembler[@]}" -dz --no-show-raw-insn "$1" | "$BIN/unit/instructions" "$1" >result || { cat result && return 1; }
	tail -n 1 result
	read -r _ functions _ unread _ escaping _ < <(tail -n 1 result)
	((functions >= $2 && unread * 100 <= functions * ${UNREAD_PERCENT:-1}))
	(((functions - unread - escaping) * 100 >= functions * ${3:-0}))
}

@test "the entry lies past a landing mark, unless a loop or another function comes there" {
	in_file x86_64.so
	is marked entry=marked.push return=marked.ret
	is marked_loop entry=marked_loop return=marked_loop.ret
	is shared entry=shared return=shared.ret
	in_file i386.so
	is marked entry=marked.call return=marked.ret
	in_file arm64.so
	is marked entry=marked.sign return=marked.ret
}

@test "the entry moves past an instruction that a kernel would mishandle or refuse" {
	in_file x86_64.so
	is vector entry,late=vector.mov return=vector.ret
	is harmless_vector entry=harmless_vector return=harmless_vector.ret
	is locked entry,late=locked.ret return=locked.ret
	is fence entry,late=fence.ret return=fence.ret
	in_file i386.so
	is absolute entry,late=absolute.ret return=absolute.ret
	is like_rex entry,late=like_rex.push return=like_rex.ret
	in_file arm64.so
	is literal entry,late=literal.add return=literal.ret
}

@test "there is no entry where a later instruction would not see each call once, and whole" {
	in_file x86_64.so
	for name in vector_to_argument vector_before_loop vector_before_data; do
		matches $name '!entry: many kernels mistake'
	done
	matches locks_argument '!entry: the kernel cannot'
	in_file i386.so
	matches pushes_absolute '!entry: .*32-bit'
	in_file arm64.so
	matches literal_argument '!entry: the kernel cannot'
	matches atomic '!entry: the kernel cannot'
}

@test "an address is judged by the instruction that holds it" {
	in_file x86_64.so
	same "$(hazard_at vector.mov)" safe
	[[ $(hazard_at vector 6) == *'vector instruction'* ]]
	[[ $(hazard_at vector.mov 1) == *'inside an instruction'* ]]
	in_file arm64.so
	[[ $(hazard_at atomic.add) == *'atomic sequence'* ]]
	in_file rules-x86_64.so
	same "$(hazard_at unreadable.ret)" safe
	[[ $(hazard_at unreadable.vector) == *'vector instruction'* ]]
	[[ $(hazard_at unreadable 1) == *'inside an instruction'* ]]
	in_file rules-arm.so
	same "$(hazard_at unreadable)" safe
	[[ $(hazard_at unreadable.second) == *'may be data'* ]]
	[[ $(hazard_at oversized 4) == *'may be data'* ]]
	same "$(hazard_at sizeless)" safe
	[[ $(hazard_at sizeless 4) == *'may be Thumb'* ]]
	[[ $(hazard_at constant) == *'may be Thumb'* ]]
}

@test "a loop through the entry has its points, with or without the exits" {
	in_file x86_64.so
	is drain entry=drain fault=drain untaken=drain.jump loop=drain.jump untaken=drain.ret return=drain.ret
	is dispatch entry=dispatch fault=dispatch untaken=dispatch.test loop=dispatch.jump untaken=dispatch.ret return=dispatch.ret
	"$BIN/unit/flows" -e "$file" >rows
	has '^drain \w+ entry=\w+ has_loop .*loop=\w+ untaken=\w+$'
	lacks 'return=|tail=|escape'
	in_file arm64.so
	is drain entry=drain loop=drain.jump untaken=drain.ret return=drain.ret
}

@test "returns are found in cold parts and shared bodies, and never in data" {
	in_file x86_64.so
	is split entry=split return=split.ret return=split.rare
	is sharer entry=sharer return=shared.ret
	for name in fatal impossible framed_jump around_data; do
		is $name entry=$name return=$name.ret
	done
	in_file arm64.so
	is patched entry=patched return=patched.ret
}

@test "a tail call is followed to the entry of its target" {
	in_file x86_64.so
	is tail entry=tail arrival=marked.push return=marked.ret tail=tail.jump
	is ping entry=ping arrival=ping tail=ping.jump untaken=ping.ret return=ping.ret arrival=pong tail=pong.jump
	is falls entry=falls tail=falls.last arrival=exported return=exported.ret
	is by_got entry=by_got arrival=exported return=exported.ret tail,slot=by_got
	is to_unprobeable entry=to_unprobeable return=to_argument.ret
	for name in x86_64.so arm64.so; do
		in_file $name
		is by_plt entry=by_plt arrival=exported return=exported.ret tail,slot=by_plt
	done
}

@test "a jump that cannot be followed is an escape" {
	in_file x86_64.so
	for name in by_variable to_register to_unreadable; do
		is $name entry=$name escape,always,popped=$name
	done
	is to_table entry=to_table escape,always,popped=to_table.jump
	is to_import entry=to_import escape,popped=to_import.branch escape,always,popped=to_import.jump
	is to_memcpy entry=to_memcpy escape,always,popped,leaf=to_memcpy
	in_file arm64.so
	is to_register entry=to_register escape,always,popped=to_register
}

@test "a function that cannot be read with certainty gets no probe inside it" {
	in_file x86_64.so
	matches unknown '^entry=unknown !exit: .*do not know'
	matches overlapping '^entry=overlapping !exit: .*middle of an instruction'
	matches data_after_call '^entry=data_after_call !exit: .*data'
	matches data_after_jump '^entry=data_after_jump !exit: .*data'
	matches endless '^entry=endless !exit: .*where it ends'
	matches countless '^entry=countless !exit: .*too many'
	matches untracked '!exit: .*cannot be probed'
	in_file arm64.so
	matches authenticates '^entry=authenticates !exit: .*cannot be probed'
}

@test "a function that moves its return address is told apart" {
	in_file x86_64.so
	for name in pops swaps pushes overwrites retpoline to_retpoline; do
		matches $name "^entry=$name !stack: "
	done
	in_file arm64.so
	matches elsewhere '^entry=elsewhere .*!stack: '
	"$BIN/unit/flows" $LIBRARIES/libc.so.6 vfork swapcontext setcontext >rows
	same "$(count '!stack: ')" 3
}

@test "a machine whose instructions we cannot read has no entry" {
	own flow/x86_64.so other
	printf '\x15' | dd of=other bs=1 seek=18 conv=notrunc status=none
	"$BIN/unit/flows" other marked >rows
	has '^marked \w+ !entry: .*its machine'
}

@test "switches, landing pads and aligned frames hide no return, with or without symbols" {
	for shape in gcc gcc0 gcc32 fixed cet clang clang0 clang32 arm64; do
		agrees "$FLOW/shapes.$shape" 5 100
		llvm-strip -o stripped "$FLOW/shapes.$shape"
		agrees stripped 5 100
	done
}

@test "Go's entry lies past the stack check, whose jump back is no loop" {
	for shape in go go-pie go-arm64; do
		in_file shapes.$shape
		"$BIN/unit/flows" "$file" main.choose main.recovers main.large >rows
		if [ $shape != go-arm64 ]; then
			strip -o stripped "$file"
			"$BIN/unit/flows" stripped main.choose main.recovers main.large | diff rows -
		fi
		lacks 'loop|escape|!'
		has '^main.recovers .*return=.*return='
		for name in main.recovers main.large; do
			entry=$(sed -n "s/^$name .* entry=\(\w*\).*/\1/p" rows)
			llvm-objdump -d --no-show-raw-insn --disassemble-symbols=$name "$file" | grep -B 1 "^ *$entry:" >lines
			head -n 1 lines | grep -E 'jbe|b\.ls'
		done
	done
}

@test "we agree with objdump on libc, in 64 and 32 bits" {
	agrees $LIBRARIES/libc.so.6 3000 90
	agrees /usr/lib32/libc.so.6 3000 90
}

# bats test_tags=slow
@test "we agree with objdump on libstdc++, OpenSSL and Python" {
	agrees $LIBRARIES/libstdc++.so.6 4000
	agrees $LIBRARIES/libssl.so.3 1000 85
	agrees $LIBRARIES/libcrypto.so.3 10000 85
	agrees /usr/bin/python3.11 6000 85
}

# bats test_tags=slow
@test "we agree with objdump on nginx and PostgreSQL" {
	agrees "$DEPS/usr/sbin/nginx" 1000 90
	agrees "$DEPS/usr/lib/postgresql/15/bin/postgres" 10000 90
}

@test "we agree with objdump on Go and Rust" {
	agrees "$FLOW/shapes.go" 1000 95
	agrees "$FLOW/shapes.rust" 300
}

@test "we agree with llvm-objdump on arm64" {
	agrees /usr/aarch64-linux-gnu/lib/libc.so.6 3000 90
	agrees /usr/aarch64-linux-gnu/lib/libstdc++.so.6 4000
	agrees "$FLOW/shapes.go-arm64" 1000 95
}

@test "we agree with llvm-objdump on RISC-V" {
	agrees /usr/riscv64-linux-gnu/lib/libc.so.6 2000 85
	agrees "$FIXTURES/../riscv64/fixtures/deep" 1000 95
}

@test "we agree with llvm-objdump on 32-bit ARM" {
	UNREAD_PERCENT=2 agrees "$FIXTURES/../armhf/fixtures/deep" 1000 95
	UNREAD_PERCENT=40 agrees "$FLOW/shapes.arm" 5 60
}

@test "on ARM a return may have a condition, pop the frame, or follow a row of jumps" {
	in_file arm.so
	is conditional entry=conditional return=conditional.early return=conditional.pop tail,slot=conditional.jump \
		return=conditional.ret arrival=exported return=exported.ret
	is jumps entry=jumps return=jumps.zero return=jumps.one return=jumps.other
	is by_plt entry=by_plt arrival=exported return=exported.ret tail,slot=by_plt
}

@test "on ARM no probe goes on Thumb code, on data, or on what may be either" {
	in_file arm.so
	matches thumb '^!entry: it is Thumb'
	[[ $(hazard_at thumb) == *Thumb* ]]
	matches to_thumb '^entry=to_thumb .*escape,always,popped=[^ ]*$'
	is pool entry=pool return=pool.ret
	[[ $(hazard_at pool.literal) == *'may be data'* ]]
	matches landing_pad '^entry=landing_pad !exit: .*cannot tell from data'
	[[ $(hazard_at atomic.add) == *'atomic sequence'* ]]
}

@test "on RISC-V compressed instructions, atomic sequences and far jumps are understood" {
	in_file riscv64.so
	is mixed entry=mixed return=mixed.ret
	same "$(hazard_at mixed 2)" safe
	[[ $(hazard_at mixed 4) == *'inside an instruction'* ]]
	matches atomic '!entry: .*atomic sequence'
	[[ $(hazard_at atomic.add) == *'atomic sequence'* ]]
	[[ $(hazard_at atomic.store) == *'atomic sequence'* ]]
	is fenced entry,late=fenced.ret return=fenced.ret
	is far entry=far arrival=mixed return=mixed.ret tail=far.jump
	matches by_plt 'arrival=exported return=exported.ret tail,slot='
}
