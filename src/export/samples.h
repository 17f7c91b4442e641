/* Prints single samples. */
#pragma once

#include "base/output.h"
#include "base/vec.h"
#include "model/sample.h"

/** A piece of output, and the numbers and names that it was made from. */
struct sm_printed {
	uint64_t numbers[4];
	uint16_t second_name_at, text_at, text_size;
	char bytes[346];
};

/** Where the text of a frame's symbol, and then of its module, lies in `names`. */
struct sm_frame_text {
	size_t start;
	uint32_t symbol_size, module_size;
};

/** A trace repeats itself, so recent pieces of output are kept, to be copied and not formatted again. */
struct sm_sample_printer {
	struct sm_output *output;
	bool nanoseconds; /* in text; else microseconds, as perf prints them */
	struct sm_printed header, places[1024];

	SM_VEC(struct sm_frame_text) texts; /* by frame id */
	struct sm_buf names;
	/* The previous call chain's text ends at the end of `chain`, so that its outer frames stay in place. */
	SM_VEC(char) chain;
	SM_VEC(size_t) sizes; /* of that text through each frame, from the outermost */
};

static inline struct sm_sample_printer sm_sample_printer_make(struct sm_output *output, bool nanoseconds)
{
	return (struct sm_sample_printer){ output, nanoseconds };
}

/** Forgets the frames of one input, as the next has other ids. It can be used again. */
void sm_sample_printer_clear(struct sm_sample_printer *printer);

/** Appends the sample to the output's buffer as `perf script` prints it. Returns where a tracepoint's fields belong. */
size_t sm_format_sample_text(struct sm_sample_printer *printer, const struct sm_sample *sample);

/** As one line of JSON. It fits sm_sample_visitor, with a struct sm_sample_printer as @context. */
struct sm_error *sm_print_sample_json(void *context, const struct sm_sample *sample);
