WITNESSES += build/witness/generate-calls

build/witness/generate-calls: $(addprefix $(BUILD)/obj/tests/witness/calls/,generate.o grammar.o) $(BUILD)/libsnoopkit.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

-include $(wildcard $(BUILD)/obj/tests/witness/calls/*.d)
