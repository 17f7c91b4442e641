#include "record/commands.h"

#include <stdio.h>

#include "base/proc.h"
#include "perfdata/notes.h"

enum {
	LONGEST_COMMAND = 4096,
	FORK_SETTLES_NS = 100000000,
	EXEC_TAKES_NS = 200000000, /* at most, from its record until the arguments are in place */
};

struct sm_error *sm_commands_note(struct sm_commands *commands, int32_t pid, uint64_t time, bool is_fork)
{
	return sm_vec_push(&commands->unread,
			   (struct sm_unread_command){ pid, time, is_fork ? time + FORK_SETTLES_NS : time });
}

/* False if the process has gone. */
static bool read_command(const struct sm_kernel *kernel, int32_t pid, struct sm_buf *text)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", sm_proc_id(pid));
	sm_buf_truncate(text, 0);
	if (kernel->read_file(path, LONGEST_COMMAND, text))
		return false;
	for (size_t i = 0; i < text->size; i++)
		text->data[i] = (char)(text->data[i] ?: ' ');

	size_t size = SM_MIN(text->size, LONGEST_COMMAND);
	while (size && text->data[size - 1] == ' ')
		size--;
	sm_buf_truncate(text, size);
	return true;
}

struct sm_error *sm_commands_put(struct sm_commands *commands, const struct sm_kernel *kernel,
				 const struct sm_record_plan *plan, uint64_t id, bool is_last, struct sm_buf *out)
{
	uint64_t now = sm_plan_now(plan);
	size_t kept = 0;

	sm_vec_each (unread, &commands->unread) {
		bool is_due = is_last || unread->due <= now;

		if (is_due && !read_command(kernel, unread->pid, &commands->text))
			continue;
		if (is_due && commands->text.size) {
			struct sm_command_note note = { unread->pid, unread->time, commands->text.data };

			sm_record_end(plan, out, sm_perf_begin_command_note(out, &note), id,
				      (struct sm_thread_id){ unread->pid, unread->pid });
		} else if (now < unread->due + EXEC_TAKES_NS) {
			commands->unread.items[kept++] = *unread;
		}
	}
	commands->unread.count = kept;
	return sm_buf_check(&commands->text) ?: sm_buf_check(out);
}

void sm_commands_clear(struct sm_commands *commands)
{
	sm_vec_clear(&commands->unread);
	sm_buf_clear(&commands->text);
}
