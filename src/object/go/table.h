/* The table by which Go's runtime names its own stacks, and which stripping leaves. One thread at a time. */
#pragma once

#include "object/go/image.h"
#include "object/location.h"
#include "object/symbols.h"

/** Named after the release that brought each in. */
enum sm_go_format { SM_GO_NONE, SM_GO_1_2, SM_GO_1_16, SM_GO_1_18, SM_GO_1_20 };

struct sm_go_table {
	enum sm_go_format format;
	struct sm_go_image image;
	uint64_t address;   /* of `whole` */
	uint64_t count;	    /* of functions */
	uint64_t text;	    /* from Go 1.18, functions start at offsets from this */
	uint64_t func_data; /* likewise for their inline trees; 0 if unknown */
	uint8_t quantum;    /* the unit of distances in code */
	struct sm_cursor whole, names, units, files, values, list, functions;
};

/** Leaves the format SM_GO_NONE if @elf is not a Go program. */
struct sm_error *sm_go_table_open(struct sm_go_table *table, const struct sm_elf *elf);

struct sm_error *sm_go_add_symbols(struct sm_go_table *table, struct sm_symbols *symbols);

/** As sm_dwarf_locate(). Returns the number of @locations. */
size_t sm_go_locate(struct sm_go_table *table, uint64_t address, bool inlines, bool lines,
		    struct sm_location locations[SM_MAX_INLINE_DEPTH]);

void sm_go_table_clear(struct sm_go_table *table);
