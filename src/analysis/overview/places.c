#include "analysis/overview/places.h"

#include "base/memory.h"

enum { DRAWN_STACKS = 2000, ROWS_THAT_TELL = 8 };

#define ENOUGH_HELD 0.6 /* by those rows */
#define USUAL 0.5
#define WORTH_NAMING 0.25 /* for a first caller */
#define MOSTLY_ITSELF 0.8

struct sm_sampled_stack {
	sm_node_id node;
	uint32_t hash;
	uint64_t weight;
	uint32_t first, count; /* in `functions` */
	sm_string_id via, in_program;
	enum sm_wait_cause cause;
	bool is_script;
};

struct sm_error *sm_hash_paths(const struct sm_profile *profile, uint32_t **out)
{
	const struct sm_tree *tree = profile->tree;
	uint32_t frames = sm_intern_count(&profile->frames), count = tree->count;
	SM_AUTO_FREE uint32_t *of_frame = calloc(frames + 1, sizeof(*of_frame));
	uint32_t *hashes = *out = sm_calloc_table(count, sizeof(*hashes));

	SM_TRY_ALLOC(of_frame && hashes);
	for (sm_frame_id id = 0; id < frames; id++) {
		const char *name = sm_profile_string(profile, sm_profile_frame(profile, id)->name);

		of_frame[id] = (uint32_t)sm_hash_bytes(name, strlen(name));
	}
	for (sm_node_id id = 1; id < count; id++) {
		uint32_t above = hashes[sm_tree_parent(tree, id)];

		hashes[id] = ((above << 13 | above >> 19) + of_frame[sm_tree_frame(tree, id)]) * 0x9e3779b1U;
	}
	return NULL;
}

struct sm_error *sm_stack_sample_add(struct sm_stack_sample *sample, sm_node_id node, uint32_t hash, uint64_t weight)
{
	return sm_vec_push(&sample->offered, (struct sm_offered_stack){ node, hash, weight });
}

static bool is_drawn(uint32_t hash, uint64_t weight, uint64_t step)
{
	return (uint64_t)((unsigned __int128)sm_hash_u64(hash) * step >> 64) < weight;
}

/* Adds up the stacks that may be drawn. A rough sum by a few bits of the hash rules out most, and needs no lookup. */
static struct sm_error *sum_candidates(struct sm_stack_sample *sample, uint64_t *step)
{
	enum { ROUGH_BITS = 17 };
	SM_AUTO_FREE uint64_t *rough = calloc(1 << ROUGH_BITS, sizeof(*rough));
	SM_SCOPED(sm_map) places = { 0 };
	size_t distinct = 0;
	uint64_t whole = 0, *place;

	SM_TRY_ALLOC(rough);
	sm_vec_each (stack, &sample->offered) {
		whole += stack->weight;
		distinct += stack->weight && !rough[stack->hash >> (32 - ROUGH_BITS)];
		rough[stack->hash >> (32 - ROUGH_BITS)] += stack->weight;
	}
	*step = distinct > DRAWN_STACKS ? whole / DRAWN_STACKS + 1 : 1;
	sm_vec_each (stack, &sample->offered) {
		if (!is_drawn(stack->hash, rough[stack->hash >> (32 - ROUGH_BITS)], *step))
			continue;
		SM_TRY(sm_map_slot(&places, stack->hash, &place));
		if (!*place) {
			SM_TRY(sm_vec_push(&sample->stacks, (struct sm_sampled_stack){ stack->node, stack->hash }));
			*place = sample->stacks.count;
		}
		sample->stacks.items[*place - 1].weight += stack->weight;
	}
	sm_vec_clear(&sample->offered);
	return NULL;
}

static int by_hash(const void *a, const void *b)
{
	return SM_COMPARE(((const struct sm_sampled_stack *)a)->hash, ((const struct sm_sampled_stack *)b)->hash);
}

/* A stack that weighs less than the step is kept with that chance, and then weighs a whole step. */
struct sm_error *sm_stack_sample_draw(struct sm_stack_sample *sample, const struct sm_profile *profile,
				      const uint8_t *roles)
{
	SM_SCOPED(sm_own_stack) own = { 0 };
	uint64_t step = 0;
	size_t kept = 0;

	SM_TRY(sum_candidates(sample, &step));
	sm_vec_each (stack, &sample->stacks)
		if (is_drawn(stack->hash, stack->weight, step))
			sample->stacks.items[kept++] =
				(struct sm_sampled_stack){ stack->node, stack->hash, SM_MAX(stack->weight, step) };
	sample->stacks.count = kept;
	sm_vec_sort(&sample->stacks, by_hash);
	sm_vec_each (stack, &sample->stacks) {
		SM_TRY(sm_own_stack_of(profile, roles, stack->node, &own));
		*stack = (struct sm_sampled_stack){ stack->node,
						    stack->hash,
						    stack->weight,
						    (uint32_t)sample->functions.count,
						    (uint32_t)own.functions.count,
						    own.via,
						    own.in_program,
						    own.cause,
						    own.is_script };
		sm_vec_each (function, &own.functions)
			SM_TRY(sm_vec_push(&sample->functions, *function));
	}
	return NULL;
}

static const sm_string_id *functions_of(const struct sm_stack_sample *sample, const struct sm_sampled_stack *stack)
{
	return sample->functions.items + stack->first;
}

/* How many of its functions lie within the innermost chosen one; with no @is_chosen, none. */
static uint32_t depth_of(const struct sm_stack_sample *sample, const struct sm_sampled_stack *stack,
			 const bool *is_chosen)
{
	uint32_t depth = 0;

	while (is_chosen && depth < stack->count && !is_chosen[functions_of(sample, stack)[depth]])
		depth++;
	return depth;
}

static int largest_first(const void *a, const void *b, void *profile)
{
	const struct sm_place *x = a, *y = b;

	return SM_COMPARE(y->amount, x->amount)
		       ?: strcmp(sm_profile_string(profile, x->function), sm_profile_string(profile, y->function))
				  ?: SM_COMPARE(x->cause, y->cause);
}

void sm_hot_places_sort(sm_hot_places *places, const struct sm_profile *profile)
{
	sm_vec_sort_with(places, largest_first, (void *)profile);
}

/* Sums by name, few of which are in use at a time. */
struct sums {
	uint64_t *of_name;
	SM_VEC(sm_string_id) names;
};

static struct sm_error *sums_init(struct sums *sums, const struct sm_stack_sample *sample,
				  const struct sm_profile *profile)
{
	SM_TRY_ALLOC(sums->of_name = calloc(sm_intern_count(&profile->strings), sizeof(*sums->of_name)));
	return sm_vec_reserve(&sums->names, sample->functions.count + sample->stacks.count);
}

static void sums_add(struct sums *sums, sm_string_id name, uint64_t weight)
{
	if (!sums->of_name[name])
		sums->names.items[sums->names.count++] = name;
	sums->of_name[name] += weight;
}

static void sums_reset(struct sums *sums)
{
	sm_vec_each (name, &sums->names)
		sums->of_name[*name] = 0;
	sums->names.count = 0;
}

/* Also resets them. Of equals the first wins, which depends on the stacks' order alone. */
static struct sm_link sums_largest(struct sums *sums, double whole)
{
	struct sm_link best = { 0 };

	sm_vec_each (name, &sums->names)
		if (*name && (double)sums->of_name[*name] / whole > best.share)
			best = (struct sm_link){ *name, (double)sums->of_name[*name] / whole };
	sums_reset(sums);
	return best;
}

static void sums_clear(struct sums *sums)
{
	free(sums->of_name);
	sm_vec_clear(&sums->names);
}

static void sum_by_place(const struct sm_stack_sample *sample, const bool *is_chosen, struct sums *sums)
{
	sums_reset(sums);
	sm_vec_each (stack, &sample->stacks) {
		uint32_t depth = depth_of(sample, stack, is_chosen);

		if (depth < stack->count)
			sums_add(sums, functions_of(sample, stack)[depth], stack->weight);
	}
}

/* Lists the largest of @sums, and sets *@held to what the first rows of a screen would hold. */
static struct sm_error *list_places(const struct sums *sums, const struct sm_profile *profile, sm_hot_places *places,
				    double *held)
{
	places->count = 0;
	sm_vec_each (name, &sums->names)
		SM_TRY(sm_vec_push(places, (struct sm_place){ *name, .amount = (double)sums->of_name[*name] }));
	sm_hot_places_sort(places, profile);
	places->count = SM_MIN(places->count, SM_MOST_PLACES);
	*held = 0;
	for (size_t i = 0; i < SM_MIN(places->count, ROWS_THAT_TELL); i++)
		*held += places->items[i].amount;
	return NULL;
}

/*
 * Chooses each function that holds @least itself. Then, one by one, the innermost that holds as much with the callees
 * that nothing has been chosen for: that is the one with the smallest such sum.
 */
static void roll_up(const struct sm_stack_sample *sample, double least, bool *is_chosen, struct sums *sums)
{
	sum_by_place(sample, NULL, sums);
	sm_vec_each (name, &sums->names)
		is_chosen[*name] = (double)sums->of_name[*name] >= least;
	for (sm_string_id best = 1; best;) {
		sums_reset(sums);
		sm_vec_each (stack, &sample->stacks)
			for (uint32_t i = 0, depth = depth_of(sample, stack, is_chosen); i < depth; i++)
				sums_add(sums, functions_of(sample, stack)[i], stack->weight);
		best = 0;
		sm_vec_each (name, &sums->names)
			if ((double)sums->of_name[*name] >= least &&
			    (!best || sums->of_name[*name] < sums->of_name[best]))
				best = *name;
		is_chosen[best] = best;
	}
}

struct sm_error *sm_hot_places_choose(const struct sm_stack_sample *sample, const struct sm_profile *profile,
				      bool *is_chosen, bool *rolls_up, sm_hot_places *places)
{
	static const double least_shares[] = { 0.04, 0.07 };
	SM_SCOPED(sums) sums = { 0 };
	double whole = 0, held;
	bool has_callers = false;

	SM_TRY(sums_init(&sums, sample, profile));
	sm_vec_each (stack, &sample->stacks) {
		whole += (double)stack->weight;
		has_callers |= stack->count > 1;
	}
	sum_by_place(sample, NULL, &sums);
	SM_TRY(list_places(&sums, profile, places, &held));
	*rolls_up = has_callers && held < ENOUGH_HELD * whole;
	for (size_t i = 0; *rolls_up && i < SM_COUNT(least_shares) && held < ENOUGH_HELD * whole; i++) {
		memset(is_chosen, 0, sm_intern_count(&profile->strings));
		roll_up(sample, least_shares[i] * whole, is_chosen, &sums);
		sum_by_place(sample, is_chosen, &sums);
		SM_TRY(list_places(&sums, profile, places, &held));
	}
	sm_vec_each (place, places)
		is_chosen[place->function] = true;
	return NULL;
}

/* A stack of the place, and how far along its functions the callers have been followed. */
struct member {
	const struct sm_sampled_stack *stack;
	uint32_t depth;
};
typedef SM_VEC(struct member) members;

static void follow_callers(const struct sm_stack_sample *sample, members *list, struct sums *sums, double whole,
			   struct sm_place *place)
{
	for (place->caller_count = 0; place->caller_count < SM_MOST_CALLERS; place->caller_count++) {
		size_t kept = 0;

		sm_vec_each (member, list)
			if (++member->depth < member->stack->count)
				sums_add(sums, functions_of(sample, member->stack)[member->depth],
					 member->stack->weight);

		struct sm_link caller = sums_largest(sums, whole);
		double before = place->caller_count ? place->callers[place->caller_count - 1].share : 1;
		if (caller.share < (place->caller_count ? USUAL * before : WORTH_NAMING) || caller.share < WORTH_NAMING)
			return;
		place->callers[place->caller_count] = caller;
		sm_vec_each (member, list)
			if (member->depth < member->stack->count &&
			    functions_of(sample, member->stack)[member->depth] == caller.name)
				list->items[kept++] = *member;
		list->count = kept;
	}
}

struct sm_error *sm_place_describe(const struct sm_stack_sample *sample, const struct sm_profile *profile,
				   const bool *is_chosen, struct sm_place *place)
{
	SM_AUTO_FREE members list = { 0 };
	SM_SCOPED(sums) sums = { 0 };
	double whole = 0, itself = 0;

	SM_TRY(sums_init(&sums, sample, profile));
	sm_vec_each (stack, &sample->stacks) {
		uint32_t depth = depth_of(sample, stack, is_chosen);

		if (depth == stack->count || functions_of(sample, stack)[depth] != place->function ||
		    stack->cause != place->cause)
			continue;
		SM_TRY(sm_vec_push(&list, (struct member){ stack, depth }));
		whole += (double)stack->weight;
		itself += depth ? 0 : (double)stack->weight;
		place->is_script |= stack->is_script;
		sums_add(&sums, depth ? 0 : stack->via, stack->weight);
	}
	place->has_callees = itself < MOSTLY_ITSELF * whole;
	place->via = sums_largest(&sums, whole);
	if (place->via.share < USUAL)
		place->via = (struct sm_link){ 0 };
	sm_vec_each (member, &list)
		sums_add(&sums, member->stack->in_program, member->stack->weight);

	struct sm_link in_program = sums_largest(&sums, whole);
	place->in_program = in_program.share >= USUAL && in_program.name != place->function && !place->has_callees
				    ? in_program.name
				    : 0;
	follow_callers(sample, &list, &sums, whole, place);
	return NULL;
}

void sm_stack_sample_clear(struct sm_stack_sample *sample)
{
	sm_vec_clear(&sample->offered);
	sm_vec_clear(&sample->stacks);
	sm_vec_clear(&sample->functions);
}
