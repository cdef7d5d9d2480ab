# bats file_tags=kernel,both
# The witness for opensnoop and execsnoop. Seed 3 takes the text reader.
load ../../helpers

witness() {
	mkdir "$1"
	(cd "$1" && "$BATS_TEST_DIRNAME/check" "$@")
}

# bats test_tags=paths
@test "the rows of opensnoop and execsnoop are what the processes logged" {
	needs_root
	witness 0 300
	witness 3 300
}

# bats test_tags=host,once
@test "they are also where the clock stands still between timer ticks" {
	needs "$BIN/guest/6.1/vmlinuz"
	KERNEL_ARGUMENTS='clocksource=jiffies nohz=off highres=off' "$BATS_TEST_DIRNAME/../../guest/boot" 6.1 \
		sh -c "cd \$(mktemp -d) && $BATS_TEST_DIRNAME/check 1 300"
}
