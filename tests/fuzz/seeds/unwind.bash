# Sourced by tests/fuzz/run: the first inputs for the targets of tests/fuzz/unwind.c.
# shellcheck disable=SC2154 # run sets $fixtures
cp "$fixtures"/{frameless,liblinked.so,flow/shapes.arm64} unwind
seed expression '\x03\x76\x78\x06' '\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22'
