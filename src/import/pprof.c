/* Reads pprof files. Ours come back whole; those of other tools are sums by stack. */
#include "base/hash.h"
#include "base/text.h"
#include "import/net.h"
#include "import/reader.h"
#include "pprof/message.h"
#include "pprof/notes.h"

#define NO_COUNT UINT64_MAX

struct frame_run {
	size_t first, count;
};

struct stack {
	sm_node_id node;
	uint32_t task;
	bool is_kept;
};

struct pending_transition {
	struct stack to;
	uint64_t group, from, count;
};

/* What the labels of one sample say. */
struct labels {
	const char *thread, *task;
	int64_t numbers[SM_PPROF_LABELS]; /* -1: absent */
	SM_VEC(uint64_t) transitions[3];  /* groups, origins and counts, in step */
};

struct importer {
	struct sm_reading *reading;
	struct sm_profile *profile;
	struct sm_pprof_message message;
	bool has_notes;		/* we wrote it */
	bool is_intact;		/* and no other tool added or dropped samples since */
	unsigned fields;	/* enum sm_field */
	uint32_t *roles;	/* by string: 0, or 1 + an sm_pprof_label, or 1 + SM_PPROF_LABELS + an event */
	uint64_t *counts;	/* by event: samples, or NO_COUNT */
	struct frame_run *runs; /* by location: its frames, outermost first */
	SM_VEC(sm_frame_id) frames, path;
	SM_VEC(sm_node_id) nodes;
	struct labels labels;
	struct sm_map stacks_by_number;
	SM_VEC(struct stack) stacks;
	SM_VEC(struct pending_transition) transitions;
	struct sm_tally tally;
	bool *is_signed; /* by event: some value is negative */
	struct sm_net net;
};

static const char *text_of(const struct importer *importer, int64_t index)
{
	return importer->message.head->strings[index];
}

static struct sm_error *add_plain_events(struct importer *importer)
{
	const SmPprof__Profile *head = importer->message.head;
	const char *wanted = text_of(importer, head->default_column);
	size_t chosen = 0; /* the type of that name, or else the last */

	while (chosen + 1 < head->n_columns &&
	       (!*wanted || strcmp(text_of(importer, head->columns[chosen]->name), wanted) != 0))
		chosen++;
	for (size_t i = 0; i < head->n_columns; i++) {
		const char *name = text_of(importer, head->columns[i]->name);
		const char *unit = text_of(importer, head->columns[i]->unit);
		struct sm_event event = { .weight = SM_WEIGHT_SUMMED, .is_default = i == chosen };
		SM_SCOPED(sm_buf) unique = { 0 };
		uint32_t index;

		sm_buf_puts(&unique, *name ? name : "value");
		if (sm_profile_find_event(importer->profile, sm_buf_text(&unique)) != SM_NONE)
			sm_buf_printf(&unique, "_%zu", i + 1);
		SM_TRY(sm_buf_check(&unique));
		event.name = unique.data;
		event.unit = !strcmp(unit, "nanoseconds") ? "ns" : *unit ? unit : "count";
		SM_TRY(sm_profile_add_event(importer->profile, event, &index));
	}
	importer->profile->origin.wall_time_ns = (uint64_t)SM_MAX(head->wall_time_ns, 0);
	importer->profile->duration_ns = (uint64_t)SM_MAX(head->duration_ns, 0);
	return NULL;
}

/* Finds the events that have negative values, and whether the totals are still those that we noted. */
static struct sm_error *survey_values(struct importer *importer)
{
	size_t count = importer->profile->events.count;
	SM_AUTO_FREE uint64_t *totals = calloc(count + 1, sizeof(*totals));
	const SmPprof__Sample *sample;

	SM_TRY_ALLOC(totals && (importer->is_signed = calloc(count + 1, sizeof(bool))));
	for (size_t at = 0;;) {
		SM_TRY(sm_pprof_next_sample(&importer->message, &at, &sample));
		if (!sample)
			break;
		for (size_t i = 0; i < count; i++) {
			totals[i] += (uint64_t)sample->values[i];
			importer->is_signed[i] |= sample->values[i] < 0;
		}
	}
	for (size_t i = 0; i < count; i++)
		importer->is_intact &= !importer->is_signed[i] && totals[i] == importer->profile->events.items[i].total;
	return NULL;
}

/* pprof merges equal samples by adding their values but not their labels, which then understate the samples. */
static struct sm_error *keep_only_sums(struct importer *importer)
{
	struct sm_profile *profile = importer->profile;

	sm_vec_each (event, &profile->events) {
		event->weight = SM_WEIGHT_SUMMED;
		event->has_counted = false;
	}
	profile->slices = 0;
	profile->slice_ns = 0;
	sm_table_clear(&profile->extra);
	return sm_warn(&profile->warnings,
		       "%s was merged or filtered by another tool, so it has no intervals. "
		       "To keep them, give stackmeter the original files.",
		       importer->reading->input->name);
}

static struct sm_error *add_events(struct importer *importer)
{
	const SmPprof__Profile *head = importer->message.head;
	struct sm_profile *profile = importer->profile;

	for (size_t i = 0; i < head->n_comments; i++) {
		const char *comment = text_of(importer, head->comments[i]);

		if (!sm_starts_with(comment, SM_PPROF_NOTES))
			continue;
		if (!importer->has_notes)
			SM_TRY(sm_pprof_read_notes(comment + strlen(SM_PPROF_NOTES), profile));
		importer->is_intact = !importer->has_notes;
		importer->has_notes = true;
	}
	if (!importer->has_notes)
		return add_plain_events(importer) ?: survey_values(importer);
	if (profile->events.count != head->n_columns)
		return sm_error_new(SM_ERROR_FORMAT, "it has %zu sample types, but stackmeter's comment describes %zu",
				    head->n_columns, profile->events.count);
	SM_TRY(survey_values(importer));
	profile->was_checked = true;
	return importer->is_intact ? NULL : keep_only_sums(importer);
}

static struct sm_error *find_roles(struct importer *importer)
{
	const SmPprof__Profile *head = importer->message.head;

	SM_TRY_ALLOC(importer->roles = calloc(head->n_strings, sizeof(*importer->roles)));
	for (size_t i = 0; importer->has_notes && i < head->n_strings; i++) {
		const char *text = head->strings[i];

		for (uint32_t label = 0; label < SM_PPROF_LABELS; label++)
			if (!strcmp(text, sm_pprof_label_keys[label]))
				importer->roles[i] = 1 + label;
		if (importer->is_intact && sm_starts_with(text, SM_PPROF_SAMPLES_OF)) {
			uint32_t event = sm_profile_find_event(importer->profile, text + strlen(SM_PPROF_SAMPLES_OF));

			importer->roles[i] = event == SM_NONE ? 0 : 1 + SM_PPROF_LABELS + event;
		}
	}
	return NULL;
}

static struct sm_error *intern(struct importer *importer, const char *text, sm_string_id *id)
{
	return sm_profile_intern(importer->profile, text, strlen(text), id);
}

static struct sm_error *push_frame(struct importer *importer, struct sm_frame frame, const char *name)
{
	SM_SCOPED(sm_buf) unnamed = { 0 };
	sm_frame_id id;

	if (!name) {
		sm_name_unknown_frame(&unnamed, sm_profile_string(importer->profile, frame.module));
		SM_TRY(sm_buf_check(&unnamed));
		name = unnamed.data;
		frame.flags |= SM_FRAME_UNKNOWN;
	}
	SM_TRY(intern(importer, name, &frame.name));
	SM_TRY(sm_profile_add_frame(importer->profile, frame, &id));
	return sm_vec_push(&importer->frames, id);
}

static struct sm_error *push_line(struct importer *importer, struct sm_frame frame, const char *build,
				  const SmPprof__Line *line)
{
	const SmPprof__Function *function = sm_pprof_function(&importer->message, line->function);
	const char *name = text_of(importer, function->name ?: function->linkage_name);

	frame.flags |= function->frame_flags & (SM_FRAME_WAIT * 2 - 1);
	if (frame.flags & SM_FRAME_UNKNOWN)
		SM_TRY(intern(importer, build, &frame.build));
	if (frame.flags & SM_FRAME_INLINED && importer->reading->opts->no_inline)
		return NULL;
	if (importer->reading->opts->detail >= SM_DETAIL_LINE) {
		SM_TRY(intern(importer, text_of(importer, function->file), &frame.file));
		frame.line = (uint32_t)line->number;
	}
	return push_frame(importer, frame, *name || importer->has_notes ? name : NULL);
}

static struct sm_error *add_location(struct importer *importer, const SmPprof__Location *location)
{
	const SmPprof__Mapping *mapping = sm_pprof_mapping(&importer->message, location->mapping);
	const char *module = mapping ? text_of(importer, mapping->path) : "";
	struct sm_frame frame = { 0 };

	SM_TRY(intern(importer, module, &frame.module));
	if (sm_starts_with(module, "[kernel.kallsyms]") || sm_ends_with(module, ".ko"))
		frame.flags = SM_FRAME_KERNEL;
	if (!location->n_lines)
		return push_frame(importer, frame, NULL);
	for (size_t i = location->n_lines; i--; frame.flags |= SM_FRAME_INLINED) {
		if (!i && mapping && location->address && importer->reading->opts->detail == SM_DETAIL_ADDRESS)
			frame.offset = location->address - mapping->start + mapping->file_offset;
		SM_TRY(push_line(importer, frame, mapping ? text_of(importer, mapping->build_id) : "",
				 location->lines[i]));
	}
	return NULL;
}

static struct sm_error *add_locations(struct importer *importer)
{
	const SmPprof__Profile *head = importer->message.head;
	size_t unnamed = 0;

	SM_TRY_ALLOC(importer->runs = calloc(head->n_locations + 1, sizeof(*importer->runs)));
	for (size_t i = 0; i < head->n_locations; i++) {
		size_t first = importer->frames.count;

		SM_TRY(add_location(importer, head->locations[i]));
		importer->runs[i] = (struct frame_run){ first, importer->frames.count - first };
		unnamed += !head->locations[i]->n_lines;
	}
	if (unnamed * 2 > head->n_locations)
		return sm_warn(&importer->profile->warnings,
			       "%s has no names for most of its addresses. Add them with: pprof -proto BINARY FILE",
			       importer->reading->input->name);
	return NULL;
}

static struct sm_error *read_labels(struct importer *importer, const SmPprof__Sample *sample)
{
	struct labels *labels = &importer->labels;

	labels->thread = labels->task = NULL;
	memset(labels->numbers, 0xff, sizeof(labels->numbers));
	labels->transitions[0].count = labels->transitions[1].count = labels->transitions[2].count = 0;
	for (size_t i = 0; i < sample->n_labels; i++) {
		const SmPprof__Label *label = sample->labels[i];
		uint32_t role = importer->roles[label->key];

		if (!role--)
			continue;
		if (label->number < 0)
			return sm_error_new(SM_ERROR_FORMAT, "its label %s is negative", text_of(importer, label->key));
		if (role >= SM_PPROF_LABELS)
			importer->counts[role - SM_PPROF_LABELS] = (uint64_t)label->number;
		else if (role >= SM_PPROF_TRANSITION_GROUP)
			SM_TRY(sm_vec_push(&labels->transitions[role - SM_PPROF_TRANSITION_GROUP],
					   (uint64_t)label->number));
		else if (role == SM_PPROF_THREAD)
			labels->thread = text_of(importer, label->text);
		else if (role == SM_PPROF_TASK)
			labels->task = text_of(importer, label->text);
		else
			labels->numbers[role] = label->number;
	}
	return NULL;
}

static struct sm_error *find_task(struct importer *importer, struct stack *stack)
{
	const struct sm_load_opts *opts = importer->reading->opts;
	const struct labels *labels = &importer->labels;
	const char *name = labels->task ?: labels->thread ?: "";
	struct sm_task task = { (int32_t)labels->numbers[SM_PPROF_PID], (int32_t)labels->numbers[SM_PPROF_TID],
				(int32_t)labels->numbers[SM_PPROF_CPU],
				.is_starting = labels->numbers[SM_PPROF_STARTING] > 0 };

	importer->fields |= (task.pid >= 0 ? SM_FIELD_PID : 0) | (task.tid >= 0 ? SM_FIELD_TID : 0) |
			    (task.cpu >= 0 ? SM_FIELD_CPU : 0) | (*name ? SM_FIELD_THREAD_NAME : 0);
	stack->is_kept = sm_filter_keeps(&opts->filter, task.pid, task.tid, task.cpu, name);
	if (!opts->by_cpu)
		task.cpu = -1;
	SM_TRY(intern(importer, name, &task.name));
	return sm_profile_add_task(importer->profile, task, &stack->task);
}

static struct sm_error *push_named(struct importer *importer, const char *name, uint64_t flags)
{
	sm_frame_id id;

	SM_TRY(sm_profile_add_named_frame(importer->profile, name, flags, &id));
	return sm_vec_push(&importer->path, id);
}

static struct sm_error *find_node(struct importer *importer, const SmPprof__Sample *sample, sm_node_id *node)
{
	importer->path.count = 0;
	if (importer->labels.thread)
		SM_TRY(push_named(importer, importer->labels.thread, SM_FRAME_THREAD));
	for (size_t i = sample->n_locations; i--;) {
		size_t index;

		SM_TRY(sm_pprof_find_location(&importer->message, sample->locations[i], &index));

		struct frame_run run = importer->runs[index];
		if (importer->path.count + run.count > SM_MAX_DEPTH)
			return sm_error_new(SM_ERROR_LIMIT, "its stack is deeper than the limit of %d", SM_MAX_DEPTH);
		for (size_t frame = run.first; frame < run.first + run.count; frame++)
			SM_TRY(sm_vec_push(&importer->path, importer->frames.items[frame]));
	}
	if (!importer->path.count)
		SM_TRY(push_named(importer, "[unknown]", SM_FRAME_UNKNOWN));
	SM_TRY(sm_vec_resize(&importer->nodes, importer->path.count));
	SM_TRY(sm_tree_descend(importer->profile->tree, SM_ROOT, importer->path.items, importer->path.count,
			       importer->nodes.items));
	*node = sm_vec_last(&importer->nodes);
	return NULL;
}

static struct sm_error *note_transitions(struct importer *importer, struct stack stack)
{
	const struct labels *labels = &importer->labels;

	if (labels->numbers[SM_PPROF_STACK] < 0 || !importer->is_intact)
		return NULL;
	if (labels->transitions[0].count != labels->transitions[1].count ||
	    labels->transitions[0].count != labels->transitions[2].count)
		return sm_error_new(SM_ERROR_FORMAT, "its move labels do not come in threes");
	SM_TRY(sm_map_put(&importer->stacks_by_number, (uint64_t)labels->numbers[SM_PPROF_STACK],
			  importer->stacks.count));
	SM_TRY(sm_vec_push(&importer->stacks, stack));
	for (size_t i = 0; stack.is_kept && i < labels->transitions[0].count; i++)
		SM_TRY(sm_vec_push(&importer->transitions,
				   (struct pending_transition){ stack, labels->transitions[0].items[i],
								labels->transitions[1].items[i],
								labels->transitions[2].items[i] }));
	return NULL;
}

static struct sm_error *add_sample(struct importer *importer, const SmPprof__Sample *sample)
{
	struct stack stack;

	memset(importer->counts, 0xff, sample->n_values * sizeof(*importer->counts));
	SM_TRY(read_labels(importer, sample));
	SM_TRY(find_task(importer, &stack));
	SM_TRY(find_node(importer, sample, &stack.node));

	int64_t block = importer->is_intact ? SM_MAX(importer->labels.numbers[SM_PPROF_BLOCK], 0) : 0;
	if (block && block >= importer->profile->slices)
		return sm_error_new(SM_ERROR_FORMAT, "its block is past the last");
	for (uint32_t event = 0; event < sample->n_values; event++) {
		struct sm_cell cell = { stack.node,
					stack.task,
					event,
					(uint32_t)block,
					importer->counts[event],
					(uint64_t)sample->values[event] };

		if (!cell.value && cell.samples == NO_COUNT)
			continue;
		if (cell.samples == NO_COUNT) /* like a line of folded stacks */
			cell.samples = 1;
		if (stack.is_kept && importer->is_signed[event])
			SM_TRY(sm_net_add(&importer->net, cell, sample->values[event]));
		else if (stack.is_kept)
			SM_TRY(sm_tally_add(&importer->tally, cell));
		else
			importer->reading->filtered_out += cell.samples;
	}
	return note_transitions(importer, stack);
}

static struct sm_error *add_transitions(struct importer *importer)
{
	sm_vec_each (transition, &importer->transitions) {
		uint64_t index = sm_map_get(&importer->stacks_by_number, transition->from, UINT64_MAX);

		if (index == UINT64_MAX)
			return sm_error_new(SM_ERROR_FORMAT, "a transition comes from stack %llu, which no sample has",
					    (unsigned long long)transition->from);

		struct stack from = importer->stacks.items[index];
		SM_TRY(sm_tally_add_transition(
			&importer->tally, (struct sm_transition){ transition->to.node, from.node, transition->to.task,
								  from.task, transition->group, transition->count }));
	}
	return NULL;
}

static struct sm_error *import(struct importer *importer, struct sm_mapped content)
{
	const SmPprof__Sample *sample;

	if (importer->reading->opts->by_branch)
		return sm_error_new(SM_ERROR_USAGE, "a pprof file has no branch records");
	if (sm_input_was_cut(importer->reading->input))
		return sm_error_new(SM_ERROR_FORMAT, "its compressed data is cut short; copy or write it again");
	SM_TRY(sm_pprof_open(content.bytes, content.size,
			     SM_MAX(importer->reading->input->stored_size, importer->reading->input->stored_read),
			     &importer->message));
	SM_TRY(add_events(importer));
	SM_TRY(find_roles(importer));
	SM_TRY(add_locations(importer));
	SM_TRY_ALLOC(importer->counts = calloc(importer->profile->events.count + 1, sizeof(*importer->counts)));
	for (size_t at = 0, number = 1;; number++) {
		SM_TRY(sm_pprof_next_sample(&importer->message, &at, &sample));
		if (!sample)
			break;
		SM_TRY(sm_error_prefix(add_sample(importer, sample), "sample %zu", number));
	}
	SM_TRY(add_transitions(importer));
	SM_TRY(sm_net_settle(&importer->net, importer->reading, &importer->tally));
	return sm_profile_adopt(importer->profile, &importer->tally, 1);
}

static void importer_clear(struct importer *importer)
{
	sm_pprof_message_clear(&importer->message);
	free(importer->roles);
	free(importer->counts);
	free(importer->runs);
	sm_vec_clear(&importer->frames);
	sm_vec_clear(&importer->path);
	sm_vec_clear(&importer->nodes);
	for (size_t i = 0; i < SM_COUNT(importer->labels.transitions); i++)
		sm_vec_clear(&importer->labels.transitions[i]);
	sm_map_clear(&importer->stacks_by_number);
	sm_vec_clear(&importer->stacks);
	sm_vec_clear(&importer->transitions);
	sm_tally_clear(&importer->tally);
	free(importer->is_signed);
	sm_net_clear(&importer->net);
}

static struct sm_error *load(struct sm_reading *reading)
{
	SM_SCOPED(importer) importer = { .reading = reading, .profile = reading->profile };
	struct sm_mapped content;

	SM_TRY(sm_input_map(reading->input, &content));
	SM_TRY(sm_error_prefix(import(&importer, content), "%s", reading->input->name));
	return sm_reading_require(reading, importer.fields);
}

const struct sm_reader sm_reader_pprof = { .name = "pprof", .recognise = sm_pprof_recognise, .load = load };
