/* Reads rustc's self-profiles and the region API's files: one, or a directory of them with a column per counter. */
#include "import/reader.h"

#include "import/selfprofile/directory.h"
#include "import/selfprofile/fill.h"
#include "import/selfprofile/walk.h"

/* The share of a counter from which the cost of the instrumentation is worth a warning. */
#define NOTABLE_OVERHEAD 0.02

/* Over the files of one counter that include the cost of their instrumentation. */
struct overhead {
	double cost, regions, spans;
};

struct loading {
	struct sm_reading *reading;
	struct sm_sample_visitor visitor;  /* set when walking */
	const struct sm_mm_file *file;	   /* the current one */
	struct sm_map processes;	   /* to the number of their counters */
	struct sm_map runs;		   /* commands to their start times */
	struct sm_map unfinished;	   /* process ids */
	SM_VEC(struct overhead) overheads; /* by event */
};

static void loading_clear(struct loading *job)
{
	sm_map_clear(&job->processes);
	sm_map_clear(&job->runs);
	sm_map_clear(&job->unfinished);
	sm_vec_clear(&job->overheads);
}

static struct sm_error *find_event(struct sm_profile *profile, const struct sm_mm_file *file, uint32_t *index)
{
	struct sm_event event = { .name = file->metadata.counter,
				  .unit = file->metadata.unit,
				  .weight = SM_WEIGHT_EXACT };

	*index = sm_profile_find_event(profile, event.name);
	if (*index == SM_NONE)
		return sm_profile_add_event(profile, event, index);
	if (strcmp(profile->events.items[*index].unit, event.unit) != 0)
		return sm_error_new(SM_ERROR_USAGE,
				    "%s: %s is in %s here but in %s in an earlier file; report them apart", file->name,
				    event.name, event.unit, profile->events.items[*index].unit);
	return NULL;
}

static struct sm_error *note_origin(struct loading *job)
{
	const struct sm_mm_metadata *metadata = &job->file->metadata;
	struct sm_profile *profile = job->reading->profile;
	uint64_t *counters, *started;

	if (!metadata->command)
		return NULL;
	SM_TRY(sm_map_slot(&job->processes, sm_hash_pair(metadata->start_time, (uint64_t)metadata->pid), &counters));
	++*counters;
	SM_TRY(sm_map_slot(&job->runs, sm_hash_bytes(metadata->command, strlen(metadata->command)), &started));
	if (*started && *started != metadata->start_time)
		SM_TRY(sm_warn(
			&profile->warnings,
			"%s: several runs of one command are added up. For one run, give each its own directory.",
			job->reading->input->name));
	*started = metadata->start_time;
	if (profile->origin.command && profile->origin.wall_time_ns <= metadata->start_time)
		return NULL;
	profile->origin.command = metadata->command;
	profile->origin.wall_time_ns = metadata->start_time;
	return sm_profile_keep(profile, &profile->origin.command);
}

static struct sm_error *note_instrumentation(struct loading *job, uint32_t event, const struct sm_mm_summary *summary)
{
	const struct sm_mm_metadata *metadata = &job->file->metadata;

	if (metadata->from_region_api && !job->file->finished)
		SM_TRY(sm_map_put(&job->unfinished, sm_key(1, (uint32_t)metadata->pid), true));
	if (!metadata->from_region_api || metadata->overhead_subtracted)
		return NULL;
	SM_TRY(sm_vec_resize(&job->overheads, job->reading->profile->events.count));

	struct overhead *overhead = &job->overheads.items[event];
	overhead->cost += (double)metadata->overhead * (double)summary->intervals;
	overhead->regions += (double)summary->intervals;
	sm_vec_each (thread, &summary->threads)
		overhead->spans += thread->first <= thread->last ? (double)(thread->last - thread->first) : 0;
	return NULL;
}

static struct sm_error *warn_of_unfinished(struct loading *job)
{
	size_t count = job->unfinished.count;

	if (!count)
		return NULL;
	return sm_warn(
		&job->reading->profile->warnings,
		"%s: %zu process%s did not finish: still running, killed, or gone by _exit() or exec(). Regions that "
		"were open, or ended after the last flush, are missing.",
		job->reading->input->name, count, count == 1 ? "" : "es");
}

static struct sm_error *warn_of_overhead(struct loading *job)
{
	struct sm_profile *profile = job->reading->profile;

	for (size_t i = 0; i < job->overheads.count; i++) {
		const struct overhead *overhead = &job->overheads.items[i];
		const struct sm_event *event = &profile->events.items[i];

		if (overhead->cost > NOTABLE_OVERHEAD * overhead->spans)
			SM_TRY(sm_warn(
				&profile->warnings,
				"%s: measuring adds about %.0f%s to %s for each region, %.0f%% of the total. Run with "
				"STACKMETER_REGION_SUBTRACT=1 to leave it out.",
				job->reading->input->name, overhead->cost / overhead->regions,
				strcmp(event->unit, "ns") ? "" : " ns", event->name,
				100 * overhead->cost / SM_MAX(overhead->spans, overhead->cost)));
	}
	return NULL;
}

static struct sm_error *load_file(struct loading *job, struct sm_input *input)
{
	struct sm_profile *profile = job->reading->profile;
	SM_AUTO(sm_mm_file) *file = NULL;
	SM_SCOPED(sm_mm_summary) summary = { 0 };
	uint32_t event;

	SM_TRY(sm_mm_file_open(input, job->reading->opts->by_argument, &file));
	job->file = file;
	if (!file->event_count && !file->metadata.command && !job->reading->input->is_directory)
		return sm_error_new(SM_ERROR_FORMAT,
				    "%s: it holds neither events nor metadata; was the process killed?", file->name);
	SM_TRY(sm_reading_require(job->reading, SM_FIELD_TID | (file->metadata.pid < 0 ? 0 : SM_FIELD_PID) |
							(file->metadata.from_region_api ? SM_FIELD_THREAD_NAME : 0)));
	SM_TRY(find_event(profile, file, &event));
	SM_TRY(note_origin(job));
	SM_TRY(sm_mm_summarise(file, &job->reading->opts->filter, job->visitor.visit, &summary));
	job->reading->filtered_out += summary.filtered_out;

	SM_TRY(sm_mm_file_warn(file, &profile->warnings));
	sm_vec_each (label, &summary.warnings)
		SM_TRY(sm_warn(&profile->warnings, "%s", sm_mm_label(file, *label)));
	SM_TRY(note_instrumentation(job, event, &summary));
	if (job->visitor.visit)
		return sm_mm_walk(file, &summary, job->visitor);
	SM_TRY(sm_mm_fill_tree(profile, event, file, &summary));
	/* The tables are in the unit of the first counter. The files of the others repeat its invocations. */
	return event ? NULL : sm_mm_fill_tables(profile, file, &summary);
}

static struct sm_error *warn_of_unequal_counters(struct loading *job)
{
	struct sm_profile *profile = job->reading->profile;
	size_t counters = profile->events.count - (sm_profile_find_event(profile, SM_MM_NO_COUNTER) != SM_NONE);
	struct sm_map_entry process;

	for (size_t at = 0; sm_map_next(&job->processes, &at, &process);)
		if (process.value < counters)
			return sm_warn(&profile->warnings,
				       "%s: its processes did not all record the same counters, so columns cover "
				       "different work and their ratios mean little. Invocations are those of %s.",
				       job->reading->input->name, profile->events.items[0].name);
	return NULL;
}

/* A file with no metadata waits for the second pass: its counter must not be the first, which has the tables. */
static struct sm_error *load_entry(struct loading *job, const char *path, bool second_pass, bool *done)
{
	SM_AUTO(sm_input) *input = NULL;
	SM_AUTO(sm_mm_file) *file = NULL;

	SM_TRY(sm_selfprofile_open_entry(path, &input));
	if (!input->head_size) {
		*done = true;
		return sm_warn(&job->reading->profile->warnings, "%s: it is empty, and left out.", path);
	}
	if (!second_pass && !job->reading->profile->events.count) {
		SM_TRY(sm_mm_file_open(input, false, &file));
		if (!file->metadata.command)
			return NULL;
	}
	*done = true;
	return load_file(job, input);
}

static struct sm_error *load_directory(struct loading *job)
{
	SM_SCOPED(sm_selfprofile_list) list = { 0 };

	SM_TRY(sm_selfprofile_list_directory(&list, job->reading->input->path));

	SM_AUTO_FREE bool *done = calloc(list.entries.count + 1, sizeof(*done));
	SM_TRY_ALLOC(done);
	for (size_t pass = 0, loaded = 0; pass < 2; pass++) {
		for (size_t i = 0; i < list.entries.count; i++) {
			if (done[i])
				continue;
			SM_TRY(load_entry(job, list.entries.items[i].path, pass, &done[i]));
			sm_reading_progress(job->reading, loaded += done[i], list.entries.count);
		}
	}
	if (!job->reading->profile->events.count)
		return sm_error_new(SM_ERROR_FORMAT, "%s: its .mm_profdata files are all empty",
				    job->reading->input->name);
	return warn_of_unequal_counters(job);
}

static struct sm_error *walk(struct sm_reading *reading, struct sm_sample_visitor visitor)
{
	SM_SCOPED(loading) job = { .reading = reading, .visitor = visitor };

	SM_TRY(reading->input->is_directory ? load_directory(&job) : load_file(&job, reading->input));
	SM_TRY(warn_of_unfinished(&job));
	return warn_of_overhead(&job);
}

static struct sm_error *load(struct sm_reading *reading)
{
	return walk(reading, (struct sm_sample_visitor){ 0 });
}

static bool recognise(const struct sm_input *input)
{
	if (!input->is_directory)
		return sm_mm_recognise(input);

	SM_SCOPED(sm_selfprofile_list) list = { 0 };
	SM_AUTO(sm_error) *shortage = sm_file_optional(sm_selfprofile_list_directory(&list, input->path));
	return shortage || list.entries.count; /* loading will tell of a shortage */
}

const struct sm_reader sm_reader_selfprofile = {
	.name = "selfprofile", .recognise = recognise, .load = load, .walk = walk
};
