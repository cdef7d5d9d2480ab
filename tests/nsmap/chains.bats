# The two numberings of perf's call chains, and threads whose names look like something else.
load ../helpers

# In this program the address of `low` is also an offset, in `high`. That of `top` is not.
start_large() {
	needs gcc
	cat >large.c <<-'C'
		#include <stdio.h>
		#include <unistd.h>
		void low(void) { __asm__(".skip 0x3f0000"); }
		void high(void) { __asm__(".skip 0x20000"); }
		void top(void) {}
		int main(void) { printf("low %lx\ntop %lx\nwaiting\n", (long)low, (long)top); fflush(stdout); pause(); }
	C
	gcc -no-pie -o large large.c
	start ./large
	both=$(printed low) address=$(printed top) offset=$(printf %x $((0x$both - 0x400000)))
}

# chain NUMBER [SYMBOL]
chain() { printf '%5d \n\t%16s %s (%s)\n\n' "$target" "$1" "${2:-[unknown]}" "$PWD/large"; }

# bats test_tags=host
@test "a frame that can be an address and an offset is read as the other frames are" {
	start_large
	{ chain "$both"; chain "$address"; chain "$both"; } | capture nsmap sym -o symbol
	rows_are low top low
	{ chain "$both"; chain "$offset"; chain "$both"; } | capture nsmap sym -o symbol
	rows_are high low high
	{ chain "$both" high+0x4; chain "$both" low; } | capture nsmap sym -o symbol
	rows_are high low
	{ chain "$both"; chain "$address"; } | capture nsmap sym --annotate
	has "$both <low\\+0x0> "
}

# bats test_tags=host
@test "a frame that stays in doubt is unknown, and is answered while the input is still open" {
	start_large
	mkfifo input
	exec 7<>input
	background sh -c 'exec nsmap sym -o addr,symbol <input >rows 2>log 7>&-'
	chain "$both" >&7
	eventually has '^\? +\?$'
	has 'line 2 may be an address or an offset' log
}

@test "a thread's name is not taken for a comment or a field, and a comment not for a sample" {
	own calls.nopie prog
	start ./prog addresses wait
	local add name
	add=$(printf %x "$(printed add)")
	for name in '# main' '#2' 'pool [12]' 'io 4000000000' '2.5: retry' 31337 ' x' ''; do
		{
			printf '%16s %5d  %16s\n' "$name" "$target" "$add"
			printf '#%16s %5d  %16s\n# sampled at 99 Hz by process 12345 \n' "$name" "$target" "$add"
			printf '%s %7d \n\t%16s\n\n' "$name" "$target" "$add"
		} | capture nsmap sym -o symbol,pid
		rows_are "add $target" "add $target"
	done
}
