#include "stream/weights.h"

struct sm_counter_key sm_counter_key(const struct sm_perf_header *header, const struct sm_perf_sample *sample)
{
	const struct perf_event_attr *attr = &header->events.items[sample->event].attr;
	struct sm_counter_key key = { .id = sm_perf_reading_id(&sample->readings, 0),
				      .tid = attr->inherit ? sample->stamp.tid : -1 };

	if (!key.id) {
		key.id = sample->stamp.id ? sample->stamp.id : (uint32_t)sample->stamp.cpu;
		key.event = sample->event + 1;
	}
	return key;
}

uint32_t sm_reading_event(const struct sm_perf_header *header, const struct sm_perf_sample *sample, size_t index)
{
	if (sample->readings.id_offset && header->event_of_id.count)
		return sm_perf_event_of_id(header, sm_perf_reading_id(&sample->readings, index));
	return sample->event + index < header->events.count ? (uint32_t)(sample->event + index) : SM_NONE;
}

static struct sm_error *find_group(struct sm_weights *weights, const struct sm_perf_header *header,
				   const struct sm_perf_sample *sample)
{
	struct sm_counter_key key = sm_counter_key(header, sample);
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

/* Totals start again when a new thread got the id of an old one, or when the counters were reset. */
static bool starts_again(struct sm_last_sample *last, const uint64_t *totals, const struct sm_perf_readings *readings,
			 uint64_t birth)
{
	bool again = birth != last->birth;

	last->birth = birth;
	for (size_t i = 0; i < readings->count; i++)
		again |= sm_perf_reading_value(readings, i) < totals[i];
	return again;
}

struct sm_error *sm_weigh(struct sm_weights *weights, const struct sm_stream *stream,
			  const struct sm_perf_sample *sample, uint64_t time)
{
	const struct sm_perf_header *header = stream->opts.header;
	const struct sm_perf_readings *readings = &sample->readings;

	weights->list.count = 0;
	weights->last = NULL;
	if (!readings->count) {
		bool known = sample->period || sample->fields & PERF_SAMPLE_PERIOD;

		return sm_vec_push(&weights->list, (struct sm_weight_of){ sample->event, known ? sample->period : 1 });
	}
	SM_TRY(find_group(weights, header, sample));

	bool is_inherited = header->events.items[sample->event].attr.inherit;
	uint64_t *totals = &weights->totals.items[weights->last->first_total];
	if (starts_again(weights->last, totals, readings,
			 is_inherited ? sm_machine_birth(stream->machine, sample->stamp.tid, time) : 0))
		memset(totals, 0, readings->count * sizeof(*totals));

	weights->leader = sample->event;
	for (size_t i = 0; i < readings->count; i++) {
		uint64_t total = sm_perf_reading_value(readings, i);
		uint32_t event = sm_reading_event(header, sample, i);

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
