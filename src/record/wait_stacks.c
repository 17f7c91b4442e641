#include "record/wait_stacks.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "record/syscalls.h"

#define SECOND 1e9

/* A copy at a switch takes the thread a few microseconds, and a look takes us some twenty. */
enum {
	COPIES_A_SECOND = 4000,
	COPIES_WHILE_BUSY = 1000, /* when our own work takes a CPU from the program */
	COPIES_AT_ONCE = 1000,
	LOOKS_AT_ONCE = 256,
	LOOKS_AT_THE_END = 8192,
	QUIET_FOR_EACH_TICK = 100, /* the longer no thread blocks, the rarer we wake */
	LONGEST_TICK_NS = 20000000,
	LOOKING_NS = 1000000, /* in one go, while the rings wait */
	LOAD_EVERY_NS = 40000000,
};

struct pace {
	uint64_t tick_ns;
	double looks_a_second;
};

struct sm_error *sm_wait_stacks_open(struct sm_wait_stacks *stacks, struct sm_evlist *evlist)
{
	*stacks = (struct sm_wait_stacks){ evlist, .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
					   .looks = LOOKS_AT_ONCE, .copies = COPIES_AT_ONCE,
					   .copies_at_switches = evlist->switch_rings.count };
	return stacks->timer < 0 ? sm_error_system(errno, "cannot make a timer") : NULL;
}

/* The kernel's frames cannot tell a join from a lock, and the C library's have no names. */
static void mark_join(const struct sm_wait_stacks *stacks, const struct sm_perf_record *record,
		      const struct sm_perf_sample *sample)
{
	enum { X86_REGISTERS = 20, X86_DX = 3, X86_SI = 4 };
	bool is_x86 = sample->regs.count == X86_REGISTERS;
	int joined = sample->regs.count < X86_REGISTERS
			     ? 0
			     : sm_syscall_joined_thread(sm_word(&sample->regs, is_x86 ? X86_SI : 1),
							sm_word(&sample->regs, is_x86 ? X86_DX : 2));

	if (joined && sm_blocked_is_thread_of(&stacks->blocked, joined, sample->stamp.pid))
		sm_perf_patch_misc(record, record->misc | SM_WAIT_CHILD << SM_MISC_WAIT_CAUSE_SHIFT);
}

struct sm_error *sm_wait_stacks_take(struct sm_wait_stacks *stacks, struct sm_rewriter *rewriter, struct sm_ring *ring,
				     struct sm_buf *records)
{
	const struct perf_event_attr *attr = &stacks->evlist->helpers[SM_HELPER_SWITCH_STACKS].attr;
	struct sm_perf_sample sample = { 0 };
	size_t kept = 0;

	SM_TRY(sm_ring_take(ring, &(struct sm_ring_copier){ sm_rewrite_copy, rewriter }, records));

	/* What does not fit these rings is no loss: those waits are looked at, or other stacks stand for them. */
	struct sm_cursor cur = sm_cursor_of(records->data, records->size, false);
	for (struct sm_perf_record record; sm_perf_next_record(&cur, &record);) {
		if (record.type != PERF_RECORD_SAMPLE || !sm_perf_decode_sample(attr, &record, &sample) ||
		    sample.stamp.tid <= 0 || rewriter->drops_copies)
			continue;
		SM_TRY(sm_blocked_note_stack(&stacks->blocked, &sample.stamp));
		SM_TRY(sm_map_put(&rewriter->binaries->sampled_pids, (uint32_t)sample.stamp.pid, 1));
		mark_join(stacks, &record, &sample);
		memmove(records->data + kept, record.start, (size_t)(cur.at - record.start));
		kept += (size_t)(cur.at - record.start);
	}
	sm_buf_truncate(records, kept);
	return NULL;
}

static bool are_cpus_busy(const struct sm_wait_stacks *stacks)
{
	return stacks->busy_cpus > (double)stacks->evlist->rings.count - 0.9;
}

static unsigned copies_a_second(const struct sm_wait_stacks *stacks)
{
	return are_cpus_busy(stacks) ? COPIES_WHILE_BUSY : COPIES_A_SECOND;
}

/* Copies stop when switches come too fast, and start again after a second with less than half as many. */
static void steer_copies(struct sm_wait_stacks *stacks, uint64_t now)
{
	uint64_t departures = stacks->blocked.departures;
	bool was_on = stacks->copies_at_switches;

	if (was_on) {
		stacks->copies -= (double)(departures - stacks->counted_departures);
		stacks->copies_at_switches = stacks->copies > 0;
	} else if (stacks->evlist->switch_rings.count && (double)(now - stacks->stopped_at) >= SECOND) {
		stacks->copies_at_switches = departures - stacks->departures_at_stop < copies_a_second(stacks) / 2;
		stacks->copies = COPIES_AT_ONCE;
	} else {
		return;
	}
	stacks->stopped_at = now;
	stacks->counted_departures = stacks->departures_at_stop = departures;
	if (was_on != stacks->copies_at_switches)
		sm_evlist_switch_helper(stacks->evlist, SM_HELPER_SWITCH_STACKS, stacks->copies_at_switches);
}

static void read_load(struct sm_wait_stacks *stacks, uint64_t now)
{
	enum { SMOOTHING = 4 };
	SM_SCOPED(sm_buf) text = { 0 };

	if (now - stacks->load_read_at < LOAD_EVERY_NS ||
	    !sm_kernel_text(stacks->evlist->kernel, &text, "/proc/loadavg"))
		return;
	stacks->load_read_at = now;

	const char *running = strchrnul(sm_buf_text(&text), '/');
	while (running > text.data && running[-1] != ' ')
		running--;
	stacks->busy_cpus += (strtod(running, NULL) - 1 - stacks->busy_cpus) / SMOOTHING; /* less this thread */
}

/* Looks are nearly free while a CPU is idle. And a long run needs fewer a second to be as sure. */
static struct pace pace_of(const struct sm_wait_stacks *stacks, uint64_t now)
{
	enum { EAGER_TICK_NS = 1000000, SPARING_TICK_NS = 5000000, TICKS_BEFORE_SLOWING = 4000 };
	uint64_t tick = SM_MIN(SM_MAX((now - stacks->began) / TICKS_BEFORE_SLOWING, EAGER_TICK_NS), SPARING_TICK_NS);

	if (stacks->evlist->request->opts->is_light)
		return (struct pace){ LONGEST_TICK_NS, 100 };
	if (are_cpus_busy(stacks))
		return (struct pace){ now - stacks->began < (uint64_t)SECOND ? SPARING_TICK_NS : 2 * SPARING_TICK_NS,
				      400 };
	return (struct pace){ tick, 4 * SECOND / (double)tick };
}

static void set_timer(struct sm_wait_stacks *stacks, struct pace pace, uint64_t now)
{
	uint64_t quiet = now - SM_MIN(now, SM_MAX(stacks->blocked.last_blocking, stacks->began));
	uint64_t tick = stacks->copies_at_switches
				? LONGEST_TICK_NS
				: SM_MIN(SM_MAX(pace.tick_ns, quiet / QUIET_FOR_EACH_TICK), LONGEST_TICK_NS);

	/* At random, so as not to keep step with the program's own timers. */
	tick = tick / 2 + sm_hash_u64(++stacks->random + stacks->began) % tick;
	timerfd_settime(stacks->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = (long)tick }, NULL);
}

struct sm_error *sm_wait_stacks_look(struct sm_wait_stacks *stacks, struct sm_rewriter *rewriter, bool is_last,
				     struct sm_buf *records)
{
	const struct sm_evlist *evlist = stacks->evlist;
	uint64_t now = sm_plan_now(evlist->plan);

	sm_buf_truncate(records, 0);
	if (!evlist->enabled || evlist->plan->stacks.kind == SM_CALL_GRAPH_NONE)
		return NULL;
	if (!stacks->began)
		stacks->began = stacks->refilled_at = now;
	read_load(stacks, now);

	struct pace pace = pace_of(stacks, now);
	double passed = (double)(now - stacks->refilled_at) / SECOND;
	stacks->refilled_at = now;
	stacks->looks = SM_MIN(stacks->looks + passed * pace.looks_a_second, LOOKS_AT_ONCE);
	stacks->copies = SM_MIN(stacks->copies + passed * copies_a_second(stacks), COPIES_AT_ONCE);
	steer_copies(stacks, now);

	size_t allowed = is_last ? LOOKS_AT_THE_END : rewriter->drops_copies ? 0 : (size_t)stacks->looks;
	struct sm_stack_look look = { evlist->plan, &rewriter->binaries->sampled_pids, SM_LOOK_ID, allowed,
				      is_last ? UINT64_MAX : now + LOOKING_NS };
	SM_TRY(sm_blocked_look(&stacks->blocked, &look, records));
	stacks->looks -= is_last ? 0 : (double)(allowed - look.most);
	set_timer(stacks, pace, now);
	return NULL;
}

struct sm_error *sm_wait_stacks_warn(const struct sm_wait_stacks *stacks, struct sm_warnings *notes)
{
	const struct sm_evlist *evlist = stacks->evlist;
	bool is_yama = sm_kernel_number(evlist->kernel, 0, "/proc/sys/kernel/yama/ptrace_scope") > 0;

	if (!stacks->blocked.refused)
		return NULL;
	return sm_warn(notes,
		       "%zu blocked threads may not be read, so their waiting is under " SM_UNKNOWN_STACK_NAME "; %s",
		       stacks->blocked.refused,
		       is_yama ? "sudo avoids that, or sysctl kernel.yama.ptrace_scope=0" : "sudo avoids that");
}

void sm_wait_stacks_clear(struct sm_wait_stacks *stacks)
{
	if (stacks->evlist)
		sm_close_at(&stacks->timer);
	sm_blocked_clear(&stacks->blocked);
}
