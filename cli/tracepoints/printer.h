/* Prints samples as text, with each tracepoint's fields worded by its print format. */
#pragma once

#include "base/hash.h"
#include "export/samples.h"
#include "tracepoints/wording.h"

/** Hits are worded in batches, so the output waits in its buffer until their texts are put in. */
struct cli_tracepoint_printer {
	struct sm_sample_printer *samples;
	struct sm_warnings *warnings;
	struct cli_hits hits;
	struct sm_map formats; /* by a tracepoint's address: its number in `hits` */
	SM_VEC(size_t) places; /* by hit: where in the output's buffer its text belongs */
};

/** Fits sm_sample_visitor. */
struct sm_error *cli_tracepoint_print(void *context, const struct sm_sample *sample);

/** Call it after each input. */
struct sm_error *cli_tracepoint_finish(struct cli_tracepoint_printer *printer);

void cli_tracepoint_printer_clear(struct cli_tracepoint_printer *printer);
