#include "unwind/rules.h"

#include <dwarf.h>

#include "base/hash.h"
#include "base/memory.h"
#include "object/dwarf/sections.h"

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
	struct sm_known_rules *known;
	struct sm_map tables_of_module;
	struct sm_rule_store store;
	struct line lines[LINES];
};

static const struct sm_rule generated = { .kind = SM_RULE_GENERATED }, undescribed = { .kind = SM_RULE_UNDESCRIBED },
			    no_binary = { .kind = SM_RULE_NO_BINARY };

struct sm_error *sm_rules_new(const struct sm_architecture *architecture, struct sm_known_rules *known,
			      struct sm_rules **out)
{
	SM_TRY_ALLOC(*out = sm_calloc_table(1, sizeof(**out)));
	(*out)->known = known;
	(*out)->store.architecture = architecture;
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
		struct tables *tables = sm_arena_alloc(&rules->store.arena, sizeof(*tables));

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

static struct sm_error *read_saved(struct sm_rules *rules, const Dwarf_Op *ops, size_t count, struct sm_saved *saved)
{
	saved->is_value = ops[count - 1].atom == DW_OP_stack_value || ops[0].atom == DW_OP_regx;
	count -= ops[count - 1].atom == DW_OP_stack_value;
	if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa)
		return NULL;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst ||
	    !is_small(ops[1].number))
		return sm_rule_store_expression(&rules->store, ops, count, &saved->where);
	saved->offset = (int32_t)ops[1].number;
	return NULL;
}

/* Leaves *@out alone if the frame makes no sense. */
static struct sm_error *make_rule(struct sm_rules *rules, Dwarf_Frame *frame, const struct sm_rule **out)
{
	const struct sm_architecture *architecture = rules->store.architecture;
	union sm_rule_draft made;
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
		SM_TRY(sm_rule_store_expression(&rules->store, ops, count, &rule->cfa));
	}

	/* A signal frame restores every register. Elsewhere sp is the frame's address. */
	uint64_t wanted = rule->is_signal_frame ? (1ULL << architecture->pc) - 1 : architecture->preserved;
	for (wanted |= 1ULL << architecture->link; wanted; wanted &= wanted - 1) {
		unsigned number = (unsigned)__builtin_ctzll(wanted);

		if (dwarf_frame_register(frame, number == architecture->link ? return_column : (int)number, spare, &ops,
					 &count))
			return NULL;
		if (!count && ops && number == architecture->link) {
			*out = &sm_rule_outermost;
			return NULL;
		}
		/* libdw calls some preserved registers undefined when a frame does not mention them. */
		if (!count)
			continue;
		rule->saved[rule->saved_count].number = (uint8_t)number;
		SM_TRY(read_saved(rules, ops, count, &rule->saved[rule->saved_count++]));
	}
	return sm_rule_store_draft(&rules->store, rule, out);
}

static struct sm_error *rule_in_module(struct sm_rules *rules, struct sm_module *module, uint64_t offset,
				       const struct sm_rule **rule)
{
	struct tables *tables;
	uint64_t address;

	*rule = sm_module_kind(module) == SM_MODULE_JIT ? &generated : &undescribed;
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

	enum sm_eh_answer answer = sm_eh_frame_row(&tables->plain, address, rules->store.architecture->link, &row);
	if (answer == SM_EH_FOUND)
		SM_TRY(sm_rule_store_row(&rules->store, &row, rule));
	if (*rule == &undescribed)
		SM_TRY(find_frame(tables, address, answer != SM_EH_NO_ENTRY, &frame));
	if (frame)
		SM_TRY(make_rule(rules, frame, rule));
	return sm_known_rules_add(rules->known, &rules->store.arena, module, offset, *rule);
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

struct sm_error *sm_rules_binary(struct sm_rules *rules, struct sm_module *module, const struct sm_elf **binary)
{
	struct tables *tables;

	SM_TRY(tables_of(rules, module, &tables));
	*binary = tables->binary;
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
	sm_known_rules_keep(rules->known, &rules->store.rules.arena);
	sm_known_rules_keep(rules->known, &rules->store.arena);
	sm_rule_store_clear(&rules->store);
	free(rules);
}
