/* Lines that are not stacks: what a tool or the profiled program said while its output was being captured. */
#pragma once

#include "import/reader.h"
#include "import/text/slice.h"

/** Whether @line is worded as tools word their warnings, even if it ends in a number. */
bool sm_is_tool_message(struct sm_slice line);

/** Without a byte order mark, or the "^C" that a terminal echoes when a tracer is stopped. */
struct sm_slice sm_skip_line_noise(struct sm_slice line);

struct sm_remarks {
	struct sm_reading *reading;
	uint64_t count;
};

/** Warns that the line with this @number was left out, as it may tell of losses or be a damaged stack. */
struct sm_error *sm_remarks_add(struct sm_remarks *remarks, uint64_t number, struct sm_slice line);

/** Only the first few lines are quoted, so this warns of the rest. */
struct sm_error *sm_remarks_finish(const struct sm_remarks *remarks);

/** Warns that the text stops inside the line with this @number. */
struct sm_error *sm_warn_of_cut_stacks(struct sm_reading *reading, uint64_t number);
