/* Prints single samples. */
#pragma once

#include "base/output.h"
#include "model/sample.h"

struct sm_sample_printer {
	struct sm_output *output;
	bool nanoseconds; /* in text; else microseconds, as perf prints them */
};

/** As `perf script` does. @printer is a struct sm_sample_printer; both functions fit sm_sample_visitor. */
struct sm_error *sm_print_sample_text(void *printer, const struct sm_sample *sample);

/** As one line of JSON. */
struct sm_error *sm_print_sample_json(void *printer, const struct sm_sample *sample);
