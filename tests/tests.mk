# Tests, linters, fuzzers and benchmarks. Only test-deps installs anything.
include tests/fixtures/fixtures.mk
include $(wildcard tests/witness/*/witness.mk)

SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNITS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
C_FILES = $(wildcard bin/*/*.[ch] bin/*/*/*.[ch] lib/*/*.[ch] tests/*/*.[ch] tests/*/*.cc tests/fixtures/*/*.[ch] tests/fixtures/*/*.cc \
	tests/witness/*/*.[ch])
SCRIPTS = .ci/run bin/completion.bash $(filter-out tests/guest/suite,$(wildcard tests/run tests/deps tests/missing tests/verdict tests/coverage tests/layers \
	tests/*.bash tests/*/*.bash tests/*/*.bats tests/guest/* tests/guest/suite/* tests/*/run tests/witness/*/check tests/witness/*/*.bats tests/witness/calls/build tests/witness/calls/confirm tests/bench/*instructions tests/fuzz/seeds/* examples/*))
FUZZ_SECONDS ?= 600

test-deps:
	tests/deps

check: all units fixtures
	tests/run quick

# WHERE is a list of the places of tests/run.
ifdef T
# A file of tests needs what it names. A name is cut at its first dot or dash, as in calls.$shape.
TEXT := $(shell cat $(T))
named = $(foreach target,$(1),$(if $(findstring $(firstword $(subst ., ,$(subst -, ,$(notdir $(target))))),$(TEXT)),$(target)))
WHERE ?= host $(if $(shell grep -l '^. bats .*[=,]guest' $(T)),6.1)

test: all $(F)/faults.so $(call named,$(UNITS) $(FIXTURES) static fuzzer $(MACHINES)) $(if $(findstring witness,$(T)),$(WITNESSES))
	tests/run $(WHERE) -- $(T)
else
WHERE ?= $(shell tests/run --places)

# A build may fail only for want of a package, and then the tests that need it are skipped.
test: all units fixtures $(WITNESSES) static try-sanitized try-fuzzer try-static-fixtures
	@$(MAKE) -s all $(addprefix try-,$(filter $(MACHINES),$(WHERE)))
	tests/run $(WHERE)
endif

coverage: fixtures $(WITNESSES)
	$(MAKE) BUILD=build/coverage CC=clang CFLAGS='-O1 -fprofile-instr-generate -fcoverage-mapping' all units
	tests/coverage

try-sanitized try-fuzzer: PACKAGES = clang libclang-rt-14-dev
try-static-fixtures: PACKAGES = $(FIXTURE_PACKAGES)
$(MACHINES:%=try-%): PACKAGES = $(FIXTURE_PACKAGES) llvm libgcc-12-dev-$*-cross libc6-dev-$*-cross build/guest/$*/musl
try-riscv64: PACKAGES += binutils-riscv64-linux-gnu
try-%:
	@$(MAKE) -sk $* || tests/missing $(PACKAGES)

# Unit tests and fuzz targets may call what lies in a tool's folder.
$(BUILD)/libtools.a: $(filter-out %/main.o,$(call objects,bin/*))
	@rm -f $@
	$(call say,AR,$@)$(AR) qcs $@ $^

$(UNITS): $(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libtools.a $(BUILD)/libsnoopkit.a
	@mkdir -p $(@D)
	$(call say,LD,$@)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

units: $(UNITS)

sanitized:
	$(MAKE) BUILD=build/sanitized CC=clang CFLAGS='$(SANITIZE)' all units

$(BUILD)/fuzz: $(call objects,tests/fuzz) $(BUILD)/libtools.a $(BUILD)/libsnoopkit.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer -rdynamic -o $@ $^

fuzzer:
	$(MAKE) BUILD=build/fuzzer CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' build/fuzzer/fuzz

fuzz: all fixtures fuzzer $(WITNESSES)
	tests/fuzz/run build/fuzzer/corpus -max_total_time=$(FUZZ_SECONDS)
	tests/witness/run $(FUZZ_SECONDS)

# A machine's guest needs the fixtures as well as the tools.
$(MACHINES): %: %-fixtures

mutants: units fixtures armhf riscv64
	tests/mutants/run

bench: all static units fixtures
	tests/bench/run $(WHICH)

# A file under $(LINT) marks a check that passed, so only what changed is checked again.
LINT = $(BUILD)/lint

lint: $(C_FILES:%=$(LINT)/%.format) $(patsubst %,$(LINT)/%.tidy,$(filter %.c,$(C_FILES))) \
	$(SCRIPTS:%=$(LINT)/%.shell) strict-gcc strict-clang
	tests/layers
	mandoc -T lint -W warning man/*

$(LINT)/%.format: % .clang-format
	@clang-format --dry-run --Werror $<
	@install -D /dev/null $@

$(LINT)/%.tidy: % .clang-tidy $(wildcard tests/*/.clang-tidy)
	@mkdir -p $(@D)
	@$(CC) $(REQUIRED) -MM -MP -MT $@ -MF $@.d $<
	clang-tidy --quiet $< -- $(REQUIRED)
	@touch $@

$(LINT)/%.shell: % tests/.shellcheckrc $(wildcard tests/*.bash tests/*/*.bash)
	@shellcheck -x $<
	@install -D /dev/null $@

strict-gcc strict-clang: strict-%:
	$(MAKE) -s BUILD=build/$@ CC=$* CFLAGS='-O2 -Werror'

-include $(wildcard $(C_FILES:%=$(LINT)/%.tidy.d))
.PHONY: test-deps check test coverage units sanitized fuzzer fuzz mutants bench lint strict-gcc strict-clang
