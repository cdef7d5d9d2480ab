/*
 * merge CPUS EVENTS: runs the raw reader over files that stand for more CPUs than any test machine
 * has. Checks that each event comes once and in order, and prints the nanoseconds that one took.
 */
#include "check.h"
#include "stream/page.h"
#include "stream/stream.h"

enum { PAGE = 4096, ID = 7, TIME_EXTEND = 30 };

struct writer {
	FILE *file;
	uint64_t time;
	struct {
		uint64_t time, length;
		uint32_t words[(PAGE - 16) / 4];
	} page;
};

static void put_file(const char *path, const char *text)
{
	AUTO_CLOSE int fd = creat(path, 0600);

	CHECK(write_all(fd, text, strlen(text)));
}

static void end_page(struct writer *cpu)
{
	CHECK(fwrite(&cpu->page, PAGE, 1, cpu->file) == 1);
	cpu->page.length = 0;
	cpu->page.time = cpu->time;
}

static void add_word(struct writer *cpu, uint64_t word)
{
	cpu->page.words[cpu->page.length / 4] = (uint32_t)word;
	cpu->page.length += 4;
}

static void add_event(struct writer *cpu, uint64_t time, uint64_t number)
{
	uint64_t delta = time - cpu->time;

	if (cpu->page.length + 20 > sizeof(cpu->page.words))
		end_page(cpu);
	if (delta >> 27) {
		add_word(cpu, TIME_EXTEND | delta << 5);
		add_word(cpu, delta >> 27);
		delta = 0;
	}
	add_word(cpu, 2 | delta << 5);
	add_word(cpu, ID);
	add_word(cpu, number);
	cpu->time = time;
}

static void write_instance(uint64_t cpu_count, uint64_t events)
{
	AUTO_FREE struct writer *cpus = allocate(cpu_count, sizeof(*cpus));

	CHECK(mkdir("events", 0700) == 0 && mkdir("events/one", 0700) == 0 &&
	      mkdir("per_cpu", 0700) == 0);
	put_file("events/header_page", "\tfield: local_t commit;\toffset:8;\tsize:8;\n\tfield: "
				       "char data;\toffset:16;\tsize:4080;\n");
	put_file("events/one/format", "name: one\nID: 7\n");
	for (uint64_t i = 0; i < cpu_count; i++) {
		AUTO_FREE char *folder = text_format("per_cpu/cpu%" PRIu64, i);
		AUTO_FREE char *path = text_format("%s/trace_pipe_raw", folder);

		CHECK(mkdir(folder, 0700) == 0 && (cpus[i].file = fopen(path, "we")));
	}
	for (uint64_t number = 0, time = 0; number < events; number++)
		add_event(&cpus[below(cpu_count)], time += 1 + below(below(1000) ? 1000 : SECOND),
			  number);
	for (uint64_t i = 0; i < cpu_count; i++) {
		end_page(&cpus[i]);
		CHECK(fclose(cpus[i].file) == 0);
	}
}

static void on_event(void *context, const struct event *event)
{
	uint64_t *seen = context;

	CHECK((uint64_t)event_tid(event) == (*seen)++);
}

int main(int argc, char **argv)
{
	static struct stream stream;
	struct error error = { 0 };
	uint64_t cpus, events, seen = 0;

	CHECK(argc == 3 && parse_number(argv[1], 10, &cpus) && parse_number(argv[2], 10, &events));
	write_instance(cpus, events);
	CHECK(stream_open(&stream, AT_FDCWD, READER_RAW, &error) &&
	      stream_subscribe(&stream, "one", on_event, &seen, &error));
	uint64_t start = monotonic_now();

	CHECK(stream_drain(&stream, 100 * SECOND, &error) && seen < events && stream.holding);
	CHECK(stream_drain(&stream, UINT64_MAX, &error) && seen == events);
	printf("%" PRIu64 "\n", (monotonic_now() - start) / events);
	return 0;
}
