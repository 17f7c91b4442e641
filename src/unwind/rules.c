#include "unwind/rules.h"

#include <dwarf.h>

#include "base/hash.h"
#include "base/memory.h"
#include "object/dwarf/sections.h"
#include "unwind/eh_frame.h"

enum { LINES = 1 << 14 };

struct tables {
	struct sm_module *module;
	struct sm_elf *binary, *debug_file;
	struct sm_frame_index plain;
	Dwarf_CFI *eh_frame;
	struct sm_debug_sections sections; /* opened at the first gap in .eh_frame */
	Dwarf_CFI *debug_frame;
	bool tried_debug_frame;
};

struct line {
	uint64_t address;
	const struct sm_space *space;
	const struct sm_rule *rule;
};

struct sm_rules {
	const struct sm_architecture *architecture;
	struct sm_known_rules *known;
	struct sm_map tables_of_module;
	struct sm_intern rules; /* most addresses share a few */
	struct sm_arena arena;
	struct line lines[LINES];
};

static const struct sm_rule outermost = { .kind = SM_RULE_OUTERMOST }, undescribed = { .kind = SM_RULE_UNDESCRIBED },
			    no_binary = { .kind = SM_RULE_NO_BINARY };

struct sm_error *sm_rules_new(const struct sm_architecture *architecture, struct sm_known_rules *known,
			      struct sm_rules **out)
{
	SM_TRY_ALLOC(*out = sm_calloc_table(1, sizeof(**out)));
	(*out)->known = known;
	(*out)->architecture = architecture;
	return NULL;
}

/* A file that cannot be read only costs its rules; the symbolizer tells the user about it. */
static struct sm_error *open_quietly(const char *path, struct sm_elf **elf)
{
	return path ? sm_file_optional(sm_elf_open(path, elf)) : NULL;
}

static struct sm_error *tables_of(struct sm_rules *rules, struct sm_module *module, struct tables **out)
{
	uint64_t *slot;

	SM_TRY(sm_map_slot(&rules->tables_of_module, (uintptr_t)module, &slot));
	if (!*slot) {
		struct tables *tables = sm_arena_alloc(&rules->arena, sizeof(*tables));

		SM_TRY_ALLOC(tables);
		*slot = (uintptr_t)tables;
		tables->module = module;
		SM_TRY(open_quietly(sm_module_binary(module), &tables->binary));
		if (tables->binary)
			sm_frame_index_open(tables->binary, &tables->plain);
		tables->eh_frame = tables->binary ? dwarf_getcfi_elf(tables->binary->handle) : NULL;
	}
	*out = (struct tables *)(uintptr_t)*slot;
	return NULL;
}

static bool has_debug_frame(const struct sm_elf *elf)
{
	return elf && (sm_elf_section(elf, ".debug_frame") || sm_elf_section(elf, ".zdebug_frame"));
}

static struct sm_error *open_debug_frame(struct tables *tables)
{
	tables->tried_debug_frame = true;
	if (!has_debug_frame(tables->binary))
		SM_TRY(open_quietly(sm_module_debug_file(tables->module), &tables->debug_file));

	struct sm_elf *holder = tables->debug_file ? tables->debug_file : tables->binary;
	if (!has_debug_frame(holder))
		return NULL;

	struct sm_error *error = sm_debug_sections_open(&tables->sections, holder, SM_DEBUG_FRAMES);
	tables->debug_frame = error ? NULL : dwarf_getcfi(tables->sections.handle);
	return sm_file_optional(error);
}

/* Leaves *@frame alone if there is none. */
static struct sm_error *find_frame(struct tables *tables, uint64_t address, bool in_eh_frame, Dwarf_Frame **frame)
{
	if (in_eh_frame && tables->eh_frame && !dwarf_cfi_addrframe(tables->eh_frame, address, frame))
		return NULL;
	if (!tables->tried_debug_frame)
		SM_TRY(open_debug_frame(tables));
	if (tables->debug_frame)
		dwarf_cfi_addrframe(tables->debug_frame, address, frame);
	return NULL;
}

static bool is_small(uint64_t offset)
{
	return (int64_t)offset == (int32_t)offset;
}

static struct sm_error *keep(struct sm_rules *rules, const Dwarf_Op *ops, size_t count,
			     struct sm_expression *expression)
{
	SM_TRY_ALLOC(expression->ops = (const Dwarf_Op *)sm_arena_copy(&rules->arena, ops, count * sizeof(*ops)));
	expression->count = count;
	return NULL;
}

static struct sm_error *read_saved(struct sm_rules *rules, const Dwarf_Op *ops, size_t count, struct sm_saved *saved)
{
	saved->is_value = ops[count - 1].atom == DW_OP_stack_value || ops[0].atom == DW_OP_regx;
	count -= ops[count - 1].atom == DW_OP_stack_value;
	if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa)
		return NULL;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst ||
	    !is_small(ops[1].number))
		return keep(rules, ops, count, &saved->where);
	saved->offset = (int32_t)ops[1].number;
	return NULL;
}

union draft {
	struct sm_rule rule;
	char room[sizeof(struct sm_rule) + SM_REGISTER_COUNT * sizeof(struct sm_saved)];
};

/* Moves the frame pointer and the link to the front, and notes whether the rule is simple. */
static void prepare_for_fast_steps(const struct sm_architecture *architecture, struct sm_rule *rule)
{
	rule->is_simple = !rule->is_signal_frame && !rule->cfa.count &&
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

static struct sm_error *keep_rule(struct sm_rules *rules, struct sm_rule *rule, const struct sm_rule **out)
{
	uint32_t id;

	prepare_for_fast_steps(rules->architecture, rule);

	SM_TRY(sm_intern(&rules->rules, rule, sizeof(*rule) + rule->saved_count * sizeof(struct sm_saved), &id));
	*out = sm_intern_get(&rules->rules, id);
	return NULL;
}

/* Leaves *@out alone if the frame makes no sense. */
static struct sm_error *make_rule(struct sm_rules *rules, Dwarf_Frame *frame, const struct sm_rule **out)
{
	const struct sm_architecture *architecture = rules->architecture;
	union draft made;
	struct sm_rule *rule = memset(&made, 0, sizeof(made));
	int return_column = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
	Dwarf_Op spare[3], *ops;
	size_t count;

	if (return_column < 0 || dwarf_frame_cfa(frame, &ops, &count) || !count)
		return NULL;
	if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < SM_REGISTER_COUNT && is_small(ops[0].number2)) {
		rule->cfa_register = (uint8_t)ops[0].number;
		rule->cfa_offset = (int32_t)ops[0].number2;
	} else {
		SM_TRY(keep(rules, ops, count, &rule->cfa));
	}

	/* A signal frame restores every register. Elsewhere sp is the frame's address. */
	uint64_t wanted = rule->is_signal_frame ? (1ULL << architecture->pc) - 1 : architecture->preserved;
	for (wanted |= 1ULL << architecture->link; wanted; wanted &= wanted - 1) {
		unsigned number = (unsigned)__builtin_ctzll(wanted);

		if (dwarf_frame_register(frame, number == architecture->link ? return_column : (int)number, spare, &ops,
					 &count))
			return NULL;
		if (!count && ops && number == architecture->link) {
			*out = &outermost;
			return NULL;
		}
		/* libdw calls some preserved registers undefined when a frame does not mention them. */
		if (!count)
			continue;
		rule->saved[rule->saved_count].number = (uint8_t)number;
		SM_TRY(read_saved(rules, ops, count, &rule->saved[rule->saved_count++]));
	}
	return keep_rule(rules, rule, out);
}

/* Leaves *@out alone if it takes libdw. */
static struct sm_error *make_plain_rule(struct sm_rules *rules, const struct sm_frame_row *row,
					const struct sm_rule **out)
{
	uint64_t link = 1ULL << rules->architecture->link;
	union draft made;
	struct sm_rule *rule = memset(&made, 0, sizeof(made));

	if (row->undefined & link) {
		*out = &outermost;
		return NULL;
	}
	if (row->cfa_expression.at) {
		Dwarf_Op ops[SM_EH_MOST_OPS];
		size_t count = sm_eh_frame_ops(row->cfa_expression, ops);

		if (!count)
			return NULL;
		SM_TRY(keep(rules, ops, count, &rule->cfa));
	}
	rule->cfa_register = (uint8_t)row->cfa_register;
	rule->cfa_offset = (int32_t)row->cfa_offset;
	for (uint64_t saved = row->saved & (rules->architecture->preserved | link); saved; saved &= saved - 1) {
		rule->saved[rule->saved_count].number = (uint8_t)__builtin_ctzll(saved);
		rule->saved[rule->saved_count++].offset = row->offsets[__builtin_ctzll(saved)];
	}
	return keep_rule(rules, rule, out);
}

static struct sm_error *rule_in_module(struct sm_rules *rules, struct sm_module *module, uint64_t offset,
				       const struct sm_rule **rule)
{
	struct tables *tables;
	uint64_t address;

	*rule = &undescribed;
	if (sm_module_kind(module) != SM_MODULE_FILE)
		return NULL;
	SM_TRY(tables_of(rules, module, &tables));
	if (!tables->binary) {
		*rule = &no_binary;
		return NULL;
	}

	SM_AUTO_FREE Dwarf_Frame *frame = NULL;
	struct sm_frame_row row;
	if (!sm_elf_address(tables->binary, offset, &address))
		return NULL;

	enum sm_eh_answer answer = sm_eh_frame_row(&tables->plain, address, rules->architecture->link, &row);
	if (answer == SM_EH_FOUND)
		SM_TRY(make_plain_rule(rules, &row, rule));
	if (*rule == &undescribed)
		SM_TRY(find_frame(tables, address, answer != SM_EH_NO_ENTRY, &frame));
	if (frame)
		SM_TRY(make_rule(rules, frame, rule));
	return sm_known_rules_add(rules->known, &rules->arena, module, offset, *rule);
}

struct sm_error *sm_rules_find(struct sm_rules *rules, const struct sm_space *space, uint64_t address,
			       const struct sm_rule **rule)
{
	struct line *line = &rules->lines[sm_hash_u64(address) % LINES];

	if (line->address != address || line->space != space) {
		const struct sm_mapping *mapping = sm_space_find(space, address);

		*rule = mapping ? sm_known_rules_find(rules->known, mapping->module, address - mapping->bias) : NULL;
		if (mapping && !*rule)
			SM_TRY(rule_in_module(rules, mapping->module, address - mapping->bias, rule));
		*line = (struct line){ address, space, *rule };
	}
	*rule = line->rule;
	return NULL;
}

void sm_rules_free(struct sm_rules *rules)
{
	struct sm_map_entry entry;

	if (!rules)
		return;
	for (size_t position = 0; sm_map_next(&rules->tables_of_module, &position, &entry);) {
		struct tables *tables = (struct tables *)(uintptr_t)entry.value;

		if (!tables)
			continue;
		dwarf_cfi_end(tables->eh_frame);
		sm_debug_sections_clear(&tables->sections);
		sm_elf_free(tables->binary);
		sm_elf_free(tables->debug_file);
	}
	sm_map_clear(&rules->tables_of_module);
	sm_known_rules_keep(rules->known, &rules->rules.arena);
	sm_known_rules_keep(rules->known, &rules->arena);
	sm_intern_clear(&rules->rules);
	free(rules);
}
