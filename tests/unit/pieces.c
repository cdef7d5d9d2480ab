/* Feeds the stitcher series of records that no test could make a kernel give. */
#include "uprobes/pieces.h"

/* With 1 KB, a site has two pieces. */
enum { OWN, LOW, HIGH, SITES, STACK_SIZE = 1024, STACK_POINTER = 0x7000 };

struct record {
	int site;
	pid_t tid;
	uint64_t stack_pointer;
};

static struct plan plan = { .kind = &(const struct site_kind){ 0 } };

/* Returns how much stack the last record got, if each byte of that is from its own thread. */
static size_t stitch(const struct record *records, size_t count, uint64_t loss)
{
	static uint64_t last_loss;
	static struct stitcher stitcher = { .assemblies.last_loss = &last_loss };
	static struct call_owner threads[3];
	struct binding bindings[MAX_FRAME_REGISTERS + 2];
	uint8_t bytes[MAX_RECORDED_BYTES];
	struct site_hit hit = { 0 };

	last_loss = loss;
	for (size_t i = 0; i < LENGTH(threads); i++)
		calls_abandon_all(&stitcher.assemblies, &threads[i]);
	for (size_t i = 0; i < count; i++) {
		const struct site *site = plan.sites[records[i].site];

		hit = (struct site_hit){ site,
					 { .record = bytes, .bindings = bindings },
					 .time = i + 1 };
		for (size_t slot = 0; slot < site->layout->slot_count; slot++) {
			bindings[slot] =
				(struct binding){ hit.size, site->layout->slots[slot].size };
			hit.size += bindings[slot].size;
		}
		memset(bytes, records[i].tid, hit.size);
		memcpy(bytes + bindings[file_site_of(site)->stack.stack_pointer].offset,
		       &records[i].stack_pointer, 8);
		if (pieces_stitch(&stitcher, &threads[records[i].tid], &hit, 0) !=
		    (records[i].site == OWN))
			return 0;
	}
	const struct stack_copy stack = pieces_frame(&hit).stack;

	for (size_t i = 0; i < stack.size; i++)
		if (stack.bytes[i] != records[count - 1].tid)
			return 0;
	return stack.size;
}

#define OF(site, tid)                                                                              \
	{                                                                                          \
		site, tid, STACK_POINTER                                                           \
	}
#define CHECK(is_whole, last_loss, ...)                                                            \
	do {                                                                                       \
		const struct record records[] = { __VA_ARGS__ };                                   \
		size_t size = stitch(records, LENGTH(records), last_loss);                         \
                                                                                                   \
		if (!size || (size >= STACK_SIZE) != (is_whole))                                   \
			return printf("line %d: %zu bytes\n", __LINE__, size), 1;                  \
	} while (0)

int main(void)
{
	struct file_site *site = allocate(1, sizeof(*site));

	site->site.layout = plan_new_layout(&plan, &machine_x86_64, 0);
	pieces_record_start(site);
	if (!plan_add(&plan, &site->site, NULL) || !pieces_add(&plan, STACK_SIZE, NULL) ||
	    plan.count != SITES)
		return 1;
	CHECK(true, 0, OF(HIGH, 1), OF(LOW, 1), OF(OWN, 1));
	CHECK(true, 0, OF(HIGH, 1), OF(HIGH, 2), OF(LOW, 2), OF(LOW, 1), OF(OWN, 2), OF(OWN, 1));
	CHECK(true, 3, OF(HIGH, 1), OF(LOW, 1), OF(HIGH, 1), OF(LOW, 1), OF(OWN, 1));
	CHECK(false, 2, OF(HIGH, 1), OF(LOW, 1), OF(OWN, 1));
	CHECK(false, 0, OF(LOW, 1), OF(OWN, 1));
	CHECK(false, 0, OF(HIGH, 1), OF(OWN, 1));
	CHECK(false, 0, OF(HIGH, 1), OF(LOW, 2), OF(OWN, 1));
	CHECK(false, 0, OF(HIGH, 1), OF(LOW, 1), OF(OWN, 1), OF(OWN, 1));
	CHECK(false, 0, OF(HIGH, 1), OF(LOW, 1), { OWN, 1, STACK_POINTER + 16 });
	/* This is the order of a kernel that would run the oldest probe first. */
	CHECK(false, 0, OF(OWN, 1), OF(LOW, 1), OF(HIGH, 1), OF(OWN, 1));
	return 0;
}
