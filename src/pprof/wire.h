/* The outermost fields of a pprof message, one at a time, so that samples need not all be unpacked at once. */
#pragma once

#include "base/cursor.h"

enum { SM_PPROF_COLUMN = 1, SM_PPROF_SAMPLE = 2, SM_PPROF_STRING = 6 };

struct sm_pprof_field {
	uint64_t number;
	struct sm_cursor whole;	  /* with its tag */
	struct sm_cursor content; /* of a string or message; else empty */
	bool has_content;
};

/** False if the next field is cut short or is no field. */
bool sm_pprof_next_field(struct sm_cursor *cur, struct sm_pprof_field *field);
