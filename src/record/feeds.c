#include "record/feeds.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "perfdata/record.h"
#include "pmu/access.h"
#include "record/buffers.h"
#include "record/periods.h"

static bool is_leader(const struct sm_feeds *feeds, size_t event)
{
	return sm_feeds_spec(feeds, event)->leader == event;
}

static void describe_helpers(struct sm_feeds *feeds)
{
	const struct sm_record_plan *plan = feeds->plan;
	const struct sm_target *target = feeds->request->target;
	struct sm_event_spec *helpers = feeds->helpers;
	bool uses_hardware = false;

	sm_vec_each (spec, &plan->events.specs)
		uses_hardware |= spec->pmu && spec->pmu->is_core;
	for (enum sm_helper helper = 0; helper < SM_HELPER_COUNT; helper++) {
		bool is_needed =
			helper == SM_HELPER_TRACKING || plan->attaches || (helper == SM_HELPER_TIME && uses_hardware);

		helpers[helper] = (struct sm_event_spec){ .name = is_needed ? "events" : NULL,
							  .leader = (uint32_t)sm_helper_event(feeds, helper),
							  .attr = { .size = sizeof(struct perf_event_attr),
								    .type = PERF_TYPE_SOFTWARE,
								    .config = PERF_COUNT_SW_DUMMY,
								    .read_format = plan->tracking.read_format,
								    .disabled = 1,
								    .enable_on_exec = target->enable_on_exec,
								    .inherit = target->inherit,
								    .exclude_kernel = 1,
								    .use_clockid = plan->tracking.use_clockid,
								    .clockid = plan->tracking.clockid } };
	}
	helpers[SM_HELPER_EARLY_FAULTS].name =
		plan->fault_event == SM_NONE ? NULL : plan->events.specs.items[plan->fault_event].name;
	helpers[SM_HELPER_EARLY_FAULTS].attr = plan->early_faults;
	helpers[SM_HELPER_TRACKING].attr = plan->tracking;
	helpers[SM_HELPER_ATTACHED_TIME].attr.inherit = 0;
	helpers[SM_HELPER_BIRTHS].attr.task = 1;
	helpers[SM_HELPER_BIRTHS].attr.enable_on_exec = 0;
}

uint64_t sm_feeds_random_period(struct sm_feeds *feeds, const struct sm_event_spec *spec, uint64_t period)
{
	return sm_period_near(feeds->request->pmus, spec, period, sm_hash_u64(++feeds->random));
}

static bool runs_on(const struct sm_event_spec *spec, int cpu)
{
	const struct sm_pmu *pmu = spec->only_on ? spec->only_on : spec->pmu;

	return spec->name && (!pmu || !pmu->cpus.count || sm_cpus_has(&pmu->cpus, cpu));
}

/* Does nothing until the feed's ring is mapped. */
static int redirect_feed(const struct sm_feeds *feeds, const struct sm_feed *feed)
{
	const struct sm_event_spec *spec = sm_feeds_spec(feeds, feed->event);
	bool is_birth = spec == &feeds->helpers[SM_HELPER_BIRTHS];
	const struct sm_ring *ring = &(is_birth ? &feeds->birth_rings : &feeds->rings)->items[feed->ring];

	if (!ring->page || (!spec->attr.sample_period && !spec->attr.task))
		return 0;
	return feeds->kernel->ioctl(feed->fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring->fd);
}

static int connect_feed(struct sm_feeds *feeds, struct sm_feed *feed, bool is_late)
{
	struct sm_counted *counted = sm_feeds_counted(feeds, feed->event, feed->ring);
	int result = feeds->kernel->ioctl(feed->fd, PERF_EVENT_IOC_ID, (unsigned long)&feed->id);

	if (!counted->first_id)
		counted->first_id = feed->id;
	feed->stored_id = is_late ? counted->first_id : feed->id;
	return result ? result : redirect_feed(feeds, feed);
}

struct opening {
	int tid;
	bool is_late; /* only for what does not inherit */
	int errnum;   /* of the first failure, */
	size_t event; /* and its event */
};

/* The members of one group that are to be opened in one place. */
struct members {
	SM_VEC(uint32_t) events;
	SM_VEC(struct perf_event_attr) attrs;
	SM_VEC(int) fds;
};

static void members_clear(struct members *members)
{
	sm_vec_clear(&members->events);
	sm_vec_clear(&members->attrs);
	sm_vec_clear(&members->fds);
}

static struct sm_error *add_member(struct sm_feeds *feeds, uint32_t event, bool is_late, struct members *members)
{
	const struct sm_event_spec *spec = sm_feeds_spec(feeds, event);
	struct perf_event_attr attr = spec->attr;

	attr.enable_on_exec &= !is_late;
	if (spec->steered_frequency)
		attr.sample_period = sm_feeds_random_period(feeds, spec, attr.sample_period);
	SM_TRY(sm_vec_push(&members->events, event));
	SM_TRY(sm_vec_push(&members->fds, -1));
	return sm_vec_push(&members->attrs, attr);
}

static struct sm_error *open_members(struct sm_feeds *feeds, uint32_t ring, struct members *members,
				     struct opening *opening)
{
	struct sm_group_place place = { opening->tid, feeds->rings.items[ring].cpu,
					feeds->request->target->open_flags };
	size_t count = members->events.count, first = feeds->list.count, failed = 0;

	/* A process may map its code before it joins the cgroup, so all are tracked. */
	if ((place.flags & PERF_FLAG_PID_CGROUP) &&
	    *members->events.items == sm_helper_event(feeds, SM_HELPER_TRACKING))
		place = (struct sm_group_place){ .tid = -1, .cpu = place.cpu };
	SM_TRY(sm_vec_reserve(&feeds->list, first + count));
	opening->errnum =
		-sm_group_open(feeds->kernel, members->attrs.items, count, place, members->fds.items, &failed);
	opening->event = members->events.items[failed];
	for (size_t i = 0; i < count && members->fds.items[0] >= 0; i++)
		feeds->list.items[feeds->list.count++] =
			(struct sm_feed){ .fd = members->fds.items[i],
					  .tid = opening->tid,
					  .event = members->events.items[i],
					  .ring = ring,
					  .period = members->attrs.items[i].sample_period };
	for (size_t i = first; i < feeds->list.count && !opening->errnum; i++) {
		opening->errnum = -connect_feed(feeds, &feeds->list.items[i], opening->is_late);
		SM_TRY(sm_map_put(&feeds->by_id, feeds->list.items[i].id, i + 1));
	}
	members->events.count = members->attrs.count = members->fds.count = 0;
	return NULL;
}

static struct sm_error *open_on_cpu(struct sm_feeds *feeds, uint32_t ring, struct opening *opening)
{
	size_t end = sm_helper_event(feeds, SM_HELPER_COUNT);
	SM_SCOPED(members) members = { 0 };

	for (uint32_t event = 0; !opening->errnum && event < end; event++) {
		const struct sm_event_spec *spec = sm_feeds_spec(feeds, event);
		bool is_inherited = spec->attr.inherit || sm_feeds_spec(feeds, spec->leader)->no_inherit;

		if (runs_on(spec, feeds->rings.items[ring].cpu) && !(opening->is_late && is_inherited))
			SM_TRY(add_member(feeds, event, opening->is_late, &members));
		if (members.events.count && (event + 1 == end || is_leader(feeds, event + 1)))
			SM_TRY(open_members(feeds, ring, &members, opening));
	}
	return NULL;
}

static void close_feed(const struct sm_feeds *feeds, struct sm_feed *feed)
{
	if (feed->fd >= 0)
		feeds->kernel->close(feed->fd);
	feed->fd = -1;
}

/* All of a thread's feeds or none. */
static struct sm_error *open_thread(struct sm_feeds *feeds, struct opening *opening)
{
	size_t first = feeds->list.count;

	for (uint32_t ring = 0; !opening->errnum && ring < feeds->rings.count; ring++)
		SM_TRY(open_on_cpu(feeds, ring, opening));
	if (!opening->errnum)
		return sm_map_put(&feeds->attached, (uint32_t)opening->tid,
				  sm_key((uint32_t)first, (uint32_t)feeds->list.count));
	for (size_t i = first; i < feeds->list.count; i++)
		close_feed(feeds, &feeds->list.items[i]);
	return NULL;
}

/*
 * The rings are mapped through the trace's events, as its areas will be. Mapped through a redirected event, an area
 * takes that event off its ring when it is unmapped, and upsets the reference counts of newer kernels.
 */
static struct sm_error *map_through_trace(struct sm_feeds *feeds)
{
	int result = 0;

	sm_vec_each (feed, &feeds->list)
		if (feed->event == SM_TRACE_EVENT && feed->fd >= 0)
			feeds->rings.items[feed->ring].mapped_fd = feed->fd;
	SM_TRY(sm_buffers_map(feeds));
	sm_vec_each (ring, &feeds->rings)
		if (!result && ring->mapped_fd != ring->fd)
			result = feeds->kernel->ioctl(ring->fd, PERF_EVENT_IOC_SET_OUTPUT,
						      (unsigned long)ring->mapped_fd);
	sm_vec_each (feed, &feeds->list)
		if (!result && feed->fd >= 0 && feed->fd != feeds->rings.items[feed->ring].mapped_fd)
			result = redirect_feed(feeds, feed);
	return result ? sm_error_system(-result, "cannot send records to the buffers of the trace") : NULL;
}

static void switch_feed(const struct sm_feeds *feeds, const struct sm_feed *feed, bool on)
{
	if (feed->fd >= 0 && is_leader(feeds, feed->event))
		feeds->kernel->ioctl(feed->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void switch_helper(const struct sm_feeds *feeds, enum sm_helper helper, bool on)
{
	sm_vec_each (feed, &feeds->list)
		if (feed->event == sm_helper_event(feeds, helper))
			switch_feed(feeds, feed, on);
}

struct sm_error *sm_feeds_open(const struct sm_record_request *request, const struct sm_record_plan *plan,
			       struct sm_feeds *feeds)
{
	const struct sm_target *target = request->target;
	size_t opened = 0;

	*feeds = (struct sm_feeds){ .request = request,
				    .plan = plan,
				    .kernel = request->pmus->kernel,
				    .ledger.plan = plan,
				    .random = sm_monotonic_ns() };
	describe_helpers(feeds);
	SM_TRY(sm_buffers_open(feeds));
	if (!plan->tracing)
		SM_TRY(sm_buffers_map(feeds));
	SM_TRY(sm_vec_resize(&feeds->counted, sm_helper_event(feeds, SM_HELPER_COUNT) * feeds->rings.count));
	sm_vec_each (thread, &target->threads) {
		struct opening opening = { .tid = thread->tid };

		SM_TRY(open_thread(feeds, &opening));
		if (opening.errnum == ENOENT && (target->open_flags & PERF_FLAG_PID_CGROUP) &&
		    !sm_event_probe(request->pmus, sm_feeds_spec(feeds, opening.event)))
			return sm_error_new(SM_ERROR_UNSUPPORTED,
					    "the perf_event controller is not active in that cgroup");
		if (opening.errnum && opening.errnum != ESRCH)
			return sm_event_explain(request->pmus, sm_feeds_spec(feeds, opening.event), thread->pid,
						opening.errnum);
		opened += !opening.errnum;
		if (!opening.errnum && target->kind != SM_TARGET_CPUS && !plan->tracing)
			SM_TRY(sm_ledger_account(&feeds->ledger, *thread, thread->tid, 0, &(uint32_t){ 0 }));
	}
	switch_helper(feeds, SM_HELPER_BIRTHS, true);
	feeds->enabled = target->enable_on_exec;
	if (!opened)
		return sm_error_new(SM_ERROR_NOT_FOUND, "the process ended before recording began");
	return plan->tracing ? map_through_trace(feeds) : NULL;
}

void sm_feeds_switch(struct sm_feeds *feeds, bool on)
{
	feeds->enabled = on;
	sm_vec_each (feed, &feeds->list)
		if (!sm_feeds_spec(feeds, feed->event)->attr.task)
			switch_feed(feeds, feed, on);
}

void sm_feeds_switch_tracking(struct sm_feeds *feeds, bool on)
{
	switch_helper(feeds, SM_HELPER_TRACKING, on);
}

void sm_feeds_end_early_faults(struct sm_feeds *feeds)
{
	feeds->early_faults_end = sm_monotonic_ns();
	switch_helper(feeds, SM_HELPER_EARLY_FAULTS, false);
}

struct sm_error *sm_feeds_attach(struct sm_feeds *feeds, struct sm_thread_id thread, int parent_tid)
{
	struct opening opening = { .tid = thread.tid, .is_late = true };
	size_t first = feeds->list.count;

	if (sm_map_get(&feeds->attached, (uint32_t)thread.tid, 0))
		return NULL;
	if (feeds->ledger.accounts.count)
		SM_TRY(sm_ledger_account(&feeds->ledger, thread, parent_tid, sm_monotonic_ns(), &(uint32_t){ 0 }));
	SM_TRY(open_thread(feeds, &opening));
	feeds->late_threads++;
	feeds->missed_threads += !!opening.errnum;
	for (size_t i = first; feeds->enabled && i < feeds->list.count; i++)
		switch_feed(feeds, &feeds->list.items[i], true);
	return NULL;
}

/* Whether it is read through its leader, whose reading has all the group's members. */
static bool is_read_with_leader(const struct sm_feeds *feeds, size_t event)
{
	return sm_feeds_spec(feeds, event)->sample_read && !is_leader(feeds, event);
}

/* @readings lie in @words, and have no count if the feed cannot be read. */
static struct sm_error *read_feed(const struct sm_feeds *feeds, const struct sm_feed *feed, struct sm_buf *words,
				  struct sm_perf_readings *readings)
{
	sm_buf_truncate(words, 0);
	sm_buf_repeat(words, 0, (3 + 3 * sm_helper_event(feeds, SM_HELPER_COUNT)) * sizeof(uint64_t));
	SM_TRY(sm_buf_check(words));

	ssize_t got = sm_kernel_read_counts(feeds->kernel, feed->fd, words->data, words->size);
	struct sm_cursor cur = sm_cursor_of(words->data, (size_t)SM_MAX(got, 0), false);
	sm_perf_decode_readings(sm_feeds_spec(feeds, feed->event)->attr.read_format, &cur, readings);
	return NULL;
}

struct sm_error *sm_feeds_peek(const struct sm_feeds *feeds, size_t event, struct sm_count *count)
{
	size_t read = is_read_with_leader(feeds, event) ? sm_feeds_spec(feeds, event)->leader : event;
	SM_SCOPED(sm_buf) words = { 0 };
	struct sm_perf_readings readings;

	*count = (struct sm_count){ 0 };
	sm_vec_each (feed, &feeds->list) {
		if (feed->event != read || feed->fd < 0)
			continue;
		SM_TRY(read_feed(feeds, feed, &words, &readings));
		if (readings.count <= event - read)
			continue;
		count->value += sm_perf_reading_value(&readings, event - read);
		count->running += readings.running;
	}
	return NULL;
}

static struct sm_error *settle_feed(struct sm_feeds *feeds, struct sm_feed *feed)
{
	const struct sm_event_spec *spec = sm_feeds_spec(feeds, feed->event);
	uint32_t account = sm_ledger_find(&feeds->ledger, feed->tid);
	SM_SCOPED(sm_buf) words = { 0 };
	struct sm_perf_readings readings;

	if (feed->fd < 0 || is_read_with_leader(feeds, feed->event))
		return NULL;
	SM_TRY(read_feed(feeds, feed, &words, &readings));
	if (!readings.count && spec->attr.pinned)
		return sm_warn(feeds->request->notes,
			       "%s is pinned and lost its counter to other pinned events, so it stopped early",
			       spec->name);
	if (!readings.count)
		return sm_warn(feeds->request->notes, "the count of %s could not be read, so its samples go unchecked",
			       spec->name);
	for (size_t i = 0; i < readings.count; i++) {
		struct sm_counted *counted = sm_feeds_counted(feeds, feed->event + i, feed->ring);
		uint64_t value = sm_perf_reading_value(&readings, i);

		counted->value += value;
		counted->running += readings.running;
		if (spec->attr.read_format & PERF_FORMAT_LOST)
			counted->lost += sm_word(&readings.words, (i + 1) * readings.stride - 1);
		if (account != SM_NONE && feed->event < feeds->plan->events.specs.count)
			sm_ledger_entry(&feeds->ledger, feeds->ledger.accounts.items[account].ancestor, feed->event + i)
				->family_count += value;
	}
	return NULL;
}

struct sm_error *sm_feeds_detach(struct sm_feeds *feeds, int tid)
{
	uint64_t range = sm_map_get(&feeds->attached, (uint32_t)tid, 0);

	for (size_t i = range >> 32; i < (uint32_t)range; i++) {
		struct sm_feed *feed = &feeds->list.items[i];

		if (sm_feeds_spec(feeds, feed->event)->attr.inherit)
			continue;
		SM_TRY(settle_feed(feeds, feed));
		close_feed(feeds, feed);
	}
	return sm_map_put(&feeds->attached, (uint32_t)tid, 0);
}

struct sm_error *sm_feeds_settle(struct sm_feeds *feeds)
{
	sm_vec_each (feed, &feeds->list)
		SM_TRY(settle_feed(feeds, feed));
	sm_vec_each (feed, &feeds->list)
		close_feed(feeds, feed);
	return NULL;
}

uint64_t sm_feeds_samples(const struct sm_feeds *feeds, size_t event)
{
	uint64_t samples = 0;

	for (size_t ring = 0; ring < feeds->rings.count; ring++)
		samples += sm_feeds_counted(feeds, event, ring)->samples;
	return samples;
}

uint64_t sm_feeds_id(const struct sm_feeds *feeds, size_t event)
{
	for (size_t ring = 0; ring < feeds->rings.count; ring++)
		if (sm_feeds_counted(feeds, event, ring)->first_id)
			return sm_feeds_counted(feeds, event, ring)->first_id;
	return 0;
}

struct sm_count sm_feeds_total(const struct sm_feeds *feeds, size_t event)
{
	const struct sm_event_spec *spec = sm_feeds_spec(feeds, event);
	bool is_attached = feeds->plan->attaches && !spec->attr.inherit;
	size_t clock = sm_helper_event(feeds, is_attached ? SM_HELPER_ATTACHED_TIME : SM_HELPER_TIME);
	struct sm_count total = { 0 };

	for (size_t ring = 0; ring < feeds->rings.count; ring++) {
		const struct sm_counted *counted = sm_feeds_counted(feeds, event, ring);

		total.value += counted->value;
		total.running += counted->running;
		total.enabled += counted->first_id ? sm_feeds_counted(feeds, clock, ring)->running : 0;
	}

	/* Descriptors are switched one by one, so their times differ a little even when none waited for a counter. */
	bool takes_turns = (spec->only_on || (spec->pmu && spec->pmu->is_core)) && !spec->no_inherit;
	if (!takes_turns || total.enabled < total.running + total.running / 200)
		total.enabled = total.running;
	return total;
}

void sm_feeds_clear(struct sm_feeds *feeds)
{
	sm_vec_each (feed, &feeds->list)
		close_feed(feeds, feed);
	sm_buffers_close(feeds);
	sm_vec_clear(&feeds->list);
	sm_vec_clear(&feeds->counted);
	sm_map_clear(&feeds->by_id);
	sm_map_clear(&feeds->attached);
	sm_ledger_clear(&feeds->ledger);
}
