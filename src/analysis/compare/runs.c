#include "analysis/compare/runs.h"

#include "analysis/compare/settings.h"
#include "analysis/coverage.h"
#include "model/merge.h"

/* With fewer stacks, values that share a divisor may just be round numbers. */
#define CELLS_TO_GUESS_QUANTUM 50

struct copied_frame {
	sm_frame_id id;
	bool is_piece;
};

/* What the numbers of one run's profile become in the merged one. */
struct copy {
	struct sm_runs *runs;
	const struct sm_profile *from;
	uint32_t run;
	uint32_t *columns, *tasks;
	sm_node_id *nodes; /* SM_ROOT until known */
	SM_VEC(struct copied_frame) frames;
	SM_VEC(sm_node_id) pending;
	struct sm_buf name;
};

static void copy_clear(struct copy *copy)
{
	free(copy->columns);
	free(copy->tasks);
	free(copy->nodes);
	sm_vec_clear(&copy->frames);
	sm_vec_clear(&copy->pending);
	sm_buf_clear(&copy->name);
}

struct sm_error *sm_runs_new(struct sm_runs **out)
{
	SM_AUTO(sm_runs) *runs = calloc(1, sizeof(*runs));

	SM_TRY_ALLOC(runs);
	SM_TRY(sm_profile_new(&runs->profile));
	*out = SM_TAKE(runs);
	return NULL;
}

static struct sm_error *copy_string(struct copy *copy, sm_string_id *id)
{
	const char *text = sm_profile_string(copy->from, *id);

	return sm_profile_intern(copy->runs->profile, text, strlen(text), id);
}

static struct sm_error *copy_frames(struct copy *copy)
{
	/* The labels of regions are chosen by their programs, and `extra` is found by them. */
	bool has_symbols = !copy->from->extra.columns.count;
	const char *run = copy->runs->list.items[copy->run].name; /* an unknown build is like no other */

	for (sm_frame_id id = 0; id < sm_intern_count(&copy->from->frames); id++) {
		struct sm_frame frame = *sm_profile_frame(copy->from, id);
		const char *name = sm_profile_string(copy->from, frame.name);
		struct copied_frame copied = { 0 };

		sm_buf_truncate(&copy->name, 0);
		if (has_symbols && !(frame.flags & SM_FRAME_THREAD))
			copied.is_piece = sm_stable_symbol(name, &copy->name);
		else
			sm_buf_puts(&copy->name, name);
		SM_TRY(sm_buf_check(&copy->name));
		SM_TRY(sm_profile_intern(copy->runs->profile, sm_buf_text(&copy->name), copy->name.size, &frame.name));
		SM_TRY(copy_string(copy, &frame.module));
		SM_TRY(copy_string(copy, &frame.file));
		SM_TRY(sm_profile_copy_build(copy->runs->profile, copy->from,
					     frame.flags & SM_FRAME_UNKNOWN ? run : NULL, &frame));
		SM_TRY(sm_profile_add_frame(copy->runs->profile, frame, &copied.id));
		SM_TRY(sm_vec_push(&copy->frames, copied));
	}
	return NULL;
}

/* Process and thread ids differ in every run, so tasks match by name. */
static struct sm_error *copy_tasks(struct copy *copy)
{
	for (uint32_t id = 0; id < sm_intern_count(&copy->from->tasks); id++) {
		struct sm_task task = *sm_profile_task(copy->from, id);

		task.pid = task.tid = -1;
		task.process = 0;
		SM_TRY(copy_string(copy, &task.name));
		SM_TRY(sm_profile_add_task(copy->runs->profile, task, &copy->tasks[id]));
	}
	return NULL;
}

/* Folded stacks do not say whether their first frame is a thread. */
static struct sm_error *note_root(struct copy *copy, sm_frame_id *id)
{
	struct sm_profile *merged = copy->runs->profile;
	struct sm_frame frame = *sm_profile_frame(merged, *id);
	const char *name = sm_profile_string(merged, frame.name);

	if (!(frame.flags & SM_FRAME_THREAD) && (copy->from->extra.columns.count || !sm_looks_like_thread(name)))
		return NULL;
	frame.flags |= SM_FRAME_THREAD;
	SM_TRY(sm_thread_names_add(&copy->runs->threads, name, SM_BASE, 0));
	return sm_profile_add_frame(merged, frame, id);
}

static struct sm_error *copy_child(struct copy *copy, sm_node_id *node, struct copied_frame frame)
{
	struct sm_profile *merged = copy->runs->profile;

	if (*node == SM_ROOT) {
		SM_TRY(note_root(copy, &frame.id));
	} else if (frame.is_piece) {
		const struct sm_frame *caller = sm_profile_frame(merged, sm_tree_frame(merged->tree, *node));

		/* f calls f.part.0 in one build and holds its code in another. */
		if (caller->name == sm_profile_frame(merged, frame.id)->name && !(caller->flags & SM_FRAME_THREAD))
			return NULL;
	}
	return sm_tree_child(merged->tree, *node, frame.id, node);
}

static struct sm_error *copy_path(struct copy *copy, sm_node_id *node)
{
	const struct sm_tree *tree = copy->from->tree;
	sm_node_id known = *node;

	for (; known != SM_ROOT && !copy->nodes[known]; known = sm_tree_parent(tree, known))
		SM_TRY(sm_vec_push(&copy->pending, known));
	for (*node = copy->nodes[known]; copy->pending.count; copy->pending.count--) {
		sm_node_id next = sm_vec_last(&copy->pending);

		SM_TRY(copy_child(copy, node, copy->frames.items[sm_tree_frame(tree, next)]));
		copy->nodes[next] = *node;
	}
	return NULL;
}

static uint64_t greatest_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static struct sm_error *copy_cells(struct copy *copy)
{
	struct sm_runs *runs = copy->runs;
	SM_AUTO_FREE uint64_t *samples = calloc(sm_intern_count(&copy->from->tasks) + 1, sizeof(*samples));

	SM_TRY_ALLOC(samples);
	sm_vec_each (original, &copy->from->cells) {
		struct sm_cell cell = *original;

		cell.event = copy->columns[cell.event];
		if (cell.event == SM_NONE)
			continue;
		samples[cell.task] += cell.samples;
		cell.task = copy->tasks[cell.task];
		cell.slice = copy->run;
		if (runs->quanta.items[cell.event] != 1)
			runs->quanta.items[cell.event] = greatest_divisor(cell.value, runs->quanta.items[cell.event]);
		SM_TRY(copy_path(copy, &cell.node));
		SM_TRY(sm_tally_add(&runs->tally, cell));
	}
	for (uint32_t task = 0; task < sm_intern_count(&copy->from->tasks); task++) {
		const char *name = sm_profile_string(copy->from, sm_profile_task(copy->from, task)->name);

		if (*name)
			SM_TRY(sm_thread_names_add(&runs->threads, name, runs->list.items[copy->run].side,
						   samples[task]));
	}
	return NULL;
}

/* Ten runs would say the same thing ten times, with other numbers. */
static struct sm_error *copy_warnings(struct copy *copy, const char *name)
{
	struct sm_runs *runs = copy->runs;

	sm_vec_each (warning, &copy->from->warnings.texts) {
		const char *text = *warning;
		uint32_t known = sm_intern_count(&runs->warning_kinds), kind;

		sm_buf_truncate(&copy->name, 0);
		sm_buf_putc(&copy->name, runs->list.items[copy->run].side == SM_BASE ? 'b' : 'n');
		for (const char *at = text; *at; at++)
			if (!strchr("0123456789.", *at))
				sm_buf_putc(&copy->name, *at);
		SM_TRY(sm_buf_check(&copy->name));
		SM_TRY(sm_intern(&runs->warning_kinds, copy->name.data, copy->name.size, &kind));
		if (kind == known)
			SM_TRY(sm_warn(&runs->profile->warnings, "%s: %s", name, text));
	}
	return NULL;
}

static struct sm_error *copy_numbers(struct copy *copy)
{
	struct sm_runs *runs = copy->runs;
	struct sm_run *run = &runs->list.items[copy->run];

	SM_TRY(sm_vec_resize(&run->factors, runs->profile->events.count));
	SM_TRY(sm_vec_resize(&runs->quanta, runs->profile->events.count));
	SM_TRY(sm_vec_resize(&runs->unequal, runs->profile->events.count));
	for (size_t i = 0; i < copy->from->events.count; i++) {
		const struct sm_event *event = &copy->from->events.items[i];

		if (copy->columns[i] == SM_NONE)
			continue;
		run->factors.items[copy->columns[i]] = sm_event_real(event, 1) * event->scale;
		if (event->has_counted)
			continue;

		struct sm_unequal *unequal = &runs->unequal.items[copy->columns[i]];
		unequal->lacks_unsampled |= !sm_profile_has_string(copy->from, SM_UNSAMPLED_NAME);
		unequal->lacks_kernel_time |= !sm_profile_has_string(copy->from, SM_UNSAMPLED_KERNEL_NAME);
	}
	run->elapsed_ns = copy->from->elapsed_ns;
	run->leads_with_other_event = copy->columns[0] != 0;
	SM_TRY(sm_profile_merge_table(runs->profile, &run->extra, &copy->from->extra));
	SM_TRY(sm_profile_merge_table(runs->profile, &runs->extra, &copy->from->extra));
	SM_TRY(sm_profile_merge_table(runs->profile, &run->artifacts, &copy->from->artifacts));
	return sm_profile_merge_table(runs->profile, &runs->artifacts, &copy->from->artifacts);
}

struct sm_error *sm_runs_add(struct sm_runs *runs, enum sm_side side, const char *name,
			     const struct sm_profile *profile)
{
	SM_SCOPED(copy) copy = { .runs = runs, .from = profile, .run = (uint32_t)runs->list.count };

	if (runs->list.count == SM_MAX_RUNS)
		return sm_error_new(SM_ERROR_LIMIT, "more than %d runs, which is the limit", SM_MAX_RUNS);
	SM_TRY(sm_profile_keep(runs->profile, &name));
	SM_TRY(sm_vec_push(&runs->list, (struct sm_run){ .name = name, .side = side, .is_absent = !profile }));
	runs->count[side]++;
	if (!profile)
		return NULL;
	if (!profile->events.count)
		return sm_error_new(SM_ERROR_USAGE, "%s: it holds no samples to compare", name);
	if (!runs->first_name) {
		runs->first_name = name;
		SM_TRY(sm_settings_adopt(runs->profile, profile));
	}
	SM_TRY_ALLOC(copy.columns = calloc(profile->events.count, sizeof(*copy.columns)));
	SM_TRY_ALLOC(copy.tasks = calloc(sm_intern_count(&profile->tasks) + 1, sizeof(*copy.tasks)));
	SM_TRY_ALLOC(copy.nodes = calloc(profile->tree->count, sizeof(*copy.nodes)));
	SM_TRY(sm_settings_match(runs->profile, runs->first_name, profile, name, copy.columns));
	SM_TRY(copy_warnings(&copy, name));
	SM_TRY(copy_numbers(&copy));
	SM_TRY(copy_frames(&copy));
	SM_TRY(copy_tasks(&copy));
	return copy_cells(&copy);
}

static bool is_in_all_runs(const struct sm_runs *runs, uint32_t event)
{
	sm_vec_each (run, &runs->list)
		if (!run->is_absent && run->factors.items[event] == 0)
			return false;
	return true;
}

/* What a run did not measure is unknown, not 0. */
static struct sm_error *drop_partial_events(struct sm_runs *runs)
{
	struct sm_profile *profile = runs->profile;
	SM_AUTO_FREE uint32_t *places = calloc(profile->events.count + 1, sizeof(*places));
	uint32_t events = 0;
	size_t cells = 0;

	SM_TRY_ALLOC(places);
	for (uint32_t event = 0; event < profile->events.count; event++) {
		places[event] = is_in_all_runs(runs, event) ? events++ : SM_NONE;
		if (places[event] == SM_NONE)
			continue;
		profile->events.items[places[event]] = profile->events.items[event];
		runs->quanta.items[places[event]] = runs->quanta.items[event];
		runs->unequal.items[places[event]] = runs->unequal.items[event];
		sm_vec_each (run, &runs->list)
			if (!run->is_absent)
				run->factors.items[places[event]] = run->factors.items[event];
	}
	profile->events.count = events;
	sm_vec_each (cell, &profile->cells) {
		cell->event = places[cell->event];
		if (cell->event != SM_NONE)
			profile->cells.items[cells++] = *cell;
	}
	profile->cells.count = cells;
	return events ? NULL : sm_error_new(SM_ERROR_USAGE, "no event is in all the runs, so they cannot be compared");
}

/* A clock that samples only user code has time in the kernel in some recordings, and not in others. */
static struct sm_error *drop_unequal_kernel_time(struct sm_runs *runs)
{
	struct sm_profile *profile = runs->profile;
	size_t cells = 0, all = profile->cells.count;

	sm_vec_each (cell, &profile->cells)
		if (!runs->unequal.items[cell->event].lacks_kernel_time || !sm_is_unsampled_kernel(profile, cell))
			profile->cells.items[cells++] = *cell;
	profile->cells.count = cells;
	return cells < all ? sm_warn(&profile->warnings,
				     "Time in the kernel is left out, as only some of the runs have it. "
				     "Record both sides in the same way to compare it.")
			   : NULL;
}

struct sm_error *sm_runs_finish(struct sm_runs *runs)
{
	struct sm_profile *profile = runs->profile;

	SM_TRY(sm_profile_adopt(profile, &runs->tally, 1));
	SM_TRY(drop_partial_events(runs));
	SM_TRY(drop_unequal_kernel_time(runs));
	SM_TRY(sm_profile_finish(profile));
	for (size_t event = 0; event < profile->events.count; event++)
		if (!runs->quanta.items[event] || profile->events.items[event].weight != SM_WEIGHT_SUMMED ||
		    profile->events.items[event].samples < CELLS_TO_GUESS_QUANTUM * runs->list.count)
			runs->quanta.items[event] = 1;
	return sm_thread_names_match(&runs->threads);
}

void sm_runs_free(struct sm_runs *runs)
{
	if (!runs)
		return;
	sm_vec_each (run, &runs->list) {
		sm_vec_clear(&run->factors);
		sm_table_clear(&run->extra);
		sm_table_clear(&run->artifacts);
	}
	sm_vec_clear(&runs->list);
	sm_profile_free(runs->profile);
	sm_table_clear(&runs->extra);
	sm_table_clear(&runs->artifacts);
	sm_vec_clear(&runs->quanta);
	sm_vec_clear(&runs->unequal);
	sm_thread_names_clear(&runs->threads);
	sm_tally_clear(&runs->tally);
	sm_intern_clear(&runs->warning_kinds);
	free(runs);
}
