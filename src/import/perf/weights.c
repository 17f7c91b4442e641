#include "import/perf/weights.h"

static struct sm_error *find_group(struct sm_weights *weights, const struct sm_perf_file *file,
				   const struct sm_perf_sample *sample)
{
	struct sm_counter_key key = sm_counter_key(file, sample);
	uint32_t id;

	SM_TRY(sm_intern(&weights->keys, &key, sizeof(key), &id));
	SM_TRY(sm_vec_resize(&weights->groups, sm_intern_count(&weights->keys)));
	weights->last = &weights->groups.items[id];
	if (weights->last->total_count == sample->readings.count)
		return NULL;
	weights->last->first_total = weights->totals.count;
	weights->last->total_count = sample->readings.count;
	return sm_vec_resize(&weights->totals, weights->totals.count + sample->readings.count);
}

struct sm_error *sm_weigh(struct sm_weights *weights, const struct sm_perf_file *file,
			  const struct sm_perf_sample *sample)
{
	const struct sm_perf_readings *readings = &sample->readings;

	weights->list.count = 0;
	weights->last = NULL;
	if (!readings->count) {
		bool known = sample->period || sample->fields & PERF_SAMPLE_PERIOD;

		return sm_vec_push(&weights->list, (struct sm_weight_of){ sample->event, known ? sample->period : 1 });
	}
	SM_TRY(find_group(weights, file, sample));

	/* Totals only go back when a new thread got the id of an old one, or the counters were reset. */
	uint64_t *totals = &weights->totals.items[weights->last->first_total];
	for (size_t i = 0; i < readings->count; i++)
		if (sm_perf_reading_value(readings, i) < totals[i])
			memset(totals, 0, readings->count * sizeof(*totals));

	weights->leader = sample->event;
	for (size_t i = 0; i < readings->count; i++) {
		uint64_t total = sm_perf_reading_value(readings, i);
		uint32_t event = sm_reading_event(file, sample, i);

		if (!i && event != SM_NONE)
			weights->leader = event;
		if (total != totals[i] && event != SM_NONE)
			SM_TRY(sm_vec_push(&weights->list, (struct sm_weight_of){ event, total - totals[i] }));
		totals[i] = total;
	}
	return NULL;
}

void sm_weights_clear(struct sm_weights *weights)
{
	sm_vec_clear(&weights->list);
	sm_intern_clear(&weights->keys);
	sm_vec_clear(&weights->groups);
	sm_vec_clear(&weights->totals);
}
