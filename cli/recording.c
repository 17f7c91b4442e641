#include "recording.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/output.h"
#include "terminal.h"

/* Such as 4000, 4k or 2M. */
static struct sm_error *parse_positive(void *field, const char *value)
{
	size_t length = strlen(value);
	int last = length > 1 ? tolower((uint8_t)value[length - 1]) : 0;
	uint64_t factor = last == 'k' ? 1000 : last == 'm' ? 1000000 : 1, number;
	SM_AUTO_FREE char *digits = strndup(value, length - (factor > 1));

	SM_TRY_ALLOC(digits);
	SM_TRY(cli_parse_u64(digits, &number));
	if (__builtin_mul_overflow(number, factor, (uint64_t *)field))
		return sm_error_new(SM_ERROR_USAGE, "%s is too large", value);
	return number ? NULL : sm_error_new(SM_ERROR_USAGE, "it must be at least 1");
}

struct sm_error *cli_parse_frequency(void *field, const char *value)
{
	*(uint64_t *)field = UINT64_MAX;
	return strcasecmp(value, "max") ? parse_positive(field, value) : NULL;
}

static struct sm_error *parse_stacks(void *field, const char *value)
{
	return sm_stack_opts_parse(value, field);
}

static struct sm_error *parse_clock(void *field, const char *value)
{
	(void)field;
	if (!strcasecmp(value, "mono") || !strcasecmp(value, "monotonic") || !strcasecmp(value, "CLOCK_MONOTONIC") ||
	    !strcmp(value, "1"))
		return NULL;
	return sm_error_new(SM_ERROR_USAGE, "times are always those of CLOCK_MONOTONIC, not '%s'", value);
}

struct sm_error *cli_recorded_anyway(void *field, const char *value)
{
	(void)field;
	(void)value;
	return NULL;
}

static struct sm_error *with_waiting(void *field, const char *unused)
{
	(void)unused;
	*(enum sm_off_cpu *)field = SM_OFF_CPU_ON;
	return NULL;
}

static struct sm_error *without_waiting(void *field, const char *unused)
{
	(void)unused;
	*(enum sm_off_cpu *)field = SM_OFF_CPU_OFF;
	return NULL;
}

static struct sm_error *parse_branches(void *field, const char *value)
{
	return sm_branch_filter_parse(value, field);
}

/* Bytes, with or without a unit. */
static struct sm_error *parse_bytes(uint64_t *bytes, const char *value)
{
	return value[strspn(value, "0123456789")] ? sm_record_parse_size(bytes, value) : parse_positive(bytes, value);
}

static struct sm_error *parse_aux_sample(void *field, const char *value)
{
	*(uint64_t *)field = SM_USUAL_AUX_SAMPLE;
	return *value ? parse_bytes(field, value) : NULL;
}

static struct sm_error *parse_snapshot(void *field, const char *value)
{
	struct sm_record_opts *opts = field;

	opts->snapshot = true;
	opts->snapshot_at_end = *value == 'e';
	value += opts->snapshot_at_end;
	if (*value)
		SM_TRY(parse_bytes(&opts->snapshot_size, value));
	return opts->snapshot_size > SM_LARGEST_BUFFER ? sm_error_new(SM_ERROR_USAGE, "the largest is 4G") : NULL;
}

static struct sm_error *parse_level(void *field, const char *value)
{
	uint64_t level = 1;

	if (*value)
		SM_TRY(cli_parse_u64(value, &level));
	if (level > SM_HIGHEST_ZSTD_LEVEL)
		return sm_error_new(SM_ERROR_USAGE, "the highest level is %d", SM_HIGHEST_ZSTD_LEVEL);
	*(int *)field = (int)level;
	return NULL;
}

#define FIELD(name) offsetof(struct cli_recording, name)

static const char *const call_graphs[] = { "auto", "fp", "dwarf", "lbr", "none", NULL };

const struct cli_option cli_recording_options[] = {
	{ "event", 'e', CLI_REPEATED, FIELD(job.opts.events), "EVENTS",
	  "events in perf's syntax (default: those for IPC and miss rates)" },
	{ "freq", 'F', CLI_CUSTOM, FIELD(job.opts.frequency), "HZ",
	  "samples a second of each event, on average, or max", .parse = cli_parse_frequency },
	{ "count", 'c', CLI_CUSTOM, FIELD(job.opts.period), "N",
	  "sample every Nth event instead; this can alias with loops", .parse = parse_positive },
	{ "sampling", 0, CLI_CHOICE, FIELD(job.opts.sampling), "MODE",
	  "each event on its own, or all read when a leader samples", sm_sampling_names },
	{ "call-graph", 0, CLI_CUSTOM, FIELD(job.opts.stacks), "KIND",
	  "how stacks are found (default: auto); also auto,BYTES, fp,DEPTH and dwarf,BYTES", call_graphs,
	  .parse = parse_stacks },
	{ "stacks", 'g', CLI_CUSTOM, 0, NULL, NULL, .parse = cli_recorded_anyway },
	{ "sample-cpu", 0, CLI_CUSTOM, 0, NULL, NULL, .parse = cli_recorded_anyway },
	{ "clockid", 'k', CLI_CUSTOM, 0, "CLOCK", NULL, .parse = parse_clock },
	{ "branch-any", 'b', CLI_CUSTOM, FIELD(job.opts.branch_filter), NULL,
	  "record the last taken branches with each sample", .parse = parse_branches },
	{ "branch-filter", 'j', CLI_CUSTOM, FIELD(job.opts.branch_filter), "KINDS",
	  "only such branches, as in any_call,u", .parse = parse_branches },
	{ "mem", 0, CLI_FLAG, FIELD(job.opts.memory), NULL,
	  "sample loads and stores with their data: by PEBS, IBS or SPE, or else page faults" },
	{ "off-cpu", 0, CLI_CUSTOM, FIELD(job.opts.off_cpu), NULL,
	  "record waiting too, as off-cpu and runqueue (the default without -e)", .parse = with_waiting },
	{ "no-off-cpu", 0, CLI_CUSTOM, FIELD(job.opts.off_cpu), NULL, "do not record waiting",
	  .parse = without_waiting },
	{ "all-user", 0, CLI_FLAG, FIELD(job.opts.user_only), NULL, "leave out the kernel" },
	{ "mmap-pages", 0, CLI_CUSTOM, FIELD(job.opts), "SIZE[,AUX]", "each CPU's buffer, in pages or as in 8M",
	  .parse = sm_record_parse_buffers },
	{ "snapshot", 'S', CLI_CUSTOM, FIELD(job.opts), "[e]SIZE",
	  "intel_pt//: keep only the newest trace, and save it on SIGUSR2; with e, also at the end", .optional = true,
	  .parse = parse_snapshot },
	{ "aux-sample", 0, CLI_CUSTOM, FIELD(job.opts.aux_sample_size), "SIZE",
	  "intel_pt//: put the newest trace into each sample, and keep no other (default: 4K)", .optional = true,
	  .parse = parse_aux_sample },
	{ "kcore", 0, CLI_FLAG, FIELD(job.opts.kcore), NULL,
	  "write a directory that also holds the kernel's code, to decode a trace of it" },
	{ "compression-level", 'z', CLI_CUSTOM, FIELD(job.opts.zstd_level), "LEVEL",
	  "compress with zstd (default level: 1)", .optional = true, .parse = parse_level },
	{ "no-buildid-cache", 'N', CLI_FLAG, FIELD(job.opts.no_cache), NULL, "copy no binaries to ~/.debug" },
	{ "bundle", 0, CLI_FLAG, FIELD(job.opts.bundle), NULL,
	  "copy the binaries beside the recording, for another machine" },
	{ "no-runtime-setup", 0, CLI_FLAG, FIELD(job.no_runtime_setup), NULL,
	  "do not switch on the perf maps of node, Java, .NET and Python" },
	{ "quiet", 'q', CLI_FLAG, FIELD(quiet), NULL, "print only warnings and errors" },
	{ 0 },
};

static struct sm_error *print_notes(const struct cli_recording *recording, const struct sm_warnings *notes,
				    struct sm_warnings *held, size_t *printed)
{
	struct sm_warnings *said = recording->said;

	for (; *printed < notes->texts.count; ++*printed) {
		const char *text = notes->texts.items[*printed];
		size_t known = said ? said->texts.count : 0;

		if (said)
			SM_TRY(sm_warn(said, "%s", text));
		if (held)
			SM_TRY(sm_warn(held, "%s", text));
		else if (!said || (said->texts.count > known && !recording->is_silent))
			cli_say("warning", "%s", text);
	}
	return NULL;
}

static volatile sig_atomic_t wants_snapshot;

static void ask_for_snapshot(int signal)
{
	(void)signal;
	wants_snapshot = 1;
}

static void print_summary(const struct sm_record_summary *summary, const char *path)
{
	SM_SCOPED(sm_buf) more = { 0 };

	if (summary->discarded)
		sm_buf_printf(&more, "; the kernel discarded %" PRIu64, summary->discarded);
	cli_say(NULL, "wrote %" PRIu64 " samples (%.1f MB) to %s%s", summary->samples, (double)summary->bytes / 1e6,
		strcmp(path, "-") ? path : "standard output", sm_buf_text(&more));
}

/* A comparison says it once, even though it is quiet otherwise, as its runs may be slower for it. */
static struct sm_error *print_setup(const struct cli_recording *recording, const struct sm_buf *line)
{
	struct sm_warnings *said = recording->said;
	size_t known = said ? said->texts.count : 0;

	if (line->size && said)
		SM_TRY(sm_warn(said, "%s", line->data));
	if (line->size && (said ? said->texts.count > known && !recording->is_silent : !recording->quiet))
		cli_say(NULL, "%s; --no-runtime-setup leaves the command as it is", line->data);
	return NULL;
}

struct sm_error *cli_record_to_file(const struct cli_recording *recording, struct sm_workload_result *result)
{
	const struct sm_record_job *job = &recording->job;
	SM_SCOPED(cli_signals) signals = { 0 };
	SM_SCOPED(sm_record_session) session = { 0 };
	SM_SCOPED(sm_warnings) about_command = { 0 };
	struct cli_held *held = recording->held;
	size_t printed = 0;

	SM_TRY(cli_signals_take(&signals));
	SM_TRY(sm_record_open(job, &signals.supervisor, &session));
	/* After the fork, so that the command keeps its own handling. */
	if (job->opts.snapshot)
		sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = ask_for_snapshot, .sa_flags = SA_RESTART }, NULL);
	SM_TRY(print_notes(recording, &session.notes, held ? &held->fallbacks : NULL, &printed));
	if (!recording->quiet && !session.request.program && job->workload.duration == 0)
		cli_say(NULL, "recording; Ctrl-C stops");

	SM_AUTO(sm_error) *error = sm_record_run(&session, &wants_snapshot, result, &about_command);
	if (held)
		SM_TRY(print_notes(recording, &about_command, &held->troubles, &(size_t){ 0 }));
	SM_TRY(print_notes(recording, &session.notes, held ? &held->troubles : NULL, &printed));
	if (!held)
		cli_print_warnings(&about_command);
	if (recording->lines_said)
		*recording->lines_said = !!session.runtimes.switched_on.size + !job->opts.is_temporary;
	SM_TRY(print_setup(recording, &session.runtimes.switched_on));
	if (!error && !recording->quiet && !job->opts.is_temporary)
		print_summary(&session.summary, job->path);
	return SM_TAKE(error);
}

/* Opening a FIFO would use up its reader. */
struct sm_error *cli_check_writable(const char *path)
{
	SM_AUTO(sm_output) *trial = NULL;
	struct stat status;

	return !path || (!stat(path, &status) && S_ISFIFO(status.st_mode)) ? NULL : sm_output_open(path, &trial);
}

bool cli_is_build(const sm_names *operands)
{
	static const char *const tools[] = { "make", "ninja", "cmake", "meson", "cargo", "bazel", "mvn", "gradle" };

	for (size_t i = 0; operands->count && i < SM_COUNT(tools); i++)
		if (!strcmp(sm_basename(operands->items[0]), tools[i]))
			return true;
	return false;
}
