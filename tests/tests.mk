# Tests, linters, fuzzers and benchmarks. Only test-deps installs anything.
include tests/fixtures/fixtures.mk

SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNITS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
C_FILES = $(wildcard bin/*/*.[ch] lib/*/*.[ch] tests/*/*.[ch] tests/*/*.cc tests/fixtures/*/*.[ch] tests/fixtures/*/*.cc)
SCRIPTS = .ci/run bin/completion.bash tests/run tests/deps tests/*.bash tests/*/*.bats tests/guest/* \
	tests/fuzz/run tests/fuzz/seeds/* tests/bench/run tests/bench/*.bash examples/*
FUZZ_SECONDS ?= 600
MUSL_ARM64 = $(abspath build/guest/arm64/musl/usr)

test-deps:
	tests/deps

# What needs a missing package is left out, and its tests are skipped with the reason.
test:
	@$(MAKE) -s all units fixtures
	-@$(MAKE) -sk static sanitized fuzzer arm64
	tests/run $(WHERE)

# Unit tests and fuzz targets may call what lies in a tool's folder.
$(BUILD)/libtools.a: $(filter-out %/main.o,$(call objects,bin/*))
	rm -f $@
	$(AR) qcs $@ $^

$(UNITS): $(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libtools.a $(BUILD)/libsnoopkit.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

units: $(UNITS)

sanitized:
	$(MAKE) BUILD=build/sanitized CC=clang CFLAGS='$(SANITIZE)' all units

$(BUILD)/fuzz: $(call objects,tests/fuzz) $(BUILD)/libtools.a $(BUILD)/libsnoopkit.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer -rdynamic -o $@ $^

fuzzer:
	$(MAKE) BUILD=build/fuzzer CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' build/fuzzer/fuzz

fuzz: all fixtures fuzzer
	tests/fuzz/run build/fuzzer/corpus -max_total_time=$(FUZZ_SECONDS)

# With clang, because Debian's cross gcc conflicts with gcc-multilib.
arm64:
	@test -d $(MUSL_ARM64)
	$(MAKE) BUILD=build/arm64 CC='$(ARM64_CC)' AR=llvm-ar CFLAGS='$(STATIC_CFLAGS) -mno-outline-atomics' \
		CPPFLAGS='-nostdlibinc -isystem $(MUSL_ARM64)/include/aarch64-linux-musl' \
		LDFLAGS='$(STATIC_LDFLAGS) $(addsuffix $(MUSL_ARM64)/lib/aarch64-linux-musl,-B -L)'
	$(MAKE) F=build/arm64/fixtures FIXTURE_CC='$(ARM64_CC) -static -idirafter /usr/include/x86_64-linux-gnu' \
		$(addprefix build/arm64/fixtures/,opener calls.static markers.nopie notes.arm64 deep) GOARCH=arm64

bench: all static units fixtures
	tests/bench/run $(WHICH)

lint:
	clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $$(nproc) -I {} clang-tidy --quiet {} -- $(REQUIRED)
	shellcheck -x $(SCRIPTS)
	mandoc -T lint -W warning man/*
	$(MAKE) -s BUILD=build/strict-gcc CC=gcc CFLAGS='-O2 -Werror'
	$(MAKE) -s BUILD=build/strict-clang CC=clang CFLAGS='-O2 -Werror'

.PHONY: test-deps test units fixtures sanitized fuzzer fuzz arm64 bench lint
