#include "stream/tree_sink.h"

#include "pmu/events.h"

struct sm_error *sm_tree_sink_init(struct sm_tree_sink *sink, struct sm_stream *stream, struct sm_tree_sink_opts opts)
{
	*sink = (struct sm_tree_sink){ stream, opts, .accesses.columns = opts.access_columns,
				       .tally = sm_tally_empty(opts.timeline) };
	SM_TRY(sm_vec_push(&sink->nodes, SM_ROOT));
	return sm_worker_new(stream, true, &sink->worker);
}

/* Call it with every owner that the worker gives, so that `roots` keeps up with their numbers. */
static struct sm_error *find_root(struct sm_tree_sink *sink, const struct sm_owner *owner, struct sm_cell *root)
{
	struct sm_profile *profile = sink->stream->opts.profile;
	sm_frame_id frame;

	if (owner->number < sink->roots.count) {
		*root = sink->roots.items[owner->number];
		return NULL;
	}
	*root = (struct sm_cell){ SM_ROOT };
	if (owner->is_kept) {
		SM_LOCK(&sink->stream->lock);

		SM_TRY(sm_profile_add_frame(profile, (struct sm_frame){ owner->task.name, .flags = SM_FRAME_THREAD },
					    &frame));
		SM_TRY(sm_profile_add_task(profile, owner->task, &root->task));
		SM_TRY(sm_tree_child(profile->tree, SM_ROOT, frame, &root->node));
	}
	return sm_vec_push(&sink->roots, *root);
}

struct sm_error *sm_tree_sink_root(struct sm_tree_sink *sink, const struct sm_perf_stamp *stamp, uint64_t time,
				   bool *is_kept, struct sm_cell *root)
{
	struct sm_owner owner;

	SM_TRY(sm_worker_owner(sink->worker, stamp, time, false, &owner));
	*is_kept = owner.is_kept;
	return find_root(sink, &owner, root);
}

/* Takes *@node from the thread's root to the sample's leaf. */
static struct sm_error *descend(struct sm_tree_sink *sink, const struct sm_stream_sample *sample, sm_node_id *node)
{
	size_t count = sample->frames.count, shared = sink->nodes.items[0] == *node ? sample->shared_frames : 0;

	if (count - sample->stack->is_cut > SM_MAX_DEPTH)
		return sm_error_new(SM_ERROR_LIMIT, "%s: a stack has more than %d frames, which is the limit",
				    sink->stream->opts.header->name, SM_MAX_DEPTH);
	SM_TRY(sm_vec_reserve(&sink->nodes, count + 1));

	sm_node_id *nodes = sink->nodes.items;
	nodes[0] = *node;
	if (count > shared)
		SM_TRY(sm_tree_descend(sink->stream->opts.profile->tree, nodes[shared], sample->frames.items + shared,
				       count - shared, nodes + shared + 1));
	*node = nodes[count];
	return NULL;
}

/* A clock that may not sample in the kernel skips its ticks there, and its next sample carries them all. */
static uint64_t periods_spanned(const struct perf_event_attr *attr, const struct sm_perf_sample *raw,
				const struct sm_weights *weights)
{
	enum { MOST_PERIODS = 1000 };

	if (!attr->exclude_kernel || !sm_event_is_clock(attr) || !raw->period)
		return 1;
	sm_vec_each (weight, &weights->list)
		if (weight->event == raw->event && weight->value > raw->period)
			return SM_MIN(weight->value / raw->period, MOST_PERIODS);
	return 1;
}

static struct sm_error *add_weights(struct sm_tree_sink *sink, const struct sm_perf_sample *raw,
				    const struct sm_weights *weights, struct sm_cell cell, uint64_t time)
{
	const struct sm_last_sample *last = weights->last;

	cell.samples = raw->event == sink->opts.exact_event ? raw->period : 1;
	sm_vec_each (weight, &weights->list) {
		cell.event = sink->opts.columns[weight->event];
		cell.value = weight->value;
		if (cell.event != SM_NONE)
			SM_TRY(time ? sm_tally_add_at(&sink->tally, cell, time) : sm_tally_add(&sink->tally, cell));
	}
	if (!last || !last->exists)
		return NULL;

	uint64_t periods = periods_spanned(&sink->stream->opts.header->events.items[raw->event].attr, raw, weights);
	return sm_tally_add_transition(&sink->tally,
				       (struct sm_transition){ cell.node, last->node, cell.task, last->task,
							       (uint16_t)weights->leader, periods });
}

struct sm_error *sm_tree_sink_add_wait(struct sm_tree_sink *sink, struct sm_cell cell, enum sm_wait_cause cause,
				       uint64_t end)
{
	enum { MOST_PIECES = 2 * SM_MAX_BLOCKS * SM_FINE_SLICES, USUAL_PIECE_NS = 2000000 };
	const struct sm_filter *filter = &sink->stream->opts.filter;
	uint64_t start = end - SM_MIN(end, cell.value);

	SM_TRY(sm_wait_path(&sink->wait_paths, sink->stream, cause, &cell.node));
	if (end >= SM_OFF_CPU_SUMS_TIME || end <= cell.value)
		return filter->by_time ? NULL : sm_tally_add(&sink->tally, cell);
	if (filter->by_time) {
		start = SM_MAX(start, filter->from_time);
		end = SM_MIN(end, filter->to_time);
	}

	/* It lies in each slice of time that it lasted through, and is a sample in the first. */
	uint64_t piece = sink->opts.duration / MOST_PIECES ?: USUAL_PIECE_NS;
	piece = SM_MAX(piece, cell.value / MOST_PIECES);
	for (; start < end; start += cell.value, cell.samples = 0) {
		cell.value = SM_MIN(piece, end - start);
		SM_TRY(sm_tally_add_at(&sink->tally, cell, start + cell.value / 2));
	}
	return NULL;
}

static struct sm_error *add_wait_sample(struct sm_tree_sink *sink, const struct sm_perf_sample *raw,
					enum sm_waiting kind, struct sm_cell cell)
{
	enum sm_wait_cause cause = (raw->misc & SM_MISC_WAIT_CAUSE) >> SM_MISC_WAIT_CAUSE_SHIFT;

	cell.event = sink->opts.columns[raw->event];
	cell.value = raw->period;
	cell.samples = 1;
	if (!raw->ip)
		cell.node = sink->nodes.items[0];
	return sm_tree_sink_add_wait(sink, cell, kind == SM_READY ? SM_WAIT_CPU : cause, raw->stamp.time);
}

static struct sm_error *add_access(struct sm_tree_sink *sink, const struct sm_perf_sample *raw,
				   const struct sm_stream_sample *sample, struct sm_cell cell, uint64_t time)
{
	const struct sm_weights *weights = &sample->weights;

	cell.event = sink->opts.columns[raw->event];
	cell.samples = 1;
	if (cell.event == SM_NONE)
		return NULL;
	if (time && sink->opts.untimed_accesses) {
		SM_TRY(sm_tally_cover(&sink->tally, time, time));
		time = 0;
	}
	SM_TRY(sm_accesses_note(&sink->accesses, &sample->access, cell.event));
	if (sink->stream->opts.profile->data_rows != SM_DATA_LINES || !sample->data) {
		SM_TRY(sm_accesses_descend(&sink->accesses, sink->stream, sample, &cell.node));
		SM_TRY(add_weights(sink, raw, weights, cell, time));
		return sm_accesses_add(&sink->accesses.columns, &sink->tally, cell, sample->access.latency,
				       sample->access.is_hitm, time);
	}

	/* What other counters read with it is no part of the line. */
	sm_vec_each (weight, &weights->list) {
		if (weight->event == raw->event)
			cell.value = weight->value;
		else
			SM_TRY(add_weights(sink, raw, &(struct sm_weights){ .list = { weight, 1 } }, cell, time));
	}
	return sm_accesses_hold(&sink->accesses, sink->stream, sample, cell, time);
}

static struct sm_error *add_sample(struct sm_tree_sink *sink, const struct sm_perf_sample *raw,
				   const struct sm_stream_sample *sample, struct sm_cell cell)
{
	const struct sm_stream_opts *opts = &sink->stream->opts;

	if (raw->branches.count && opts->detail == SM_DETAIL_ADDRESS)
		SM_TRY(sm_branch_summer_add(&sink->branches, sink->worker, &opts->header->events.items[raw->event].attr,
					    raw));
	if (sample->waiting)
		return add_wait_sample(sink, raw, sample->waiting, cell);

	uint64_t time = raw->fields & PERF_SAMPLE_TIME ? raw->stamp.time : 0;
	return sample->is_access ? add_access(sink, raw, sample, cell, time)
				 : add_weights(sink, raw, &sample->weights, cell, time);
}

static struct sm_error *take(struct sm_tree_sink *sink, const struct sm_perf_sample *raw, uint64_t time, bool counts)
{
	const struct sm_stream_sample *sample;
	struct sm_cell cell;

	SM_TRY(sm_worker_take(sink->worker, raw, time, &sample));
	SM_TRY(find_root(sink, &sample->owner, &cell));
	if (sample->has_stack)
		SM_TRY(descend(sink, sample, &cell.node));
	sink->latest = sample->has_stack ? cell : (struct sm_cell){ SM_ROOT };
	cell = sample->is_kept ? cell : (struct sm_cell){ SM_ROOT };
	if (counts && sample->is_kept) {
		SM_TRY(sm_cuts_add(&sink->cuts, sample->cut));
		SM_TRY(sm_error_prefix(add_sample(sink, raw, sample, cell), "%s", sink->stream->opts.header->name));
	} else if (counts) {
		sink->filtered_out += sample->weights.list.count;
	}

	struct sm_last_sample *last = sample->weights.last;
	if (last) {
		last->exists = true;
		last->node = cell.node;
		last->task = cell.task;
	}
	return NULL;
}

struct sm_error *sm_tree_sink_take(void *sink, const struct sm_perf_sample *sample, uint64_t time)
{
	return take(sink, sample, time, true);
}

struct sm_error *sm_tree_sink_seed(struct sm_tree_sink *sink, const struct sm_perf_sample *sample, uint64_t time)
{
	return take(sink, sample, time, false);
}

struct sm_error *sm_tree_sinks_finish(struct sm_tree_sink *sinks, size_t count)
{
	struct sm_profile *profile = sinks->stream->opts.profile;
	SM_AUTO_FREE struct sm_tally *tallies = calloc(count, sizeof(*tallies));

	SM_TRY_ALLOC(tallies);
	for (size_t i = 0; i < count; i++) {
		/* Adopting takes the most memory, so the caches go first. */
		sm_worker_free(SM_TAKE(sinks[i].worker));
		tallies[i] = sinks[i].tally;
		SM_TRY(sm_branch_summer_finish(&sinks[i].branches, profile));
		if (i)
			SM_TRY(sm_cuts_merge(&sinks->cuts, &sinks[i].cuts));
	}

	struct sm_error *error = sm_profile_adopt(profile, tallies, count);
	for (size_t i = 0; i < count; i++)
		sinks[i].tally = tallies[i];
	return error ? error : sm_cuts_warn(&sinks->cuts, &profile->warnings);
}

void sm_tree_sink_clear(struct sm_tree_sink *sink)
{
	sm_worker_free(sink->worker);
	sm_cuts_clear(&sink->cuts);
	sm_vec_clear(&sink->roots);
	sm_vec_clear(&sink->nodes);
	sm_wait_paths_clear(&sink->wait_paths);
	sm_accesses_clear(&sink->accesses);
	sm_branch_summer_clear(&sink->branches);
	sm_tally_clear(&sink->tally);
}
