#include "analysis/labels.h"

#include "analysis/builds.h"
#include "analysis/pattern.h"
#include "base/file.h"
#include "base/hash.h"

#define NOTHING "[unknown]"
#define HIDDEN "[hidden]"

struct labeller {
	struct sm_view *view;
	const struct sm_view_opts *opts;
	struct sm_buf *name; /* of the label being made */
	const struct sm_mixed_builds *mixed;
};

/* Takes the name from the labeller's buffer. */
static struct sm_error *add_label(struct labeller *labeller, const char *module, uint64_t flags, uint32_t *id)
{
	struct sm_view *view = labeller->view;

	SM_TRY(sm_buf_check(labeller->name));
	SM_TRY(sm_intern(&view->index.names, sm_buf_text(labeller->name), labeller->name->size, id));
	sm_buf_truncate(labeller->name, 0);
	if (*id == view->labels.count)
		return sm_vec_push(&view->labels,
				   (struct sm_label){ sm_intern_get(&view->index.names, *id), module, flags });

	struct sm_label *known = &view->labels.items[*id];
	known->flags &= flags;
	if (known->module != module)
		known->module = "";
	return NULL;
}

static void add_name(struct labeller *labeller, const char *name, uint64_t flags)
{
	if (labeller->opts->rename)
		labeller->opts->rename(labeller->opts->rename_context, name, flags, labeller->name);
	else
		sm_buf_puts(labeller->name, name);
}

static bool passes_over(const struct sm_view *view, const struct sm_view_opts *opts, const struct sm_frame *frame)
{
	if (frame->flags & SM_FRAME_BYTES)
		return true;
	if (sm_by_data_rows(view->by) || (frame->flags & SM_FRAME_DATA && (!view->is_tree || opts->hides_data)))
		return !sm_by_data_rows(view->by) || !(frame->flags & SM_FRAME_DATA);
	if (frame->flags & SM_FRAME_THREAD)
		return opts->merge_threads || !view->is_tree;
	if (frame->flags & SM_FRAME_CUT)
		return view->by == SM_BY_MODULE || view->by == SM_BY_LINE;
	if (frame->flags & SM_FRAME_WAIT && !view->is_tree) /* a list has no room for both the cause and the caller */
		return opts->fold_kernel &&
		       strcmp(sm_profile_string(view->profile, frame->name), SM_UNKNOWN_STACK_NAME) != 0;
	return opts->fold_kernel && frame->flags & SM_FRAME_KERNEL;
}

static struct sm_error *label_whole_module(struct labeller *labeller, const char *module, uint64_t flags, uint32_t *id)
{
	sm_name_unknown_frame(labeller->name, module);
	return add_label(labeller, module, flags & ~(uint64_t)SM_FRAME_BY_ADDRESS, id);
}

static struct sm_error *label_frame(struct labeller *labeller, const struct sm_frame *frame, uint32_t *id)
{
	const struct sm_profile *profile = labeller->view->profile;
	const char *module = sm_profile_string(profile, frame->module);
	enum sm_by by = labeller->view->by;

	if (by == SM_BY_MODULE && !(frame->flags & (SM_FRAME_UNSAMPLED | SM_FRAME_WAIT)))
		sm_buf_puts(labeller->name, *module ? sm_basename(module) : NOTHING);
	else if (by == SM_BY_LINE && frame->file && frame->line)
		sm_buf_printf(labeller->name, "%s:%u", sm_profile_string(profile, frame->file), frame->line);
	else if (sm_mixed_builds_have(labeller->mixed, profile, frame))
		return label_whole_module(labeller, module, frame->flags, id);
	else
		add_name(labeller, sm_profile_string(profile, frame->name), frame->flags);
	return add_label(labeller, module, frame->flags, id);
}

static struct sm_error *label_frames(struct labeller *labeller, struct sm_labelling *labelling)
{
	struct sm_view *view = labeller->view;
	SM_SCOPED(sm_hiding) hiding = { 0 };

	SM_TRY(sm_hiding_make(view->profile, labeller->opts, &hiding));
	view->hides_all = sm_view_hides(labeller->opts) && !sm_by_data_rows(view->by);
	for (sm_frame_id id = 0; id < sm_intern_count(&view->profile->frames); id++) {
		const struct sm_frame *frame = sm_profile_frame(view->profile, id);
		bool is_function = !(frame->flags & (SM_FRAME_THREAD | SM_FRAME_GROUP | SM_FRAME_DATA));

		if (passes_over(view, labeller->opts, frame))
			continue;
		if (is_function && sm_hiding_hides(&hiding, sm_profile_string(view->profile, frame->name))) {
			/* A branch has no caller to take its place, and needs both its ends. */
			labelling->of_frame[id] = view->by == SM_BY_BRANCH ? labelling->of_nothing : SM_NONE;
			continue;
		}
		view->hides_all &= !is_function;
		SM_TRY(label_frame(labeller, frame, &labelling->of_frame[id]));
	}
	return NULL;
}

/* A thread goes by its name, with its id added only where several share the name. */
static struct sm_error *label_tasks(struct labeller *labeller, uint32_t *of_task)
{
	const struct sm_profile *profile = labeller->view->profile;
	const uint64_t unseen = UINT64_MAX, several = UINT64_MAX - 1;
	SM_SCOPED(sm_map) tid_of_name = { 0 };

	for (uint32_t id = 0; id < sm_intern_count(&profile->tasks); id++) {
		const struct sm_task *task = sm_profile_task(profile, id);
		uint64_t known = sm_map_get(&tid_of_name, task->name, unseen), tid = (uint32_t)task->tid;

		SM_TRY(sm_map_put(&tid_of_name, task->name, known == unseen || known == tid ? tid : several));
	}
	for (uint32_t id = 0; id < sm_intern_count(&profile->tasks); id++) {
		const struct sm_task *task = sm_profile_task(profile, id);
		bool merges =
			labeller->opts->merge_threads || labeller->opts->rename || labeller->view->by == SM_BY_COMM;

		if (labeller->view->by == SM_BY_CPU) {
			sm_buf_printf(labeller->name, task->cpu < 0 ? NOTHING : "%d", task->cpu);
		} else {
			add_name(labeller, task->name ? sm_profile_string(profile, task->name) : NOTHING,
				 SM_FRAME_THREAD);
			if (!merges && sm_map_get(&tid_of_name, task->name, 0) == several)
				sm_buf_printf(labeller->name, " (%d)", task->tid);
		}
		SM_TRY(add_label(labeller, "", SM_FRAME_THREAD, &of_task[id]));
	}
	return NULL;
}

/* Where the input lists no processes, one is named after its first thread, or else after any. */
static struct sm_error *label_processes(struct labeller *labeller, uint32_t *of_task)
{
	const struct sm_profile *profile = labeller->view->profile;
	SM_SCOPED(sm_map) names = { 0 };

	for (uint32_t id = 0; id < sm_intern_count(&profile->tasks); id++) {
		const struct sm_task *task = sm_profile_task(profile, id);

		if (task->pid == task->tid || !sm_map_get(&names, (uint32_t)task->pid, 0))
			SM_TRY(sm_map_put(&names, (uint32_t)task->pid, task->name));
	}
	for (uint32_t id = 0; id < sm_intern_count(&profile->tasks); id++) {
		const struct sm_task *task = sm_profile_task(profile, id);
		const struct sm_process *listed = sm_task_process(profile, task);
		struct sm_process unlisted = {
			task->pid, task->pid < 0 ? task->name : (sm_string_id)sm_map_get(&names, (uint32_t)task->pid, 0)
		};

		sm_process_name(profile, listed ?: &unlisted, labeller->name);
		SM_TRY(add_label(labeller, "", SM_FRAME_THREAD, &of_task[id]));
		labeller->view->labels.items[of_task[id]].process = listed;
	}
	return NULL;
}

static struct sm_error *label_groups(struct labeller *labeller, const sm_names *names, uint32_t **of_group)
{
	SM_TRY_ALLOC(*of_group = calloc(names->count, sizeof(**of_group)));
	for (size_t i = 0; i < names->count; i++) {
		sm_buf_puts(labeller->name, names->items[i]);
		SM_TRY(add_label(labeller, "", 0, &(*of_group)[i]));
	}
	return NULL;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct sm_label *)a)->name, ((const struct sm_label *)b)->name);
}

static void renumber(uint32_t *ids, size_t count, const uint32_t *rank)
{
	for (size_t i = 0; ids && i < count; i++)
		ids[i] = ids[i] == SM_NONE ? SM_NONE : rank[ids[i]];
}

static struct sm_error *sort_labels(struct sm_view *view, size_t groups, struct sm_labelling *labelling)
{
	SM_AUTO_FREE uint32_t *rank = calloc(view->labels.count, sizeof(*rank));

	SM_TRY_ALLOC(rank);
	sm_vec_sort(&view->labels, by_name);
	for (uint32_t place = 0; place < view->labels.count; place++) {
		const char *name = view->labels.items[place].name;

		rank[sm_intern_find(&view->index.names, name, strlen(name))] = place;
	}
	renumber(labelling->of_frame, sm_intern_count(&view->profile->frames), rank);
	renumber(labelling->of_task, sm_intern_count(&view->profile->tasks), rank);
	renumber(labelling->of_group, groups, rank);
	renumber(&labelling->of_nothing, 1, rank);
	return NULL;
}

struct sm_error *sm_labelling_make(struct sm_view *view, const struct sm_view_opts *opts,
				   struct sm_labelling *labelling)
{
	SM_SCOPED(sm_buf) name = { 0 };
	SM_SCOPED(sm_mixed_builds) mixed = { 0 };
	struct labeller labeller = { view, opts, &name, &mixed };
	const struct sm_profile *profile = view->profile;
	uint32_t of_all;

	SM_TRY(sm_mixed_builds_find(&mixed, profile));
	SM_TRY(add_label(&labeller, "", 0, &of_all)); /* the empty name sorts first, so it is label 0 */
	sm_buf_puts(&name, sm_by_data_rows(view->by) ? SM_NO_ADDRESS_NAME : sm_view_hides(opts) ? HIDDEN : NOTHING);
	SM_TRY(add_label(&labeller, "", SM_FRAME_UNKNOWN, &labelling->of_nothing));
	SM_TRY_ALLOC(labelling->of_frame = calloc(sm_intern_count(&profile->frames) + 1, sizeof(uint32_t)));
	memset(labelling->of_frame, 0xff, sm_intern_count(&profile->frames) * sizeof(uint32_t)); /* SM_NONE */
	if (opts->groups) {
		SM_TRY(label_groups(&labeller, &opts->groups->names, &labelling->of_group));
	} else if (sm_by_is_of_tasks(view->by)) {
		SM_TRY_ALLOC(labelling->of_task = calloc(sm_intern_count(&profile->tasks) + 1, sizeof(uint32_t)));
		SM_TRY((view->by == SM_BY_PROCESS ? label_processes : label_tasks)(&labeller, labelling->of_task));
	} else {
		SM_TRY(label_frames(&labeller, labelling));
	}
	return sort_labels(view, opts->groups ? opts->groups->names.count : 0, labelling);
}

void sm_labelling_clear(struct sm_labelling *labelling)
{
	free(labelling->of_frame);
	free(labelling->of_task);
	free(labelling->of_group);
}
