#include "pt/history.h"

#include "base/hash.h"

enum {
	/* Code that leaves calls without returning would grow the stack for ever; the older half is dropped here. */
	MAX_DEPTH = 8192,
	/* As in struct perf_branch_entry. */
	WORD_IN_TRANSACTION = 4,
	WORD_ABORT = 8,
};

static struct sm_pt_step *step_ago(const struct sm_pt_history *history, size_t ago)
{
	return &history->ring[(history->steps - 1 - ago) & history->mask];
}

static size_t steps_kept(const struct sm_pt_history *history)
{
	return SM_MIN(history->steps, history->mask + 1);
}

struct sm_error *sm_pt_history_reserve(struct sm_pt_history *history, size_t branches)
{
	size_t size = 1;

	while (size < branches + SM_PT_MAX_LATENESS)
		size *= 2;
	SM_TRY_ALLOC(history->ring = reallocarray(history->ring, size, sizeof(*history->ring)));
	history->mask = size - 1;
	return NULL;
}

static struct sm_error *grow_stack(struct sm_pt_history *history)
{
	size_t depth = history->stack.count;

	if (depth < MAX_DEPTH) {
		SM_TRY(sm_vec_reserve(&history->stack, depth + 1));
		memset(history->stack.items + depth, 0, (history->stack.capacity - depth) * sizeof(uint64_t));
		return NULL;
	}
	memmove(history->stack.items, history->stack.items + depth / 2, (depth - depth / 2) * sizeof(uint64_t));
	history->stack.count -= depth / 2;
	history->hashes.count = 0;
	history->first_undoable = history->steps;
	return NULL;
}

static inline struct sm_error *push(struct sm_pt_history *history, struct sm_pt_step *step, uint64_t address)
{
	if (!step->to || step->to == address)
		return NULL;
	if (history->stack.count == history->stack.capacity)
		SM_TRY(grow_stack(history));

	size_t depth = history->stack.count++;
	step->pushed = true;
	step->overwritten = history->stack.items[depth];
	history->stack.items[depth] = address;
	history->hashes.count = SM_MIN(history->hashes.count, depth);
	return NULL;
}

static inline void pop(struct sm_pt_history *history, const struct sm_pt_step *step)
{
	const uint64_t *stack = history->stack.items;
	size_t depth = history->stack.count;

	while (depth && stack[depth - 1] != step->to)
		depth--;
	if (depth) {
		history->stack.count = depth - 1;
	} else if (step->kind == SM_PT_FAR_RETURN && !sm_pt_is_kernel(step->to)) {
		/* To a signal handler or a new program: the kernel's frames are over all the same. */
		while (history->stack.count && sm_pt_is_kernel(stack[history->stack.count - 1]))
			history->stack.count--;
	} else if (history->stack.count && history->steps > 1 && step_ago(history, 1)->kind == SM_PT_CALL &&
		   step_ago(history, 1)->pushed) {
		/* A retpoline: it calls, replaces the return address, and returns. */
		history->stack.count--;
	}
}

static struct sm_error *begin_transaction(struct sm_pt_history *history)
{
	SM_TRY(sm_vec_resize(&history->before_transaction, history->stack.count));
	for (size_t i = 0; i < history->stack.count; i++)
		history->before_transaction.items[i] = history->stack.items[i];
	history->saw_transaction_begin = true;
	return NULL;
}

static void roll_back(struct sm_pt_history *history)
{
	history->stack.count = history->saw_transaction_begin ? history->before_transaction.count : 0;
	for (size_t i = 0; i < history->stack.count; i++)
		history->stack.items[i] = history->before_transaction.items[i];
	history->hashes.count = 0;
	history->first_undoable = history->steps;
}

static inline struct sm_error *add(struct sm_pt_history *history, const struct sm_pt_edge *edge)
{
	struct sm_pt_step *step = &history->ring[history->steps++ & history->mask];

	*step = (struct sm_pt_step){
		.start = edge->start,
		.from = edge->from,
		.to = edge->to,
		.depth = (uint32_t)history->stack.count,
		.kind = edge->kind,
		.flags = edge->flags,
		.size = edge->size,
	};
	if (edge->flags & SM_PT_NEW_TRANSACTION)
		SM_TRY(begin_transaction(history));
	if (edge->kind < SM_PT_CALL)
		return NULL;
	switch (edge->kind) {
	case SM_PT_CALL:
	case SM_PT_FAR_CALL:
	case SM_PT_INTERRUPT:
		return push(history, step, edge->from + edge->size);
	case SM_PT_RETURN:
	case SM_PT_FAR_RETURN:
		pop(history, step);
		return NULL;
	case SM_PT_ABORT:
		roll_back(history);
		return NULL;
	default:
		return NULL;
	}
}

struct sm_error *sm_pt_history_add(struct sm_pt_history *history, const struct sm_pt_edge *edges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		SM_TRY(add(history, &edges[i]));
	return NULL;
}

void sm_pt_history_forget(struct sm_pt_history *history)
{
	history->steps = 0;
	sm_pt_history_forget_calls(history);
}

void sm_pt_history_forget_calls(struct sm_pt_history *history)
{
	history->stack.count = history->hashes.count = 0;
	history->first_undoable = history->steps;
	history->saw_transaction_begin = false;
}

bool sm_pt_history_find(const struct sm_pt_history *history, uint64_t ip, size_t *ago)
{
	size_t count = SM_MIN(steps_kept(history), SM_PT_MAX_LATENESS), found = 0;
	bool saw_interrupt = false;

	/*
	 * The newest run through @ip is the best guess, unless the last interrupt struck right there: its handler, or
	 * code that the coarse clock let in early, may have passed the same address since.
	 */
	for (size_t i = 0; i < count && !(found && saw_interrupt); i++) {
		const struct sm_pt_step *step = step_ago(history, i);

		if (step->kind == SM_PT_INTERRUPT && !saw_interrupt) {
			saw_interrupt = true;
			found = step->from == ip ? i + 1 : found;
		}
		if (!found && step->start && step->start <= ip && ip <= step->from)
			found = i + 1;
	}
	*ago = found;
	return found;
}

uint64_t sm_pt_history_exit(const struct sm_pt_history *history)
{
	const struct sm_pt_step *step = history->steps ? step_ago(history, 0) : NULL;

	return step && !step->to ? step->from + step->size : 0;
}

size_t sm_pt_history_branches(const struct sm_pt_history *history, size_t ago, uint64_t *words, size_t max)
{
	size_t count = 0;

	for (; count < max && ago + count < steps_kept(history); count++) {
		const struct sm_pt_step *step = step_ago(history, ago + count);

		if (step->kind == SM_PT_SYNC)
			break;
		*words++ = step->from;
		*words++ = step->to;
		*words++ = (step->flags & SM_PT_IN_TRANSACTION ? WORD_IN_TRANSACTION : 0) |
			   (step->kind == SM_PT_ABORT ? WORD_ABORT : 0);
	}
	return count;
}

/* Undoes a step's effect on the slots, or redoes it. */
static void exchange(struct sm_pt_history *history, struct sm_pt_step *step)
{
	if (!step->pushed)
		return;

	uint64_t other = history->stack.items[step->depth];
	history->stack.items[step->depth] = step->overwritten;
	step->overwritten = other;
}

size_t sm_pt_history_callers(struct sm_pt_history *history, size_t ago, uint64_t *addresses, size_t max)
{
	if (ago > history->steps - history->first_undoable)
		return 0;

	size_t depth = ago ? step_ago(history, ago - 1)->depth : history->stack.count, count = SM_MIN(depth, max);
	for (size_t i = 0; i < ago; i++)
		exchange(history, step_ago(history, i));
	for (size_t i = 0; i < count; i++)
		addresses[i] = history->stack.items[depth - 1 - i];
	for (size_t i = ago; i--;)
		exchange(history, step_ago(history, i));
	return count;
}

struct sm_error *sm_pt_history_hash(struct sm_pt_history *history, uint64_t *hash)
{
	size_t depth = history->stack.count;

	SM_TRY(sm_vec_reserve(&history->hashes, depth));
	for (size_t i = history->hashes.count; i < depth; i = ++history->hashes.count)
		history->hashes.items[i] = sm_hash_pair(i ? history->hashes.items[i - 1] : 0, history->stack.items[i]);
	*hash = depth ? history->hashes.items[depth - 1] : 0;
	return NULL;
}

void sm_pt_history_clear(struct sm_pt_history *history)
{
	free(history->ring);
	sm_vec_clear(&history->stack);
	sm_vec_clear(&history->hashes);
	sm_vec_clear(&history->before_transaction);
	*history = (struct sm_pt_history){ 0 };
}
