/* What `perf script` text says besides samples: the comments of --header, and records of loss and throttling. */
#pragma once

#include "import/text/slice.h"
#include "model/profile.h"

struct sm_script_losses {
	uint64_t records, samples; /* both may count the same drops */
	uint64_t throttles;
};

/** Counts a PERF_RECORD_ line, given from that word on. */
void sm_script_note_record(struct sm_script_losses *losses, struct sm_slice record);

struct sm_error *sm_script_warn_of_losses(const struct sm_script_losses *losses, const char *name,
					  struct sm_warnings *warnings);

struct sm_error *sm_script_read_origin(struct sm_slice comments, struct sm_profile *profile);

/** Gives the profile's events the encodings that @comments hold. */
void sm_script_read_encodings(struct sm_slice comments, struct sm_profile *profile);
