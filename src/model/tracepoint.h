/* A tracepoint's format as the kernel described it, and the fields of one hit. */
#pragma once

#include "base/cursor.h"

enum sm_field_place {
	SM_PLACE_FIXED,
	SM_PLACE_REST,	   /* from its offset to the end of the hit */
	SM_PLACE_DYNAMIC,  /* 32 bits give the size and offset of its content: __data_loc */
	SM_PLACE_RELATIVE, /* the same, with the offset counted from the field's end: __rel_loc */
};

enum sm_field_kind { SM_KIND_UNSIGNED, SM_KIND_SIGNED, SM_KIND_POINTER, SM_KIND_TEXT };

struct sm_tracepoint_field {
	const char *name;
	uint32_t offset, size;
	enum sm_field_place place;
	enum sm_field_kind kind;
	uint8_t item_size; /* 1, 2, 4 or 8 */
	bool is_array;
};

/** What all tracepoints of a recording share. */
struct sm_traced_kernel {
	bool is_big_endian;
	uint8_t long_size;
	const char *strings; /* tracefs's printk_formats: the texts that fields point to */
};

struct sm_tracepoint {
	const char *system, *name;
	const char *format; /* all of tracefs's file */
	const struct sm_traced_kernel *kernel;
	const struct sm_tracepoint_field *fields; /* without the common_ ones that every tracepoint starts with */
	size_t field_count;
	bool prints_symbols; /* with %ps or the like */
};

/** The bytes of a field in the @raw data of a hit; `failed` if they lie outside it. */
struct sm_cursor sm_tracepoint_content(const struct sm_tracepoint_field *field, struct sm_cursor raw);

/** Takes a number off a field's content. A signed one is extended to 64 bits. */
uint64_t sm_tracepoint_take_item(const struct sm_tracepoint_field *field, struct sm_cursor *content);
