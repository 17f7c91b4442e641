#include "import/quality.h"

#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/silence.h"
#include "object/package.h"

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

/* Amounts of the leading event. */
struct census {
	const struct sm_profile *profile;
	uint32_t event;
	double all, with_user, unresolved, unmapped, broken, whole;
	double samples, samples_at_limit, runaway; /* but these count all events' samples */
	unsigned limit;				   /* of the depth */
	uint8_t deepest;
};

/* What each module is to blame for. Both are by the string of its path. */
struct blame {
	double *amounts;
	const struct sm_frame **frames; /* one of those that are at fault */
};

enum verdict { SOUND, WHOLE, AT_LIMIT, BROKEN, ROOTLESS };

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

static double amount_of(const struct census *census, const struct sm_cell *cell)
{
	if (cell->event != census->event)
		return 0;
	return (double)(census->profile->events.items[cell->event].total ? cell->value : cell->samples);
}

static const char *event_name(const struct census *census)
{
	return census->profile->events.items[census->event].name;
}

static struct sm_error *blame_init(struct blame *blame, const struct sm_profile *profile)
{
	SM_TRY_ALLOC(blame->amounts = calloc(sm_intern_count(&profile->strings), sizeof(double)));
	SM_TRY_ALLOC(blame->frames = calloc(sm_intern_count(&profile->strings), sizeof(struct sm_frame *)));
	return NULL;
}

static void blame_add(struct blame *blame, const struct sm_frame *frame, double amount)
{
	blame->amounts[frame->module] += amount;
	if (!blame->frames[frame->module] || frame->build)
		blame->frames[frame->module] = frame;
}

/* A frame of the module with the most blame, or NULL. */
static const struct sm_frame *blame_worst(const struct blame *blame, const struct sm_profile *profile)
{
	sm_string_id worst = 0;

	for (sm_string_id id = 1; id < sm_intern_count(&profile->strings); id++)
		if (blame->amounts[id] > blame->amounts[worst] ||
		    (blame->amounts[id] > 0 && blame->amounts[id] == blame->amounts[worst] &&
		     strcmp(sm_profile_string(profile, id), sm_profile_string(profile, worst)) < 0))
			worst = id;
	return blame->frames[worst];
}

static void blame_clear(struct blame *blame)
{
	free(blame->amounts);
	free(blame->frames);
}

static void count_unresolved(struct census *census, struct blame *blame)
{
	const struct sm_profile *profile = census->profile;

	sm_vec_each (cell, &profile->cells) {
		double amount = amount_of(census, cell);
		const struct sm_frame *frame =
			cell->node && amount > 0 ? sm_profile_frame(profile, sm_tree_frame(profile->tree, cell->node))
						 : NULL;

		census->all += amount;
		if (frame && frame->flags & SM_FRAME_UNKNOWN) {
			census->unresolved += amount;
			census->unmapped += frame->module ? 0 : amount;
			blame_add(blame, frame, amount);
		}
	}
}

/* Where a perf.data's binary, kernel symbols or perf map are missing, the symbolizer has said what to do. */
static void advise_on_names(const struct sm_profile *profile, const struct sm_frame *frame, struct sm_buf *out)
{
	const char *path = sm_profile_string(profile, frame->module);
	bool is_recording = !strcmp(profile->format, "perf.data");

	if (*path == '[' || !*path || (is_recording && !frame->build))
		return;
	sm_buf_putc(out, ' ');
	if (is_recording)
		sm_advise_on_symbols(out, path, sm_profile_string(profile, frame->build));
	else if (frame->flags & SM_FRAME_JIT)
		sm_buf_puts(out, "Have the runtime write a perf map, and make the profile again.");
	else
		sm_buf_puts(out, "Install its debug symbols, and make the profile again.");
}

static struct sm_error *warn_of_unresolved(const struct census *census, const struct blame *blame,
					   struct sm_warnings *warnings)
{
	const struct sm_frame *worst = blame_worst(blame, census->profile);
	double amount = blame->amounts[worst->module];
	SM_SCOPED(sm_buf) text = { 0 };

	sm_buf_printf(&text, "%.0f%% of %s is in unresolved frames", 100 * census->unresolved / census->all,
		      event_name(census));
	if (census->unresolved - amount > WORTH_A_WARNING * census->all)
		sm_buf_printf(&text, ", %.0f%% in those", 100 * amount / census->all);
	if (worst->flags & SM_FRAME_JIT)
		sm_buf_puts(&text, " of generated code.");
	else if (worst->module)
		sm_buf_printf(&text, " of %s.", sm_basename(sm_profile_string(census->profile, worst->module)));
	else
		sm_buf_puts(&text, " of no known file.");
	advise_on_names(census->profile, worst, &text);
	SM_TRY(sm_buf_check(&text));
	SM_TRY(sm_warn(warnings, "%s", text.data));
	if (census->unresolved < WORTH_A_REBUILD * census->all)
		sm_warnings_set_aside(warnings);
	return NULL;
}

static bool is_at_limit(const struct census *census, struct shape shape)
{
	return (unsigned)shape.depth + MARKERS >= census->limit && shape.depth <= census->limit + 1;
}

static enum verdict judge(const struct census *census, struct shape shape)
{
	if (shape.traits & STARTS_WHOLE)
		return WHOLE;
	if (is_at_limit(census, shape) && shape.traits & STARTS_IN_CODE)
		return AT_LIMIT;
	if ((shape.traits & (HAS_USER | IS_CUT)) != HAS_USER)
		return SOUND;
	if (shape.traits & HAS_STRAY || shape.depth <= 2)
		return BROKEN;
	return shape.traits & HAS_UNKNOWN ? SOUND : ROOTLESS;
}

/* With no entry point in sight, a stack is broken if it strays out of all code, or is shallow, or its peers reach one.
 */
static bool rootless_is_broken(const struct census *census)
{
	return census->whole > 0 && !strcmp(census->profile->format, "perf.data");
}

static void count_stacks(struct census *census, const struct shape *shapes)
{
	double by_verdict[ROOTLESS + 1] = { 0 };

	sm_vec_each (cell, &census->profile->cells) {
		struct shape shape = shapes[cell->node];
		enum verdict verdict = judge(census, shape);
		double amount = amount_of(census, cell);

		if (census->profile->events.items[cell->event].waiting)
			continue;
		census->runaway +=
			is_at_limit(census, shape) && !(shape.traits & STARTS_IN_CODE) ? (double)cell->samples : 0;
		census->deepest = SM_MAX(census->deepest, shape.depth);
		census->with_user += shape.traits & HAS_USER ? amount : 0;
		by_verdict[verdict] += amount;
		census->samples += (double)cell->samples;
		census->samples_at_limit += verdict == AT_LIMIT ? (double)cell->samples : 0;
	}
	census->whole = by_verdict[WHOLE];
	census->broken = by_verdict[BROKEN] + (rootless_is_broken(census) ? by_verdict[ROOTLESS] : 0);
}

/* A chain of frame pointers ends in the code that kept none: the outermost before it strays. */
static const struct sm_frame *last_sound_frame(const struct sm_profile *profile, sm_node_id node)
{
	const struct sm_frame *last = NULL;

	for (; node != SM_ROOT; node = sm_tree_parent(profile->tree, node)) {
		const struct sm_frame *frame = sm_profile_frame(profile, sm_tree_frame(profile->tree, node));

		if (frame->flags & SM_FRAME_KERNEL)
			continue;
		if (!frame->module && frame->flags & SM_FRAME_UNKNOWN)
			break;
		last = frame->module ? frame : last;
	}
	return last;
}

static struct sm_error *warn_of_broken(const struct census *census, const struct shape *shapes,
				       struct sm_warnings *warnings)
{
	const struct sm_profile *profile = census->profile;
	SM_SCOPED(blame) blame = { 0 };

	SM_TRY(blame_init(&blame, profile));
	sm_vec_each (cell, &profile->cells) {
		enum verdict verdict = cell->event == census->event ? judge(census, shapes[cell->node]) : SOUND;
		const struct sm_frame *frame = verdict == BROKEN || (verdict == ROOTLESS && rootless_is_broken(census))
						       ? last_sound_frame(profile, cell->node)
						       : NULL;

		if (frame)
			blame_add(&blame, frame, amount_of(census, cell));
	}

	const struct sm_frame *worst = blame_worst(&blame, profile);
	const char *path = worst ? sm_profile_string(profile, worst->module) : "code";
	bool is_generated = worst && worst->flags & SM_FRAME_JIT;
	return sm_warn(
		warnings,
		"For %.0f%% of %s the stacks are broken, most often in %s, which seems to lack frame pointers%s. "
		"Record with --call-graph auto%s.",
		100 * census->broken / census->all, event_name(census),
		is_generated ? "generated code" : sm_basename(path),
		census->runaway > WORTH_A_WARNING * census->samples
			? "; some run through garbage until cut at the depth limit"
			: "",
		is_generated || *path == '[' || sm_is_system_binary(path)
			? ""
			: ", or build it with -fno-omit-frame-pointer");
}

static struct sm_error *check_stacks(struct sm_profile *profile, uint32_t event)
{
	unsigned limit = profile->origin.max_stack ? profile->origin.max_stack : USUAL_DEPTH_LIMIT;
	struct census census = { profile, event, .limit = SM_MIN(limit, UINT8_MAX) };
	struct sm_warnings *warnings = &profile->warnings;
	SM_AUTO_FREE struct shape *shapes = NULL;
	SM_SCOPED(blame) blame = { 0 };

	SM_TRY(blame_init(&blame, profile));
	count_unresolved(&census, &blame);
	if (profile->origin.was_overwritten && census.unmapped > WORTH_A_REBUILD * census.all)
		return sm_warn(
			warnings,
			"%.0f%% of %s is in no known file, as --overwrite discarded the records of what was mapped. "
			"End the recording while the program still runs, or record without --overwrite.",
			100 * census.unmapped / census.all, event_name(&census));
	if (census.unresolved > WORTH_A_WARNING * census.all)
		SM_TRY(warn_of_unresolved(&census, &blame, warnings));
	if (profile->lacks_callers)
		return NULL;
	if (!profile->has_call_paths)
		return sm_warn(warnings, "No call paths were recorded, so each path is one function. Record with -g.");
	if (profile->paths_are_traced)
		return NULL;
	SM_TRY(shape_paths(profile, &shapes));
	count_stacks(&census, shapes);
	if (census.broken > WORTH_A_REBUILD * census.with_user)
		SM_TRY(warn_of_broken(&census, shapes, warnings));
	if (census.samples_at_limit > WORTH_A_WARNING * census.samples && census.deepest <= limit + 1)
		SM_TRY(sm_warn(
			warnings,
			"%.2g%% of stacks were cut at the depth limit of %u frames and lack their outermost callers. "
			"Raise it: sysctl kernel.perf_event_max_stack=1024",
			SM_MIN(100 * census.samples_at_limit / census.samples, 99), limit));
	return NULL;
}

static struct sm_error *check_totals(struct sm_profile *profile)
{
	enum { FEW_EVENTS = 10000 };
	SM_SCOPED(sm_buf) text = { 0 };
	bool matters = false;

	sm_vec_each (event, &profile->events) {
		double counted = (double)event->counted.value, sampled = (double)event->total;
		/* Up to a period for each thread and CPU is never sampled, which is no fault. */
		double unsampled = event->samples ? 2 * sampled / (double)event->samples : 1;

		if (!event->has_counted || !event->samples ||
		    fabs(sampled - counted) <= SM_MAX(SM_NEGLIGIBLE_UNSAMPLED * counted, unsampled))
			continue;
		matters |= event == profile->events.items || counted > FEW_EVENTS;
		sm_buf_printf(&text,
			      text.size ? "; those of %s to %" PRIu64 ", of %" PRIu64 " (%+.0f%%)"
					: "The samples of %s add up to %" PRIu64 ", but %" PRIu64
					  " were counted (%+.0f%%)",
			      event->name, event->total, event->counted.value,
			      100 * (sampled - counted) / SM_MAX(counted, 1));
	}
	if (!text.size)
		return NULL;
	SM_TRY(sm_warn(&profile->warnings, "%s. Ratios may be off by as much. Sample more often, or for longer.",
		       text.data));
	if (!matters)
		sm_warnings_set_aside(&profile->warnings);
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
	uint32_t leading = SM_NONE; /* the first event that was sampled */
	bool has_samples = false;

	SM_TRY(check_inputs(profile));
	if (profile->was_checked && !filtered_out)
		return NULL;

	sm_vec_each (event, &profile->events) {
		has_samples |= sm_event_occurred(event);
		if (leading == SM_NONE && event->samples && event->weight <= SM_WEIGHT_DELTA && !event->waiting)
			leading = (uint32_t)(event - profile->events.items);
	}
	if (!filtered_out)
		SM_TRY(check_totals(profile));
	SM_TRY(check_multiplexing(profile));
	if (!filtered_out)
		SM_TRY(sm_silence_warn(profile->events.items, profile->events.count, &profile->warnings));
	if (!has_samples && filtered_out)
		return sm_warn(&profile->warnings, "The filters leave none of the %" PRIu64 " samples.", filtered_out);
	if (!has_samples)
		return sm_warn(&profile->warnings, "The input has no samples.");
	return leading != SM_NONE && !opts->by_branch ? check_stacks(profile, leading) : NULL;
}
