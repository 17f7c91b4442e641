#include "perfdata/describe.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/intern.h"
#include "perfdata/tracing.h"

enum { UPDATE_NAME = 2, STORED_BUILD_ID = 24, ATTR_FLAGS_AT = 40 };

static void reverse_bytes(uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size / 2; i++) {
		uint8_t kept = bytes[i];

		bytes[i] = bytes[size - 1 - i];
		bytes[size - 1 - i] = kept;
	}
}

static void swap_attr(struct perf_event_attr *attr)
{
	static const uint8_t field_sizes[] = { 4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8, 8, 4, 4, 8, 4, 2, 2, 4, 4, 8 };
	uint8_t *bytes = (uint8_t *)attr;

	for (size_t field = 0, at = 0; field < SM_COUNT(field_sizes); at += field_sizes[field++])
		if (at != ATTR_FLAGS_AT)
			reverse_bytes(bytes + at, field_sizes[field]);

	/* The other byte order also fills bit fields from the other end of each byte. */
	for (uint8_t *flags = bytes + ATTR_FLAGS_AT; flags < bytes + ATTR_FLAGS_AT + 8; flags++) {
		uint8_t mirrored = 0;

		for (unsigned bit = 0; bit < 8; bit++)
			mirrored |= (uint8_t)((*flags >> bit & 1) << (7 - bit));
		*flags = mirrored;
	}
}

struct sm_error *sm_perf_describe_event(struct sm_perf_file *file, struct sm_cursor attr, struct sm_cursor ids)
{
	struct perf_event_attr known = { 0 };
	uint32_t index = 0;

	memcpy(&known, attr.at, SM_MIN(sm_cursor_left(&attr), sizeof(known)));
	if (file->header.swap)
		swap_attr(&known);
	if (known.size >= PERF_ATTR_SIZE_VER0 && known.size < sizeof(known))
		memset((char *)&known + known.size, 0, sizeof(known) - known.size);
	SM_TRY(sm_perf_add_event(&file->header, &known, NULL, &index));
	while (sm_cursor_left(&ids) >= 8) {
		uint64_t id = sm_cursor_u64(&ids);

		SM_TRY(sm_vec_push(&file->header.events.items[index].ids, id));
		SM_TRY(sm_map_put(&file->header.event_of_id, id, index));
	}
	return NULL;
}

static struct sm_error *take_text(struct sm_perf_file *file, struct sm_cursor text, const char **out)
{
	const char *start = (const char *)text.at;

	SM_TRY_ALLOC(*out = sm_arena_copy(&file->header.arena, start, strnlen(start, sm_cursor_left(&text))));
	return NULL;
}

static struct sm_error *describe_binary(struct sm_perf_file *file, const struct sm_perf_record *record)
{
	struct sm_cursor cur = record->body;
	struct sm_perf_binary binary = { .is_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
						      PERF_RECORD_MISC_KERNEL };

	sm_cursor_u32(&cur); /* the machine's pid */

	const uint8_t *id = sm_cursor_take(&cur, STORED_BUILD_ID);
	if (!id)
		return NULL;
	binary.build_id.size =
		record->misc & SM_MISC_BUILD_ID_SIZE ? SM_MIN(id[SM_BUILD_ID_MAX], SM_BUILD_ID_MAX) : SM_BUILD_ID_MAX;
	memcpy(binary.build_id.bytes, id, binary.build_id.size);
	SM_TRY(take_text(file, cur, &binary.path));
	return sm_vec_push(&file->header.binaries, binary);
}

static struct sm_error *describe_attr_record(struct sm_perf_file *file, struct sm_cursor body)
{
	struct sm_cursor start = body;

	sm_cursor_u32(&start);

	uint32_t size = sm_cursor_u32(&start);
	struct sm_cursor attr = sm_cursor_split(&body, size ? size : PERF_ATTR_SIZE_VER0);
	if (sm_cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
		return sm_error_new(SM_ERROR_FORMAT, "an event's description claims %u bytes, which it does not have",
				    size);
	return sm_perf_describe_event(file, attr, body);
}

/* It follows the record, except with old versions of simpleperf. */
static struct sm_cursor tracing_data_in(const struct sm_perf_record *record)
{
	struct sm_cursor body = record->body;

	sm_cursor_u32(&body); /* its size */
	return sm_cursor_left(&record->payload) ? record->payload : body;
}

struct sm_error *sm_perf_describe_record(struct sm_perf_file *file, const struct sm_perf_record *record)
{
	struct sm_cursor cur = record->body;
	uint64_t first = sm_cursor_u64(&cur);
	uint32_t event;

	switch (record->type) {
	case SM_RECORD_HEADER_ATTR:
		return describe_attr_record(file, record->body);
	case SM_RECORD_BUILD_ID:
		return describe_binary(file, record);
	case SM_RECORD_FEATURE:
		if (first < SM_FEATURE_COUNT && !cur.failed)
			file->features[first] = cur;
		return NULL;
	case SM_RECORD_TRACING_DATA:
		file->features[SM_FEATURE_TRACING_DATA] = tracing_data_in(record);
		return NULL;
	case SM_RECORD_EVENT_UPDATE:
		event = sm_perf_event_of_id(&file->header, sm_cursor_u64(&cur));
		return first == UPDATE_NAME && event != SM_NONE
			       ? take_text(file, cur, &file->header.events.items[event].name)
			       : NULL;
	case SM_RECORD_EVENT_TYPE:
		sm_vec_each (named, &file->header.events)
			if (!named->name && named->attr.config == first)
				return take_text(file, cur, &named->name);
		return NULL;
	default:
		return NULL;
	}
}

static void take_stored_names(struct sm_perf_file *file)
{
	struct sm_cursor cur = file->features[SM_FEATURE_EVENT_DESC];
	uint32_t count = sm_cursor_u32(&cur), attr_size = sm_cursor_u32(&cur);

	for (uint32_t i = 0; i < count && !cur.failed; i++) {
		sm_cursor_take(&cur, attr_size);

		uint32_t id_count = sm_cursor_u32(&cur);
		const char *name = sm_perf_string(&cur);
		struct sm_cursor ids = sm_cursor_split(&cur, (uint64_t)id_count * 8);
		uint32_t event = id_count ? sm_perf_event_of_id(&file->header, sm_cursor_u64(&ids)) : SM_NONE;

		if (event == SM_NONE && count == file->header.events.count)
			event = i;
		if (!cur.failed && *name && event != SM_NONE)
			file->header.events.items[event].name = name;
	}
}

static void add_counter_name(struct sm_buf *name, const struct perf_event_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",	 "instructions", "cache-references",	    "cache-misses",	      "branches",
		"branch-misses", "bus-cycles",	 "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"
	};
	static const char *const software[] = { "cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
						"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
						"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches" };
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" };
	static const char *const accesses[][2] = { { "loads", "load-misses" },
						   { "stores", "store-misses" },
						   { "prefetches", "prefetch-misses" } };
	uint64_t config = attr->config;
	uint32_t low = (uint32_t)config, cache = low & 0xff, access = low >> 8 & 0xff, result = low >> 16;

	if (attr->type == PERF_TYPE_HARDWARE && low < SM_COUNT(hardware))
		sm_buf_puts(name, hardware[low]);
	else if (attr->type == PERF_TYPE_SOFTWARE && config < SM_COUNT(software))
		sm_buf_puts(name, software[config]);
	else if (attr->type == PERF_TYPE_HW_CACHE && cache < SM_COUNT(caches) && access < SM_COUNT(accesses) &&
		 result < 2)
		sm_buf_printf(name, "%s-%s", caches[cache], accesses[access][result]);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		sm_buf_printf(name, "mem:0x%" PRIx64, (uint64_t)attr->bp_addr);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		sm_buf_printf(name, "tracepoint:%" PRIu64, config);
	else if (attr->type == PERF_TYPE_RAW)
		sm_buf_printf(name, "r%" PRIx64, config);
	else
		sm_buf_printf(name, "type%u/config=0x%" PRIx64 "/", attr->type, config);
}

/* simpleperf keeps pairs of strings, and under one key a line of "NAME,TYPE,CONFIG" for each event. */
static bool add_simpleperfs_name(struct sm_buf *name, const struct sm_perf_file *file,
				 const struct perf_event_attr *attr)
{
	static const char key[] = "event_type_info";
	struct sm_cursor info = file->features[SM_FEATURE_SIMPLEPERF_META_INFO];
	const char *lines = info.at ? memmem(info.at, sm_cursor_left(&info), key, sizeof(key)) : NULL;
	char ending[48];

	if (!lines)
		return false;
	lines += sizeof(key);

	const char *end = lines + strnlen(lines, (size_t)((const char *)info.end - lines));
	size_t length = (size_t)snprintf(ending, sizeof(ending), ",%u,%" PRIu64, attr->type, (uint64_t)attr->config);
	for (const char *line = lines, *next; line < end; line = next + (next < end)) {
		next = memchr(line, '\n', (size_t)(end - line)) ?: end;
		if ((size_t)(next - line) > length && !memcmp(next - length, ending, length)) {
			sm_buf_add(name, line, (size_t)(next - line) - length);
			return true;
		}
	}
	return false;
}

static struct sm_error *make_up_name(struct sm_perf_file *file, struct sm_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *mode = attr->exclude_kernel == attr->exclude_user ? "" : attr->exclude_kernel ? "u" : "k";
	SM_SCOPED(sm_buf) name = { 0 };

	if (event->tracepoint)
		sm_buf_printf(&name, "%s:%s", event->tracepoint->system, event->tracepoint->name);
	else if (attr->type != PERF_TYPE_TRACEPOINT || !add_simpleperfs_name(&name, file, attr))
		add_counter_name(&name, attr);
	if (*mode || attr->precise_ip)
		sm_buf_printf(&name, ":%s%.*s", mode, (int)attr->precise_ip, "ppp");
	SM_TRY(sm_buf_check(&name));
	SM_TRY_ALLOC(event->name = sm_arena_strdup(&file->header.arena, name.data));
	return NULL;
}

/* simpleperf has it in a record before the samples, and not among the features. */
static struct sm_cursor find_tracing_data(const struct sm_perf_file *file)
{
	struct sm_cursor stored = file->features[SM_FEATURE_TRACING_DATA];
	struct sm_perf_record record;
	bool is_needed = false;

	sm_vec_each (event, &file->header.events)
		is_needed |= event->attr.type == PERF_TYPE_TRACEPOINT;
	if (stored.at || !is_needed || !file->segments.count)
		return stored;
	for (struct sm_cursor records = file->segments.items[0].records;
	     sm_perf_next_record(&records, &record) && record.type != PERF_RECORD_SAMPLE;)
		if (record.type == SM_RECORD_TRACING_DATA || record.type == SM_RECORD_SIMPLEPERF_TRACING_DATA)
			return tracing_data_in(&record);
	return stored;
}

struct sm_error *sm_perf_describe_finish(struct sm_perf_file *file)
{
	struct sm_cursor binaries = file->features[SM_FEATURE_BUILD_ID];

	for (struct sm_perf_record record; sm_perf_next_record(&binaries, &record);)
		SM_TRY(describe_binary(file, &record));
	take_stored_names(file);
	SM_TRY(sm_perf_read_tracing(&file->header, find_tracing_data(file)));
	sm_vec_each (event, &file->header.events)
		if (!event->name)
			SM_TRY(make_up_name(file, event));
	return NULL;
}
