# bats file_tags=host,once
# The witness for the names of nsmap sym, with a seed for each way of linking its program.
load ../../helpers

@test "frames and samples get the names that perf 6.1 and perf 6.12 give them" {
	needs_root
	needs perf "$DEPS/perf-6.12" gcc clang ld.lld
	for seed in 0 1 2 3 4 5 6; do "$BATS_TEST_DIRNAME/check" $seed; done
}
