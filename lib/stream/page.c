#include "stream/page.h"

bool page_layout_parse(struct page_layout *layout, const char *header_page)
{
	struct format header;
	bool parsed = format_parse(&header, header_page);
	const struct field *commit = format_field(&header, "commit");
	const struct field *data = format_field(&header, "data");
	bool known = parsed && commit && data && commit->offset == PAGE_COMMIT_OFFSET &&
		     (commit->size == 4 || commit->size == 8) &&
		     data->offset >= commit->offset + commit->size;

	if (known)
		*layout = (struct page_layout){ commit->size, data->offset,
						data->offset + data->size };
	free(header.fields);
	return known;
}

bool page_layout_read(struct page_layout *layout, int directory)
{
	AUTO_FREE char *text = read_file(directory, "events/header_page");

	return text && page_layout_parse(layout, text);
}

struct page page_open(const struct page_layout *layout, const uint8_t *bytes, size_t size)
{
	const uint64_t length_mask = (1U << 30) - 1, loss_flag = 1U << 31;

	if (size < layout->header_size)
		return (struct page){ .corrupt = true };
	uint64_t commit = load_unsigned(bytes + PAGE_COMMIT_OFFSET, layout->word_size);
	size_t length = commit & length_mask;

	if (length > size - layout->header_size)
		return (struct page){ .corrupt = true };
	return (struct page){
		.at = bytes + layout->header_size,
		.end = bytes + layout->header_size + length,
		.time = load_unsigned(bytes, 8),
		.follows_loss = commit & loss_flag,
	};
}
