#include "import/perf/branches.h"

#include "import/perf/order.h"
#include "stream/worker.h"

struct branches {
	struct sm_session *session;
	struct sm_worker *worker;
	struct sm_tally tally;
	struct sm_map node_of_pair;
	uint32_t taken, mispredicts; /* the profile's events; the latter is SM_NONE until a branch has flags */
	bool is_traced;		     /* the trace gives every branch, so branch stacks are passed over */
	uint32_t source;	     /* the first event that had branches */
	bool is_mixed;
	uint32_t owner, task; /* of the latest sample */
};

static void branches_clear(struct branches *branches)
{
	sm_worker_free(branches->worker);
	sm_tally_clear(&branches->tally);
	sm_map_clear(&branches->node_of_pair);
}

static struct sm_error *add_column(struct branches *branches, const char *name, enum sm_weight weight, uint32_t *index)
{
	struct sm_event event = {
		.name = name,
		.unit = "count",
		.weight = weight,
	};

	return sm_profile_add_event(branches->session->reading->profile, event, index);
}

static struct sm_error *find_node(struct branches *branches, const uint64_t ends[2], sm_node_id *node)
{
	sm_frame_id frames[2];
	sm_node_id nodes[2];

	for (size_t i = 0; i < 2; i++) {
		const struct sm_resolved *resolved;

		SM_TRY(sm_worker_resolve(branches->worker, ends[i], &resolved));
		frames[i] = resolved->frame;
	}
	*node = (sm_node_id)sm_map_get(&branches->node_of_pair, sm_key(frames[0], frames[1]), SM_ROOT);
	if (*node != SM_ROOT)
		return NULL;
	SM_TRY(sm_tree_descend(branches->session->reading->profile->tree, SM_ROOT, frames, 2, nodes));
	*node = nodes[1];
	return sm_map_put(&branches->node_of_pair, sm_key(frames[0], frames[1]), *node);
}

static struct sm_error *count(struct branches *branches, const struct sm_perf_sample *sample, sm_node_id node,
			      uint32_t event, bool value)
{
	struct sm_cell cell = { .node = node, .task = branches->task, .event = event, .samples = 1, .value = value };

	return sample->stamp.time ? sm_tally_add_at(&branches->tally, cell, sample->stamp.time)
				  : sm_tally_add(&branches->tally, cell);
}

static struct sm_error *add_branch(struct branches *branches, const struct sm_perf_sample *sample,
				   const uint64_t ends[2], uint64_t flags)
{
	sm_node_id node;

	SM_TRY(find_node(branches, ends, &node));
	SM_TRY(count(branches, sample, node, branches->taken, true));
	if (!(flags & (SM_BRANCH_MISPREDICTED | SM_BRANCH_PREDICTED)))
		return NULL;
	/* Like a counter that is read with each branch: one that was predicted adds a known 0. */
	if (branches->mispredicts == SM_NONE)
		SM_TRY(add_column(branches, "mispredicts", SM_WEIGHT_DELTA, &branches->mispredicts));
	return count(branches, sample, node, branches->mispredicts, flags & SM_BRANCH_MISPREDICTED);
}

static void note_source(struct branches *branches, uint32_t event)
{
	const struct sm_perf_event *events = branches->session->file->header.events.items;

	if (branches->source == SM_NONE)
		branches->source = event;
	/* The upper half of a generic event's config only names a core type. */
	branches->is_mixed |= (uint32_t)events[event].attr.config != (uint32_t)events[branches->source].attr.config;
}

static struct sm_error *add_sample(void *context, const struct sm_perf_sample *sample, uint64_t time)
{
	struct branches *branches = context;
	struct sm_reading *reading = branches->session->reading;
	const struct sm_stream_sample *taken;

	if (branches->is_traced ? !sm_trace_is_branch(branches->session->trace, sample->event)
				: !sample->branches.count)
		return NULL;
	note_source(branches, sample->event);
	SM_TRY(sm_worker_take(branches->worker, sample, time, &taken));
	if (!taken->is_kept) {
		reading->filtered_out++;
		return NULL;
	}
	if (taken->owner.number != branches->owner) {
		struct sm_task task = taken->owner.task;

		task.is_starting = false; /* branches carry no period */
		SM_TRY(sm_profile_add_task(reading->profile, task, &branches->task));
		branches->owner = taken->owner.number;
	}
	if (branches->is_traced)
		return add_branch(branches, sample, (const uint64_t[]){ sample->ip, sample->addr }, 0);
	for (size_t i = 0; i < sample->branches.count; i += 3) {
		const uint64_t ends[2] = { sm_word(&sample->branches, i), sm_word(&sample->branches, i + 1) };

		/* Old kernels also copy the registers that hold no branch yet. */
		if (ends[0] || ends[1])
			SM_TRY(add_branch(branches, sample, ends, sm_word(&sample->branches, i + 2)));
	}
	return NULL;
}

static struct sm_error *check_has_branches(const struct sm_session *session)
{
	const struct sm_itrace *itrace = session->trace ? sm_trace_letters(session->trace) : NULL;

	if (itrace && (itrace->branches || itrace->added_branches))
		return NULL;
	sm_vec_each (event, &session->file->header.events)
		if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
			return NULL;
	return sm_error_new(SM_ERROR_USAGE, "%s has no branch records; %s", session->file->header.name,
			    itrace ? "take them from its trace with --itrace=L or --itrace=b"
				   : "record with -b, or with a processor trace (-e intel_pt//u)");
}

struct sm_error *sm_build_branches(struct sm_session *session)
{
	struct sm_profile *profile = session->reading->profile;
	SM_SCOPED(branches) branches = {
		.session = session,
		.tally = sm_tally_empty(session->reading->opts->timeline),
		.mispredicts = SM_NONE,
		.is_traced = session->trace && sm_trace_letters(session->trace)->branches,
		.source = SM_NONE,
		.owner = SM_NONE,
	};

	SM_TRY(check_has_branches(session));
	profile->has_call_paths = true;
	SM_TRY(add_column(&branches, "branches", branches.is_traced ? SM_WEIGHT_EXACT : SM_WEIGHT_PERIOD,
			  &branches.taken));
	SM_TRY(sm_worker_new(session->stream, false, &branches.worker));
	SM_TRY(sm_session_in_order(session, (struct sm_sink){ add_sample, &branches }, NULL));
	if (branches.source != SM_NONE && branches.mispredicts == SM_NONE)
		SM_TRY(sm_warn(&profile->warnings, "Mispredict rates are unknown: %s.",
			       session->trace ? "a processor trace does not say which branches were mispredicted"
					      : "these branch records have no flags"));
	if (branches.is_mixed)
		SM_TRY(sm_warn(&profile->warnings, "The branch records of different events are added up."));
	return sm_profile_adopt(profile, &branches.tally, 1);
}
