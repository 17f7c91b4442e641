#include "import/selfprofile/fill.h"

#include <inttypes.h>
#include <stdio.h>

static const struct sm_table_column extra_columns[SM_MM_COLUMNS] = {
	[SM_MM_TOTAL] = { "total", true },
	[SM_MM_INVOCATIONS] = { "invocations", false },
	[SM_MM_CACHE_HITS] = { "cache_hits", false },
	[SM_MM_CACHE_MISSES] = { "cache_misses", false },
	[SM_MM_BLOCKED] = { "blocked", true },
	[SM_MM_INCR_LOAD] = { "incr_load", true },
	[SM_MM_INCR_HASHING] = { "incr_hashing", true },
};

struct filling {
	struct sm_profile *profile;
	const struct sm_mm_file *file;
	struct sm_mm_summary *summary;
	uint32_t event;
	SM_VEC(sm_node_id) nodes; /* by path */
	SM_VEC(uint32_t) tasks;	  /* by thread */
};

static void filling_clear(struct filling *job)
{
	sm_vec_clear(&job->nodes);
	sm_vec_clear(&job->tasks);
}

static struct sm_error *add_thread(struct filling *job, const struct sm_mm_thread *thread, uint32_t *task_id)
{
	struct sm_task task = { .pid = job->file->metadata.pid, .tid = (int32_t)thread->id, .cpu = -1 };
	char numbered[32];
	const char *name = thread->name == SM_NONE ? numbered : sm_mm_label(job->file, thread->name);
	sm_frame_id frame;

	snprintf(numbered, sizeof(numbered), "thread %" PRIu32, thread->id);
	SM_TRY(sm_profile_intern(job->profile, name, strlen(name), &task.name));
	SM_TRY(sm_profile_add_task(job->profile, task, task_id));
	if (thread->name == SM_NONE)
		return NULL;
	SM_TRY(sm_profile_add_named_frame(job->profile, name, SM_FRAME_THREAD, &frame));
	return sm_tree_child(job->profile->tree, SM_ROOT, frame, &job->nodes.items[thread->root]);
}

static struct sm_error *add_cell(struct filling *job, uint32_t parent, const char *name, struct sm_cell cell,
				 sm_node_id *node)
{
	sm_frame_id frame;

	SM_TRY(sm_profile_add_named_frame(job->profile, name, 0, &frame));
	SM_TRY(sm_tree_child(job->profile->tree, job->nodes.items[parent], frame, &cell.node));
	cell.task = job->tasks.items[job->summary->paths.items[parent].thread];
	cell.event = job->event;
	if (node)
		*node = cell.node;
	return sm_vec_push(&job->profile->cells, cell);
}

static struct sm_error *add_paths(struct filling *job)
{
	for (size_t i = 0; i < job->summary->paths.count; i++) {
		const struct sm_mm_path *path = &job->summary->paths.items[i];
		struct sm_cell cell = { .samples = path->intervals, .value = (uint64_t)SM_MAX(path->self, 0) };

		if (path->parent != SM_NONE)
			SM_TRY(add_cell(job, path->parent, sm_mm_label(job->file, path->label), cell,
					&job->nodes.items[i]));
	}
	for (uint32_t label = 0; label < job->summary->rows.count; label++) {
		const struct sm_mm_row *row = &job->summary->rows.items[label];

		if (row->hit_thread && !row->has_interval)
			SM_TRY(add_cell(job, job->summary->threads.items[row->hit_thread - 1].root,
					sm_mm_label(job->file, label), (struct sm_cell){ 0 }, NULL));
	}
	return NULL;
}

static struct sm_error *warn_of_overlap(struct filling *job)
{
	const struct sm_mm_path *worst = NULL;

	sm_vec_each (path, &job->summary->paths)
		if (path->self < (worst ? worst->self : 0))
			worst = path;
	if (!worst)
		return NULL;
	return sm_warn(&job->profile->warnings,
		       "%s: intervals of one thread overlap without nesting, so a part is counted twice. Most is in "
		       "'%s', whose self there would be %" PRId64 " %s and counts as 0.",
		       job->file->name,
		       worst->parent == SM_NONE ? SM_MM_UNATTRIBUTED : sm_mm_label(job->file, worst->label),
		       worst->self, job->file->metadata.unit);
}

/*
 * A thread's root has the gaps between its intervals. What overlapping intervals count twice comes off the gaps, as
 * far as they go, so that the rows add up to the sum of the threads' spans.
 */
static struct sm_error *add_unattributed(struct filling *job)
{
	uint64_t excess = 0;

	sm_vec_each (thread, &job->summary->threads)
		if (thread->first <= thread->last)
			job->summary->paths.items[thread->root].self += (int64_t)(thread->last - thread->first);
	sm_vec_each (path, &job->summary->paths)
		excess += (uint64_t)-SM_MIN(path->self, 0);
	sm_vec_each (thread, &job->summary->threads) {
		uint64_t gaps = (uint64_t)SM_MAX(job->summary->paths.items[thread->root].self, 0);
		uint64_t taken = SM_MIN(gaps, excess);

		excess -= taken;
		if (gaps > taken)
			SM_TRY(add_cell(job, thread->root, SM_MM_UNATTRIBUTED,
					(struct sm_cell){ .value = gaps - taken }, NULL));
	}
	return warn_of_overlap(job);
}

struct sm_error *sm_mm_fill_tree(struct sm_profile *profile, uint32_t event, const struct sm_mm_file *file,
				 struct sm_mm_summary *summary)
{
	SM_SCOPED(filling) job = { .profile = profile, .file = file, .summary = summary, .event = event };

	SM_TRY(sm_vec_resize(&job.nodes, summary->paths.count));
	SM_TRY(sm_vec_resize(&job.tasks, summary->threads.count));
	for (size_t i = 0; i < summary->threads.count; i++)
		if (summary->threads.items[i].kept)
			SM_TRY(add_thread(&job, &summary->threads.items[i], &job.tasks.items[i]));
	SM_TRY(add_paths(&job));
	if (summary->too_deep)
		SM_TRY(sm_warn(&profile->warnings, "%s: intervals nested over %d deep are shown at that depth.",
			       file->name, SM_MM_MAX_DEPTH));
	return add_unattributed(&job);
}

static struct sm_error *add_row(struct sm_table *table, const struct sm_table_column *columns, size_t count,
				const char *name, const int64_t *values)
{
	int64_t *sums;

	while (table->columns.count < count)
		SM_TRY(sm_vec_push(&table->columns, columns[table->columns.count]));
	SM_TRY(sm_table_row(table, name, &sums));
	for (size_t i = 0; i < count; i++)
		if (__builtin_add_overflow(sums[i], values[i], &sums[i]))
			return sm_error_new(SM_ERROR_LIMIT, "the values of '%s' add up to more than 63 bits", name);
	return NULL;
}

struct sm_error *sm_mm_fill_tables(struct sm_profile *profile, const struct sm_mm_file *file,
				   const struct sm_mm_summary *summary)
{
	static const struct sm_table_column bytes = { "bytes", false };

	for (uint32_t label = 0; label < summary->rows.count && !summary->kinds_lost; label++) {
		const struct sm_mm_row *row = &summary->rows.items[label];
		const char *name = sm_mm_label(file, label);

		if (row->has_interval || row->hit_thread)
			SM_TRY(add_row(&profile->extra, extra_columns, SM_MM_COLUMNS, name, row->columns));
		if (row->has_artifact)
			SM_TRY(add_row(&profile->artifacts, &bytes, 1, name, &row->artifact_bytes));
	}
	return NULL;
}
