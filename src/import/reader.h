/* What a format implements. load.c lists the readers. */
#pragma once

#include "base/input.h"
#include "import/options.h"
#include "model/sample.h"

/** One input being read. */
struct sm_reading {
	struct sm_input *input;
	const struct sm_load_opts *opts;
	struct sm_profile *profile; /* empty at the start; takes the warnings, when walking too */
	size_t columns_used;	    /* how many of opts->columns earlier inputs took; add your own */
	uint64_t filtered_out;	    /* add the samples that the filter dropped */
};

struct sm_reader {
	const char *name;
	/** Judges by input->head, or by a directory's entries. */
	bool (*recognise)(const struct sm_input *input);
	/** Fills the profile, short of sm_profile_finish(). Errors name the input and the place. */
	struct sm_error *(*load)(struct sm_reading *reading);
	/** NULL if the format has no single samples. */
	struct sm_error *(*walk)(struct sm_reading *reading, struct sm_sample_visitor visitor);
};

/** What an input tells about its samples, and so what it can be filtered or split by. */
enum sm_field { SM_FIELD_PID = 1, SM_FIELD_TID = 2, SM_FIELD_CPU = 4, SM_FIELD_TIME = 8, SM_FIELD_THREAD_NAME = 16 };

/** An error if the options filter or split by something that is not among @fields. */
struct sm_error *sm_reading_require(const struct sm_reading *reading, unsigned fields);

unsigned sm_load_threads(const struct sm_load_opts *opts);

void sm_reading_progress(const struct sm_reading *reading, uint64_t done, uint64_t total);
