#include "pprof/notes.h"

#include <json-c/json.h>
#include <math.h>

#include "base/json.h"

const char *const sm_pprof_label_keys[SM_PPROF_LABELS] = {
	"thread", "task",  "pid",	 "tid",	      "cpu",	    "first.sample",
	"block",  "stack", "move.group", "move.from", "move.count",
};

static const char *const weight_names[] = { "period", "delta", "summed", "exact" };

enum kind { TEXT, WHOLE, FLAG, REAL, WEIGHT };

/* One key of the JSON, and the field behind it. Keys are stored in files, so they never change. */
struct member {
	const char *key;
	enum kind kind;
	size_t offset, size;
};

#define MEMBER(type, key, kind, field)                                                    \
	{                                                                                 \
		key, kind, offsetof(struct type, field), sizeof((struct type){ 0 }.field) \
	}

static const struct member event_members[] = {
	MEMBER(sm_event, "name", TEXT, name),
	MEMBER(sm_event, "unit", TEXT, unit),
	MEMBER(sm_event, "weight", WEIGHT, weight),
	MEMBER(sm_event, "group", WHOLE, group),
	MEMBER(sm_event, "decimals", WHOLE, decimals),
	MEMBER(sm_event, "period_missing", FLAG, period_missing),
	MEMBER(sm_event, "is_default", FLAG, is_default),
	MEMBER(sm_event, "has_encoding", FLAG, has_encoding),
	MEMBER(sm_event, "type", WHOLE, type),
	MEMBER(sm_event, "config", WHOLE, config),
	MEMBER(sm_event, "config1", WHOLE, config1),
	MEMBER(sm_event, "config2", WHOLE, config2),
	MEMBER(sm_event, "exclude_user", FLAG, exclude_user),
	MEMBER(sm_event, "exclude_kernel", FLAG, exclude_kernel),
	MEMBER(sm_event, "precise", WHOLE, precise),
	MEMBER(sm_event, "follows_phases", FLAG, follows_phases),
	MEMBER(sm_event, "wait_grain", WHOLE, wait_grain),
	MEMBER(sm_event, "scale", REAL, scale),
	MEMBER(sm_event, "has_counted", FLAG, has_counted),
	MEMBER(sm_event, "counted", WHOLE, counted.value),
	MEMBER(sm_event, "enabled", WHOLE, counted.enabled),
	MEMBER(sm_event, "running", WHOLE, counted.running),
	MEMBER(sm_event, "samples", WHOLE, samples),
	MEMBER(sm_event, "total", WHOLE, total),
	{ 0 },
};

static const struct member origin_members[] = {
	MEMBER(sm_origin, "host", TEXT, hostname),
	MEMBER(sm_origin, "kernel", TEXT, kernel),
	MEMBER(sm_origin, "arch", TEXT, arch),
	MEMBER(sm_origin, "cpuid", TEXT, cpuid),
	MEMBER(sm_origin, "cpu_model", TEXT, cpu_model),
	MEMBER(sm_origin, "command", TEXT, command),
	MEMBER(sm_origin, "target", TEXT, target),
	MEMBER(sm_origin, "cpus", WHOLE, cpus),
	MEMBER(sm_origin, "cpus_online", WHOLE, cpus_online),
	MEMBER(sm_origin, "cores", WHOLE, cores),
	MEMBER(sm_origin, "dies", WHOLE, dies),
	MEMBER(sm_origin, "packages", WHOLE, packages),
	MEMBER(sm_origin, "slots", WHOLE, slots),
	MEMBER(sm_origin, "tsc_hz", WHOLE, tsc_hz),
	MEMBER(sm_origin, "wall_time_ns", WHOLE, wall_time_ns),
	MEMBER(sm_origin, "max_stack", WHOLE, max_stack),
	MEMBER(sm_origin, "system_wide", FLAG, system_wide),
	{ 0 },
};

/* Stored slices are blocks. */
struct span {
	uint64_t version, start_time, block_ns, duration_ns, elapsed_ns;
	struct sm_cpu_time cpu_time;
	uint32_t blocks;
	bool has_call_paths, is_filtered;
};

static const struct member span_members[] = {
	MEMBER(span, "version", WHOLE, version),
	MEMBER(span, "blocks", WHOLE, blocks),
	MEMBER(span, "start_time", WHOLE, start_time),
	MEMBER(span, "block_ns", WHOLE, block_ns),
	MEMBER(span, "duration_ns", WHOLE, duration_ns),
	MEMBER(span, "elapsed_ns", WHOLE, elapsed_ns),
	MEMBER(span, "cpu_ns", WHOLE, cpu_time.total_ns),
	MEMBER(span, "user_ns", WHOLE, cpu_time.user_ns),
	MEMBER(span, "kernel_ns", WHOLE, cpu_time.kernel_ns),
	MEMBER(span, "is_filtered", FLAG, is_filtered),
	MEMBER(span, "has_call_paths", FLAG, has_call_paths),
	{ 0 },
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "whole numbers of any size are copied by their first bytes");

static void write_members(struct sm_json *json, const struct member *members, const void *from)
{
	for (const struct member *member = members; member->key; member++) {
		const void *field = (const char *)from + member->offset;
		uint64_t whole = 0;

		memcpy(&whole, field, member->size);
		if (member->kind == TEXT)
			sm_json_string(json, member->key, *(const char *const *)field);
		else if (member->kind == WHOLE)
			sm_json_unsigned(json, member->key, whole);
		else if (member->kind == FLAG)
			sm_json_bool(json, member->key, whole);
		else if (member->kind == REAL)
			sm_json_double(json, member->key, *(const double *)field);
		else
			sm_json_string(json, member->key, weight_names[whole]);
	}
}

static void write_table(struct sm_json *json, const char *key, const struct sm_table *table)
{
	sm_json_begin_array(json, key);
	for (size_t column = 0; column < table->columns.count; column++) {
		sm_json_begin_object(json, NULL);
		sm_json_string(json, "name", table->columns.items[column].name);
		sm_json_bool(json, "is_counter", table->columns.items[column].is_counter);
		sm_json_begin_object(json, "rows");
		for (uint32_t row = 0; row < sm_intern_count(&table->rows); row++)
			sm_json_signed(json, sm_intern_get(&table->rows, row),
				       table->values.items[row * table->columns.count + column]);
		sm_json_end_object(json);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

void sm_pprof_write_notes(const struct sm_profile *profile, struct sm_buf *out)
{
	struct sm_json json = { .out = out };
	struct span span = {
		.version = SM_PPROF_VERSION,
		.blocks = (profile->slices + profile->slices_per_block - 1) / profile->slices_per_block,
		.start_time = profile->start_time,
		.block_ns = profile->slice_ns * profile->slices_per_block,
		.duration_ns = profile->duration_ns,
		.elapsed_ns = profile->elapsed_ns,
		.cpu_time = profile->cpu_time,
		.is_filtered = profile->is_filtered,
		.has_call_paths = profile->has_call_paths,
	};

	sm_json_begin_object(&json, NULL);
	write_members(&json, span_members, &span);
	sm_json_begin_object(&json, "origin");
	write_members(&json, origin_members, &profile->origin);
	sm_json_end_object(&json);
	sm_json_begin_array(&json, "events");
	sm_vec_each (event, &profile->events) {
		sm_json_begin_object(&json, NULL);
		write_members(&json, event_members, event);
		sm_json_end_object(&json);
	}
	sm_json_end_array(&json);
	sm_json_strings(&json, "warnings", &profile->warnings.texts);
	write_table(&json, "extra", &profile->extra);
	write_table(&json, "artifacts", &profile->artifacts);
	sm_json_end_object(&json);
}

static struct sm_error *damaged(const char *key)
{
	return sm_error_new(SM_ERROR_FORMAT, "stackmeter's comment has a damaged \"%s\"", key);
}

static bool read_member(const struct member *member, struct json_object *value, void *field)
{
	uint64_t whole = json_object_get_uint64(value);

	switch (member->kind) {
	case TEXT:
		*(const char **)field = json_object_get_string(value);
		return json_object_is_type(value, json_type_string);
	case WHOLE:
		memcpy(field, &whole, member->size);
		return json_object_is_type(value, json_type_int) && json_object_get_int64(value) >= 0 &&
		       (member->size == sizeof(whole) || !(whole >> 8 * member->size));
	case FLAG:
		*(bool *)field = json_object_get_boolean(value);
		return json_object_is_type(value, json_type_boolean);
	case REAL:
		*(double *)field = json_object_get_double(value);
		return isfinite(*(double *)field) && *(double *)field > 0;
	case WEIGHT:
		for (size_t i = 0; i < SM_COUNT(weight_names); i++) {
			*(enum sm_weight *)field = (enum sm_weight)i;
			if (!strcmp(json_object_get_string(value), weight_names[i]))
				return true;
		}
	}
	return false;
}

/* A key that is absent or null leaves its field alone. */
static struct sm_error *read_members(struct sm_profile *profile, const struct member *members,
				     struct json_object *object, void *into)
{
	for (const struct member *member = members; member->key; member++) {
		struct json_object *value = json_object_object_get(object, member->key);
		void *field = (char *)into + member->offset;

		if (value && !read_member(member, value, field))
			return damaged(member->key);
		if (member->kind == TEXT)
			SM_TRY(sm_profile_keep(profile, field));
	}
	return NULL;
}

/* NULL past the end, or if @key holds no list. */
static struct json_object *item_of(struct json_object *object, const char *key, size_t index)
{
	struct json_object *list = json_object_object_get(object, key);

	return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index) : NULL;
}

static struct sm_error *read_table(struct sm_profile *profile, struct json_object *notes, const char *key,
				   struct sm_table *table)
{
	enum { MAX_COLUMNS = 64 };
	struct json_object *item;

	for (size_t i = 0; (item = item_of(notes, key, i)); i++) {
		struct sm_table_column column = { json_object_get_string(json_object_object_get(item, "name")),
						  json_object_get_boolean(json_object_object_get(item, "is_counter")) };

		if (i == MAX_COLUMNS || !column.name ||
		    !json_object_is_type(json_object_object_get(item, "rows"), json_type_object))
			return damaged(key);
		SM_TRY(sm_profile_keep(profile, &column.name));
		SM_TRY(sm_vec_push(&table->columns, column));
	}
	for (size_t i = 0; (item = item_of(notes, key, i)); i++) {
		json_object_object_foreach(json_object_object_get(item, "rows"), name, value)
		{
			int64_t *values;

			SM_TRY(sm_table_row(table, name, &values));
			values[i] = json_object_get_int64(value);
		}
	}
	return NULL;
}

static struct sm_error *read_events(struct sm_profile *profile, struct json_object *notes)
{
	struct json_object *item;

	for (size_t i = 0; (item = item_of(notes, "events", i)); i++) {
		struct sm_event event = { 0 };
		uint32_t index;

		SM_TRY(read_members(profile, event_members, item, &event));
		if (!event.name || event.decimals > SM_PPROF_MAX_DECIMALS)
			return damaged("events");
		SM_TRY(sm_profile_add_event(profile, event, &index));
	}
	return NULL;
}

static struct sm_error *read_notes(struct json_object *notes, struct sm_profile *profile)
{
	int64_t version = json_object_get_int64(json_object_object_get(notes, "version"));
	struct span span = { .has_call_paths = true };
	struct json_object *item;

	if (version > SM_PPROF_VERSION)
		return sm_error_new(
			SM_ERROR_UNSUPPORTED,
			"a newer stackmeter wrote it, in format %lld; this one reads up to %d, so update it",
			(long long)version, SM_PPROF_VERSION);
	if (version < 1)
		return damaged("version");
	SM_TRY(read_members(profile, span_members, notes, &span));
	if (span.blocks > SM_MAX_BLOCKS)
		return damaged("blocks");
	profile->slices = span.blocks;
	profile->start_time = span.start_time;
	profile->slice_ns = span.block_ns;
	profile->duration_ns = span.duration_ns;
	profile->elapsed_ns = span.elapsed_ns;
	profile->cpu_time = span.cpu_time;
	profile->is_filtered = span.is_filtered;
	profile->has_call_paths = span.has_call_paths;
	SM_TRY(read_members(profile, origin_members, json_object_object_get(notes, "origin"), &profile->origin));
	SM_TRY(read_events(profile, notes));
	for (size_t i = 0; (item = item_of(notes, "warnings", i)); i++)
		SM_TRY(sm_warn(&profile->warnings, "%s", json_object_get_string(item)));
	SM_TRY(read_table(profile, notes, "extra", &profile->extra));
	return read_table(profile, notes, "artifacts", &profile->artifacts);
}

struct sm_error *sm_pprof_read_notes(const char *text, struct sm_profile *profile)
{
	struct json_object *notes = json_tokener_parse(text);
	struct sm_error *error = read_notes(notes, profile);

	json_object_put(notes);
	return error;
}
