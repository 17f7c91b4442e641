#include "api/analysis.h"

#include "api/options.h"
#include "ops/report.h"
#include "pprof/notes.h"

SM_DEFINE_AUTO(sm_analysis)

_Static_assert(SM_FRAME_THREAD == 1 && SM_FRAME_KERNEL == 2 && SM_FRAME_INLINED == 4 && SM_FRAME_JIT == 8 &&
		       SM_FRAME_UNKNOWN == 16 && SM_FRAME_CUT == 32 && SM_FRAME_UNSAMPLED == 64,
	       "the public header, pprof files and fleet datasets hold these numbers");

struct sm_error *sm_analysis_open(const char *const *paths, const struct sm_analysis_opts *opts,
				  struct sm_analysis **out)
{
	SM_API_LOCALE;
	SM_AUTO(sm_analysis) *analysis = calloc(1, sizeof(*analysis));

	SM_TRY_ALLOC(analysis);
	SM_TRY(sm_api_load_opts(&analysis->arena, opts, &analysis->load));
	analysis->load.timeline = true; /* any format may be written later */
	SM_TRY(sm_api_keep_list(&analysis->arena, paths, &analysis->paths));
	if (!analysis->paths.count)
		return sm_error_new(SM_ERROR_USAGE, "no file to read");
	SM_API_TRY(sm_load(analysis->paths.items, analysis->paths.count, &analysis->load, &analysis->profile));
	SM_TRY(sm_api_warnings(&analysis->profile->warnings, &analysis->warnings));
	SM_TRY_ALLOC(analysis->title = sm_report_title(&analysis->arena, &analysis->paths));
	SM_TRY(sm_api_make_absolute(&analysis->arena, &analysis->paths));

	size_t count = analysis->profile->events.count;
	SM_TRY_ALLOC(analysis->events = sm_api_array(&analysis->arena, count, sizeof(*analysis->events)));
	for (size_t i = 0; i < count; i++) {
		const struct sm_event *event = &analysis->profile->events.items[i];

		analysis->events[i] = (struct sm_analysis_event){ event->name,	event->unit,  event->samples,
								  event->total, event->scale, event->decimals };
	}
	sm_pprof_write_notes(analysis->profile, &analysis->description);
	SM_TRY(sm_buf_check(&analysis->description));
	*out = SM_TAKE(analysis);
	return NULL;
}

const struct sm_analysis_event *sm_analysis_event(const struct sm_analysis *analysis, size_t index)
{
	return index < analysis->profile->events.count ? &analysis->events[index] : NULL;
}

struct sm_error *sm_analysis_check_event(const struct sm_analysis *analysis, size_t event)
{
	return sm_analysis_event(analysis, event) ? NULL : sm_error_new(SM_ERROR_NOT_FOUND, "no event %zu", event);
}

const char *sm_analysis_warning(const struct sm_analysis *analysis, size_t index)
{
	return sm_api_warning(&analysis->warnings, index);
}

const char *sm_analysis_description(const struct sm_analysis *analysis)
{
	return sm_buf_text(&analysis->description);
}

/* Stored trees are added up across builds, where one address is not one function. */
static struct sm_error *name_after_module(struct sm_analysis *analysis, const char *module, const char **name)
{
	SM_SCOPED(sm_buf) text = { 0 };

	sm_name_unknown_frame(&text, module);
	SM_TRY(sm_buf_check(&text));
	SM_TRY_ALLOC(*name = sm_arena_strdup(&analysis->arena, text.data));
	return NULL;
}

static struct sm_error *list_frames(struct sm_analysis *analysis, struct sm_analysis_tree *tree)
{
	const struct sm_profile *profile = analysis->profile;
	size_t count = tree->frame_count = sm_intern_count(&profile->frames);
	const char **names = sm_api_array(&analysis->arena, count * 2, sizeof(*names));
	uint8_t *flags = sm_api_array(&analysis->arena, count, sizeof(*flags));

	SM_TRY_ALLOC(names && flags);
	for (sm_frame_id id = 0; id < count; id++) {
		const struct sm_frame *frame = sm_profile_frame(profile, id);

		names[id] = sm_profile_string(profile, frame->name);
		names[count + id] = sm_profile_string(profile, frame->module);
		flags[id] = (uint8_t)(frame->flags & ~SM_FRAME_BY_ADDRESS);
		if (frame->flags & SM_FRAME_BY_ADDRESS)
			SM_TRY(name_after_module(analysis, names[count + id], &names[id]));
	}
	tree->names = names;
	tree->modules = names + count;
	tree->flags = flags;
	return NULL;
}

static struct sm_error *list_nodes(struct sm_analysis *analysis, struct sm_analysis_tree *tree)
{
	size_t count = tree->node_count = analysis->profile->tree->count;
	uint32_t *numbers = sm_api_array(&analysis->arena, count * 2, sizeof(*numbers));

	SM_TRY_ALLOC(numbers);
	for (sm_node_id id = 1; id < count; id++) {
		numbers[id] = sm_tree_parent(analysis->profile->tree, id);
		numbers[count + id] = sm_tree_frame(analysis->profile->tree, id);
	}
	tree->parents = numbers;
	tree->frames = numbers + count;
	return NULL;
}

static struct sm_error *list_transitions(struct sm_analysis *analysis, struct sm_analysis_tree *tree)
{
	size_t count = tree->move_count = analysis->profile->transitions.count;
	uint32_t *numbers = sm_api_array(&analysis->arena, count * 3, sizeof(*numbers));
	uint64_t *counts = sm_api_array(&analysis->arena, count, sizeof(*counts));

	SM_TRY_ALLOC(numbers && counts);
	for (size_t i = 0; i < count; i++) {
		const struct sm_transition *transition = &analysis->profile->transitions.items[i];

		numbers[i] = transition->node;
		numbers[count + i] = transition->from_node < tree->node_count ? transition->from_node : SM_ROOT;
		numbers[2 * count + i] = (uint32_t)transition->group;
		counts[i] = transition->count;
	}
	tree->move_nodes = numbers;
	tree->move_sources = numbers + count;
	tree->move_groups = numbers + 2 * count;
	tree->move_counts = counts;
	return NULL;
}

struct sm_error *sm_analysis_tree(struct sm_analysis *analysis, const struct sm_analysis_tree **out)
{
	struct sm_analysis_tree tree = analysis->tree;

	if (!tree.node_count) {
		SM_TRY(list_frames(analysis, &tree));
		SM_TRY(list_nodes(analysis, &tree));
		SM_TRY(list_transitions(analysis, &tree));
		analysis->tree = tree;
	}
	*out = &analysis->tree;
	return NULL;
}

struct sm_error *sm_analysis_weigh(const struct sm_analysis *analysis, size_t event, uint64_t *values,
				   uint64_t *samples)
{
	SM_TRY(sm_analysis_check_event(analysis, event));
	memset(values, 0, analysis->profile->tree->count * sizeof(*values));
	memset(samples, 0, analysis->profile->tree->count * sizeof(*samples));
	sm_vec_each (cell, &analysis->profile->cells) {
		if (cell->event == event) {
			values[cell->node] += cell->value;
			samples[cell->node] += cell->samples;
		}
	}
	return NULL;
}

void sm_analysis_free(struct sm_analysis *analysis)
{
	if (!analysis)
		return;
	sm_profile_free(analysis->profile);
	sm_warnings_clear(&analysis->warnings);
	sm_buf_clear(&analysis->description);
	sm_arena_clear(&analysis->arena);
	free(analysis);
}
