#include "unwind/rule.h"

const struct sm_rule sm_rule_outermost = { .kind = SM_RULE_OUTERMOST };

struct sm_error *sm_rule_store_expression(struct sm_rule_store *store, const Dwarf_Op *ops, size_t count,
					  struct sm_expression *expression)
{
	SM_TRY_ALLOC(expression->ops = (const Dwarf_Op *)sm_arena_copy(&store->arena, ops, count * sizeof(*ops)));
	expression->count = count;
	return NULL;
}

/* Moves the frame pointer and the link to the front, and notes whether the rule is simple. */
static void prepare_for_fast_steps(const struct sm_architecture *architecture, struct sm_rule *rule)
{
	rule->is_simple = !rule->is_signal_frame && !rule->cfa.count && !(rule->lost >> architecture->fp & 1) &&
			  (rule->cfa_register == architecture->sp || rule->cfa_register == architecture->fp);
	for (struct sm_saved *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++) {
		struct sm_saved linking;

		if (saved->number != architecture->fp && saved->number != architecture->link)
			continue;
		rule->is_simple &= !saved->where.count && !saved->is_value;
		memcpy(&linking, saved, sizeof(linking)); /* with the padding, which tells rules apart too */
		memmove(saved, &rule->saved[rule->linking_count], sizeof(linking));
		memcpy(&rule->saved[rule->linking_count++], &linking, sizeof(linking));
	}
}

struct sm_error *sm_rule_store_draft(struct sm_rule_store *store, struct sm_rule *rule, const struct sm_rule **out)
{
	uint32_t id;

	prepare_for_fast_steps(store->architecture, rule);

	SM_TRY(sm_intern(&store->rules, rule, sizeof(*rule) + rule->saved_count * sizeof(struct sm_saved), &id));
	*out = sm_intern_get(&store->rules, id);
	return NULL;
}

struct sm_error *sm_rule_store_row(struct sm_rule_store *store, const struct sm_frame_row *row,
				   const struct sm_rule **out)
{
	uint64_t link = 1ULL << store->architecture->link;
	union sm_rule_draft made;
	struct sm_rule *rule = memset(&made, 0, sizeof(made));

	if (row->undefined & link) {
		*out = &sm_rule_outermost;
		return NULL;
	}
	if (row->cfa_expression.at) {
		Dwarf_Op ops[SM_EH_MOST_OPS];
		size_t count = sm_eh_frame_ops(row->cfa_expression, ops);

		if (!count)
			return NULL;
		SM_TRY(sm_rule_store_expression(store, ops, count, &rule->cfa));
	}
	rule->cfa_register = (uint8_t)row->cfa_register;
	rule->cfa_offset = (int32_t)row->cfa_offset;
	for (uint64_t saved = row->saved & (store->architecture->preserved | link); saved; saved &= saved - 1) {
		rule->saved[rule->saved_count].number = (uint8_t)__builtin_ctzll(saved);
		rule->saved[rule->saved_count++].offset = row->offsets[__builtin_ctzll(saved)];
	}
	return sm_rule_store_draft(store, rule, out);
}

const struct sm_saved *sm_rule_saved(const struct sm_rule *rule, unsigned number)
{
	for (const struct sm_saved *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++)
		if (saved->number == number)
			return saved;
	return NULL;
}

void sm_rule_store_clear(struct sm_rule_store *store)
{
	sm_intern_clear(&store->rules);
	sm_arena_clear(&store->arena);
}
