#include "import/perf/origin.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

enum { USUAL_MAX_STACK = 127 };

static struct sm_cursor feature(const struct sm_perf_file *file, enum sm_perf_feature which)
{
	return file->features[which].at ? file->features[which] : sm_cursor_of(NULL, 0, false);
}

/* Steps over a list of strings and returns its length. */
static uint32_t count_strings(struct sm_cursor *cur)
{
	uint32_t count = sm_cursor_u32(cur);

	for (uint32_t i = 0; i < count && !cur->failed; i++)
		sm_perf_string(cur);
	return cur->failed ? 0 : count;
}

static void read_topology(const struct sm_perf_file *file, struct sm_origin *origin)
{
	struct sm_cursor cpus = feature(file, SM_FEATURE_NRCPUS), topology = feature(file, SM_FEATURE_CPU_TOPOLOGY);

	origin->cpus = sm_cursor_u32(&cpus);
	origin->cpus_online = sm_cursor_u32(&cpus);

	/* Lists of the CPUs that share a package, then a core; ids for each CPU; then, if recent, those that share a
	 * die. */
	origin->packages = count_strings(&topology);
	origin->cores = count_strings(&topology);
	sm_cursor_take_array(&topology, origin->cpus, 8);
	origin->dies = count_strings(&topology);
	if (!origin->dies)
		origin->dies = origin->packages;
}

static void read_caps(struct sm_cursor *cur, struct sm_origin *origin)
{
	for (uint32_t count = sm_cursor_u32(cur); count && !cur->failed; count--) {
		const char *name = sm_perf_string(cur), *value = sm_perf_string(cur);

		if (!strcmp(name, "slots"))
			origin->slots = (uint32_t)strtoul(value, NULL, 0);
	}
}

static void read_pmus(const struct sm_perf_file *file, struct sm_origin *origin)
{
	struct sm_cursor core = feature(file, SM_FEATURE_CPU_PMU_CAPS), others = feature(file, SM_FEATURE_PMU_CAPS);

	read_caps(&core, origin);
	for (uint32_t count = sm_cursor_u32(&others); count && !others.failed; count--) {
		read_caps(&others, origin);
		sm_perf_string(&others);
	}
}

static struct sm_error *read_command(const struct sm_perf_file *file, struct sm_profile *profile)
{
	struct sm_cursor cur = feature(file, SM_FEATURE_CMDLINE);
	SM_SCOPED(sm_buf) command = { 0 };
	bool in_options = true;

	for (uint32_t count = sm_cursor_u32(&cur); count && !cur.failed; count--) {
		const char *word = sm_perf_string(&cur);

		in_options &= strcmp(word, "--") != 0;
		profile->origin.system_wide |=
			in_options && (!strcmp(word, "-a") || !strcmp(word, "-ag") || !strcmp(word, "--all-cpus"));
		sm_buf_printf(&command, "%s%s", command.size ? " " : "", word);
	}
	SM_TRY(sm_buf_check(&command));

	const char *text = command.data;
	SM_TRY(sm_profile_keep(profile, &text));
	profile->origin.command = text;
	return NULL;
}

static void read_clocks(const struct sm_perf_file *file, struct sm_origin *origin)
{
	struct sm_cursor clock = feature(file, SM_FEATURE_CLOCK_DATA);
	const char *rated = origin->cpu_model ? strstr(origin->cpu_model, "@ ") : NULL;

	sm_cursor_take(&clock, 8); /* version and clock id */
	origin->wall_time_ns = sm_cursor_u64(&clock);

	/* Intel's model names end in the TSC's rate. */
	double ghz = rated && sm_ends_with(rated, "GHz") ? strtod(rated + 2, NULL) : 0;
	if (ghz > 0 && ghz < 100)
		origin->tsc_hz = (uint64_t)(ghz * 1e9 + 0.5);
}

struct sm_error *sm_origin_read(const struct sm_perf_file *file, struct sm_profile *profile)
{
	struct sm_origin *origin = &profile->origin;
	const struct {
		enum sm_perf_feature feature;
		const char **text;
	} texts[] = {
		{ SM_FEATURE_HOSTNAME, &origin->hostname }, { SM_FEATURE_OSRELEASE, &origin->kernel },
		{ SM_FEATURE_ARCH, &origin->arch },	    { SM_FEATURE_CPUID, &origin->cpuid },
		{ SM_FEATURE_CPUDESC, &origin->cpu_model },
	};

	for (size_t i = 0; i < SM_COUNT(texts); i++) {
		*texts[i].text = sm_perf_feature_string(file, texts[i].feature);
		SM_TRY(sm_profile_keep(profile, texts[i].text));
	}
	sm_vec_each (event, &file->header.events)
		if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN && !event->attr.exclude_callchain_user &&
		    !sm_perf_waiting(event))
			origin->max_stack =
				event->attr.sample_max_stack ? event->attr.sample_max_stack : USUAL_MAX_STACK;
	sm_vec_each (event, &file->header.events)
		origin->was_overwritten |= event->attr.write_backward;
	read_topology(file, origin);
	read_pmus(file, origin);
	read_clocks(file, origin);
	return read_command(file, profile);
}

enum {
	TICK_NS = 10000000,	  /* files are stamped by a clock that lags by up to this */
	COARSEST_NS = 2000000000, /* what archives and some file systems round a time down to */
};

static uint64_t last_written(const struct sm_input *input)
{
	SM_SCOPED(sm_buf) path = { 0 };
	struct stat status;

	sm_buf_printf(&path, input->is_directory ? "%s/data" : "%s", input->path);
	/* A copy from a store that keeps no times is dated 0. */
	if (!strcmp(input->path, "-") || stat(sm_buf_text(&path), &status) || !S_ISREG(status.st_mode) ||
	    !status.st_mtime)
		return 0;
	return sm_timespec_ns(status.st_mtim) + (status.st_mtim.tv_nsec ? TICK_NS : COARSEST_NS);
}

struct sm_dating sm_dating_of(const struct sm_perf_file *file, const struct sm_input *input, uint64_t last_time)
{
	struct sm_cursor clock = file->features[SM_FEATURE_CLOCK_DATA], span = file->features[SM_FEATURE_SAMPLE_TIME];

	if (clock.at) {
		sm_cursor_u64(&clock); /* version and clock id */

		uint64_t wall_time = sm_cursor_u64(&clock), time = sm_cursor_u64(&clock);
		if (!clock.failed)
			return (struct sm_dating){ time, wall_time };
	}
	if (span.at) {
		sm_cursor_u64(&span); /* the first sample's time */

		uint64_t last_sample = sm_cursor_u64(&span);
		last_time = SM_MAX(last_time, last_sample < SM_OFF_CPU_SUMS_TIME ? last_sample : 0);
	}

	/* The `data` of an unfinished directory was last written at the start, and says nothing of the end. */
	bool is_stale = input->is_directory && file->segments.count > 1 && !file->features[SM_FEATURE_HOSTNAME].at;
	return is_stale ? (struct sm_dating){ 0 } : (struct sm_dating){ last_time, last_written(input) };
}
