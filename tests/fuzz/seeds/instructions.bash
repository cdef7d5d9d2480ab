# Sourced by tests/fuzz/run: the first inputs for the targets of tests/fuzz/instructions.c.
# shellcheck disable=SC2154 # run sets $fixtures
for name in x86_64.so i386.so arm64.so shapes.{gcc,gcc32,clang,arm64}; do
	llvm-strip -o "flow/$name" "$fixtures/flow/$name"
	llvm-objcopy -O binary -j .text "$fixtures/flow/$name" "instructions/$name"
done
