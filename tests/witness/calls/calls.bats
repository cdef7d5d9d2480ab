# bats file_tags=host,once
# The witness for uprobe's calls and returns. A run of seeds has every language, compiler and level.
load ../../helpers

@test "the rows of generated C, C++, Rust and Go programs are the calls that they logged" {
	needs_root
	needs gcc g++ clang ld.lld llvm-objcopy rustc gofmt
	for seed in {0..23} 192 204; do
		mkdir "$seed"
		(cd "$seed" && "$BATS_TEST_DIRNAME/check" "$seed")
	done
}

@test "so are those of C and Go programs on arm64" {
	needs "$BIN/guest/arm64/vmlinuz" "$BIN/arm64/uprobe" gofmt
	mkdir programs
	for seed in 0 3 4 20; do
		mkdir programs/$seed
		(cd programs/$seed && "$BATS_TEST_DIRNAME/build" $seed arm64)
	done
	cp "$BATS_TEST_DIRNAME"/{confirm,compare.awk} programs
	cat >programs/all <<-'END'
		cd "$(dirname "$0")"
		for folder in */; do (cd "$folder" && sh ../confirm 1 calls returns) || exit; done
	END
	tar cf programs.tar programs
	GUEST_FILES=$PWD/programs.tar "$BATS_TEST_DIRNAME/../../guest/boot" arm64 \
		sh -c 'cd /tmp && tar xf /bin/programs.tar && sh programs/all'
}
