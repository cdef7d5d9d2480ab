# Sourced by tests/fuzz/run: the first inputs for the targets of tests/fuzz/stream.c.
# shellcheck disable=SC2016,SC2154 # $arg1 and the like are uprobe's; run sets $fixtures and $top
seed strings 'a plain start, "quoted" \\x41 \xe8\xa8\xad \xe2\x80\xae \x1b[2J\n' '\xe0\xa2" \xc0\xa2 \xf0\x9f'
seed pages '\1\0\0\0\0\0\0\0\54\0\0\200\0\0\0\0\42\0\0\0\7\0\0\0\4\0\4\0\36\0\0\0\1\0\0\0\75\0\0\0\4\0\0\0\0\0\0\0\14\0\0\0\7\0\0\0\1\0\0\0'
field() { printf '\\tfield:%s;\\toffset:%d;\\tsize:%d;\\n' "$@"; }
seed text "$(field 'long __probe_func' 8 8 'u64 a[]' 16 16 '__data_loc char[] s' 32 4 'u8 n' 36 1)"'~-1 [000] 1.000002: p: (0x1 <- 0x2) a={0x1,0x2} s="x" n=1' \
	"$(field 'char comm[16]' 8 16 '__data_loc char[] v' 24 4)"'~-1 [001] 1.5: e: comm=a b v=.. (e9:00)' \
	"$(field 'long ret' 8 8)"'~-1 [001] 1.5: sys_clone -> 0x2'
