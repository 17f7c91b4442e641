#include "import/perf/unsampled.h"

/* Every thread ends inside a period. With few threads and a negligible remainder it is left out, as perf does. */
#define FEW_THREADS 16
#define FEW_PERIODS 4
/* What many threads do first may be all of some function, and yet a small part of the program. */
#define SHOWN_BY_ITS_ROW 0.1
#define NOTICEABLE 0.002

enum { PIECES = 32, SHORTEST_PIECE_NS = 10000000 };

enum part { UNFINISHED, IN_KERNEL, PART_COUNT };

/* Of one column. */
struct balance {
	uint64_t sampled, samples;
	uint64_t unsampled[PART_COUNT];
	uint64_t unplaced;     /* counted, and neither sampled nor any thread's remainder */
	uint64_t undivided;    /* remainders that lie partly inside the filters */
	uint64_t before_first; /* what first samples stepped over */
	size_t threads;
};

/* Where a remainder goes. */
struct owner {
	struct sm_cell root;
	bool is_kept;
	bool is_undivided; /* the filter takes a part of its thread's life, so it is not kept */
};

struct adder {
	struct sm_session *session;
	struct sm_profile *profile;
	struct sm_tree_sink *sink;
	struct balance *balances;
	uint64_t first_time, last_time; /* of the samples; 0 if there are none */
	bool is_filtered;
};

static void sum_samples(struct adder *adder, const struct sm_tally *tally)
{
	sm_vec_each (cell, &tally->cells) {
		adder->balances[cell->event].sampled += cell->value;
		adder->balances[cell->event].samples += cell->samples;
		if (sm_profile_task(adder->profile, cell->task)->is_starting)
			adder->balances[cell->event].before_first += cell->value - SM_MIN(cell->samples, cell->value);
	}
	if (!tally->timed)
		return;
	adder->first_time = adder->last_time ? SM_MIN(adder->first_time, tally->first_time) : tally->first_time;
	adder->last_time = SM_MAX(adder->last_time, tally->last_time);
}

/* A thread's remainder has no time or CPU of its own, so no filter by those can divide it. */
static struct sm_error *find_owner(struct adder *adder, const struct sm_remainder *remainder, struct owner *owner)
{
	const struct sm_filter *filter = &adder->session->reading->opts->filter;
	int cpu = filter->cpus.count ? (int)filter->cpus.items[0].first : -1;
	struct sm_perf_stamp stamp = { remainder->pid, remainder->tid, .cpu = cpu };
	uint64_t last_time = remainder->last_time ?: UINT64_MAX;

	SM_TRY(sm_tree_sink_root(adder->sink, &stamp, last_time, &owner->is_kept, &owner->root));
	owner->is_kept &=
		adder->session->columns.items[remainder->event] != SM_NONE &&
		(!filter->by_time || (remainder->first_time <= filter->to_time && last_time >= filter->from_time));
	owner->is_undivided =
		owner->is_kept && (filter->cpus.count || !sm_filter_keeps_time(filter, remainder->first_time) ||
				   !sm_filter_keeps_time(filter, remainder->last_time));
	owner->is_kept &= !owner->is_undivided;
	return NULL;
}

static struct sm_error *sum_remainders(struct adder *adder)
{
	sm_vec_each (remainder, &adder->session->remainders) {
		struct owner owner;

		SM_TRY(find_owner(adder, remainder, &owner));
		adder->is_filtered |= !owner.is_kept;
		if (!owner.is_kept && !owner.is_undivided)
			continue;

		struct balance *balance = &adder->balances[adder->session->columns.items[remainder->event]];
		*(owner.is_undivided ? &balance->undivided : &balance->unsampled[remainder->in_kernel]) +=
			remainder->value;
		balance->threads += owner.is_kept && !remainder->in_kernel;
	}
	return NULL;
}

static double whole_of(const struct balance *balance)
{
	return (double)balance->sampled + (double)balance->unsampled[UNFINISHED] +
	       (double)balance->unsampled[IN_KERNEL] + (double)balance->unplaced;
}

static bool is_shown(const struct adder *adder, const struct balance *balance, enum part part)
{
	return adder->session->reading->opts->exact_totals ||
	       (double)balance->unsampled[part] > SM_NEGLIGIBLE_UNSAMPLED * whole_of(balance) ||
	       (part == UNFINISHED && balance->threads > FEW_THREADS);
}

/* Spreads it evenly from @first to @last, as far as those lie among the samples. */
static struct sm_error *add_cell(struct adder *adder, struct sm_cell cell, enum part part, uint64_t first,
				 uint64_t last)
{
	sm_frame_id frame;

	SM_TRY(sm_profile_add_named_frame(adder->profile,
					  part == IN_KERNEL ? SM_UNSAMPLED_KERNEL_NAME : SM_UNSAMPLED_NAME,
					  SM_FRAME_UNSAMPLED | (part == IN_KERNEL ? SM_FRAME_KERNEL : 0), &frame));
	SM_TRY(sm_tree_child(adder->profile->tree, cell.node, frame, &cell.node));
	if (!adder->last_time)
		return sm_tally_add(&adder->sink->tally, cell);
	first = SM_MIN(SM_MAX(first, adder->first_time), adder->last_time);
	last = SM_MIN(SM_MAX(last, first), adder->last_time);

	uint64_t pieces = SM_MIN((last - first) / SHORTEST_PIECE_NS + 1, PIECES), left = cell.value;
	for (uint64_t piece = 0; piece < pieces; piece++) {
		cell.value = left / (pieces - piece);
		left -= cell.value;
		if (cell.value)
			SM_TRY(sm_tally_add_at(&adder->sink->tally, cell,
					       first + (last - first) / (2 * pieces) * (2 * piece + 1)));
	}
	return NULL;
}

static struct sm_error *add_remainders(struct adder *adder)
{
	sm_vec_each (remainder, &adder->session->remainders) {
		uint32_t column = adder->session->columns.items[remainder->event];
		struct owner owner;

		SM_TRY(find_owner(adder, remainder, &owner));
		if (owner.is_kept && is_shown(adder, &adder->balances[column], remainder->in_kernel))
			SM_TRY(add_cell(
				adder,
				(struct sm_cell){ owner.root.node, owner.root.task, column, .value = remainder->value },
				remainder->in_kernel, remainder->first_time, remainder->last_time));
	}
	return NULL;
}

/* Recordings of whole CPUs, and those of earlier versions, have a count and no threads' remainders. */
static struct sm_error *add_unplaced(struct adder *adder, uint32_t column)
{
	const struct sm_event *event = &adder->profile->events.items[column];
	struct balance *balance = &adder->balances[column];
	double missing = (double)event->counted.value - whole_of(balance);
	double two_periods = balance->samples ? 2 * (double)balance->sampled / (double)balance->samples : 0;
	struct sm_cell cell = { .event = column };
	sm_frame_id frame;

	if (!event->has_counted || adder->is_filtered ||
	    missing <= SM_MAX(SM_NEGLIGIBLE_UNSAMPLED * (double)event->counted.value, two_periods))
		return NULL;
	cell.value = balance->unplaced = (uint64_t)missing;
	SM_TRY(sm_profile_add_named_frame(adder->profile, "[any thread]", SM_FRAME_THREAD, &frame));
	SM_TRY(sm_profile_add_task(adder->profile,
				   (struct sm_task){ -1, -1, -1, sm_profile_frame(adder->profile, frame)->name },
				   &cell.task));
	SM_TRY(sm_tree_child(adder->profile->tree, SM_ROOT, frame, &cell.node));
	return add_cell(adder, cell, UNFINISHED, 0, UINT64_MAX);
}

static struct sm_error *count_sampled_threads(const struct sm_profile *profile, size_t *count)
{
	SM_SCOPED(sm_map) tids = { 0 };

	for (uint32_t task = 0; task < sm_intern_count(&profile->tasks); task++)
		if (sm_profile_task(profile, task)->is_starting)
			SM_TRY(sm_map_put(&tids, (uint32_t)sm_profile_task(profile, task)->tid, 1));
	*count = tids.count;
	return NULL;
}

static struct sm_error *warn_of_undivided(const struct adder *adder)
{
	SM_SCOPED(sm_buf) shares = { 0 };

	for (size_t column = 0; column < adder->profile->events.count; column++) {
		const struct balance *balance = &adder->balances[column];
		double share = (double)balance->undivided / ((double)balance->undivided + whole_of(balance));

		if (share > SM_NEGLIGIBLE_UNSAMPLED &&
		    (double)balance->undivided * (double)balance->samples >= FEW_PERIODS * (double)balance->sampled)
			sm_buf_printf(&shares, "%s%.0f%% of %s", shares.size ? ", " : "", 100 * share,
				      adder->profile->events.items[column].name);
	}
	return shares.size
		       ? sm_warn(&adder->profile->warnings,
				 "Up to %s is left out, which skews its ratios. It was counted and not sampled, so it "
				 "has no time or CPU to filter by.",
				 shares.data)
		       : NULL;
}

/* An event with no sample at all has a warning of its own, and a few periods are no news. */
static struct sm_error *warn(const struct adder *adder)
{
	const struct sm_losses *losses = &adder->session->stream->losses;
	size_t threads;
	SM_SCOPED(sm_buf) shares = { 0 };
	SM_SCOPED(sm_buf) text = { 0 };
	bool starts_matter = false, threads_explain = false;
	double largest = 0;

	SM_TRY(count_sampled_threads(adder->profile, &threads));
	for (size_t column = 0; column < adder->profile->events.count; column++)
		threads = SM_MAX(threads, adder->balances[column].threads);
	for (size_t column = 0; column < adder->profile->events.count; column++) {
		const struct balance *balance = &adder->balances[column];
		double missing = (double)(balance->unsampled[UNFINISHED] + balance->unplaced),
		       whole = whole_of(balance);

		starts_matter |= threads > FEW_THREADS && (double)balance->before_first > NOTICEABLE * whole;
		if (missing > SM_NEGLIGIBLE_UNSAMPLED * whole &&
		    missing * (double)balance->samples > FEW_PERIODS * (double)balance->sampled) {
			sm_buf_printf(&shares, "%s%.0f%% of %s", shares.size ? ", " : "", 100 * missing / whole,
				      adder->profile->events.items[column].name);
			largest = SM_MAX(largest, missing / whole);
			threads_explain |= missing * (double)balance->samples <
					   FEW_PERIODS * (double)threads * (double)balance->sampled;
		}
	}
	if (shares.size)
		sm_buf_printf(&text, "%s was counted and not sampled, and is shown as " SM_UNSAMPLED_NAME ". ",
			      shares.data);
	if (starts_matter || (threads_explain && threads > 1 && !losses->lost_records && !losses->throttles))
		sm_buf_printf(
			&text,
			"Each of %zu threads runs for a whole period before its first sample, so short threads, and "
			"what a new thread does first, are under-counted. Sample more often (-F or -c) to see them.",
			threads);
	else if (shares.size)
		sm_buf_puts(&text, "Other rows may be too low by as much.");
	if (!text.size)
		return NULL;
	SM_TRY(sm_warn(&adder->profile->warnings, "%s", text.data));
	if (largest < SHOWN_BY_ITS_ROW)
		sm_warnings_set_aside(&adder->profile->warnings);
	return NULL;
}

struct sm_error *sm_unsampled_add(struct sm_session *session, struct sm_tree_sink *sinks, size_t count)
{
	struct sm_profile *profile = session->reading->profile;
	bool has_counts = session->remainders.count;

	sm_vec_each (event, &profile->events)
		has_counts |= event->has_counted;
	if (!has_counts || session->trace)
		return NULL;

	SM_AUTO_FREE struct balance *balances = calloc(profile->events.count + 1, sizeof(*balances));
	struct adder adder = { session, profile, sinks, balances, .is_filtered = session->reading->filtered_out };
	SM_TRY_ALLOC(balances);
	for (size_t i = 0; i < count; i++)
		sum_samples(&adder, &sinks[i].tally);
	SM_TRY(sum_remainders(&adder));
	SM_TRY(add_remainders(&adder));
	for (uint32_t column = 0; column < profile->events.count; column++)
		SM_TRY(add_unplaced(&adder, column));
	SM_TRY(warn_of_undivided(&adder));
	return warn(&adder);
}
