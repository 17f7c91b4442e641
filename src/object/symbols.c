#include "object/symbols.h"

#include "base/text.h"
#include "object/demangle.h"

struct sm_error *sm_symbols_reserve(struct sm_symbols *symbols, size_t more)
{
	size_t wanted = symbols->names.count + more;

	SM_TRY(sm_vec_reserve(&symbols->ranges.list, wanted));
	SM_TRY(sm_vec_reserve(&symbols->traits, wanted));
	return sm_vec_reserve(&symbols->names, wanted);
}

struct sm_error *sm_symbols_add(struct sm_symbols *symbols, struct sm_symbol symbol, uint8_t traits)
{
	SM_TRY(sm_symbols_reserve(symbols, 1));
	SM_TRY(sm_ranges_add(&symbols->ranges, symbol.start, symbol.size, (uint32_t)symbols->names.count));
	symbols->traits.items[symbols->traits.count++] = traits;
	symbols->names.items[symbols->names.count++] = symbol.name;
	return NULL;
}

struct sm_error *sm_symbols_finish(struct sm_symbols *symbols)
{
	SM_TRY(sm_ranges_sort(&symbols->ranges));
	/* Of open-ended aliases only the last gets a size, and so it wins, as in perf. */
	for (size_t i = 1; i < symbols->ranges.list.count; i++) {
		struct sm_range *range = &symbols->ranges.list.items[i - 1];

		if (symbols->traits.items[range->value] & SM_SYMBOL_OPEN_ENDED)
			range->size = (uint32_t)SM_MIN(range->size, range[1].start - range->start);
	}
	return sm_ranges_finish(&symbols->ranges);
}

/* Whatever GNAT compiles defines or uses a symbol of its runtime. */
static bool has_ada(struct sm_symbols *symbols)
{
	sm_vec_each (strings, &symbols->unsearched)
		symbols->has_ada =
			symbols->has_ada || memmem(strings->bytes, strings->size, "__gnat_", strlen("__gnat_"));
	symbols->unsearched.count = 0;
	return symbols->has_ada;
}

struct sm_error *sm_symbols_readable(struct sm_symbols *symbols, const char *stored, const char **name)
{
	*name = stored;
	if (!symbols->demangle)
		return NULL;
	SM_TRY(sm_demangle(&symbols->arena, stored, name));
	if (*name != stored)
		return NULL;
	SM_TRY(sm_demangle_ada(&symbols->arena, stored, name));
	if (*name != stored && !has_ada(symbols))
		*name = stored;
	return NULL;
}

struct alias {
	const char *name;
	unsigned binding;
};

static bool is_preferred(struct alias a, struct alias b)
{
	size_t a_underscores = strspn(a.name, "_"), b_underscores = strspn(b.name, "_");

	if (a.binding != b.binding)
		return a.binding > b.binding;
	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	return strlen(a.name) >= strlen(b.name);
}

static struct sm_error *choose_alias(struct sm_symbols *symbols, const struct sm_range *last, const char **name)
{
	struct alias best = { 0 };

	for (size_t i = (size_t)(last - symbols->ranges.list.items) + 1; i--;) {
		const struct sm_range *range = &symbols->ranges.list.items[i];
		struct alias alias = { symbols->names.items[range->value],
				       symbols->traits.items[range->value] & ~SM_SYMBOL_OPEN_ENDED };

		if (range->start != last->start)
			break;
		if (!range->size || !*alias.name)
			continue;
		SM_TRY(sm_symbols_readable(symbols, alias.name, &alias.name));
		if (!best.name || is_preferred(alias, best))
			best = alias;
	}
	*name = best.name;

	size_t length = best.name ? sm_text_unversioned_length(best.name) : 0;
	if (length && best.name[length])
		SM_TRY_ALLOC(*name = sm_arena_copy(&symbols->arena, best.name, length));
	return NULL;
}

struct sm_error *sm_symbols_find(struct sm_symbols *symbols, uint64_t address, struct sm_symbol *found)
{
	const struct sm_range *range = sm_ranges_find(&symbols->ranges, address);
	uint64_t *chosen;

	*found = (struct sm_symbol){ 0 };
	if (!range)
		return NULL;
	SM_TRY(sm_map_slot(&symbols->chosen, (uint64_t)(range - symbols->ranges.list.items), &chosen));

	const char *name = (const char *)(uintptr_t)*chosen;
	if (!name)
		SM_TRY(choose_alias(symbols, range, &name));
	*chosen = (uintptr_t)name;
	*found = (struct sm_symbol){ name, range->start, range->size };
	return NULL;
}

uint64_t sm_symbols_address_of(const struct sm_symbols *symbols, const char *name)
{
	sm_vec_each (range, &symbols->ranges.list)
		if (!strcmp(symbols->names.items[range->value], name))
			return range->start;
	return 0;
}

void sm_symbols_clear(struct sm_symbols *symbols)
{
	sm_ranges_clear(&symbols->ranges);
	sm_vec_clear(&symbols->names);
	sm_vec_clear(&symbols->traits);
	sm_vec_clear(&symbols->unsearched);
	sm_map_clear(&symbols->chosen);
	sm_arena_clear(&symbols->arena);
}
