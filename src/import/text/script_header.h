/* The line that starts a sample in `perf script` text: comm, tid, [cpu], time:, period, event: and then the rest. */
#pragma once

#include "import/text/slice.h"

/** Any field may be missing. */
struct sm_script_header {
	struct sm_slice comm, event, rest;
	int32_t pid, tid, cpu; /* -1 if unknown */
	uint64_t time, period;
	unsigned fields; /* enum sm_field */
	bool has_period;
	bool is_side_band; /* a PERF_RECORD_ line, whose name starts `rest` */
};

/** Which fields `perf script` printed, and so what a line must have to count as a header; the strictest first. */
enum sm_script_shape {
	SM_SHAPE_FULL,	/* an event, and a time, thread, CPU or period */
	SM_SHAPE_TIMED, /* a time; events were not printed */
	SM_SHAPE_EVENT, /* an event */
	SM_SHAPE_BARE,	/* nothing: neither times nor events were printed */
};

bool sm_script_parse_header(struct sm_slice line, enum sm_script_shape shape, struct sm_script_header *header);

/** What follows the event in a header: perhaps a data address, then the sampled frame if there is no call chain. */
struct sm_script_rest {
	struct sm_slice frame;	  /* empty if there is none */
	bool starts_with_address; /* and not with a tracepoint's text */
	bool has_addr;		  /* that first address is one of data, and is in `addr` */
	uint64_t addr;
};

struct sm_script_rest sm_script_parse_rest(struct sm_slice rest);
