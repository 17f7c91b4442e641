/* A table of symbols. Names are borrowed, and not even read until an address asks for them. One thread at a time. */
#pragma once

#include "base/file.h"
#include "base/hash.h"
#include "object/ranges.h"

/** From the least to the most preferred among aliases. */
enum sm_binding { SM_BINDING_WEAK, SM_BINDING_LOCAL, SM_BINDING_GLOBAL };

/** A symbol with no size of its own: it ends at the next one, or after `size` bytes if that comes first. */
#define SM_SYMBOL_OPEN_ENDED 4

struct sm_symbol {
	const char *name; /* NULL: there is no symbol */
	uint64_t start, size;
};

struct sm_symbols {
	bool demangle;
	struct sm_ranges ranges; /* a value is a place in `names` and `traits` */
	sm_names names;
	SM_VEC(uint8_t) traits;
	struct sm_map chosen;		     /* from a place in `ranges` to the name that its aliases go by */
	SM_VEC(struct sm_mapped) unsearched; /* tables of strings that may yet show that it `has_ada` */
	bool has_ada;
	struct sm_arena arena;
};

static inline struct sm_symbols sm_symbols_empty(bool demangle)
{
	return (struct sm_symbols){ .demangle = demangle };
}

struct sm_error *sm_symbols_reserve(struct sm_symbols *symbols, size_t more);

/** @traits is an sm_binding, perhaps with SM_SYMBOL_OPEN_ENDED. */
struct sm_error *sm_symbols_add(struct sm_symbols *symbols, struct sm_symbol symbol, uint8_t traits);
struct sm_error *sm_symbols_finish(struct sm_symbols *symbols);

/** Demangles @stored, a name in the same binary, if the table does. */
struct sm_error *sm_symbols_readable(struct sm_symbols *symbols, const char *stored, const char **name);

/** The innermost symbol at @address, under the alias that perf would pick. */
struct sm_error *sm_symbols_find(struct sm_symbols *symbols, uint64_t address, struct sm_symbol *found);

/** Where the symbol with that stored name starts, or 0. Takes linear time. */
uint64_t sm_symbols_address_of(const struct sm_symbols *symbols, const char *name);

void sm_symbols_clear(struct sm_symbols *symbols);
