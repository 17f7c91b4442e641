/* Reads the command lines of the recorded processes while they live, for the file. */
#pragma once

#include "record/plan.h"

struct sm_unread_command {
	int32_t pid;
	uint64_t time, due;
};

/** A zeroed value is empty. */
struct sm_commands {
	SM_VEC(struct sm_unread_command) unread;
	struct sm_buf text;
};

/** A process has had its program since @time. A fork is read later, as it mostly execs or takes a new title first. */
struct sm_error *sm_commands_note(struct sm_commands *commands, int32_t pid, uint64_t time, bool is_fork);

/** Appends a note, as a record of the event @id, for each that is due; with @is_last for all. */
struct sm_error *sm_commands_put(struct sm_commands *commands, const struct sm_kernel *kernel,
				 const struct sm_record_plan *plan, uint64_t id, bool is_last, struct sm_buf *out);

void sm_commands_clear(struct sm_commands *commands);
