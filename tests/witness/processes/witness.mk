WITNESSES += build/witness/processes

build/witness/processes: tests/witness/processes/workload.c
	@mkdir -p $(@D)
	gcc -D_GNU_SOURCE -O2 -static -pthread -o $@ $<
