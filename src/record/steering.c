#include "record/steering.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "record/periods.h"

enum {
	/* A change drops the period in progress, which must stay a negligible share. */
	SAMPLES_AT_ONE_PERIOD = 128,
	FIRST_INTERVAL_NS = 8000000,
	LONGEST_INTERVAL_NS = 1000000000,
	SHORTEST_MEASURED_NS = 2000000, /* of running */
	IDLE_FOR_EACH_BUSY = 50,	/* measuring takes long where there are many threads and CPUs */
};

static bool needs_measuring(const struct sm_event_spec *spec)
{
	return spec->steered_frequency && !sm_event_is_software(&spec->attr);
}

static double rate_of(uint64_t value, uint64_t running)
{
	return running ? 1e9 * (double)value / (double)running : 0;
}

/* The whole run's rate ignores phases. The latest rate counts only if it is higher, to keep the cost in bounds. */
static struct sm_error *measure(struct sm_steering *steering, const struct sm_evlist *evlist)
{
	const struct sm_event_list *planned = &evlist->plan->events;

	SM_TRY(sm_vec_resize(&steering->events, planned->specs.count));
	for (size_t event = 0; event < planned->specs.count; event++) {
		struct sm_steered_event *steered = &steering->events.items[event];
		struct sm_count now, then = steered->counted;

		if (!needs_measuring(&planned->specs.items[event]))
			continue;
		SM_TRY(sm_evlist_peek(evlist, event, &now));
		if (now.running < then.running + SHORTEST_MEASURED_NS || now.value < then.value)
			continue;
		steered->counted = now;
		steered->period =
			sm_period_for_rate(&planned->specs.items[event],
					   SM_MAX(rate_of(now.value, now.running),
						  rate_of(now.value - then.value, now.running - then.running)));
	}
	return NULL;
}

/*
 * What a change drops belongs to the code that runs next. In a phase where the event is rare that could be all it has,
 * so a change that is not urgent waits until the event has just been sampled.
 */
static bool is_due(const struct sm_evlist *evlist, const struct sm_event_fd *event_fd, uint64_t wanted, uint64_t now)
{
	const struct sm_event_spec *spec = sm_evlist_spec(evlist, event_fd->event);
	bool is_busy = sm_event_is_clock(&spec->attr) || !spec->attr.use_clockid ||
		       event_fd->last_sample_time + 1000000000 / spec->steered_frequency > now;

	return wanted > 2 * event_fd->period || 2 * wanted < event_fd->period ||
	       (event_fd->samples >= SAMPLES_AT_ONE_PERIOD && is_busy);
}

static void change_periods(const struct sm_steering *steering, struct sm_evlist *evlist, uint64_t now)
{
	sm_vec_each (event_fd, &evlist->list) {
		const struct sm_event_spec *spec = sm_evlist_spec(evlist, event_fd->event);

		if (!spec->steered_frequency || event_fd->fd < 0)
			continue;

		uint64_t measured =
			event_fd->event < steering->events.count ? steering->events.items[event_fd->event].period : 0;
		uint64_t wanted = measured ?: spec->attr.sample_period;
		if (!is_due(evlist, event_fd, wanted, now))
			continue;

		/* Samples of page faults do not tell their period, so it must stay the one that threads inherit.
		 * Setting it again still moves them out of step. */
		uint64_t period = sm_event_is_fault(&spec->attr) ? event_fd->period
								 : sm_evlist_random_period(evlist, spec, wanted);
		if (!evlist->kernel->ioctl(event_fd->fd, PERF_EVENT_IOC_PERIOD, (unsigned long)&period))
			event_fd->period = period;
		event_fd->samples = 0;
	}
}

struct sm_error *sm_steer(struct sm_steering *steering, struct sm_evlist *evlist, uint64_t read_at)
{
	uint64_t now = sm_monotonic_ns();

	if (!evlist->enabled)
		return NULL;
	if (now >= steering->next_measurement) {
		if (steering->interval)
			SM_TRY(measure(steering, evlist));
		steering->interval = SM_MIN(SM_MAX(2 * steering->interval, FIRST_INTERVAL_NS), LONGEST_INTERVAL_NS);
		steering->next_measurement =
			now + SM_MAX(steering->interval, IDLE_FOR_EACH_BUSY * (sm_monotonic_ns() - now));
	}
	change_periods(steering, evlist, read_at);
	if (evlist->has_many_faults && !evlist->early_faults_end) {
		evlist->early_faults_end = sm_monotonic_ns();
		sm_evlist_switch_helper(evlist, SM_HELPER_EARLY_FAULTS, false);
	}
	return NULL;
}

int sm_steering_patience(const struct sm_steering *steering, const struct sm_evlist *evlist, int longest)
{
	uint64_t now = sm_monotonic_ns(), left = steering->next_measurement - SM_MIN(now, steering->next_measurement);
	bool is_watching = evlist->plan->fault_event != SM_NONE;

	sm_vec_each (spec, &evlist->plan->events.specs)
		is_watching |= needs_measuring(spec);
	return evlist->enabled && is_watching ? (int)SM_MIN(left / 1000000 + 1, (uint64_t)longest) : longest;
}

struct sm_error *sm_steering_warn(const struct sm_steering *steering, const struct sm_evlist *evlist)
{
	enum { ENOUGH_SAMPLES = 300, SHORTFALL = 8 };

	for (size_t event = 0; event < steering->events.count; event++) {
		const struct sm_event_spec *spec = sm_evlist_spec(evlist, event);
		uint64_t wanted = steering->events.items[event].period, samples = sm_evlist_samples(evlist, event);

		if (wanted && samples < ENOUGH_SAMPLES && spec->attr.sample_period > SHORTFALL * wanted &&
		    sm_evlist_total(evlist, event).value / wanted > SHORTFALL * (samples + 1))
			SM_TRY(sm_warn(evlist->request->notes,
				       "%s got only %" PRIu64
				       " samples: it is rarer than expected, and a thread or child "
				       "keeps the period that it starts with. Give this event the term period=%" PRIu64,
				       spec->name, samples, wanted | 1));
	}
	return NULL;
}

void sm_steering_clear(struct sm_steering *steering)
{
	sm_vec_clear(&steering->events);
}
