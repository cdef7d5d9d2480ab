/*
 * merge CPUS EVENTS [PAGE_SIZE WORD_SIZE]: runs the raw reader over files that stand for more CPUs
 * than any test machine has. Checks that each event comes once and in order, and prints the
 * nanoseconds that one took.
 */
#include "check.h"
#include "stream/page.h"
#include "stream/stream.h"

enum { ID = 7, TIME_EXTEND = 30, LARGEST_PAGE = 65536 };

/* Those of a 64-bit kernel with small pages, unless the arguments say otherwise. */
static uint64_t page_size = 4096, word_size = 8;

struct writer {
	FILE *file;
	uint64_t time, page_time, length;
	uint32_t words[LARGEST_PAGE / 4];
};

static size_t data_size(void)
{
	return page_size - PAGE_COMMIT_OFFSET - word_size;
}

static void put_file(const char *path, const char *text)
{
	AUTO_CLOSE int fd = creat(path, 0600);

	CHECK(write_all(fd, text, strlen(text)));
}

static void end_page(struct writer *cpu)
{
	CHECK(fwrite(&cpu->page_time, PAGE_COMMIT_OFFSET, 1, cpu->file) == 1);
	CHECK(fwrite(&cpu->length, word_size, 1, cpu->file) == 1);
	CHECK(fwrite(cpu->words, data_size(), 1, cpu->file) == 1);
	cpu->length = 0;
	cpu->page_time = cpu->time;
}

static void add_word(struct writer *cpu, uint64_t word)
{
	cpu->words[cpu->length / 4] = (uint32_t)word;
	cpu->length += 4;
}

static void add_event(struct writer *cpu, uint64_t time, uint64_t number)
{
	uint64_t delta = time - cpu->time;

	if (cpu->length + 20 > data_size())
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
	AUTO_FREE char *header =
		text_format("\tfield: local_t commit;\toffset:8;\tsize:%" PRIu64 ";\n"
			    "\tfield: char data;\toffset:%" PRIu64 ";\tsize:%zu;\n",
			    word_size, PAGE_COMMIT_OFFSET + word_size, data_size());

	put_file("events/header_page", header);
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

static uint64_t previewed;

static void on_preview(void *context, const struct event *event)
{
	(void)context;
	(void)event;
	previewed++;
}

int main(int argc, char **argv)
{
	static struct stream stream;
	struct error error = { 0 };
	uint64_t cpus, events, seen = 0;

	CHECK(argc >= 3 && parse_number(argv[1], 10, &cpus) && parse_number(argv[2], 10, &events));
	CHECK(argc == 3 || (argc == 5 && parse_number(argv[3], 10, &page_size) &&
			    parse_number(argv[4], 10, &word_size)));
	write_instance(cpus, events);
	CHECK(stream_open(&stream, AT_FDCWD, READER_RAW, &error));
	struct subscription *subscription =
		stream_subscribe(&stream, "one", on_event, &seen, &error);
	uint64_t start = monotonic_now();

	CHECK(subscription);
	CHECK(stream_drain(&stream, 100 * SECOND, &error) && seen < events && stream.holding);
	CHECK(stream.word_size == word_size);
	/* Looking ahead shows all that is left, and takes none of it away. */
	subscription->preview = on_preview;
	CHECK(stream_look_ahead(&stream) == UINT64_MAX || seen + previewed == events);
	CHECK(stream_drain(&stream, UINT64_MAX, &error) && seen == events);
	printf("%" PRIu64 "\n", (monotonic_now() - start) / events);
	return 0;
}
