#include "record/exits.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/proc.h"
#include "perfdata/record.h"

/* The rings take lockable memory, and every counter makes starting a thread slower. */
enum { MOST_COUNTERS = 512, MOST_EVENTS = 4, ALL_RINGS = 2 << 20, LARGEST_RING = 128 << 10, SMALLEST_RING = 8 << 10 };

static struct perf_event_attr counting_attr(const struct sm_record_plan *plan, uint64_t config)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = config,
					 .sample_type = PERF_SAMPLE_TIME,
					 .disabled = 1,
					 .exclude_kernel = 1,
					 .sample_id_all = 1,
					 .use_clockid = plan->tracking.use_clockid,
					 .clockid = plan->tracking.clockid };
}

/* These events are optional, and must leave descriptors for reading /proc and binaries. Returns -1 on failure. */
static int open_if_affordable(const struct sm_kernel *kernel, struct perf_event_attr attr, int tid, int cpu)
{
	enum { SPARE_DESCRIPTORS = 64 };
	int fd = sm_attr_open(kernel, attr, tid, cpu, -1, 0);
	struct rlimit limit;

	if (fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur)
		return SM_MAX(fd, -1);
	kernel->close(fd);
	return -1;
}

static void close_counter(const struct sm_kernel *kernel, struct sm_exit_counter *counter)
{
	sm_ring_unmap(kernel, &counter->ring);
	sm_kernel_close(kernel, &counter->fd);
	sm_kernel_close(kernel, &counter->ring.fd);
}

static bool open_counter(const struct sm_kernel *kernel, const struct sm_record_plan *plan, struct perf_event_attr attr,
			 size_t ring_size, struct sm_exit_counter *counter)
{
	struct sm_ring *ring = &counter->ring;

	ring->fd = ring->mapped_fd = open_if_affordable(kernel, counting_attr(plan, PERF_COUNT_SW_DUMMY), 0, ring->cpu);
	if (ring->fd >= 0 && !sm_ring_map(kernel, ring, ring_size))
		counter->fd = open_if_affordable(kernel, attr, counter->tid, ring->cpu);
	return counter->fd >= 0 && !kernel->ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring->fd);
}

/* On all CPUs or none. */
static struct sm_error *add_counters(struct sm_exits *exits, const struct sm_target *target,
				     const struct sm_record_plan *plan, int tid, uint32_t event)
{
	const struct perf_event_attr *sampled = event == SM_NONE ? NULL : &plan->events.specs.items[event].attr;
	struct perf_event_attr attr = counting_attr(plan, sampled ? sampled->config : PERF_COUNT_SW_TASK_CLOCK);
	size_t first = exits->counters.count, ring_size = LARGEST_RING;
	bool is_open = true;

	while (ring_size > SMALLEST_RING &&
	       ring_size * MOST_EVENTS * target->threads.count * target->cpus.count > ALL_RINGS)
		ring_size /= 2;
	attr.inherit = attr.inherit_stat = 1;
	attr.enable_on_exec = target->enable_on_exec;
	attr.exclude_user = sampled && sampled->exclude_user;
	attr.exclude_kernel = !sampled || sampled->exclude_kernel;
	for (size_t i = 0; is_open && i < target->cpus.count; i++) {
		SM_TRY(sm_vec_push(
			&exits->counters,
			(struct sm_exit_counter){ -1, tid, event, { .fd = -1, .cpu = target->cpus.items[i] } }));
		is_open = open_counter(exits->kernel, plan, attr, SM_MAX(ring_size, (size_t)getpagesize()),
				       &sm_vec_last(&exits->counters));
	}
	for (; !is_open && exits->counters.count > first; exits->counters.count--)
		close_counter(exits->kernel, &sm_vec_last(&exits->counters));
	return NULL;
}

static bool needs_own_counter(const struct sm_event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_SOFTWARE && !sm_event_is_clock(&spec->attr) && !spec->only_on &&
	       !spec->no_inherit && (spec->attr.freq || spec->attr.sample_period != 1);
}

/*
 * To switch between two threads with equal events, the kernel swaps their events. A thread then loses its period in
 * progress to a child that ends; and with `inherit_stat` the counts of unrelated events are exchanged, as a parent's
 * events are in another order than its children's. An event that is not inherited makes the two unequal.
 */
struct sm_error *sm_exits_open(const struct sm_record_request *request, const struct sm_record_plan *plan,
			       struct sm_exits *exits)
{
	const struct sm_target *target = request->target;
	size_t most_events = SM_MIN(MOST_COUNTERS / (target->threads.count * target->cpus.count), MOST_EVENTS);

	exits->kernel = request->pmus->kernel;
	if (!target->inherit || plan->tracing)
		return NULL;
	sm_vec_each (thread, &target->threads) {
		SM_TRY(sm_vec_push(&exits->anchors,
				   open_if_affordable(exits->kernel, counting_attr(plan, PERF_COUNT_SW_DUMMY),
						      thread->tid, target->cpus.items[0])));
		if (sm_vec_last(&exits->anchors) < 0 || !most_events)
			continue;
		SM_TRY(add_counters(exits, target, plan, thread->tid, SM_NONE));
		for (uint32_t event = 0, added = 1; event < plan->events.specs.count && added < most_events; event++) {
			if (!needs_own_counter(&plan->events.specs.items[event]))
				continue;
			SM_TRY(add_counters(exits, target, plan, thread->tid, event));
			added++;
		}
	}
	return NULL;
}

void sm_exits_switch(const struct sm_exits *exits, bool on)
{
	sm_vec_each (counter, &exits->counters)
		exits->kernel->ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static uint64_t scheduled_time(const struct sm_exits *exits, const struct sm_account *account)
{
	return (uint64_t)sm_kernel_number(exits->kernel, 0, "/proc/%d/schedstat", sm_proc_id(account->tid));
}

void sm_exits_skip_past(const struct sm_exits *exits, struct sm_ledger *ledger)
{
	sm_vec_each (account, &ledger->accounts) {
		if (account->ended_in_round || account == &ledger->accounts.items[account->ancestor])
			continue;
		account->uncounted_time = scheduled_time(exits, account);
		if (ledger->plan->tracking.use_clockid)
			account->first_time = account->last_time = sm_monotonic_ns();
	}
}

static struct sm_error *enter_count(struct sm_ledger *ledger, const struct sm_exit_counter *counter,
				    struct sm_cursor body)
{
	struct sm_thread_id thread = { .pid = (int)sm_cursor_u32(&body) };
	uint32_t index;

	thread.tid = (int)sm_cursor_u32(&body);

	uint64_t value = sm_cursor_u64(&body), time = sm_cursor_u64(&body);
	SM_TRY(sm_ledger_account(ledger, thread, counter->tid, time, &index));
	if (counter->event == SM_NONE) {
		ledger->accounts.items[index].cpu_time += value;
		ledger->accounts.items[index].has_cpu_time = true;
	} else {
		sm_ledger_entry(ledger, index, counter->event)->counted += value;
		sm_ledger_entry(ledger, index, counter->event)->has_counted = true;
	}
	return NULL;
}

struct sm_error *sm_exits_drain(struct sm_exits *exits, struct sm_ledger *ledger)
{
	sm_vec_each (counter, &exits->counters) {
		SM_TRY(sm_ring_take(&counter->ring, NULL, &exits->records));

		struct sm_cursor records = sm_cursor_of(exits->records.data, exits->records.size, false);
		for (struct sm_perf_record record; sm_perf_next_record(&records, &record);)
			if (record.type == PERF_RECORD_READ)
				SM_TRY(enter_count(ledger, counter, record.body));
	}
	return NULL;
}

/* The scheduler's own count serves for a descendant that still runs. An ancestor has what its family leaves. */
void sm_exits_settle(const struct sm_exits *exits, struct sm_ledger *ledger)
{
	struct sm_account *accounts = ledger->accounts.items;
	uint64_t now = sm_monotonic_ns();

	sm_vec_each (counter, &exits->counters) {
		uint32_t index = sm_ledger_find(ledger, counter->tid);
		uint64_t time;

		if (counter->event != SM_NONE || index == SM_NONE ||
		    sm_kernel_read_counts(exits->kernel, counter->fd, &time, sizeof(time)) != sizeof(time))
			continue;
		accounts[accounts[index].ancestor].cpu_time += time;
		accounts[accounts[index].ancestor].has_cpu_time = true;
	}
	sm_vec_each (account, &ledger->accounts) {
		struct sm_account *ancestor = &accounts[account->ancestor];

		if (!account->ended_in_round && ledger->plan->tracking.use_clockid)
			sm_account_seen(account, now); /* so that it is shown under its latest name */
		if (account == ancestor || !ancestor->has_cpu_time)
			continue;
		if (!account->has_cpu_time && !account->ended_in_round) {
			uint64_t scheduled = scheduled_time(exits, account);

			account->cpu_time = scheduled - SM_MIN(scheduled, account->uncounted_time);
			account->has_cpu_time = scheduled;
		}
		ancestor->cpu_time -= SM_MIN(ancestor->cpu_time, account->cpu_time);
	}
}

void sm_exits_clear(struct sm_exits *exits)
{
	sm_vec_each (counter, &exits->counters)
		close_counter(exits->kernel, counter);
	sm_vec_each (fd, &exits->anchors)
		sm_kernel_close(exits->kernel, fd);
	sm_vec_clear(&exits->anchors);
	sm_vec_clear(&exits->counters);
	sm_buf_clear(&exits->records);
}
