#include "record/feeds.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "perfdata/record.h"
#include "pmu/access.h"
#include "record/buffers.h"

enum {
	/* A change of rate drops the period in progress, which must stay a negligible share. */
	SAMPLES_AT_ONE_RATE = 256,
};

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
	helpers[SM_HELPER_TRACKING].attr = plan->tracking;
	helpers[SM_HELPER_ATTACHED_TIME].attr.inherit = 0;
	helpers[SM_HELPER_BIRTHS].attr.task = 1;
	helpers[SM_HELPER_BIRTHS].attr.disabled = helpers[SM_HELPER_BIRTHS].attr.enable_on_exec = 0;
}

/* Within an eighth of @frequency. */
static uint64_t varied(struct sm_feeds *feeds, uint64_t frequency)
{
	uint64_t spread = frequency / 8, step = sm_hash_u64(++feeds->random) % (2 * spread + 1);

	return SM_MIN(frequency - spread + step, feeds->plan->most_samples);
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

static struct sm_error *open_on_cpu(struct sm_feeds *feeds, uint32_t ring, struct opening *opening)
{
	int cpu = feeds->rings.items[ring].cpu, leader_fd = -1;

	for (uint32_t event = 0; !opening->errnum && event < sm_helper_event(feeds, SM_HELPER_COUNT); event++) {
		const struct sm_event_spec *spec = sm_feeds_spec(feeds, event);
		struct sm_feed feed = { .fd = -1, .tid = opening->tid, .event = event, .ring = ring };
		struct perf_event_attr attr = spec->attr;

		if (!runs_on(spec, cpu) || (opening->is_late && (attr.inherit || spec->no_inherit)))
			continue;
		attr.enable_on_exec &= !opening->is_late;
		if (attr.freq)
			attr.sample_freq = varied(feeds, attr.sample_freq);
		SM_TRY(sm_vec_reserve(&feeds->list, feeds->list.count + 1));

		/* A process may map its code before it joins the cgroup, so all are tracked. */
		unsigned long flags = feeds->request->target->open_flags;
		bool widens = (flags & PERF_FLAG_PID_CGROUP) && spec == &feeds->helpers[SM_HELPER_TRACKING];
		feed.fd = feeds->kernel->open(&attr, widens ? -1 : opening->tid, cpu,
					      is_leader(feeds, event) ? -1 : leader_fd, widens ? 0 : flags);
		opening->event = event;
		opening->errnum = feed.fd < 0 ? -feed.fd : -connect_feed(feeds, &feed, opening->is_late);
		if (feed.fd < 0)
			break;
		leader_fd = is_leader(feeds, event) ? feed.fd : leader_fd;
		feeds->list.items[feeds->list.count++] = feed;
		SM_TRY(sm_map_put(&feeds->by_id, feed.id, feeds->list.count));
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

struct sm_error *sm_feeds_open(const struct sm_record_request *request, const struct sm_record_plan *plan,
			       struct sm_feeds *feeds)
{
	const struct sm_target *target = request->target;
	size_t opened = 0;

	*feeds = (struct sm_feeds){
		.request = request, .plan = plan, .kernel = request->pmus->kernel, .random = sm_monotonic_ns()
	};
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
	}
	feeds->enabled = target->enable_on_exec;
	if (!opened)
		return sm_error_new(SM_ERROR_NOT_FOUND, "the process ended before recording began");
	return plan->tracing ? map_through_trace(feeds) : NULL;
}

static void switch_feed(const struct sm_feeds *feeds, const struct sm_feed *feed, bool on)
{
	if (feed->fd >= 0 && is_leader(feeds, feed->event))
		feeds->kernel->ioctl(feed->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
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
	sm_vec_each (feed, &feeds->list)
		if (feed->event == sm_helper_event(feeds, SM_HELPER_TRACKING))
			switch_feed(feeds, feed, on);
}

struct sm_error *sm_feeds_attach(struct sm_feeds *feeds, int tid)
{
	struct opening opening = { .tid = tid, .is_late = true };
	size_t first = feeds->list.count;

	if (sm_map_get(&feeds->attached, (uint32_t)tid, 0))
		return NULL;
	SM_TRY(open_thread(feeds, &opening));
	feeds->late_threads++;
	feeds->missed_threads += !!opening.errnum;
	for (size_t i = first; feeds->enabled && i < feeds->list.count; i++)
		switch_feed(feeds, &feeds->list.items[i], true);
	return NULL;
}

/* A group's reading, which has all its members, is taken from its leader. */
static struct sm_error *settle_feed(struct sm_feeds *feeds, struct sm_feed *feed)
{
	const struct sm_event_spec *spec = sm_feeds_spec(feeds, feed->event);
	size_t size = (3 + 3 * sm_helper_event(feeds, SM_HELPER_COUNT)) * sizeof(uint64_t);
	struct sm_perf_readings readings = { 0 };

	if (feed->fd < 0 || (spec->sample_read && !is_leader(feeds, feed->event)))
		return NULL;

	SM_AUTO_FREE void *words = malloc(size);
	SM_TRY_ALLOC(words);
	ssize_t got = sm_kernel_read_counts(feeds->kernel, feed->fd, words, size);
	struct sm_cursor cur = sm_cursor_of(words, (size_t)SM_MAX(got, 0), false);
	sm_perf_decode_readings(spec->attr.read_format, &cur, &readings);
	if (!readings.count)
		return sm_warn(feeds->request->notes, "the count of %s could not be read, so its samples go unchecked",
			       spec->name);
	for (size_t i = 0; i < readings.count; i++) {
		struct sm_counted *counted = sm_feeds_counted(feeds, feed->event + i, feed->ring);

		counted->value += sm_perf_reading_value(&readings, i);
		counted->running += readings.running;
		if (spec->attr.read_format & PERF_FORMAT_LOST)
			counted->lost += sm_word(&readings.words, (i + 1) * readings.stride - 1);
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

/*
 * The kernel adapts the period of other events to a frequency, but hardly for a steady program, and never for a clock.
 * Threads that inherited an event keep the rate that it had at their start.
 */
void sm_feeds_vary(struct sm_feeds *feeds)
{
	sm_vec_each (feed, &feeds->list) {
		if (feed->samples < SAMPLES_AT_ONE_RATE || feed->fd < 0)
			continue;

		const struct sm_event_spec *spec = sm_feeds_spec(feeds, feed->event);
		bool is_clock = sm_event_is_clock(&spec->attr);
		if (!spec->attr.freq)
			continue;

		uint64_t rate = varied(feeds, spec->attr.sample_freq), value = is_clock ? 1000000000 / rate : rate;
		if (!feeds->kernel->ioctl(feed->fd, PERF_EVENT_IOC_PERIOD, (unsigned long)&value) && is_clock)
			feed->period = value;
		feed->samples = 0;
	}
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
}
