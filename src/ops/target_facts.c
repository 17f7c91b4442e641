#include "ops/target_facts.h"

#include "base/text.h"

enum { LONGEST_COMMAND = 1024 };

static void describe_threads(const struct sm_target *target, struct sm_buf *out)
{
	const struct sm_thread_id *first = target->threads.items;
	SM_SCOPED(sm_buf) name = { 0 };
	size_t others = 0;

	sm_vec_each (thread, &target->threads)
		others += thread != first && (!target->whole_processes || thread->pid != thread[-1].pid);
	sm_kernel_text(sm_kernel_host(), &name, "/proc/%d/comm",
		       target->whole_processes ? first->shown_pid : first->shown_tid);
	sm_buf_printf(out, "%s (%s %d)", sm_buf_text(&name), target->whole_processes ? "pid" : "thread",
		      target->whole_processes ? first->pid : first->tid);
	if (others)
		sm_buf_printf(out, " and %zu more", others);
}

void sm_target_describe(const struct sm_workload_opts *opts, const struct sm_target *target, struct sm_buf *out)
{
	size_t start = out->size;

	if (target->kind == SM_TARGET_THREADS)
		describe_threads(target, out);
	else if (opts->target.cgroup)
		sm_buf_printf(out, "cgroup %s", opts->target.cgroup);
	else if (target->kind == SM_TARGET_CPUS)
		sm_buf_printf(out, opts->target.cpus ? "CPUs %s" : "the whole system%s", opts->target.cpus ?: "");
	for (const char *const *word = opts->argv; target->kind == SM_TARGET_COMMAND && *word; word++) {
		sm_buf_puts(out, word == opts->argv ? "" : " ");
		sm_text_shell_word(out, *word);
	}
	sm_buf_truncate(out, SM_MIN(out->size, start + LONGEST_COMMAND));
}

struct sm_proc_times sm_target_times(const struct sm_target *target)
{
	struct sm_proc_times sum = { 0 };

	sm_vec_each (thread, &target->threads) {
		if (target->kind == SM_TARGET_CPUS ||
		    (thread != target->threads.items && thread->pid == thread[-1].pid))
			continue;

		struct sm_proc_times times = sm_proc_times(thread->shown_pid ?: sm_proc_id(thread->pid));
		sum.user_ns += times.user_ns;
		sum.kernel_ns += times.kernel_ns;
	}
	return sum;
}
