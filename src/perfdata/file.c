#include "perfdata/file.h"

#include <inttypes.h>

struct sm_error *sm_perf_warn_unread(const struct sm_perf_segment *segment, const uint8_t *at,
				     struct sm_warnings *warnings)
{
	struct sm_cursor header = { .at = at, .end = segment->records.end, .swap = segment->records.swap };

	sm_cursor_take(&header, offsetof(struct perf_event_header, size));

	bool impossible = sm_cursor_u16(&header) < sizeof(struct perf_event_header) && !header.failed;
	return sm_warn(warnings,
		       "%s: the record at byte %" PRIu64
		       " %s, so the last %zu bytes were not read. The samples before it are shown.",
		       segment->name, segment->offset + (uint64_t)(at - segment->records.at),
		       impossible ? "is damaged (its size is below 8)" : "is cut short or is no record",
		       (size_t)(segment->records.end - at));
}

const char *sm_perf_string(struct sm_cursor *cur)
{
	struct sm_cursor text = sm_cursor_split(cur, sm_cursor_u32(cur));

	return sm_cursor_string(&text);
}

const char *sm_perf_feature_string(const struct sm_perf_file *file, enum sm_perf_feature feature)
{
	struct sm_cursor cur = file->features[feature];
	const char *text = cur.at ? sm_perf_string(&cur) : "";

	return *text ? text : NULL;
}

void sm_perf_file_free(struct sm_perf_file *file)
{
	if (!file)
		return;
	sm_perf_header_clear(&file->header);
	sm_vec_each (mapping, &file->mappings)
		sm_mapped_clear(mapping);
	sm_vec_clear(&file->segments);
	sm_vec_clear(&file->mappings);
	free(file);
}
