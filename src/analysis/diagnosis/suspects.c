/* Divides a run's time by function and activity, and keeps the parts that are large enough to matter. */
#include <math.h>

#include "analysis/diagnosis/diagnosis.h"
#include "analysis/diagnosis/vote.h"
#include "analysis/estimate.h"
#include "analysis/overview/overview.h"
#include "analysis/wait_error.h"

#define LEAST_CODE 0.03
#define LEAST_ACTIVITY 0.05
#define LEAST_SPREAD 0.15
#define LEAST_QUEUE 0.3
#define LEAST_CONTENDED 0.05
/* What a fault of a small page takes the kernel, from a fast machine to a slow virtual one. */
#define FASTEST_FAULT_NS 250
#define SLOWEST_FAULT_NS 5000

enum { SHORTEST_NS = 50000000, MOST_SUSPECTS = 24, MANY_THREADS = 20 };

struct part {
	struct sm_doing doing;
	double amount, samples, contended;
	bool is_inferred;
	double least;	  /* where it is inferred */
	uint32_t suspect; /* counted from 1 */
};

struct piece {
	const struct sm_cell *cell;
	uint32_t part;
	sm_frame_id frame;
	double amount;
};

struct division {
	struct sm_diagnosis *diagnosis;
	const struct sm_profile *profile;
	struct sm_activities activities;
	struct sm_map places; /* in `parts`, counted from 1 */
	SM_VEC(struct part) parts;
	SM_VEC(struct piece) pieces;
	uint32_t *hashes;
	struct sm_map unsampled_tasks;
	double whole, unseen_kernel;
};

static void division_clear(struct division *division)
{
	sm_activities_clear(&division->activities);
	sm_map_clear(&division->places);
	sm_map_clear(&division->unsampled_tasks);
	sm_vec_clear(&division->parts);
	sm_vec_clear(&division->pieces);
	free(division->hashes);
}

static struct sm_error *find_part(struct division *division, struct sm_doing doing, struct part **part)
{
	uint64_t *place;

	SM_TRY(sm_map_slot(&division->places, sm_key(doing.function, doing.activity << 8 | doing.cause), &place));
	if (!*place) {
		SM_TRY(sm_vec_push(&division->parts, (struct part){ doing }));
		*place = division->parts.count;
	}
	*part = &division->parts.items[*place - 1];
	return NULL;
}

static struct sm_error *add_piece(struct division *division, const struct sm_cell *cell, struct sm_doing doing,
				  double amount, struct part **part)
{
	SM_TRY(find_part(division, doing, part));
	(*part)->amount += amount;
	(*part)->samples += (double)cell->samples;
	(*part)->contended += doing.is_contended ? amount : 0;
	return sm_vec_push(&division->pieces,
			   (struct piece){ cell, (uint32_t)(*part - division->parts.items), doing.frame, amount });
}

static struct sm_error *take(void *context, const struct sm_cell *cell, double amount)
{
	struct division *division = context;
	const struct sm_profile *profile = division->profile;
	struct sm_doing doing;
	struct part *part;

	SM_TRY(sm_activity_of(&division->activities, cell, &doing));
	if (doing.activity == SM_LEFT_OUT)
		return NULL;
	if (doing.activity != SM_IN_UNSAMPLED)
		return add_piece(division, cell, doing, amount, &part);
	if (sm_profile_frame(profile, sm_tree_frame(profile->tree, cell->node))->flags & SM_FRAME_KERNEL) {
		division->unseen_kernel += amount;
		return NULL;
	}
	SM_TRY(sm_map_put(&division->unsampled_tasks, cell->task, true));
	return add_piece(division, cell, (struct sm_doing){ 0, SM_NONE, SM_IN_UNSAMPLED }, amount, &part);
}

/* Without privilege the kernel's time is one sum. Page faults get it if they are many enough to explain it. */
static struct sm_error *place_unseen_kernel(struct division *division)
{
	const struct sm_profile *profile = division->profile;
	SM_AUTO_FREE uint32_t *matches = calloc(profile->events.count + 1, sizeof(*matches));
	double kernel = division->unseen_kernel;
	struct sm_doing doing;
	struct part *part;
	size_t count = 0;

	SM_TRY_ALLOC(matches);
	sm_error_free(sm_match_events(profile, "page-faults", matches, &count));

	double faults = count ? (double)profile->events.items[*matches].total : 0;
	if (kernel <= 0)
		return NULL;
	if (kernel > SLOWEST_FAULT_NS * faults) {
		SM_TRY(find_part(division, (struct sm_doing){ 0, SM_NONE, SM_IN_KERNEL }, &part));
		part->least = part->amount += kernel;
		part->is_inferred = true;
		return NULL;
	}
	sm_vec_each (cell, &profile->cells) {
		if (cell->event != *matches || !cell->samples)
			continue;
		SM_TRY(sm_activity_of(&division->activities, cell, &doing));
		if (doing.activity == SM_LEFT_OUT)
			continue;
		doing.activity = SM_IN_FAULTS;
		SM_TRY(add_piece(division, cell, doing, kernel * (double)cell->value / faults, &part));
		part->least = fmin(part->amount, part->least + FASTEST_FAULT_NS * (double)cell->value);
		part->is_inferred = true;
	}
	return NULL;
}

static bool is_of(const struct division *division, const struct piece *piece, const struct sm_suspect *suspect)
{
	return division->parts.items[piece->part].suspect == suspect - division->diagnosis->suspects.items + 1;
}

/* Samples of time are as good as independent draws. Waiting has an error of its own. */
static struct sm_error *bound_time(struct division *division, struct sm_suspect *suspect)
{
	SM_SCOPED(sm_wait_error) waits = { 0 };
	double amount = 0, running = 0, samples = 0, contended = 0, doubtful = 0;

	SM_TRY(sm_wait_error_init(&waits, division->profile));
	sm_vec_each (part, &division->parts) {
		if (part->suspect != suspect - division->diagnosis->suspects.items + 1)
			continue;
		amount += part->amount;
		contended += part->contended;
		doubtful += part->is_inferred ? part->amount - part->least : 0;
		suspect->is_inferred |= part->is_inferred;
	}
	sm_vec_each (piece, &division->pieces) {
		if (!is_of(division, piece, suspect))
			continue;
		if (division->profile->events.items[piece->cell->event].waiting) {
			sm_wait_error_add(&waits, piece->cell);
		} else if (piece->cell->samples) {
			running += piece->amount;
			samples += (double)piece->cell->samples;
		}
	}

	double share = fmin(amount / division->whole, 1), of_waits = sm_wait_error_take(&waits);
	double reach = SM_NORMAL_95 * sqrt(running * running * (1 - share) / fmax(samples, 1) + of_waits * of_waits);
	suspect->time = (struct sm_share){ share, fmax(0, share - (reach + doubtful) / division->whole),
					   fmin(1, share + reach / division->whole) };
	suspect->is_contended = contended >= LEAST_CONTENDED * amount;
	return NULL;
}

static struct sm_error *describe(struct division *division, struct sm_suspect *suspect, sm_string_id function)
{
	const struct sm_profile *profile = division->profile;
	SM_SCOPED(sm_stack_sample) stacks = { 0 };
	SM_SCOPED(sm_vote) threads = { 0 };
	SM_SCOPED(sm_vote) lines = { 0 };
	SM_SCOPED(sm_vote) causes = { 0 };

	sm_vec_each (piece, &division->pieces) {
		const struct sm_cell *cell = piece->cell;

		if (!is_of(division, piece, suspect) && !(suspect->is_inferred && !function))
			continue;
		SM_TRY(sm_vote_cast(&threads, sm_profile_task(profile, cell->task)->name, piece->amount));
		if (!function)
			continue;

		const struct sm_frame *frame = sm_profile_frame(profile, piece->frame);
		bool is_blocked = profile->events.items[cell->event].waiting;
		if (frame->line)
			SM_TRY(sm_vote_cast(&lines, sm_key(frame->file, frame->line), piece->amount));
		SM_TRY(sm_vote_cast(&causes,
				    is_blocked && suspect->activity == SM_IN_LOCKS ? SM_WAIT_LOCK : suspect->cause,
				    piece->amount));
		SM_TRY(sm_stack_sample_add(&stacks, cell->node, division->hashes[cell->node],
					   (uint64_t)ceil(piece->amount)));
	}
	SM_TRY(sm_vec_push(&suspect->frames, sm_profile_string(profile, (sm_string_id)threads.winner)));
	if (!function)
		return NULL;

	struct sm_place place = { function, (enum sm_wait_cause)causes.winner };
	SM_TRY(sm_stack_sample_draw(&stacks, profile, division->activities.roles));
	SM_TRY(sm_place_describe(&stacks, profile, NULL, &place));
	while (place.caller_count)
		SM_TRY(sm_vec_push(&suspect->frames,
				   sm_profile_string(profile, place.callers[--place.caller_count].name)));
	suspect->via =
		place.via.name && suspect->activity != SM_IN_FAULTS ? sm_profile_string(profile, place.via.name) : NULL;
	suspect->file = lines.most ? sm_profile_string(profile, (sm_string_id)(lines.winner >> 32)) : NULL;
	suspect->line = (uint32_t)lines.winner;
	return sm_vec_push(&suspect->frames, suspect->function);
}

static bool is_alike(const struct part *a, const struct part *b)
{
	return a->doing.activity == b->doing.activity && a->doing.cause == b->doing.cause;
}

/* With no @function, the suspect is all parts like @part that belong to none yet. */
static struct sm_error *add_suspect(struct division *division, struct part *part, sm_string_id function)
{
	__auto_type suspects = &division->diagnosis->suspects;

	SM_TRY(sm_vec_push(suspects,
			   (struct sm_suspect){ function ? sm_profile_string(division->profile, function) : NULL,
						part->doing.activity, part->doing.cause }));
	sm_vec_each (other, &division->parts)
		if (other == part || (!function && !other->suspect && is_alike(part, other)))
			other->suspect = (uint32_t)suspects->count;

	struct sm_suspect *suspect = &sm_vec_last(suspects);
	for (enum sm_topdown node = 0; node < SM_TMA_COUNT; node++)
		suspect->shares[node] = (struct sm_share){ NAN, NAN, NAN };
	return bound_time(division, suspect) ?: describe(division, suspect, function);
}

static struct sm_error *choose_suspects(struct division *division)
{
	double rest[SM_IN_UNSAMPLED + 1][SM_WAIT_CAUSE_COUNT] = { 0 };

	sm_vec_each (part, &division->parts) {
		double least = part->doing.activity == SM_IN_CODE ? LEAST_CODE : LEAST_ACTIVITY;

		if (part->doing.function && part->amount >= least * division->whole &&
		    division->diagnosis->suspects.count < MOST_SUSPECTS)
			SM_TRY(add_suspect(division, part, part->doing.function));
		else
			rest[part->doing.activity][part->doing.cause] += part->amount;
	}
	sm_vec_each (part, &division->parts) {
		double least = part->doing.activity >= SM_IN_QUEUE ? LEAST_QUEUE : LEAST_SPREAD;

		/* Each thread runs for a period before its first sample. With few threads there is some other cause. */
		if (part->doing.activity == SM_IN_UNSAMPLED && division->unsampled_tasks.count < MANY_THREADS)
			continue;
		if (!part->suspect && rest[part->doing.activity][part->doing.cause] >= least * division->whole)
			SM_TRY(add_suspect(division, part, 0));
	}
	return NULL;
}

struct sm_error *sm_diagnosis_begin(struct sm_diagnosis *diagnosis, struct sm_profile *profile, double recorder_ns)
{
	SM_SCOPED(division) division = { diagnosis, profile, { profile, &diagnosis->patterns } };
	SM_AUTO(sm_overview) *overview = NULL;
	struct part *queue;

	diagnosis->profile = profile;
	SM_TRY(sm_overview_new(profile, 0, (struct sm_time_visitor){ take, &division }, &overview));
	diagnosis->event = overview->event;
	diagnosis->is_too_short = overview->user + overview->kernel + overview->blocked < SHORTEST_NS;
	if (diagnosis->is_too_short && (overview->is_time || !(overview->user > 0)))
		return NULL;
	if (!overview->is_time && overview->event != SM_NONE)
		return sm_warn(&diagnosis->warnings,
			       "The samples of %s are no measure of time, so nothing is diagnosed.",
			       profile->events.items[overview->event].name);

	SM_TRY(find_part(&division, (struct sm_doing){ 0, SM_NONE, SM_IN_QUEUE }, &queue));
	queue->amount = fmax(0, queue->amount - recorder_ns);
	division.whole = overview->user + overview->kernel + overview->blocked + queue->amount;
	if (sm_view_selects(&diagnosis->patterns) && !division.pieces.count)
		return sm_warn(&diagnosis->warnings, "The patterns leave no stack, so nothing is diagnosed.");
	division.unseen_kernel += diagnosis->patterns.focus.count ? 0 : overview->unplaced_kernel;
	SM_TRY(place_unseen_kernel(&division));
	SM_TRY(sm_hash_paths(profile, &division.hashes));
	SM_TRY(choose_suspects(&division));
	return sm_diagnosis_measure(diagnosis, profile);
}

void sm_diagnosis_clear(struct sm_diagnosis *diagnosis)
{
	sm_vec_each (suspect, &diagnosis->suspects)
		sm_vec_clear(&suspect->frames);
	sm_vec_clear(&diagnosis->suspects);
	sm_warnings_clear(&diagnosis->warnings);
	sm_arena_clear(&diagnosis->arena);
}
