#include "unwind/deduce.h"

#include <dwarf.h>

enum { FARTHEST_START = 4096, MOST_STARTS = 48, LONGEST_ENTRY = 128 };

/* Where things are, in terms of the registers at the place that is being unwound. */
struct layout {
	struct sm_value cfa;
	struct sm_value callers[SM_REGISTER_COUNT]; /* the values of the caller's registers */
};

static struct sm_error *to_expression(struct sm_rule_store *store, struct sm_value value, struct sm_expression *out)
{
	Dwarf_Op ops[1 + 2 * SM_MOST_LOADS] = { { DW_OP_bregx, value.root - 1U, (Dwarf_Word)value.offsets[0] } };
	size_t count = 1;

	for (size_t i = 1; i <= value.loads; i++) {
		ops[count++] = (Dwarf_Op){ DW_OP_deref };
		ops[count++] = (Dwarf_Op){ DW_OP_plus_uconst, (Dwarf_Word)value.offsets[i] };
	}
	return sm_rule_store_expression(store, ops, count, out);
}

static bool is_computable(struct sm_value value)
{
	return value.root && value.root <= SM_REGISTER_COUNT;
}

/* False unless @value is just a word of memory. */
static bool address_of(struct sm_value value, struct sm_value *address)
{
	*address = value;
	if (!value.loads || value.offsets[value.loads])
		return false;
	address->loads--;
	return true;
}

static struct sm_error *add_saved(struct sm_rule_store *store, const struct layout *layout, unsigned number,
				  struct sm_rule *rule)
{
	struct sm_saved *saved = &rule->saved[rule->saved_count++];
	struct sm_value address;
	int64_t offset;

	saved->number = (uint8_t)number;
	saved->is_value = !address_of(layout->callers[number], &address);
	if (saved->is_value || !sm_value_distance(address, layout->cfa, &offset) || offset != (int32_t)offset)
		return to_expression(store, address, &saved->where);
	saved->offset = (int32_t)offset;
	return NULL;
}

/* Leaves *@out alone if the return address is out of reach. */
static struct sm_error *make_rule(struct sm_rule_store *store, const struct layout *layout, const struct sm_rule **out)
{
	const struct sm_architecture *architecture = store->architecture;
	union sm_rule_draft made;
	struct sm_rule *rule = memset(&made, 0, sizeof(made));

	if (!is_computable(layout->cfa) || !is_computable(layout->callers[architecture->link]))
		return NULL;
	if (layout->cfa.loads) {
		SM_TRY(to_expression(store, layout->cfa, &rule->cfa));
	} else {
		rule->cfa_register = (uint8_t)(layout->cfa.root - 1);
		rule->cfa_offset = layout->cfa.offsets[0];
	}
	for (uint64_t wanted = architecture->preserved | 1ULL << architecture->link; wanted; wanted &= wanted - 1) {
		unsigned number = (unsigned)__builtin_ctzll(wanted);

		if (!is_computable(layout->callers[number]))
			rule->lost |= 1U << number;
		else if (!sm_value_equal(layout->callers[number], sm_value_at_start(number)))
			SM_TRY(add_saved(store, layout, number, rule));
	}
	return sm_rule_store_draft(store, rule, out);
}

/* A path that leaves the function ends with the caller's registers. */
static struct layout layout_by_exit(const struct sm_architecture *architecture, const struct sm_path *exit)
{
	struct layout layout = { exit->registers[architecture->sp] };
	struct sm_value slot;

	memcpy(layout.callers, exit->registers, sizeof(layout.callers));
	layout.callers[architecture->link] = exit->registers[architecture->pc];
	/* Not by sp: code that drops its arguments moves the return address first. */
	if (!sm_architecture_has_link_register(architecture))
		layout.cfa = address_of(exit->registers[architecture->pc], &slot)
				     ? sm_value_plus(slot, architecture->word)
				     : (struct sm_value){ 0 };
	return layout;
}

/* The frame pointer goes first: sp may have moved by an amount that depends on the path. */
static struct sm_value by_registers(const struct sm_architecture *architecture, const struct sm_path *path,
				    struct sm_value wanted)
{
	int64_t distance;

	for (unsigned i = 0; i < 2 + architecture->pc; i++) {
		unsigned number = i == 0 ? architecture->fp : i == 1 ? architecture->sp : i - 2;

		if (sm_value_distance(wanted, path->registers[number], &distance))
			return sm_value_plus(sm_value_at_start(number), distance);
	}
	return (struct sm_value){ 0 };
}

/* How to get at @wanted, a value of the function's start, from the end of @path. */
static struct sm_value find_value(const struct sm_architecture *architecture, const struct sm_path *path,
				  struct sm_value wanted)
{
	int64_t distance;

	for (const struct sm_slot *slot = path->slots; slot < path->slots + path->slot_count; slot++) {
		if (!sm_value_distance(wanted, slot->value, &distance))
			continue;

		struct sm_value address = by_registers(architecture, path, slot->address);
		if (address.root)
			return sm_value_plus(sm_value_load(address), distance);
	}
	return by_registers(architecture, path, wanted);
}

/* A path from the function's start shows where the caller's registers went. */
static struct layout layout_by_entry(const struct sm_architecture *architecture, const struct sm_path *path)
{
	bool has_link = sm_architecture_has_link_register(architecture);
	struct sm_value first_sp = sm_value_at_start(architecture->sp), sp = by_registers(architecture, path, first_sp);
	struct layout layout = { 0 };
	int64_t distance;

	if (!sp.root)
		sp = find_value(architecture, path, first_sp);
	layout.cfa = sm_value_plus(sp, has_link ? 0 : architecture->word);
	for (unsigned number = 0; number < architecture->pc; number++) {
		struct sm_value value = sm_value_at_start(number);

		layout.callers[number] =
			sm_value_equal(path->registers[number], value) ? value : find_value(architecture, path, value);
	}
	if (!has_link)
		layout.callers[architecture->link] = sm_value_load(sp);
	else if (sm_value_distance(first_sp, path->registers[architecture->sp], &distance) && distance < 0)
		layout.cfa.root = 0;
	return layout;
}

static bool has_frame(const struct sm_architecture *architecture, const struct sm_path *path)
{
	int64_t height;

	return !sm_value_distance(sm_value_at_start(architecture->sp), path->registers[architecture->sp], &height) ||
	       height > 0;
}

static bool has_frame_record(const struct sm_architecture *architecture, const struct sm_path *path)
{
	struct sm_value fp = path->registers[architecture->fp];

	if (!sm_architecture_has_link_register(architecture) &&
	    !sm_value_equal(sm_value_plus(fp, architecture->word), sm_value_at_start(architecture->sp)))
		return false;
	for (const struct sm_slot *slot = path->slots; slot < path->slots + path->slot_count; slot++)
		if (sm_value_equal(slot->address, fp))
			return sm_value_equal(slot->value, sm_value_at_start(architecture->fp));
	return false;
}

/* The cases of a switch cannot be followed, but have the frame of its jump. */
static const struct sm_path *path_from(struct sm_deducer *deducer, const struct sm_text *text, uint64_t start,
				       struct sm_pc pc, bool *is_exact)
{
	struct sm_paths paths = sm_explore_from_start(deducer->explorer, text, start, pc);

	*is_exact = paths.found;
	return paths.found ?: paths.jump && has_frame(deducer->store.architecture, paths.jump) ? paths.jump : NULL;
}

/*
 * With no symbol, the start is the nearest place from which a frame is built on the way to @pc. It follows an
 * instruction that does not go on, which may be a call.
 */
static const struct sm_path *path_from_likely_start(struct sm_deducer *deducer, const struct sm_text *text,
						    struct sm_pc pc)
{
	const struct sm_architecture *architecture = deducer->store.architecture;
	uint64_t starts[MOST_STARTS], at = pc.address - SM_MIN(pc.address - text->start, FARTHEST_START);
	bool follows_end = at == text->start;
	size_t count = 0;

	while (at < pc.address) {
		const struct sm_operation *instruction = sm_decode(deducer->decoder, text, at);

		if (follows_end && !instruction->is_padding)
			starts[count++ % MOST_STARTS] = at;
		if (!instruction->is_padding)
			follows_end = instruction->flow != SM_FLOW_NEXT && instruction->flow != SM_FLOW_BRANCH;
		at += instruction->size;
	}
	for (size_t i = 1; i <= SM_MIN(count, MOST_STARTS); i++) {
		const struct sm_path *path =
			sm_explore_from_start(deducer->explorer, text, starts[(count - i) % MOST_STARTS], pc).found;

		if (path && has_frame(architecture, path) && path->registers[architecture->sp].is_on_first_stack)
			return path;
	}
	return NULL;
}

/* The kernel starts a program, or its loader, in a few straight instructions that make a call. */
static bool is_in_entry(struct sm_deducer *deducer, const struct sm_text *text, struct sm_pc pc)
{
	uint64_t at = text->entry, place = pc.address - pc.is_return;
	bool has_called = false;

	if (place - at >= LONGEST_ENTRY)
		return false;
	while (at <= place || !has_called) {
		const struct sm_operation *instruction = sm_decode(deducer->decoder, text, at);

		has_called |= instruction->flow == SM_FLOW_CALL;
		if (instruction->flow != SM_FLOW_NEXT && instruction->flow != SM_FLOW_CALL)
			return has_called && at == place;
		at += instruction->size;
	}
	return true;
}

struct sm_error *sm_deduce_fixed_frame(struct sm_rule_store *store, unsigned words, bool saves_fp,
				       const struct sm_rule **rule)
{
	const struct sm_architecture *architecture = store->architecture;
	struct sm_value sp = sm_value_at_start(architecture->sp);
	struct layout layout = { sm_value_plus(sp, (words + 1LL) * architecture->word) };

	for (unsigned number = 0; number < architecture->pc; number++)
		layout.callers[number] = sm_value_at_start(number);
	layout.callers[architecture->link] = sm_value_load(sm_value_plus(sp, (int64_t)words * architecture->word));
	if (saves_fp)
		layout.callers[architecture->fp] = sm_value_load(sp);
	return make_rule(store, &layout, rule);
}

static bool agree(const struct sm_architecture *architecture, const struct sm_rule *a, const struct sm_rule *b)
{
	/* One may go by fp and the other by sp; then the frame record's place has to do. */
	const struct sm_saved *in_a = sm_rule_saved(a, architecture->fp), *in_b = sm_rule_saved(b, architecture->fp);

	if (a->cfa.count || b->cfa.count)
		return false;
	return a->cfa_register == b->cfa_register ? a->cfa_offset == b->cfa_offset
						  : in_a && in_b && in_a->offset == in_b->offset;
}

static void add(struct sm_deduction *deduction, const struct sm_rule *rule)
{
	size_t at = 0;

	while (deduction->rules[at] && deduction->rules[at] != rule)
		at++;
	deduction->rules[at] = rule;
}

static struct sm_error *rule_by_exit(struct sm_rule_store *store, const struct sm_path *exit,
				     const struct sm_rule **rule)
{
	struct layout layout = layout_by_exit(store->architecture, exit);

	return make_rule(store, &layout, rule);
}

/* Code that switches coroutines often returns by a jump through a register. */
static struct sm_error *rule_by_target(struct sm_rule_store *store, const struct sm_path *exit,
				       const struct sm_rule **rule)
{
	struct layout layout = { exit->registers[store->architecture->sp] };

	memcpy(layout.callers, exit->registers, sizeof(layout.callers));
	layout.callers[store->architecture->link] = exit->target;
	return make_rule(store, &layout, rule);
}

static struct sm_error *deduce_in_function(struct sm_deducer *deducer, const struct sm_text *text, struct sm_pc pc,
					   struct sm_deduction *deduction)
{
	const struct sm_architecture *architecture = deducer->store.architecture;
	const struct sm_rule *by_return = NULL, *by_start = NULL, *by_jump = NULL, *by_target = NULL;
	struct sm_paths exits = sm_explore_to_return(deducer->explorer, text, pc);
	bool returns = exits.found || exits.jump || exits.gave_up, is_exact = false;
	bool returns_at_once = exits.found && !exits.found->calls;

	if (exits.found)
		SM_TRY(rule_by_exit(&deducer->store, exits.found, &by_return));
	else if (exits.jump)
		SM_TRY(rule_by_exit(&deducer->store, exits.jump, &by_jump));
	if (!exits.found && exits.jump)
		SM_TRY(rule_by_target(&deducer->store, exits.jump, &by_target));
	deduction->has_switched =
		exits.found && !by_return && !exits.found->registers[architecture->sp].is_on_first_stack;

	const struct sm_path *path = text->function ? path_from(deducer, text, text->function, pc, &is_exact) : NULL;
	if (!path && !returns_at_once)
		path = path_from_likely_start(deducer, text, pc);
	if (path) {
		struct layout layout = layout_by_entry(architecture, path);

		SM_TRY(make_rule(&deducer->store, &layout, &by_start));
		if (is_exact && !path->registers[architecture->sp].is_on_first_stack) {
			deduction->has_switched = returns;
			deduction->is_outermost = !returns && !by_start;
		}
		deduction->has_frame_record = has_frame_record(architecture, path);
		deduction->is_frameless = !has_frame(architecture, path);
		deduction->may_be_outermost = !returns && pc.is_return && deduction->is_frameless;
	} else if (by_return && !by_return->cfa.count)
		deduction->has_frame_record = by_return->cfa_register == architecture->fp &&
					      by_return->linking_count == 2 &&
					      by_return->saved[0].offset == -by_return->cfa_offset;
	deduction->is_certain = by_return ? returns_at_once || (by_start && agree(architecture, by_return, by_start))
					  : by_start && !deduction->may_be_outermost && (is_exact || !returns);
	deduction->is_certain &= !deduction->has_switched;
	add(deduction, by_return);
	add(deduction, by_start);
	/* A jump that follows the removal of a frame is no switch. The lazy binder removes more than it made. */
	if (!deduction->is_certain ||
	    (by_jump && (by_jump->cfa_register != architecture->sp || by_jump->cfa_offset > (int)architecture->word)))
		add(deduction, deduction->has_switched ? by_target : by_jump);
	return NULL;
}

struct sm_error *sm_deduce(struct sm_deducer *deducer, const struct sm_text *text, struct sm_pc pc,
			   struct sm_deduction *deduction)
{
	*deduction = (struct sm_deduction){ .is_outermost = is_in_entry(deducer, text, pc) };
	if (deduction->is_outermost)
		return NULL;
	if (!text->is_plt || sm_architecture_has_link_register(deducer->store.architecture))
		return deduce_in_function(deducer, text, pc, deduction);
	/* On its way to the loader a stub pushes up to two words, and neither is an address of code. */
	for (unsigned words = 0; words <= 2; words++)
		SM_TRY(sm_deduce_fixed_frame(&deducer->store, words, false, &deduction->rules[words]));
	return NULL;
}
