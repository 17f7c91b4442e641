/* Regroups a profile by body, line and instruction. A frame's name is its place in the list that it comes from. */
#include "analysis/annotation/annotation.h"

#include <linux/perf_event.h>
#include <stdio.h>

#include "base/text.h"
#include "pmu/precision.h"

#define ELSEWHERE "elsewhere"

struct regrouping {
	struct sm_annotation *annotation;
	struct sm_profile *profile;
	struct sm_tree *tree;
	sm_node_id *of_frame; /* by a sampled frame: its new node, or 0 if not made yet */
	bool only_exact, has_samples;
};

static void regrouping_clear(struct regrouping *regrouping)
{
	sm_tree_free(regrouping->tree);
	free(regrouping->of_frame);
}

/* Past the template arguments that start at @at; NULL if they do not end, as in operator<. */
static const char *skip_arguments(const char *at)
{
	for (int depth = 0; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth)
			return at + 1;
	}
	return NULL;
}

/* What is left of @name after @wanted, which may lack its scopes' template arguments and add parameters; or NULL. */
static const char *skip_wanted(const char *wanted, const char *name)
{
	while (name && *wanted) {
		if (*wanted == *name) {
			wanted++;
			name++;
		} else if (*wanted == ':' && *name == '<') {
			name = skip_arguments(name);
		} else {
			return *wanted == '(' && (sm_ends_with(wanted, ")") || sm_ends_with(wanted, "const")) ? name
													      : NULL;
		}
	}
	return name;
}

bool sm_annotation_wants(const struct sm_annotation *annotation, const char *name)
{
	int depth = 0;

	if (!strcmp(name, annotation->wanted))
		return true;
	for (const char *at = name; *at; at++) {
		bool starts_part = at == name || (!depth && strchr(":.", at[-1]));
		const char *rest = starts_part ? skip_wanted(annotation->wanted, at) : NULL;

		if (rest && rest > at &&
		    (!*rest || *rest == '@' || (*rest == '.' && at == name) ||
		     (*rest == '<' && !*(skip_arguments(rest) ?: rest))))
			return strcmp(rest, "@plt") != 0;
		depth += (*at == '<') - (*at == '>' && depth);
	}
	return false;
}

static int holds_offset(const void *offset, const void *item)
{
	const struct sm_instruction *instruction = item;
	uint64_t wanted = *(const uint64_t *)offset;

	return wanted < instruction->offset ? -1 : wanted - instruction->offset >= instruction->size;
}

struct sm_instruction *sm_body_instruction(const struct sm_body *body, uint64_t offset)
{
	struct sm_instruction *found = body->instructions.count
					       ? bsearch(&offset, body->instructions.items, body->instructions.count,
							 sizeof(*found), holds_offset)
					       : NULL;

	return found && found->offset == offset ? found : NULL;
}

static struct sm_instruction *find_instruction(const struct sm_body *body, const struct sm_profile *profile,
					       const struct sm_frame *frame)
{
	if (!frame->offset || !body->instructions.count ||
	    strcmp(body->module, sm_profile_string(profile, frame->module)) != 0)
		return NULL;

	struct sm_instruction *found = bsearch(&frame->offset, body->instructions.items, body->instructions.count,
					       sizeof(*found), holds_offset);
	return found && !strcmp(found->function, sm_profile_string(profile, frame->name)) ? found : NULL;
}

static struct sm_error *descend(struct regrouping *regrouping, const char *name, sm_node_id *node)
{
	sm_frame_id frame;

	SM_TRY(sm_profile_add_named_frame(regrouping->profile, name, 0, &frame));
	return sm_tree_child(regrouping->tree, *node, frame, node);
}

static struct sm_error *place_frame(struct regrouping *regrouping, const struct sm_frame *frame, sm_node_id *node)
{
	sm_vec_each (body, &regrouping->annotation->bodies) {
		const struct sm_instruction *instruction = find_instruction(body, regrouping->profile, frame);

		if (!instruction || (regrouping->only_exact && !body->is_exact))
			continue;

		ptrdiff_t places[] = { body - regrouping->annotation->bodies.items, instruction->line,
				       instruction - body->instructions.items };
		for (size_t i = 0; i < SM_COUNT(places); i++) {
			char name[24];

			snprintf(name, sizeof(name), "%td", places[i]);
			SM_TRY(descend(regrouping, name, node));
		}
		regrouping->has_samples = true;
		return NULL;
	}
	return descend(regrouping, ELSEWHERE, node);
}

static bool is_data(const struct sm_profile *profile, sm_node_id node)
{
	return node && sm_profile_frame(profile, sm_tree_frame(profile->tree, node))->flags & SM_FRAME_DATA;
}

/* What samples saw takes the place of what the code suggests. */
static struct sm_error *name_data(struct sm_annotation *annotation, const struct sm_profile *profile)
{
	SM_SCOPED(sm_map) samples = { 0 }; /* by the frames of an instruction and of its data */
	struct sm_map_entry entry;
	uint64_t *sum;

	sm_vec_each (cell, &profile->cells) {
		if (!is_data(profile, cell->node) || !profile->events.items[cell->event].has_accesses)
			continue;
		SM_TRY(sm_map_slot(&samples,
				   sm_key(sm_tree_frame(profile->tree, sm_tree_parent(profile->tree, cell->node)),
					  sm_tree_frame(profile->tree, cell->node)),
				   &sum));
		*sum += cell->samples;
	}
	for (size_t at = 0; sm_map_next(&samples, &at, &entry);) {
		const char *name = sm_profile_string(profile, sm_profile_frame(profile, (sm_frame_id)entry.key)->name);

		sm_vec_each (body, &annotation->bodies) {
			struct sm_instruction *found = find_instruction(
				body, profile, sm_profile_frame(profile, (sm_frame_id)(entry.key >> 32)));

			if (found)
				found->all_data_samples += entry.value;
			if (found &&
			    (entry.value > found->data_samples ||
			     (entry.value == found->data_samples && found->data && strcmp(name, found->data) < 0))) {
				found->data = name;
				found->data_samples = entry.value;
			}
		}
	}
	return NULL;
}

static struct sm_error *move_node(struct regrouping *regrouping, sm_node_id *node)
{
	if (is_data(regrouping->profile, *node))
		*node = sm_tree_parent(regrouping->profile->tree, *node);
	if (*node == SM_ROOT)
		return descend(regrouping, ELSEWHERE, node);

	sm_frame_id frame = sm_tree_frame(regrouping->profile->tree, *node);
	if (!regrouping->of_frame[frame])
		SM_TRY(place_frame(regrouping, sm_profile_frame(regrouping->profile, frame),
				   &regrouping->of_frame[frame]));
	*node = regrouping->of_frame[frame];
	return NULL;
}

static struct sm_error *refuse(const struct sm_annotation *annotation, const struct sm_profile *profile,
			       uint32_t frames)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	if (!annotation->saw_recording)
		return sm_error_new(SM_ERROR_USAGE, "annotate needs a perf.data; %s input does not lead to the code",
				    profile->format);
	for (sm_frame_id id = 0; id < frames; id++) {
		const struct sm_frame *frame = sm_profile_frame(profile, id);

		if (frame->flags & SM_FRAME_UNKNOWN &&
		    !strcmp(sm_profile_string(profile, frame->name), annotation->wanted))
			return sm_error_new(SM_ERROR_NOT_FOUND, "'%s' is no function, but code that has no symbols",
					    annotation->wanted);
		if (frame->flags & (SM_FRAME_THREAD | SM_FRAME_CUT | SM_FRAME_UNSAMPLED | SM_FRAME_DATA) ||
		    sm_frame_is_no_function(frame))
			continue;
		SM_TRY(sm_vec_push(&names, sm_profile_string(profile, frame->name)));
		if (sm_annotation_wants(annotation, sm_vec_last(&names)))
			return sm_error_new(SM_ERROR_NOT_FOUND,
					    "no sample lies in '%s' itself, only in what it calls; "
					    "'stackmeter report --by function' lists the functions that have some",
					    sm_vec_last(&names));
	}
	sm_text_suggest(&hint, annotation->wanted, names.items, names.count);
	return sm_error_new(SM_ERROR_NOT_FOUND, "no sample lies in a function called '%s'%s", annotation->wanted,
			    hint.size ? hint.data : "; 'stackmeter report --by function' lists those that have some");
}

struct sm_error *sm_annotation_regroup(struct sm_annotation *annotation, struct sm_profile *profile)
{
	SM_SCOPED(regrouping) regrouping = { .annotation = annotation, .profile = profile };
	uint32_t frames = sm_intern_count(&profile->frames);

	SM_TRY_ALLOC(regrouping.of_frame = calloc(frames + 1, sizeof(sm_node_id)));
	SM_TRY(sm_tree_new(&regrouping.tree));
	SM_TRY(name_data(annotation, profile));
	sm_vec_each (body, &annotation->bodies)
		regrouping.only_exact |= body->is_exact;
	sm_vec_each (cell, &profile->cells)
		SM_TRY(move_node(&regrouping, &cell->node));
	if (!regrouping.has_samples)
		return refuse(annotation, profile, frames);
	sm_vec_each (transition, &profile->transitions) {
		SM_TRY(move_node(&regrouping, &transition->node));
		SM_TRY(move_node(&regrouping, &transition->from_node));
	}
	annotation->call_tree = profile->tree;
	profile->tree = SM_TAKE(regrouping.tree);
	profile->has_call_paths = false;
	return NULL;
}

struct heat {
	const struct sm_view *view;
	uint32_t event;
};

static int hottest_first(const void *left, const void *right, void *context)
{
	const struct sm_body *a = left, *b = right;
	const struct heat *heat = context;

	if (!a->row || !b->row)
		return SM_COMPARE(!a->row, !b->row);

	uint64_t of_a = sm_view_amount(heat->view, a->row, SM_TOTAL, heat->event).value;
	uint64_t of_b = sm_view_amount(heat->view, b->row, SM_TOTAL, heat->event).value;
	return SM_COMPARE(of_b, of_a) ?: strcmp(a->module, b->module) ?: SM_COMPARE(a->instructions.items->offset, b->instructions.items->offset);
}

void sm_annotation_bind(struct sm_annotation *annotation, const struct sm_view *view, uint32_t event)
{
	struct sm_body *body = NULL;

	for (sm_row_id row = 1; row < view->rows.count; row++) {
		const char *name = sm_view_label(view, row)->name;
		sm_row_id parent = view->rows.items[row].parent;
		size_t place = strtoul(name, NULL, 10);

		if (!strcmp(name, ELSEWHERE))
			continue;
		if (parent == SM_ALL) {
			body = &annotation->bodies.items[place];
			body->row = row;
		} else if (body && parent == body->row) {
			body->lines.items[place].row = row;
		} else if (body) {
			body->instructions.items[place].row = row;
		}
	}
	sm_vec_sort_with(&annotation->bodies, hottest_first, &((struct heat){ view, event }));
}

/* Tracepoints and software events other than the clocks are raised by the instruction itself. */
static bool skids(const struct sm_origin *origin, const struct sm_event *event)
{
	if (event->weight == SM_WEIGHT_DELTA || !event->has_encoding)
		return true;
	if (event->type == PERF_TYPE_SOFTWARE)
		return event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK;
	if (event->type == PERF_TYPE_TRACEPOINT)
		return false;

	if (event->has_accesses && event->precise >= 2)
		return false;

	/* Arm's driver takes a request for precision and ignores it. */
	bool is_x86 = !origin->arch || strstr(origin->arch, "86");
	bool is_intel = !origin->cpuid || !sm_starts_with(origin->cpuid, "AuthenticAMD");
	return event->precise < 2 || !is_x86 || !sm_precise_names_cause(is_intel, event->type, event->config);
}

void sm_annotation_skid_note(const struct sm_profile *profile, const uint32_t *events, size_t count,
			     struct sm_buf *note)
{
	bool has_hardware = false, has_deltas = false;
	size_t named = 0;

	for (size_t i = 0; i < count; i++) {
		const struct sm_event *event = &profile->events.items[events[i]];

		if (!event->samples || event->is_of_accesses || event->waiting || !skids(&profile->origin, event))
			continue;
		sm_buf_printf(note, "%s%s",
			      named++ ? ", " : "Because of skid, the exact instruction is unreliable for ",
			      event->name);
		has_deltas |= event->weight == SM_WEIGHT_DELTA;
		has_hardware |= event->weight != SM_WEIGHT_DELTA && event->type != PERF_TYPE_SOFTWARE &&
				event->type != PERF_TYPE_BREAKPOINT;
	}
	if (named)
		sm_buf_puts(
			note,
			": a sample lands after the instruction that caused it, so judge by whole lines and loops.");
	if (has_hardware)
		sm_buf_puts(note, " Where the CPU allows, record precise events, such as cycles:pp.");
	if (has_deltas)
		sm_buf_puts(note, " Counters read in a group are charged to wherever the leader's sample fell.");
}

void sm_annotation_clear(struct sm_annotation *annotation)
{
	sm_vec_each (body, &annotation->bodies) {
		sm_vec_clear(&body->instructions);
		sm_vec_clear(&body->lines);
		sm_vec_clear(&body->blocks);
	}
	sm_vec_clear(&annotation->bodies);
	sm_tree_free(annotation->call_tree);
	sm_intern_clear(&annotation->body_keys);
	sm_warnings_clear(&annotation->warnings);
	sm_arena_clear(&annotation->arena);
}
