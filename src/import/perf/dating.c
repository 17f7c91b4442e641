#include "import/perf/dating.h"

#include <sys/stat.h>

#include "base/clock.h"

enum {
	TICK_NS = 10000000,	  /* files are stamped by a clock that lags by up to this */
	COARSEST_NS = 2000000000, /* what archives and some file systems round a time down to */
};

static uint64_t last_written(const struct sm_input *input)
{
	SM_SCOPED(sm_buf) path = { 0 };
	struct stat status;

	sm_buf_printf(&path, input->is_directory ? "%s/data" : "%s", input->path);
	/* A copy from a store that keeps no times is dated 0. */
	if (!strcmp(input->path, "-") || stat(sm_buf_text(&path), &status) || !S_ISREG(status.st_mode) ||
	    !status.st_mtime)
		return 0;
	return sm_timespec_ns(status.st_mtim) + (status.st_mtim.tv_nsec ? TICK_NS : COARSEST_NS);
}

struct sm_dating sm_dating_of(const struct sm_perf_file *file, const struct sm_input *input, uint64_t last_time)
{
	struct sm_cursor clock = file->features[SM_FEATURE_CLOCK_DATA], span = file->features[SM_FEATURE_SAMPLE_TIME];

	if (clock.at) {
		sm_cursor_u64(&clock); /* version and clock id */

		uint64_t wall_time = sm_cursor_u64(&clock), time = sm_cursor_u64(&clock);
		if (!clock.failed)
			return (struct sm_dating){ time, wall_time };
	}
	if (span.at) {
		sm_cursor_u64(&span); /* the first sample's time */

		uint64_t last_sample = sm_cursor_u64(&span);
		last_time = SM_MAX(last_time, last_sample);
	}

	/* The `data` of an unfinished directory was last written at the start, and says nothing of the end. */
	bool is_stale = input->is_directory && file->segments.count > 1 && !file->features[SM_FEATURE_HOSTNAME].at;
	return is_stale ? (struct sm_dating){ 0 } : (struct sm_dating){ last_time, last_written(input) };
}
