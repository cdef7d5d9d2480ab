VERSION = 0.1.0
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
BUILD ?= build
STATIC_CC ?= $(if $(shell command -v musl-gcc),musl-gcc,$(CC))

TOOLS = $(notdir $(wildcard bin/*))
REQUIRED = -std=c11 -D_GNU_SOURCE -DSNOOPKIT_VERSION='"$(VERSION)"' -Ilib
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wcast-qual -Wvla
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)/*.c))

all: $(TOOLS:%=$(BUILD)/%)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(REQUIRED) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libsnoopkit.a: $(call objects,lib/*)
	rm -f $@
	$(AR) rcs $@ $^

.SECONDEXPANSION:
$(TOOLS:%=$(BUILD)/%): $(BUILD)/%: $$(call objects,bin/$$*) $(BUILD)/libsnoopkit.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

static:
	$(MAKE) BUILD=$(BUILD)/static CC='$(STATIC_CC)' \
		CFLAGS='-O2 -ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables' \
		LDFLAGS='-static -s -Wl,--gc-sections'

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/obj/*/*/*.d)
.PHONY: all static clean
include tests/fixtures/fixtures.mk
