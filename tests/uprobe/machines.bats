# What uprobe would fetch in programs for other machines. Nothing here needs the kernel.
# shellcheck disable=SC2016 # $arg1 is uprobe's
# bats file_tags=host
load ../helpers

word_at() { od -An -tu4 -j "$1" -N4 prog | tr -d ' '; }

@test "at an ARM return that pops the frame, the stack pointer is not fetched" {
	own flow/arm.so arm.so
	capture uprobe --dry-run 'r:./arm.so:conditional s=%sp r=$retval'
	has ' s=%sp.* r=%r0'
	grep -v ' s=' rows | has ' r=%r0' -
}

@test "Go on riscv64 has its arguments in registers only from 1.19" {
	own ../riscv64/fixtures/deep new
	sed 's/gcCPULimiterState/gcCPULimiterOther/g' new >old
	capture uprobe --dry-run './new:main.descend x=$arg1'
	has ' x=%a0'
	capture uprobe --dry-run './old:main.descend x=$arg1'
	has 'x shows as \?: .* on the stack' log
}

@test "a Go function on ARM that may lie past a split in the code is not offered" {
	needs gofmt
	GOARCH=arm GOCACHE=$TOP/build/go-cache command go build -ldflags=-s -o prog "$TOP/tests/fixtures/deep.go"
	uprobe -l ./prog >before
	# The list of the functions' starts ends with the end of the last one, which becomes 32 MiB.
	local table
	table=$((0x$(readelf -SW prog | sed -nE 's/.*\.gopclntab +\w+ +\w+ (\w+).*/\1/p')))
	printf '\0\0\0\2' | dd of=prog bs=1 conv=notrunc seek=$((table + $(word_at $((table + 36))) + 8 * $(word_at $((table + 8)))))
	uprobe -l ./prog >after
	same "$(wc -l <after)" $(($(wc -l <before) - 1))
}
