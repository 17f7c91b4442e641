/* Reads the maps that bpftrace prints, as text ("@name[key, key]: value") or JSON. Each that has stacks is an event. */
#include <ctype.h>
#include <inttypes.h>
#include <json.h>

#include "import/text/counted_stacks.h"
#include "import/text/folded_line.h"

#define JSON_START "{\"type\":"

struct map {
	uint32_t event;	   /* SM_NONE until an entry has a stack */
	uint64_t printing; /* rises each time that the map seems to be printed anew */
	int64_t last_value;
	bool has_other_values, was_repeated;
};

/* It counts only if other entries of its map have stacks, and so its own was empty. */
struct bare_entry {
	uint32_t map, key;
	int64_t value;
};

struct bpftrace {
	struct sm_counted_stacks stacks;
	struct sm_slice text; /* what is left */
	uint64_t line;
	struct sm_intern names, bare_keys;
	SM_VEC(struct map) maps; /* by the number of the name */
	SM_VEC(struct bare_entry) bare_entries;
	struct sm_map printings; /* by the hash of a map and a key */
	uint32_t current;	 /* the map of the line before, or SM_NONE */
	bool has_begun;
};

static void bpftrace_clear(struct bpftrace *reader)
{
	sm_counted_stacks_clear(&reader->stacks);
	sm_intern_clear(&reader->names);
	sm_intern_clear(&reader->bare_keys);
	sm_vec_clear(&reader->maps);
	sm_vec_clear(&reader->bare_entries);
	sm_map_clear(&reader->printings);
}

/* The "@name" that @line starts with, if a key or a value follows; else empty. */
static struct sm_slice map_name(struct sm_slice line)
{
	const char *end = line.at + 1;

	if (!sm_slice_starts(line, "@"))
		return (struct sm_slice){ line.at, line.at };
	while (end < line.end && (isalnum((uint8_t)*end) || *end == '_'))
		end++;
	return (struct sm_slice){ line.at, end < line.end && (*end == '[' || *end == ':') ? end : line.at };
}

/* The "]:" that ends a key. A frame may hold one too, but is indented. */
static const char *find_key_end(struct sm_slice line)
{
	if (sm_slice_empty(line) || sm_is_space(*line.at))
		return NULL;
	return sm_slice_find(line, "]: ") ?: sm_slice_ends(line, "]:") ? line.end - 2 : NULL;
}

static bool recognise(const struct sm_input *input)
{
	struct sm_slice text = sm_slice_of(input->head, input->head_size);
	bool has_plain_map = false, has_folded = false;

	if (input->is_directory || memchr(text.at, 0, sm_slice_size(text)))
		return false;
	while (!sm_slice_empty(text)) {
		struct sm_slice line = sm_skip_line_noise(sm_take_line(&text));

		has_folded |= sm_folded_is_clear_stack(line);
		if (sm_slice_starts(line, JSON_START) && sm_slice_find(line, "\"data\": {\"@"))
			return true;
		if (sm_slice_empty(map_name(line)))
			continue;
		if (sm_slice_ends(line, "[") || sm_slice_ends(line, ","))
			return true;
		has_plain_map |= find_key_end(line) != NULL;
	}
	return has_plain_map && !has_folded;
}

static void add_plain_keys(struct sm_counted_stacks *stacks, struct sm_slice keys)
{
	for (const char *comma; (comma = sm_slice_find(keys, ",")); keys.at = comma + 1)
		sm_counted_add_key(stacks, (struct sm_slice){ keys.at, comma });
	sm_counted_add_key(stacks, keys);
}

/* A stack starts with a line end and has one after each frame, so the other keys are on lines that start with a comma.
 */
static struct sm_error *add_keys(struct sm_counted_stacks *stacks, struct sm_slice keys)
{
	add_plain_keys(stacks, sm_take_line(&keys));
	while (!sm_slice_empty(keys)) {
		struct sm_slice line = sm_take_line(&keys);

		if (sm_slice_starts(line, ",")) {
			SM_TRY(sm_counted_end_stack(stacks, false));
			add_plain_keys(stacks, line);
		} else if (!sm_slice_empty(line)) {
			SM_TRY(sm_counted_add_frame(stacks, line));
		}
	}
	return NULL;
}

static struct sm_error *enter_map(struct bpftrace *reader, struct sm_slice name)
{
	uint32_t id;

	SM_TRY(sm_intern(&reader->names, name.at, sm_slice_size(name), &id));
	if (id == reader->maps.count)
		SM_TRY(sm_vec_push(&reader->maps, (struct map){ .event = SM_NONE }));
	reader->maps.items[id].printing += id != reader->current;
	reader->current = id;
	reader->has_begun = true;
	return NULL;
}

/* A map is printed in rising order. Within one printing, the stacks of two processes can read alike. */
static struct sm_error *note_printing(struct bpftrace *reader, struct map *map, struct sm_slice keys, int64_t value)
{
	uint64_t *printing;

	map->printing += value < map->last_value;
	map->last_value = value;
	SM_TRY(sm_map_slot(&reader->printings,
			   sm_hash_pair(reader->current, sm_hash_bytes(keys.at, sm_slice_size(keys))), &printing));
	map->was_repeated |= *printing && *printing != map->printing;
	*printing = map->printing;
	return NULL;
}

static struct sm_error *add_event(struct bpftrace *reader, struct map *map)
{
	struct sm_profile *profile = reader->stacks.reading->profile;
	const char *name = sm_intern_get(&reader->names, reader->current);
	struct sm_event event = { .name = name[1] ? name + 1 : "samples", .unit = "count", .weight = SM_WEIGHT_SUMMED };

	if (sm_profile_find_event(profile, event.name) != SM_NONE)
		event.name = name;
	return sm_profile_add_event(profile, event, &map->event);
}

static struct sm_error *add_entry(struct bpftrace *reader, struct sm_slice keys, struct sm_slice value_text)
{
	struct map *map = &reader->maps.items[reader->current];
	struct bare_entry bare = { .map = reader->current };

	if (!sm_counted_parse_value(value_text, &bare.value)) {
		map->has_other_values = true;
		return NULL;
	}
	SM_TRY(note_printing(reader, map, keys, bare.value));
	if (!sm_slice_find(keys, "\n")) {
		SM_TRY(sm_intern(&reader->bare_keys, keys.at, sm_slice_size(keys), &bare.key));
		return sm_vec_push(&reader->bare_entries, bare);
	}
	if (map->event == SM_NONE)
		SM_TRY(add_event(reader, map));
	SM_TRY(add_keys(&reader->stacks, keys));
	return sm_counted_commit(&reader->stacks, map->event, bare.value);
}

static struct sm_error *read_text_entry(struct bpftrace *reader, struct sm_slice line)
{
	struct sm_slice name = map_name(line), keys = { name.end + 1, NULL };

	SM_TRY(enter_map(reader, name));
	if (*name.end == ':')
		return NULL;
	while (!(keys.end = find_key_end(line)) && !sm_slice_empty(reader->text)) {
		line = sm_take_line(&reader->text);
		reader->line++;
		/* Raw addresses are not indented. */
		if (!sm_slice_empty(line) && !strchr(" \t,]", *line.at) && !sm_slice_is_hex(line))
			return sm_line_error(line, "neither a frame nor the end of a map's key");
	}

	bool is_last = sm_slice_empty(reader->text) && reader->text.end[-1] != '\n';
	if (!keys.end || (is_last && (keys.end + 2 == line.end || sm_input_was_cut(reader->stacks.reading->input))))
		return sm_warn_of_cut_stacks(reader->stacks.reading, reader->line);
	return add_entry(reader, keys, (struct sm_slice){ keys.end + 2, line.end });
}

static struct sm_slice slice_of_string(const char *text)
{
	return sm_slice_of(text, text ? strlen(text) : 0);
}

static struct sm_error *read_json_map(struct bpftrace *reader, const char *name, struct json_object *entries)
{
	SM_TRY(enter_map(reader, slice_of_string(name)));
	if (!json_object_is_type(entries, json_type_object))
		return NULL;
	json_object_object_foreach(entries, keys, value)
		SM_TRY(add_entry(reader, slice_of_string(keys), slice_of_string(json_object_to_json_string(value))));
	return NULL;
}

static struct sm_error *read_json_maps(struct bpftrace *reader, struct json_object *message, struct sm_slice line)
{
	struct json_object *data = json_object_object_get(message, "data");

	if (!message && sm_slice_empty(reader->text))
		return sm_warn_of_cut_stacks(reader->stacks.reading, reader->line);
	if (!message)
		return sm_line_error(line, "not valid JSON");
	if (sm_slice_find(line, "\"lost_events\", \"data\""))
		return sm_remarks_add(&reader->stacks.remarks, reader->line, line);
	if (!json_object_is_type(data, json_type_object))
		return NULL;
	json_object_object_foreach(data, name, entries) if (*name == '@') SM_TRY(read_json_map(reader, name, entries));
	return NULL;
}

static struct sm_error *read_json(struct bpftrace *reader, struct sm_slice line)
{
	struct json_tokener *tokener = json_tokener_new();

	SM_TRY_ALLOC(tokener);

	struct json_object *message = json_tokener_parse_ex(tokener, line.at, (int)sm_slice_size(line));
	struct sm_error *error = read_json_maps(reader, message, line);
	json_object_put(message);
	json_tokener_free(tokener);
	reader->current = SM_NONE;
	return error;
}

static struct sm_error *read_line(struct bpftrace *reader)
{
	struct sm_slice line = sm_skip_line_noise(sm_take_line(&reader->text));

	reader->line++;
	if (sm_slice_size(line) > SM_MAX_LINE)
		return sm_line_limit_error();
	if (!sm_slice_empty(map_name(line)))
		return read_text_entry(reader, line);
	if (sm_slice_starts(line, JSON_START))
		return read_json(reader, line);
	/* The rows of a histogram, or a stack that is a value. */
	if (reader->current != SM_NONE && reader->maps.items[reader->current].event == SM_NONE &&
	    !sm_slice_empty(line) && (sm_is_space(*line.at) || sm_slice_ends(line, "|")))
		return NULL;
	reader->current = SM_NONE;
	if (sm_folded_is_filler(line) || (!reader->has_begun && !sm_is_tool_message(line) && !find_key_end(line)))
		return NULL;
	return sm_remarks_add(&reader->stacks.remarks, reader->line, line);
}

static struct sm_error *add_bare_entries(struct bpftrace *reader)
{
	sm_vec_each (entry, &reader->bare_entries) {
		uint32_t event = reader->maps.items[entry->map].event;

		if (event == SM_NONE)
			continue;
		add_plain_keys(&reader->stacks, slice_of_string(sm_intern_get(&reader->bare_keys, entry->key)));
		SM_TRY(sm_counted_commit(&reader->stacks, event, entry->value));
	}
	return NULL;
}

static struct sm_error *warn_of_maps(const struct bpftrace *reader)
{
	struct sm_reading *reading = reader->stacks.reading;

	for (uint32_t id = 0; id < reader->maps.count; id++) {
		const struct map *map = &reader->maps.items[id];
		const char *doubt =
			map->event == SM_NONE	? "was left out, as it does not map stacks to numbers"
			: map->has_other_values ? "has values that are not 63-bit numbers; they were left out"
			: map->was_repeated	? "was printed more than once, and all printings were added up. "
						  "That is right only if clear() followed each print()"
						: NULL;

		if (doubt)
			SM_TRY(sm_warn(&reading->profile->warnings, "%s: the map %s %s.", reading->input->name,
				       (const char *)sm_intern_get(&reader->names, id), doubt));
	}
	return NULL;
}

static struct sm_error *load(struct sm_reading *reading)
{
	SM_SCOPED(bpftrace) reader = { .stacks = sm_counted_stacks_of(reading), .current = SM_NONE };
	struct sm_mapped content;

	SM_TRY(sm_input_map_lines(reading->input, SM_MAX_LINE, &content));
	for (reader.text = sm_slice_of(content.bytes, content.size); !sm_slice_empty(reader.text);) {
		struct sm_error *error = read_line(&reader);

		SM_TRY(sm_error_prefix(error, "%s: line %" PRIu64, reading->input->name, reader.line));
	}
	if (!reading->profile->events.count)
		return sm_error_new(SM_ERROR_FORMAT,
				    "%s: no whole entry of bpftrace's maps has a stack and a number; make one with "
				    "@[kstack, ustack, comm] = count()",
				    reading->input->name);
	SM_TRY(sm_error_prefix(add_bare_entries(&reader), "%s", reading->input->name));
	SM_TRY(warn_of_maps(&reader));
	return sm_counted_finish(&reader.stacks);
}

const struct sm_reader sm_reader_bpftrace = { .name = "bpftrace", .recognise = recognise, .load = load };
