#include "export/timed/tracks.h"

#include "analysis/pattern.h"
#include "analysis/selection.h"

enum { HIDDEN = 0x80, USUAL_INTERVAL_NS = 1000000, THREAD_ID_BITS = 22 };

struct reader {
	const struct sm_report *report;
	struct sm_tracks *tracks;
	struct sm_selection selection;
	struct sm_hiding hiding;
	struct sm_map matches;	 /* sm_match bits, by a string of the profile and whether it names a thread */
	SM_VEC(uint8_t) marks;	 /* those and HIDDEN, by frame */
	struct sm_intern keys;	 /* in the order of the tracks */
	SM_VEC(uint32_t) frames; /* of one sample, outermost first */
	struct sm_buf name;
	uint64_t untimed;
};

static void reader_clear(struct reader *reader)
{
	sm_selection_clear(&reader->selection);
	sm_hiding_clear(&reader->hiding);
	sm_map_clear(&reader->matches);
	sm_vec_clear(&reader->marks);
	sm_intern_clear(&reader->keys);
	sm_vec_clear(&reader->frames);
	sm_buf_clear(&reader->name);
}

static uint8_t matches_of(const struct reader *reader, const char *name, bool is_thread)
{
	sm_string_id id = sm_intern_find(&reader->report->profile->strings, name, strlen(name));

	return (uint8_t)sm_map_get(&reader->matches, sm_key(id, is_thread), 0);
}

static struct sm_error *intern_text(struct sm_tracks *tracks, const char *text, uint32_t *id)
{
	return sm_intern(&tracks->strings, text, strlen(text), id);
}

static struct sm_error *find_frame(struct reader *reader, const struct sm_sample_frame *named, uint32_t *id)
{
	struct sm_track_frame frame = { .flags = named->flags };

	sm_buf_truncate(&reader->name, 0);
	if (!named->symbol)
		sm_name_unknown_frame(&reader->name, named->module);

	const char *name = named->symbol ?: sm_buf_text(&reader->name);
	SM_TRY(intern_text(reader->tracks, name, &frame.name));
	SM_TRY(intern_text(reader->tracks, named->module ?: "", &frame.module));
	SM_TRY(sm_intern(&reader->tracks->frames, &frame, sizeof(frame), id));
	if (*id < reader->marks.count)
		return NULL;

	bool is_hidden = sm_hiding_hides(&reader->hiding, name) ||
			 (reader->report->opts->view.fold_kernel && frame.flags & SM_FRAME_KERNEL);
	return sm_vec_push(&reader->marks, matches_of(reader, name, false) | (is_hidden ? HIDDEN : 0));
}

static struct sm_error *find_track(struct reader *reader, const struct sm_sample *sample, uint32_t event,
				   struct sm_track **track)
{
	const struct sm_report *report = reader->report;
	const struct sm_event *events = report->profile->events.items;
	bool joins = events[event].waiting && !strcmp(events[report->main_event].unit, "ns");
	int32_t key[] = { sample->pid, sample->tid, (int32_t)(joins ? report->main_event : event) };
	uint32_t place;

	SM_TRY(sm_intern(&reader->keys, key, sizeof(key), &place));
	if (place == reader->tracks->list.count)
		SM_TRY(sm_vec_push(&reader->tracks->list, (struct sm_track){ key[0], key[1], (uint32_t)key[2] }));
	*track = &reader->tracks->list.items[place];
	return intern_text(reader->tracks, sample->thread_name, &(*track)->name);
}

/* Fills `frames`, or empties it if the patterns drop the stack. */
static struct sm_error *choose_frames(struct reader *reader, const struct sm_sample *sample, bool is_wait)
{
	uint8_t matches = matches_of(reader, sample->thread_name, true);
	uint32_t frame;

	reader->frames.count = 0;
	for (size_t i = is_wait && !sample->frames->address ? 0 : sample->frame_count; i--;) {
		SM_TRY(find_frame(reader, &sample->frames[i], &frame));
		matches |= reader->marks.items[frame];
		SM_TRY(reader->marks.items[frame] & HIDDEN ? NULL : sm_vec_push(&reader->frames, frame));
	}
	if (!sm_selection_admits(&reader->selection, matches)) {
		reader->frames.count = 0;
		return NULL;
	}
	if (reader->frames.count && !is_wait)
		return NULL;
	SM_TRY(find_frame(reader,
			  &(struct sm_sample_frame){ .symbol = is_wait		  ? sample->event
							       : matches & HIDDEN ? "[hidden]"
										  : NULL,
						     .flags = is_wait ? SM_FRAME_WAIT : 0 },
			  &frame));
	return sm_vec_push(&reader->frames, frame);
}

static struct sm_error *take(void *context, const struct sm_sample *sample)
{
	struct reader *reader = context;
	const struct sm_report *report = reader->report;
	uint32_t event = sm_profile_find_event(report->profile, sample->event), stack = SM_NONE;
	struct sm_track *track;

	if (report->opts->show.count ? !sm_report_shows(report, event) : event != report->main_event)
		return NULL;
	if (!sample->has_time) {
		reader->untimed++;
		return NULL;
	}

	bool is_wait = report->profile->events.items[event].waiting;
	uint64_t weight = sample->has_period ? sample->period : 1;
	SM_TRY(choose_frames(reader, sample, is_wait && sample->frame_count));
	if (!reader->frames.count)
		return NULL;
	SM_TRY(find_track(reader, sample, event, &track));
	sm_vec_each (frame, &reader->frames)
		SM_TRY(sm_intern(&track->stacks, &(struct sm_track_stack){ stack, *frame },
				 sizeof(struct sm_track_stack), &stack));
	reader->tracks->start =
		SM_MIN(reader->tracks->start, sample->time - (is_wait ? SM_MIN(weight, sample->time) : 0));
	return sm_vec_push(&track->samples, (struct sm_track_sample){ sample->time, weight, stack, event });
}

static int earliest_first(const void *left, const void *right)
{
	const struct sm_track_sample *a = left, *b = right;

	return SM_COMPARE(a->time, b->time) ?: SM_COMPARE(a->event, b->event) ?: SM_COMPARE(a->stack, b->stack);
}

static int by_thread(const void *left, const void *right)
{
	const struct sm_track *a = left, *b = right;

	return SM_COMPARE(a->pid, b->pid) ?: SM_COMPARE(a->tid != a->pid, b->tid != b->pid) ?: SM_COMPARE(a->tid, b->tid) ?: SM_COMPARE(a->event, b->event);
}

/* The samples come without the frames that a report adds, such as what was waited for. */
static struct sm_error *learn_patterns(struct reader *reader)
{
	const struct sm_profile *profile = reader->report->profile;

	SM_TRY(sm_hiding_make(profile, &reader->report->opts->view, &reader->hiding));
	SM_TRY(sm_selection_make(profile, &reader->report->opts->view, &reader->selection));
	for (sm_frame_id id = 0; reader->selection.frame_matches && id < sm_intern_count(&profile->frames); id++) {
		const struct sm_frame *frame = sm_profile_frame(profile, id);

		if (reader->selection.frame_matches[id])
			SM_TRY(sm_map_put(&reader->matches, sm_key(frame->name, frame->flags & SM_FRAME_THREAD),
					  reader->selection.frame_matches[id]));
	}
	return NULL;
}

struct sm_error *sm_tracks_read(const struct sm_report *report, const char *format, struct sm_tracks *tracks)
{
	const char *input = report->profile->format ?: "this";
	SM_SCOPED(reader) reader = { report, tracks };

	if (strcmp(input, "perf.data") != 0 && strcmp(input, "perf script") != 0)
		return sm_error_new(
			SM_ERROR_USAGE,
			"%s needs samples with their times, which %s input lacks; try --format speedscope or html",
			format, input);
	tracks->start = UINT64_MAX;
	SM_TRY(learn_patterns(&reader));
	SM_TRY(report->opts->walk_samples(report->opts->timeline_source, (struct sm_sample_visitor){ take, &reader }));
	if (reader.untimed)
		return sm_error_new(
			SM_ERROR_USAGE,
			"%s needs samples with their times, and %llu have none; try --format speedscope or html",
			format, (unsigned long long)reader.untimed);
	sm_vec_each (track, &tracks->list)
		sm_vec_sort(&track->samples, earliest_first);
	sm_vec_sort(&tracks->list, by_thread);
	if (tracks->list.count || !report->view->cells.count)
		return NULL;
	return sm_warn(&report->profile->warnings, "No single sample is of what is shown, so %s is empty.", format);
}

void sm_track_name(const struct sm_tracks *tracks, const struct sm_report *report, const struct sm_track *track,
		   struct sm_buf *out)
{
	sm_buf_puts(out, sm_tracks_string(tracks, track->name));
	if (track->event != report->main_event)
		sm_buf_printf(out, " (%s)", report->profile->events.items[track->event].name);
}

uint64_t sm_track_id(const struct sm_report *report, const struct sm_track *track)
{
	return (uint64_t)SM_MAX(track->tid, 0) +
	       (track->event == report->main_event ? 0 : (track->event + 1ULL) << THREAD_ID_BITS);
}

const char *sm_track_process_name(const struct sm_tracks *tracks, const struct sm_track *track)
{
	while (track > tracks->list.items && track[-1].pid == track->pid && track->pid >= 0)
		track--;
	return sm_tracks_string(tracks, track->name);
}

struct sm_error *sm_track_interval(const struct sm_track *track, uint64_t *interval)
{
	SM_AUTO_FREE SM_VEC(uint64_t) gaps = { 0 };

	for (size_t i = 1; i < track->samples.count; i++)
		SM_TRY(sm_vec_push(&gaps, track->samples.items[i].time - track->samples.items[i - 1].time));
	sm_vec_sort(&gaps, sm_compare_u64);
	*interval = gaps.count ? SM_MAX(gaps.items[gaps.count / 2], 1) : USUAL_INTERVAL_NS;
	return NULL;
}

void sm_tracks_clear(struct sm_tracks *tracks)
{
	sm_vec_each (track, &tracks->list) {
		sm_intern_clear(&track->stacks);
		sm_vec_clear(&track->samples);
	}
	sm_vec_clear(&tracks->list);
	sm_intern_clear(&tracks->strings);
	sm_intern_clear(&tracks->frames);
}
