#include "ops/inject.h"

#include <inttypes.h>

#include "import/perf/open.h"
#include "import/perf/order.h"
#include "perfdata/encode.h"
#include "perfdata/writer.h"

/* perf sorts what lies between rounds in memory. */
enum { ROUND_BYTES = 4 << 20 };

#define TRAILER_FIELDS                                                                                   \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_IDENTIFIER)

struct injection {
	const struct sm_inject_opts *opts;
	struct sm_session *session;
	struct sm_perf_writer *writer;
	SM_VEC(struct perf_event_attr) attrs; /* as written */
	uint64_t first_new_id;
	bool strips;
	struct sm_buf record;
	struct sm_buf chain, branches; /* what the recorded sample in hand gains */
	uint64_t samples, too_long, since_round;
};

static void injection_clear(struct injection *injection)
{
	sm_perf_writer_free(injection->writer);
	sm_session_free(injection->session);
	sm_vec_clear(&injection->attrs);
	sm_buf_clear(&injection->record);
	sm_buf_clear(&injection->chain);
	sm_buf_clear(&injection->branches);
}

static struct perf_event_attr new_attr(const struct injection *injection, uint32_t index, const char **name)
{
	const struct sm_trace *trace = injection->session->trace;
	const struct sm_itrace *itrace = sm_trace_letters(trace);
	const struct sm_perf_event *events = injection->session->file->header.events.items;
	struct perf_event_attr attr = events[index].attr;

	*name = events[index].name;
	if (sm_trace_is_synthesized(trace, index)) {
		/* Readers find an id, and sort, only if all events agree on these. */
		attr.sample_type = (attr.sample_type & ~TRAILER_FIELDS) | (events[0].attr.sample_type & TRAILER_FIELDS);
		attr.sample_id_all = events[0].attr.sample_id_all;
		attr.read_format = events[0].attr.read_format;
	} else if (sm_perf_is_counter(&events[index])) {
		attr.sample_type |= (itrace->added_chain ? PERF_SAMPLE_CALLCHAIN : 0) |
				    (itrace->added_branches ? PERF_SAMPLE_BRANCH_STACK : 0);
		if (itrace->added_branches && !attr.branch_sample_type)
			attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	} else if (attr.type != PERF_TYPE_SOFTWARE) {
		/* Side-band records still carry the ids of the event that traced. */
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
		*name = "dummy";
	}
	attr.sample_type &= ~PERF_SAMPLE_AUX;
	attr.aux_sample_size = 0;
	return attr;
}

static struct sm_error *write_events(struct injection *injection)
{
	const struct sm_perf_file *file = injection->session->file;

	sm_vec_each (event, &file->header.events)
		sm_vec_each (id, &event->ids)
			injection->first_new_id = SM_MAX(injection->first_new_id, *id + 1);
	for (uint32_t i = 0; i < file->header.events.count; i++) {
		const struct sm_perf_event *event = &file->header.events.items[i];
		bool is_new = sm_trace_is_synthesized(injection->session->trace, i);
		const char *name;
		struct perf_event_attr attr = new_attr(injection, i, &name);
		uint64_t id = injection->first_new_id + i;

		if (is_new && !(attr.sample_type & PERF_SAMPLE_IDENTIFIER))
			return sm_error_new(SM_ERROR_UNSUPPORTED,
					    "%s: its records have no identifiers, so no event can be added to it",
					    file->header.name);
		injection->strips |= is_new && injection->opts->strip;
		SM_TRY(sm_vec_push(&injection->attrs, attr));
		SM_TRY(sm_perf_writer_add_event(injection->writer, &attr, name, is_new ? &id : event->ids.items,
						is_new ? 1 : event->ids.count));
	}
	return NULL;
}

static struct sm_error *write_features(struct injection *injection)
{
	const struct sm_perf_file *file = injection->session->file;

	for (int feature = 1; feature < SM_FEATURE_COUNT; feature++) {
		const struct sm_cursor *bytes = &file->features[feature];

		if (bytes->at && feature != SM_FEATURE_BUILD_ID && feature != SM_FEATURE_EVENT_DESC &&
		    feature != SM_FEATURE_AUXTRACE && feature != SM_FEATURE_DIR_FORMAT &&
		    feature != SM_FEATURE_COMPRESSED)
			SM_TRY(sm_perf_writer_set_feature(injection->writer, feature, bytes->at,
							  sm_cursor_left(bytes)));
	}
	sm_vec_each (attr, &injection->attrs)
		if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
			SM_TRY(sm_perf_writer_set_feature(injection->writer, SM_FEATURE_BRANCH_STACK, "", 0));
	sm_vec_each (binary, &file->header.binaries)
		SM_TRY(sm_perf_writer_add_build_id(injection->writer, binary->path, &binary->build_id,
						   binary->is_kernel ? PERF_RECORD_MISC_KERNEL
								     : PERF_RECORD_MISC_USER));
	return NULL;
}

static struct sm_error *write_record(struct injection *injection, const void *bytes, size_t size)
{
	static const struct perf_event_header round = { .type = SM_RECORD_FINISHED_ROUND, .size = sizeof(round) };

	SM_TRY(sm_perf_writer_add(injection->writer, bytes, size));
	injection->since_round += size;
	if (injection->since_round < ROUND_BYTES)
		return NULL;
	injection->since_round = 0;
	return sm_perf_writer_add(injection->writer, &round, sizeof(round));
}

static struct sm_error *write_sample(struct injection *injection)
{
	SM_TRY(sm_buf_check(&injection->record));
	injection->samples++;
	return write_record(injection, injection->record.data, injection->record.size);
}

static void put_chain(struct sm_buf *out, const struct sm_words *chain)
{
	sm_put64(out, chain->count);
	if (chain->count)
		sm_buf_add(out, chain->bytes, 8 * chain->count);
}

static void put_branches(const struct injection *injection, struct sm_buf *out, const struct perf_event_attr *attr,
			 const struct sm_words *branches)
{
	sm_put64(out, branches->count / 3);
	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		sm_put64(out, UINT64_MAX);
	for (size_t i = 0; i < branches->count; i++)
		sm_put64(out, sm_word(branches, i) |
				      (i % 3 == 2 && injection->opts->mispredict_all ? SM_BRANCH_MISPREDICTED : 0));
	if (attr->branch_sample_type & SM_BRANCH_COUNTERS)
		sm_buf_repeat(out, 0, 8 * (branches->count / 3));
}

static struct sm_error *write_synthesized(struct injection *injection, const struct sm_perf_sample *sample)
{
	const struct perf_event_attr *attr = &injection->attrs.items[sample->event];
	struct sm_buf *out = &injection->record;

	sm_buf_truncate(out, 0);
	sm_perf_begin_record(out, PERF_RECORD_SAMPLE, sample->misc);
	sm_perf_put_sample_head(out, attr->sample_type, sample, injection->first_new_id + sample->event);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		put_chain(out, &sample->callchain);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(injection, out, attr, &sample->branches);
	sm_perf_end_record(out, 0);
	return write_sample(injection);
}

/* A recorded sample is written once its record is at hand. */
static struct sm_error *take_sample(void *context, const struct sm_perf_sample *sample, uint64_t time)
{
	struct injection *injection = context;

	(void)time;
	if (sm_trace_is_synthesized(injection->session->trace, sample->event))
		return write_synthesized(injection, sample);
	sm_buf_truncate(&injection->chain, 0);
	sm_buf_truncate(&injection->branches, 0);
	put_chain(&injection->chain, &sample->callchain);
	put_branches(injection, &injection->branches, &injection->attrs.items[sample->event], &sample->branches);
	SM_TRY(sm_buf_check(&injection->chain));
	return sm_buf_check(&injection->branches);
}

static void copy(struct sm_buf *out, struct sm_cursor *from, size_t size)
{
	struct sm_cursor part = sm_cursor_split(from, size);

	sm_buf_add(out, part.at, sm_cursor_left(&part));
}

/* Copies the sample without its trace, and with the stacks that it gained. False if it gets too long. */
static bool splice(struct injection *injection, const struct sm_perf_record *record, const struct sm_perf_sample *old)
{
	const struct perf_event_attr *attr = &injection->attrs.items[old->event];
	struct sm_cursor body = record->body, ahead = body;
	struct sm_buf *out = &injection->record;
	struct sm_perf_readings readings;

	if (old->fields & PERF_SAMPLE_AUX)
		body.end = old->aux.at - sizeof(uint64_t);
	sm_cursor_take(&ahead, sm_perf_sample_offset(old->fields, PERF_SAMPLE_READ));
	if (old->fields & PERF_SAMPLE_READ)
		sm_perf_decode_readings(attr->read_format, &ahead, &readings);

	sm_buf_truncate(out, 0);
	sm_perf_begin_record(out, PERF_RECORD_SAMPLE, record->misc);
	copy(out, &body, (size_t)(ahead.at - body.at));
	if (old->fields & PERF_SAMPLE_CALLCHAIN)
		sm_cursor_take_array(&body, old->callchain.count + 1, 8);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		sm_buf_add(out, injection->chain.data, injection->chain.size);
	if (old->fields & PERF_SAMPLE_RAW)
		copy(out, &body, (size_t)(old->raw.end - body.at));
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && !old->branches.count) {
		if (old->fields & PERF_SAMPLE_BRANCH_STACK)
			sm_cursor_take(&body, (size_t)(old->branches.bytes - body.at));
		sm_buf_add(out, injection->branches.data, injection->branches.size);
	}
	copy(out, &body, sm_cursor_left(&body));
	return sm_perf_end_record(out, 0);
}

static struct sm_error *write_recorded(struct injection *injection, const struct sm_perf_record *record,
				       const struct sm_perf_sample *old)
{
	if (injection->strips)
		return NULL;
	if (splice(injection, record, old))
		return write_sample(injection);
	injection->too_long++;
	SM_TRY(take_sample(injection, old, 0));
	if (splice(injection, record, old))
		return write_sample(injection);
	return sm_error_new(SM_ERROR_LIMIT,
			    "%s: a sample has no room left for stacks; record with smaller stack copies",
			    injection->session->file->header.name);
}

static struct sm_error *take_record(void *context, const struct sm_queued *queued)
{
	const struct sm_perf_record *record = &queued->record;

	if (record->type == PERF_RECORD_SAMPLE)
		return write_recorded(context, record, &queued->sample);
	if (record->type == PERF_RECORD_AUX || record->type == PERF_RECORD_ITRACE_START)
		return NULL;
	return write_record(context, record->start, (size_t)(record->body.end - record->start));
}

static struct sm_error *inject(const struct sm_inject_opts *opts, struct sm_reading *reading, uint64_t *samples)
{
	SM_SCOPED(injection) injection = { .opts = opts };

	SM_TRY(sm_session_open(reading, true, &injection.session));
	if (!injection.session->trace)
		return sm_error_new(SM_ERROR_USAGE,
				    "%s holds no Intel PT trace to take stacks from; record with -e intel_pt//u",
				    reading->input->name);
	if (injection.session->file->header.swap)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "%s has the other byte order", reading->input->name);
	SM_TRY(sm_perf_writer_open(&(struct sm_perf_writer_opts){ .path = opts->output }, &injection.writer));
	SM_TRY(write_events(&injection));
	SM_TRY(write_features(&injection));
	SM_TRY(sm_session_in_order(injection.session, (struct sm_sink){ take_sample, &injection }, take_record));
	if (injection.too_long)
		SM_TRY(sm_warn(&reading->profile->warnings,
			       "%" PRIu64
			       " samples had no room for their stacks and are written without. Ask for shorter ones.",
			       injection.too_long));
	SM_TRY(sm_session_finish(injection.session));
	*samples = injection.samples;
	return sm_perf_writer_finish(injection.writer);
}

struct sm_error *sm_inject(const struct sm_inject_opts *opts, uint64_t *samples, struct sm_warnings *warnings)
{
	SM_AUTO(sm_input) *input = NULL;
	SM_AUTO(sm_profile) *profile = NULL;

	SM_TRY(sm_input_open(opts->input, &input));
	if (!sm_perf_recognise(input))
		return sm_error_new(SM_ERROR_FORMAT, "%s is no perf.data", input->name);
	SM_TRY(sm_profile_new(&profile));
	SM_TRY(inject(opts, &(struct sm_reading){ .input = input, .opts = &opts->load, .profile = profile }, samples));
	sm_vec_each (text, &profile->warnings.texts)
		SM_TRY(sm_warn(warnings, "%s", *text));
	return NULL;
}
