#include "import/quality.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/silence.h"

enum {
	USUAL_DEPTH_LIMIT = 127,
	MARKERS = 2, /* which old kernels count against the limit */
	ENTRY_WITHIN = 4,
};

#define WORTH_A_WARNING 0.01
/* Most programs have a few samples in code without frame pointers, such as the loader's. */
#define WORTH_A_REBUILD 0.05

enum trait {
	STARTS_WHOLE = 1,
	HAS_USER = 2,
	HAS_UNKNOWN = 4,
	HAS_STRAY = 8,
	IS_CUT = 16,
	IS_PHYSICAL = 32,
	STARTS_IN_CODE = 64
};

/* Of a frame, and of the path down to a node. */
struct shape {
	uint8_t depth; /* frames that the kernel collected, as far as 255 */
	uint8_t traits;
};

struct census {
	double samples, with_user, unresolved, unmapped, broken, runaway, at_limit, whole;
	uint8_t deepest;
	sm_string_id worst_module;
};

static bool is_entry(const char *name)
{
	static const char *const names[] = { "main",	       "_start",	"start",
					     "start_thread",   "thread_start",	"__clone",
					     "__clone3",       "clone",		"clone3",
					     "__GI___clone",   "__GI___clone3", "runtime.main",
					     "runtime.mstart", "runtime.mcall", "runtime.systemstack" };

	for (size_t i = 0; i < SM_COUNT(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return sm_starts_with(name, "__libc_start") || sm_starts_with(name, "_dl_start") ||
	       sm_starts_with(name, "_dl_sysdep_start") || sm_starts_with(name, "runtime.goexit") ||
	       sm_starts_with(name, "__libc_init") || sm_starts_with(name, "__start_thread");
}

static uint8_t traits_of(const struct sm_profile *profile, const struct sm_frame *frame)
{
	if (frame->flags & (SM_FRAME_THREAD | SM_FRAME_INLINED | SM_FRAME_CUT | SM_FRAME_UNSAMPLED))
		return frame->flags & SM_FRAME_CUT ? IS_CUT : 0;

	uint8_t traits = IS_PHYSICAL | (frame->flags & SM_FRAME_UNKNOWN ? HAS_UNKNOWN : 0);
	if (frame->flags & SM_FRAME_KERNEL)
		return traits | STARTS_IN_CODE;
	if (frame->flags & SM_FRAME_UNKNOWN && !frame->module)
		return traits | HAS_USER | HAS_STRAY;
	return traits | HAS_USER | STARTS_IN_CODE |
	       (is_entry(sm_profile_string(profile, frame->name)) ? STARTS_WHOLE : 0);
}

static struct sm_error *shape_paths(const struct sm_profile *profile, struct shape **out)
{
	SM_AUTO_FREE uint8_t *frame_traits = malloc(sm_intern_count(&profile->frames) + 1);
	const struct sm_tree *tree = profile->tree;
	uint32_t count = tree->count;
	struct shape *shapes = *out = sm_calloc_table(count, sizeof(*shapes));

	SM_TRY_ALLOC(frame_traits && shapes);
	for (sm_frame_id id = 0; id < sm_intern_count(&profile->frames); id++)
		frame_traits[id] = traits_of(profile, sm_profile_frame(profile, id));

	struct shape shape = { 0 };
	for (sm_node_id id = 1; id < count; id++) {
		sm_node_id parent = sm_tree_parent(tree, id);
		uint8_t traits = frame_traits[sm_tree_frame(tree, id)];

		if (__builtin_expect(parent + 1 != id, 0))
			shape = shapes[parent];
		shape.traits |= shape.depth < ENTRY_WITHIN ? traits : traits & ~(STARTS_WHOLE | STARTS_IN_CODE);
		shape.depth += traits & IS_PHYSICAL && shape.depth < UINT8_MAX;
		shapes[id] = shape;
	}
	return NULL;
}

static struct sm_error *count_unresolved(const struct sm_profile *profile, struct census *census)
{
	SM_AUTO_FREE double *by_module = calloc(sm_intern_count(&profile->strings), sizeof(*by_module));

	SM_TRY_ALLOC(by_module);
	sm_vec_each (cell, &profile->cells) {
		const struct sm_frame *frame =
			cell->node ? sm_profile_frame(profile, sm_tree_frame(profile->tree, cell->node)) : NULL;

		census->samples += (double)cell->samples;
		if (frame && frame->flags & SM_FRAME_UNKNOWN) {
			census->unresolved += (double)cell->samples;
			census->unmapped += frame->module ? 0 : (double)cell->samples;
			by_module[frame->name] += (double)cell->samples;
		}
	}
	for (sm_string_id id = 0; id < sm_intern_count(&profile->strings); id++)
		if (by_module[id] > by_module[census->worst_module] ||
		    (by_module[id] > 0 && by_module[id] == by_module[census->worst_module] &&
		     strcmp(sm_profile_string(profile, id), sm_profile_string(profile, census->worst_module)) < 0))
			census->worst_module = id;
	return NULL;
}

/* With no entry point in sight, a stack is broken if it strays out of all code, or is shallow, or its peers reach one.
 */
static struct sm_error *count_stacks(const struct sm_profile *profile, unsigned limit, struct census *census)
{
	SM_AUTO_FREE struct shape *shapes = NULL;
	double rootless = 0;

	SM_TRY(shape_paths(profile, &shapes));
	sm_vec_each (cell, &profile->cells) {
		struct shape shape = shapes[cell->node];
		double samples = (double)cell->samples;
		bool is_at_limit = (unsigned)shape.depth + MARKERS >= limit && shape.depth <= limit + 1;

		census->runaway += is_at_limit && !(shape.traits & STARTS_IN_CODE) ? samples : 0;
		census->deepest = SM_MAX(census->deepest, shape.depth);
		census->with_user += shape.traits & HAS_USER ? samples : 0;
		if (shape.traits & STARTS_WHOLE)
			census->whole += samples;
		else if (is_at_limit && shape.traits & STARTS_IN_CODE)
			census->at_limit += samples;
		else if ((shape.traits & (HAS_USER | IS_CUT)) != HAS_USER)
			continue;
		else if (shape.traits & HAS_STRAY || shape.depth <= 2)
			census->broken += samples;
		else if (!(shape.traits & HAS_UNKNOWN))
			rootless += samples;
	}
	if (census->whole > 0 && !strcmp(profile->format, "perf.data"))
		census->broken += rootless;
	return NULL;
}

static struct sm_error *check_stacks(struct sm_profile *profile)
{
	unsigned limit = profile->origin.max_stack ? profile->origin.max_stack : USUAL_DEPTH_LIMIT;
	struct sm_warnings *warnings = &profile->warnings;
	struct census census = { 0 };

	SM_TRY(count_unresolved(profile, &census));
	if (profile->origin.was_overwritten && census.unmapped > WORTH_A_REBUILD * census.samples)
		return sm_warn(warnings,
			       "%.0f%% of samples are in no known file, as --overwrite discarded the records of what "
			       "was mapped. "
			       "End the recording while the program still runs, or record without --overwrite.",
			       100 * census.unmapped / census.samples);
	if (census.unresolved > WORTH_A_WARNING * census.samples)
		SM_TRY(sm_warn(warnings,
			       "%.0f%% of samples are in unresolved frames, most of them in %s. Install debug symbols, "
			       "use --symfs or --kallsyms, or have the JIT write a perf map.",
			       100 * census.unresolved / census.samples,
			       sm_profile_string(profile, census.worst_module)));
	if (!profile->has_call_paths)
		return sm_warn(warnings, "No call paths were recorded, so each path is one function. Record with -g.");
	if (profile->paths_are_traced)
		return NULL;
	SM_TRY(count_stacks(profile, SM_MIN(limit, UINT8_MAX), &census));
	if (census.broken > WORTH_A_REBUILD * census.with_user)
		SM_TRY(sm_warn(warnings,
			       "%.0f%% of stacks are broken, most likely by code without frame pointers%s. "
			       "Build with -fno-omit-frame-pointer, or record with --call-graph dwarf.",
			       100 * census.broken / census.with_user,
			       census.runaway > WORTH_A_WARNING * census.samples
				       ? "; some run through garbage until cut at the depth limit"
				       : ""));
	if (census.at_limit > WORTH_A_WARNING * census.samples && census.deepest <= limit + 1)
		SM_TRY(sm_warn(
			warnings,
			"%.2g%% of stacks were cut at the depth limit of %u frames and lack their outermost callers. "
			"Raise it: sysctl kernel.perf_event_max_stack=1024",
			SM_MIN(100 * census.at_limit / census.samples, 99), limit));
	return NULL;
}

static struct sm_error *check_event(struct sm_profile *profile, const struct sm_event *event, bool is_filtered)
{
	double counted = (double)event->counted.value, sampled = (double)event->total;
	/* Up to a period for each thread and CPU is never sampled, which is no fault. */
	double unsampled = event->samples ? 2 * sampled / (double)event->samples : 1;

	if (event->has_counted && event->samples && !is_filtered &&
	    fabs(sampled - counted) > SM_MAX(SM_NEGLIGIBLE_UNSAMPLED * counted, unsampled))
		SM_TRY(sm_warn(&profile->warnings,
			       "The samples of %s add up to %" PRIu64 ", but %" PRIu64 " were counted (%+.0f%%). "
			       "Its ratios may be off by as much. Sample more often, or for longer.",
			       event->name, event->total, event->counted.value,
			       100 * (sampled - counted) / SM_MAX(counted, 1)));
	return NULL;
}

static struct sm_error *check_multiplexing(struct sm_profile *profile)
{
	SM_SCOPED(sm_buf) shares = { 0 };
	size_t count = 0;

	sm_vec_each (event, &profile->events)
		if (event->scale > 1)
			sm_buf_printf(&shares,
				      count++ ? ", %s %.0f%%" : "%s was multiplexed: it ran %.0f%% of the time",
				      event->name, 100 / event->scale);
	return count ? sm_warn(&profile->warnings,
			       "%s. Metrics use scaled totals. Record fewer events at once for exact numbers.",
			       sm_buf_text(&shares))
		     : NULL;
}

static struct sm_error *check_inputs(struct sm_profile *profile)
{
	const struct sm_event *rarest = NULL, *commonest = NULL;

	sm_vec_each (event, &profile->events) {
		if (event->total && (!rarest || event->inputs < rarest->inputs))
			rarest = event;
		if (event->total && (!commonest || event->inputs > commonest->inputs))
			commonest = event;
	}
	if (!rarest || rarest->inputs == commonest->inputs)
		return NULL;
	return sm_warn(&profile->warnings,
		       "%s is in %u of the files and %s in %u, so a ratio of the two is skewed. "
		       "Add up only files with the same events.",
		       commonest->name, commonest->inputs, rarest->name, rarest->inputs);
}

struct sm_error *sm_quality_check(struct sm_profile *profile, const struct sm_load_opts *opts, uint64_t filtered_out)
{
	bool has_samples = false, was_sampled = false;

	SM_TRY(check_inputs(profile));
	if (profile->was_checked && !filtered_out)
		return NULL;

	sm_vec_each (event, &profile->events) {
		has_samples |= sm_event_occurred(event);
		was_sampled |= event->samples && event->weight <= SM_WEIGHT_DELTA;
		SM_TRY(check_event(profile, event, filtered_out));
	}
	SM_TRY(check_multiplexing(profile));
	if (!filtered_out)
		SM_TRY(sm_silence_warn(profile->events.items, profile->events.count, &profile->warnings));
	if (!has_samples && filtered_out)
		return sm_warn(&profile->warnings, "The filters leave none of the %" PRIu64 " samples.", filtered_out);
	if (!has_samples)
		return sm_warn(&profile->warnings, "The input has no samples.");
	return was_sampled && !opts->by_branch ? check_stacks(profile) : NULL;
}
