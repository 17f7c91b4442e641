/* Names the data that an access touched: a variable and its field, a type and its field, or the kind of memory. */
#pragma once

#include "base/intern.h"
#include "data/globals.h"
#include "data/operands.h"
#include "data/regions.h"

struct sm_datum {
	uint32_t name; /* in the namer's `names`; SM_NONE if there is none */
	uint32_t size; /* of the field or the operand; 0 if unknown */
	/* Equal for the same bytes in memory that processes share; else 0 and the address. */
	uint64_t shared_in;
	uint64_t place;
};

/** An instruction, by its module's address. */
struct sm_code_site {
	struct sm_module *module; /* NULL if it is not known */
	uint64_t address;
};

struct sm_named_operand {
	uint32_t name, size; /* as in sm_datum */
	enum sm_referent_kind kind;
};

/** One per thread. A zeroed value is ready. */
struct sm_data_namer {
	struct sm_intern names;
	struct sm_data_regions regions;
	struct {
		const struct sm_module *module;
		struct sm_global_data global;
	} recent_globals[64];
	struct sm_recent_operand {
		struct sm_code_site site;
		struct sm_named_operand operand;
	} recent_operands[512];
	struct sm_recent_name {
		const void *owner; /* a module, or the text itself */
		uint64_t address;  /* in the module, of a variable; 0 for the name of the whole */
		uint32_t name, size;
	} recent_names[512];
	struct sm_intern functions;		  /* those that were read, each a struct sm_code_site */
	struct sm_intern sites;			  /* likewise, instructions */
	SM_VEC(struct sm_named_operand) operands; /* in the order of `sites` */
	struct sm_buf text;
};

/** @space is one that tells kinds of memory apart. @kernel may be NULL. */
struct sm_error *sm_data_name(struct sm_data_namer *namer, const struct sm_space *space, uint64_t address,
			      struct sm_module *kernel, struct sm_code_site site, struct sm_datum *datum);

/** What the code alone says that the instruction touches; NULL if nothing. It lives as long as the namer. */
struct sm_error *sm_data_name_operand(struct sm_data_namer *namer, struct sm_code_site site, const char **name);

void sm_data_namer_clear(struct sm_data_namer *namer);
