#include "import/perf/live.h"

#include "import/perf/columns.h"
#include "import/quality.h"
#include "stream/processes.h"
#include "stream/queue.h"
#include "stream/tree_sink.h"

static struct sm_error *add_columns(struct sm_live *live, const struct sm_perf_header *header)
{
	sm_vec_each (event, &header->events) {
		uint32_t index = SM_NONE;

		if (sm_perf_is_counter(event))
			SM_TRY(sm_profile_add_event(live->profile, sm_column_of(event, &(struct sm_event_facts){ 0 }),
						    &index));
		SM_TRY(sm_vec_push(&live->columns, index));
	}
	return NULL;
}

struct sm_error *sm_live_open(struct sm_live *live, const struct sm_perf_header *header,
			      const struct sm_load_opts *opts, struct sm_origin origin)
{
	const char **texts[] = { &origin.hostname, &origin.kernel, &origin.arch, &origin.target };

	live->opts = opts;
	SM_TRY(sm_profile_new(&live->profile));
	for (size_t i = 0; i < SM_COUNT(texts); i++)
		SM_TRY(sm_profile_keep(live->profile, texts[i]));
	live->profile->origin = origin;
	live->profile->format = "perf.data";
	live->profile->paths_are_traced = true;
	SM_TRY(add_columns(live, header));
	return sm_stream_new(&(struct sm_stream_opts){ header,
						       live->profile,
						       { .arch = origin.arch,
							 .hostname = origin.hostname,
							 .kernel_release = origin.kernel,
							 .inlines = !opts->no_inline,
							 .lines = opts->detail >= SM_DETAIL_LINE,
							 .demangle = !opts->no_demangle,
							 .monotonic_clock = true },
						       .detail = opts->detail,
						       .by_cpu = opts->by_cpu },
			     &live->stream);
}

static void keep(struct sm_buf *kept, const struct sm_perf_record *record)
{
	sm_buf_add(kept, record->start, (size_t)(record->body.end - record->start));
}

struct sm_error *sm_live_add(struct sm_live *live, struct sm_cursor records)
{
	struct sm_queued next;

	SM_TRY(sm_stream_push(live->stream, records, 0));
	for (;;) {
		SM_TRY(sm_stream_next(live->stream, UINT64_MAX, &next));
		if (!next.record.start)
			return sm_buf_check(&live->kept);
		if (next.record.type == PERF_RECORD_SAMPLE || next.record.type == PERF_RECORD_READ)
			keep(&live->kept, &next.record);
		else
			live->changes++;
	}
}

/* A command line may come before the record of its exec, so it is applied anew each time. */
static struct sm_error *take_kept(struct sm_live *live, struct sm_tree_sink *sink, uint64_t start)
{
	const struct sm_perf_header *header = live->stream->opts.header;
	SM_SCOPED(sm_buf) all = live->kept;
	struct sm_cursor cur = sm_cursor_of(all.data, all.size, false);
	struct sm_command_note note;
	struct sm_perf_sample sample;

	live->kept = (struct sm_buf){ 0 };
	for (struct sm_perf_record record; sm_perf_next_record(&cur, &record);) {
		uint64_t time = 0;

		if (sm_perf_decode_command_note(&record, &note)) {
			SM_TRY(sm_processes_command(live->stream, &note));
			time = note.time;
		} else if (record.type == PERF_RECORD_SAMPLE && sm_perf_sample(header, &record, &sample)) {
			time = sample.stamp.time;
			SM_TRY(time < start ? NULL : sm_tree_sink_take(sink, &sample, time));
		}
		if (time >= start)
			keep(&live->kept, &record);
	}
	return sm_buf_check(&live->kept);
}

struct sm_error *sm_live_show(struct sm_live *live, uint64_t start, uint64_t end)
{
	struct sm_profile *profile = live->profile;
	SM_SCOPED(sm_tree_sink) sink = { 0 };

	sm_tree_free(SM_TAKE(profile->tree));
	SM_TRY(sm_tree_new(&profile->tree));
	sm_vec_clear(&profile->cells);
	sm_warnings_clear(&profile->warnings);
	profile->elapsed_ns = end - start;
	live->stream->opts.filter = (struct sm_filter){ .by_time = true, .from_time = start, .to_time = end };
	SM_TRY(sm_tree_sink_init(&sink, live->stream,
				 (struct sm_tree_sink_opts){ live->columns.items, SM_NONE, .duration = end - start }));
	SM_TRY(take_kept(live, &sink, start));
	SM_TRY(sm_tree_sinks_finish(&sink, 1));
	SM_TRY(sm_profile_finish(profile));
	sm_tree_seal(profile->tree);
	SM_TRY(sm_stream_warn_of_losses(live->stream));
	SM_TRY(sm_symbolizer_warn(live->stream->symbolizer, &profile->warnings));
	return profile->cells.count ? sm_quality_check(profile, live->opts, 0) : NULL;
}

void sm_live_clear(struct sm_live *live)
{
	sm_stream_free(live->stream);
	sm_profile_free(live->profile);
	sm_vec_clear(&live->columns);
	sm_buf_clear(&live->kept);
}
