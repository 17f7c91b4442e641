/* Messages that follow one another merge, so each sample or location is packed as a profile of its own. */
#include "pprof/encode.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "pprof/notes.h"
#include "pprof/order.h"
#include "pprof/profile.pb-c.h"

/* A location ends at a node and takes in the inlined frames above it. */
struct place {
	uint32_t location; /* 0: not written yet */
	sm_node_id caller;
};

/* A cell, with what it is sorted by. */
struct entry {
	uint64_t stack;
	struct sm_cell cell;
};

struct encoder {
	struct sm_profile *profile;
	struct sm_pprof_sink sink;
	struct sm_error *error; /* the first one; later calls do nothing that matters */
	struct sm_intern strings, functions, mappings, locations;
	struct sm_pprof_order order;
	SM_VEC(struct entry) entries;
	struct sm_map stack_numbers;
	struct place *places; /* by node */
	int64_t keys[SM_PPROF_LABELS], plain_unit;
	int64_t *sample_keys, *values; /* by event */
	SM_VEC(uint8_t) packed;
	SM_VEC(sm_frame_id) frames;
	struct sm_buf stack; /* the ids of its locations, packed */
	SM_VEC(SmPprof__Label) labels;
	SM_VEC(SmPprof__Label *) label_pointers;
	size_t next_transition;
};

static bool ok(struct encoder *encoder, struct sm_error *error)
{
	if (encoder->error)
		sm_error_free(error);
	else
		encoder->error = error;
	return !encoder->error;
}

static void emit(struct encoder *encoder, const SmPprof__Profile *part)
{
	if (ok(encoder, sm_vec_reserve(&encoder->packed, sm_pprof__profile__get_packed_size(part) + 1)))
		ok(encoder, encoder->sink.add(encoder->sink.context, encoder->packed.items,
					      sm_pprof__profile__pack(part, encoder->packed.items)));
}

#define EMIT_ONE(encoder, list, message)                         \
	do {                                                     \
		SmPprof__Profile part = SM_PPROF__PROFILE__INIT; \
		__typeof__(message) item = (message);            \
		part.n_##list = 1;                               \
		part.list = &item;                               \
		emit(encoder, &part);                            \
	} while (0)

/* Gives @key an id from 1 up, and says whether it is new. */
static bool is_new(struct encoder *encoder, struct sm_intern *table, const void *key, size_t size, uint64_t *id)
{
	uint32_t count = sm_intern_count(table), index = 0;

	ok(encoder, sm_intern(table, key, size, &index));
	*id = (uint64_t)index + 1;
	return index == count;
}

static int64_t string(struct encoder *encoder, const char *text)
{
	uint64_t id;

	is_new(encoder, &encoder->strings, text, strlen(text), &id);
	return (int64_t)id - 1;
}

static int64_t profile_string(struct encoder *encoder, sm_string_id id)
{
	return string(encoder, sm_profile_string(encoder->profile, id));
}

static int64_t built_string(struct encoder *encoder, struct sm_buf *text)
{
	ok(encoder, sm_buf_check(text));

	int64_t id = string(encoder, sm_buf_text(text));
	sm_buf_clear(text);
	return id;
}

static uint64_t function_of(struct encoder *encoder, const struct sm_frame *frame)
{
	uint32_t key[] = { frame->name, frame->file, (uint32_t)frame->flags };
	SmPprof__Function function = SM_PPROF__FUNCTION__INIT;

	if (is_new(encoder, &encoder->functions, key, sizeof(key), &function.id)) {
		function.name = profile_string(encoder, frame->name);
		function.file = profile_string(encoder, frame->file);
		function.frame_flags = (uint32_t)frame->flags;
		EMIT_ONE(encoder, functions, &function);
	}
	return function.id;
}

/* Addresses are offsets in the module's file. */
static uint64_t mapping_of(struct encoder *encoder, const struct sm_frame *frame)
{
	sm_string_id key[] = { frame->module, frame->build };
	SmPprof__Mapping mapping = SM_PPROF__MAPPING__INIT;

	if (is_new(encoder, &encoder->mappings, key, sizeof(key), &mapping.id)) {
		mapping.end = UINT64_MAX;
		mapping.path = profile_string(encoder, frame->module);
		mapping.build_id = profile_string(encoder, frame->build);
		mapping.has_functions = mapping.has_inlined_frames = true;
		EMIT_ONE(encoder, mappings, &mapping);
	}
	return mapping.id;
}

static void emit_location(struct encoder *encoder, SmPprof__Location *location)
{
	size_t count = encoder->frames.count;
	SM_AUTO_FREE SmPprof__Line *lines = calloc(count, sizeof(*lines));
	SM_AUTO_FREE SmPprof__Line **pointers = calloc(count, sizeof(SmPprof__Line *));
	const struct sm_frame *innermost = sm_profile_frame(encoder->profile, encoder->frames.items[0]);

	if (!lines || !pointers) {
		ok(encoder, sm_error_no_memory());
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct sm_frame *frame = sm_profile_frame(encoder->profile, encoder->frames.items[i]);

		sm_pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function = function_of(encoder, frame);
		lines[i].number = frame->line;
	}
	location->mapping = mapping_of(encoder, innermost);
	location->address = innermost->offset;
	location->n_lines = count;
	location->lines = pointers;
	EMIT_ONE(encoder, locations, location);
}

static const struct sm_frame *frame_at(const struct encoder *encoder, sm_node_id node)
{
	return sm_profile_frame(encoder->profile, sm_tree_frame(encoder->profile->tree, node));
}

/* A thread's name is a label, not a frame. */
static bool is_above_stack(const struct encoder *encoder, sm_node_id node)
{
	return node == SM_ROOT || (sm_tree_parent(encoder->profile->tree, node) == SM_ROOT &&
				   frame_at(encoder, node)->flags == SM_FRAME_THREAD);
}

static struct place place_of(struct encoder *encoder, sm_node_id node)
{
	SmPprof__Location location = SM_PPROF__LOCATION__INIT;
	sm_node_id caller = node;
	const struct sm_frame *frame;

	encoder->frames.count = 0;
	do {
		if (!ok(encoder, sm_vec_push(&encoder->frames, sm_tree_frame(encoder->profile->tree, caller))))
			return (struct place){ 0 };
		frame = frame_at(encoder, caller);
		caller = sm_tree_parent(encoder->profile->tree, caller);
	} while (frame->flags & SM_FRAME_INLINED && !is_above_stack(encoder, caller) &&
		 frame_at(encoder, caller)->module == frame->module);
	if (is_new(encoder, &encoder->locations, encoder->frames.items, encoder->frames.count * sizeof(sm_frame_id),
		   &location.id))
		emit_location(encoder, &location);
	return (struct place){ (uint32_t)location.id, caller };
}

static void add_label(struct encoder *encoder, int64_t key, int64_t text, int64_t number)
{
	SmPprof__Label label = SM_PPROF__LABEL__INIT;

	label.key = key;
	label.text = text;
	label.number = number;
	label.unit = text ? 0 : encoder->plain_unit;
	ok(encoder, sm_vec_push(&encoder->labels, label));
}

static void add_number(struct encoder *encoder, enum sm_pprof_label key, int64_t number)
{
	if (number >= 0)
		add_label(encoder, encoder->keys[key], 0, number);
}

static uint64_t stack_key(const struct encoder *encoder, sm_node_id node, uint32_t task)
{
	return sm_key(encoder->order.of_node[node], encoder->order.of_task[task]);
}

static int64_t stack_number(struct encoder *encoder, sm_node_id node, uint32_t task)
{
	return (int64_t)sm_map_get(&encoder->stack_numbers, stack_key(encoder, node, task), UINT64_MAX);
}

static void start_sample(struct encoder *encoder, const struct sm_cell *cell)
{
	const struct sm_task *task = sm_profile_task(encoder->profile, cell->task);
	sm_node_id node = cell->node;

	encoder->labels.count = 0;
	sm_buf_truncate(&encoder->stack, 0);
	for (; encoder->places[node].location || !is_above_stack(encoder, node); node = encoder->places[node].caller) {
		if (!encoder->places[node].location)
			encoder->places[node] = place_of(encoder, node);
		sm_buf_varint(&encoder->stack, encoder->places[node].location);
	}

	sm_string_id thread = node == SM_ROOT ? 0 : frame_at(encoder, node)->name;
	if (node != SM_ROOT)
		add_label(encoder, encoder->keys[SM_PPROF_THREAD], profile_string(encoder, thread), 0);
	if (task->name != thread)
		add_label(encoder, encoder->keys[SM_PPROF_TASK], profile_string(encoder, task->name), 0);
	add_number(encoder, SM_PPROF_PID, task->pid);
	add_number(encoder, SM_PPROF_TID, task->tid);
	add_number(encoder, SM_PPROF_CPU, task->cpu);
	add_number(encoder, SM_PPROF_STARTING, task->is_starting ? 1 : -1);
	if (encoder->profile->slices)
		add_number(encoder, SM_PPROF_BLOCK, cell->slice);
	add_number(encoder, SM_PPROF_STACK, stack_number(encoder, cell->node, cell->task));
}

/* The first sample of a stack lists the transitions into it. */
static void add_transitions(struct encoder *encoder, const struct sm_cell *cell)
{
	for (; encoder->next_transition < encoder->profile->transitions.count; encoder->next_transition++) {
		const struct sm_transition *transition = &encoder->profile->transitions.items[encoder->next_transition];

		if (stack_key(encoder, transition->node, transition->task) !=
		    stack_key(encoder, cell->node, cell->task))
			break;
		add_number(encoder, SM_PPROF_TRANSITION_GROUP, (int64_t)transition->group);
		add_number(encoder, SM_PPROF_TRANSITION_FROM,
			   stack_number(encoder, transition->from_node, transition->from_task));
		add_number(encoder, SM_PPROF_TRANSITION_COUNT, (int64_t)transition->count);
	}
}

static char *put_heading(char *at, unsigned field, size_t size)
{
	enum { HAS_LENGTH = 2 };

	return sm_put_varint(sm_put_varint(at, field << 3 | HAS_LENGTH), size);
}

/* Locations are most of a file, and the library would go over them three times. */
static void emit_sample(struct encoder *encoder, const SmPprof__Sample *rest)
{
	enum { SAMPLES_FIELD = 2, LOCATIONS_FIELD = 1 };
	const struct sm_buf *stack = &encoder->stack;
	char heading[2 * SM_VARINT_SIZE];
	size_t heading_size = stack->size ? (size_t)(put_heading(heading, LOCATIONS_FIELD, stack->size) - heading) : 0;
	size_t size = heading_size + stack->size + sm_pprof__sample__get_packed_size(rest);

	if (!ok(encoder, sm_buf_check(stack) ?: sm_vec_reserve(&encoder->packed, sizeof(heading) + size)))
		return;

	char *start = (char *)encoder->packed.items, *at = put_heading(start, SAMPLES_FIELD, size);
	at = mempcpy(mempcpy(at, heading, heading_size), sm_buf_text(stack), stack->size);
	at += sm_pprof__sample__pack(rest, (uint8_t *)at);
	ok(encoder, encoder->sink.add(encoder->sink.context, start, (size_t)(at - start)));
}

static void finish_sample(struct encoder *encoder)
{
	SmPprof__Sample sample = SM_PPROF__SAMPLE__INIT;

	if (!ok(encoder, sm_vec_resize(&encoder->label_pointers, encoder->labels.count)))
		return;
	for (size_t i = 0; i < encoder->labels.count; i++)
		encoder->label_pointers.items[i] = &encoder->labels.items[i];
	sample.n_values = encoder->profile->events.count;
	sample.values = encoder->values;
	sample.n_labels = encoder->labels.count;
	sample.labels = encoder->label_pointers.items;
	emit_sample(encoder, &sample);
	memset(encoder->values, 0, sample.n_values * sizeof(*encoder->values));
}

static int compare_samples(const struct entry *a, const struct entry *b)
{
	return SM_COMPARE(a->stack, b->stack) ?: SM_COMPARE(a->cell.slice, b->cell.slice);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare_samples(a, b) ?: SM_COMPARE(a->cell.event, b->cell.event);
}

static int compare_transitions(const void *left, const void *right, void *encoder)
{
	const struct sm_transition *a = left, *b = right;
	int order = SM_COMPARE(stack_key(encoder, a->node, a->task), stack_key(encoder, b->node, b->task));

	order = order
			?: SM_COMPARE(stack_key(encoder, a->from_node, a->from_task),
				      stack_key(encoder, b->from_node, b->from_task));
	return order ?: SM_COMPARE(a->group, b->group) ?: SM_COMPARE(a->count, b->count);
}

static void emit_samples(struct encoder *encoder)
{
	size_t count = encoder->entries.count;
	uint64_t samples = 0;

	for (size_t i = 0; i < count && !encoder->error; i++) {
		const struct entry *entry = &encoder->entries.items[i];
		const struct sm_cell *cell = &entry->cell;

		if (!i || compare_samples(entry - 1, entry)) {
			start_sample(encoder, cell);
			add_transitions(encoder, cell);
		}
		if (cell->event != SM_NONE)
			encoder->values[cell->event] += (int64_t)cell->value;
		samples += cell->samples;
		if (cell->event != SM_NONE && (i + 1 == count || compare_entries(entry, entry + 1))) {
			add_label(encoder, encoder->sample_keys[cell->event], 0, (int64_t)samples);
			samples = 0;
		}
		if (i + 1 == count || compare_samples(entry, entry + 1))
			finish_sample(encoder);
	}
}

/* Each end of a transition gets a number, and a sample of no event if nothing was counted there. */
static struct sm_error *number_stacks(struct encoder *encoder)
{
	struct sm_profile *profile = encoder->profile;
	SM_SCOPED(sm_map) sampled = { 0 };

	for (size_t i = 0; profile->transitions.count && i < encoder->entries.count; i++)
		SM_TRY(sm_map_put(&sampled, encoder->entries.items[i].stack, 1));
	for (size_t i = 0, count = 0; i < profile->transitions.count * 2; i++) {
		const struct sm_transition *transition = &profile->transitions.items[i / 2];
		struct sm_cell end = { .node = i % 2 ? transition->from_node : transition->node,
				       .task = i % 2 ? transition->from_task : transition->task,
				       .event = SM_NONE };
		uint64_t *number, key = stack_key(encoder, end.node, end.task);

		SM_TRY(sm_map_slot(&encoder->stack_numbers, key, &number));
		if (*number)
			continue;
		*number = ++count;
		if (!sm_map_get(&sampled, key, 0))
			SM_TRY(sm_vec_push(&encoder->entries, (struct entry){ key, end }));
	}
	return NULL;
}

static struct sm_error *put_in_order(struct encoder *encoder)
{
	struct sm_profile *profile = encoder->profile;

	SM_TRY(sm_pprof_order_init(&encoder->order, profile));
	SM_TRY(sm_transitions_merge_repeats(profile->transitions.items, &profile->transitions.count));
	sm_vec_sort_with(&profile->transitions, compare_transitions, encoder);
	SM_TRY(sm_vec_reserve(&encoder->entries, profile->cells.count));
	sm_vec_each (cell, &profile->cells)
		SM_TRY(sm_vec_push(&encoder->entries,
				   (struct entry){ stack_key(encoder, cell->node, cell->task), *cell }));
	SM_TRY(number_stacks(encoder));
	sm_vec_sort(&encoder->entries, compare_entries);
	return NULL;
}

static void emit_columns(struct encoder *encoder)
{
	struct sm_buf text = { 0 };

	for (size_t i = 0; i < encoder->profile->events.count; i++) {
		const struct sm_event *event = &encoder->profile->events.items[i];
		SmPprof__Column column = SM_PPROF__COLUMN__INIT;

		if (event->total > INT64_MAX || event->samples > INT64_MAX)
			ok(encoder,
			   sm_error_new(SM_ERROR_LIMIT, "the total of %s is too large for pprof, which has 63 bits",
					event->name));
		if (event->decimals)
			sm_buf_printf(&text, "1e-%u ", event->decimals);
		sm_buf_puts(&text, strcmp(event->unit, "ns") != 0 ? event->unit : "nanoseconds");
		column.name = string(encoder, event->name);
		column.unit = built_string(encoder, &text);
		EMIT_ONE(encoder, columns, &column);
		sm_buf_printf(&text, SM_PPROF_SAMPLES_OF "%s", event->name);
		encoder->sample_keys[i] = built_string(encoder, &text);
	}
}

/* Warnings are in the notes too; these copies are the ones that pprof shows. */
static void emit_header(struct encoder *encoder, uint32_t default_event)
{
	const struct sm_profile *profile = encoder->profile;
	SmPprof__Profile part = SM_PPROF__PROFILE__INIT;
	SM_AUTO_FREE SM_VEC(int64_t) comments = { 0 };
	struct sm_buf text = { 0 };

	sm_buf_puts(&text, SM_PPROF_NOTES);
	sm_pprof_write_notes(profile, &text);
	ok(encoder, sm_vec_push(&comments, built_string(encoder, &text)));
	sm_vec_each (warning, &profile->warnings.texts) {
		sm_buf_puts(&text, "warning: ");
		sm_text_printable(&text, *warning);
		ok(encoder, sm_vec_push(&comments, built_string(encoder, &text)));
	}
	part.n_comments = comments.count;
	part.comments = comments.items;
	part.wall_time_ns = (int64_t)profile->origin.wall_time_ns;
	part.duration_ns = (int64_t)sm_profile_duration(profile);
	if (default_event < profile->events.count)
		part.default_column = string(encoder, profile->events.items[default_event].name);
	emit(encoder, &part);
}

static void encoder_clear(struct encoder *encoder)
{
	sm_intern_clear(&encoder->strings);
	sm_intern_clear(&encoder->functions);
	sm_intern_clear(&encoder->mappings);
	sm_intern_clear(&encoder->locations);
	sm_map_clear(&encoder->stack_numbers);
	free(encoder->places);
	free(encoder->sample_keys);
	free(encoder->values);
	sm_vec_clear(&encoder->packed);
	sm_vec_clear(&encoder->frames);
	sm_buf_clear(&encoder->stack);
	sm_pprof_order_clear(&encoder->order);
	sm_vec_clear(&encoder->entries);
	sm_vec_clear(&encoder->labels);
	sm_vec_clear(&encoder->label_pointers);
}

struct sm_error *sm_pprof_encode(struct sm_profile *profile, uint32_t default_event, struct sm_pprof_sink sink)
{
	SM_SCOPED(encoder) encoder = { .profile = profile, .sink = sink };
	const struct sm_frame *program;

	SM_TRY_ALLOC(encoder.places = sm_calloc_table(profile->tree->count, sizeof(*encoder.places)));
	SM_TRY_ALLOC(encoder.sample_keys = calloc(profile->events.count + 1, sizeof(*encoder.sample_keys)));
	SM_TRY_ALLOC(encoder.values = calloc(profile->events.count + 1, sizeof(*encoder.values)));
	SM_TRY(put_in_order(&encoder));

	string(&encoder, "");
	encoder.plain_unit = string(&encoder, "count");
	for (size_t i = 0; i < SM_PPROF_LABELS; i++)
		encoder.keys[i] = string(&encoder, sm_pprof_label_keys[i]);
	emit_columns(&encoder);
	emit_header(&encoder, default_event);
	if (ok(&encoder, sm_pprof_find_program(profile, default_event, &program)) && program)
		mapping_of(&encoder, program);
	emit_samples(&encoder);
	for (uint32_t i = 0; i < sm_intern_count(&encoder.strings); i++)
		EMIT_ONE(&encoder, strings, (char *)sm_intern_get(&encoder.strings, i));
	return encoder.error;
}
