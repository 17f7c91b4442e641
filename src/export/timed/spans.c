#include "export/timed/spans.h"

struct chart {
	sm_call_spans *spans;
	SM_VEC(size_t) open;   /* places in `spans`, outermost first */
	SM_VEC(uint32_t) path; /* of one sample, innermost first */
};

static void chart_clear(struct chart *chart)
{
	sm_vec_clear(&chart->open);
	sm_vec_clear(&chart->path);
}

/* Extends the calls that @sample shares with the one before, and begins its others. */
static struct sm_error *add_sample(struct chart *chart, const struct sm_track *track,
				   const struct sm_track_sample *sample, struct sm_call_span fresh)
{
	size_t depth = 0;

	chart->path.count = 0;
	for (uint32_t stack = sample->stack; stack != SM_NONE;
	     stack = ((const struct sm_track_stack *)sm_intern_get(&track->stacks, stack))->caller)
		SM_TRY(sm_vec_push(&chart->path, stack));
	for (size_t left = chart->path.count; left--; depth++) {
		fresh.stack = chart->path.items[left];
		if (depth >= chart->open.count || chart->spans->items[chart->open.items[depth]].stack != fresh.stack) {
			chart->open.count = depth;
			SM_TRY(sm_vec_push(&chart->open, chart->spans->count) ?: sm_vec_push(chart->spans, fresh));
		}

		struct sm_call_span *span = &chart->spans->items[chart->open.items[depth]];
		span->end = fresh.end;
		span->samples += sample->event == track->event;
		span->weight += sample->event == track->event ? sample->weight : 0;
	}
	chart->open.count = depth;
	return NULL;
}

/* A sample stands for the time before it: its weight if that is a time, and else the track's usual interval. */
static struct sm_error *add_track(struct chart *chart, const struct sm_profile *profile, const struct sm_track *track,
				  uint32_t number)
{
	uint64_t interval, end = 0;

	SM_TRY(sm_track_interval(track, &interval));
	chart->open.count = 0;
	sm_vec_each (sample, &track->samples) {
		const struct sm_event *event = &profile->events.items[sample->event];
		uint64_t length = sm_weights_are_times(event) ? sample->weight : interval;
		uint64_t start = sample->time - SM_MIN(length, sample->time);
		bool follows = chart->open.count && start <= end + SM_MIN(length, interval) / 2;

		chart->open.count *= follows;
		SM_TRY(add_sample(chart, track, sample,
				  (struct sm_call_span){ follows ? end : start, sample->time, .track = number }));
		end = sample->time;
	}
	return NULL;
}

/* A callee's stack has a higher number than its caller's. */
static int earliest_first(const void *left, const void *right)
{
	const struct sm_call_span *a = left, *b = right;

	return SM_COMPARE(a->start, b->start) ?: SM_COMPARE(a->track, b->track) ?: SM_COMPARE(b->end, a->end) ?: SM_COMPARE(a->stack, b->stack);
}

struct sm_error *sm_call_spans_make(const struct sm_tracks *tracks, const struct sm_profile *profile,
				    sm_call_spans *spans)
{
	SM_SCOPED(chart) chart = { spans };

	for (uint32_t i = 0; i < tracks->list.count; i++)
		SM_TRY(add_track(&chart, profile, &tracks->list.items[i], i));
	sm_vec_sort(spans, earliest_first);
	return NULL;
}
