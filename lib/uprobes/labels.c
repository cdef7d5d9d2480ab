#include "uprobes/labels.h"
#include "symbols/demangle.h"

enum { MAX_LABELS = 65536 };

/* The traced program chooses its names, so it must not know the hash. */
void labels_trim(struct labels *labels)
{
	if (!labels->seed)
		labels->seed = random_number();
	if (labels->texts.count > MAX_LABELS)
		map_free_with_values(&labels->texts);
}

/* A name that has no source form is kept as an empty text. */
const char *label_of_symbol(struct labels *labels, const char *symbol)
{
	uint64_t key = hash_text(labels->seed, symbol);
	char *label = map_get(&labels->texts, key);

	if (!label) {
		AUTO_BUFFER struct buffer source = { 0 };

		label = text_copy(demangle(symbol, &source) ? source.data : "");
		map_put(&labels->texts, key, label);
	}
	return *label ? label : symbol;
}

const char *label_of_offset(struct labels *labels, const char *path, uint64_t file_offset)
{
	const char *name = base_name(path);
	uint64_t key = hash_bytes(hash_text(labels->seed, name), &file_offset, sizeof(file_offset));
	char *label = map_get(&labels->texts, key);

	if (!label) {
		label = text_format("%s+0x%" PRIx64, name, file_offset);
		map_put(&labels->texts, key, label);
	}
	return label;
}
