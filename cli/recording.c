#include "recording.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>

#include "pmu/count/plan.h"
#include "record/recorder.h"
#include "terminal.h"

enum { HIGHEST_ZSTD_LEVEL = 22 };
#define LARGEST_BUFFER (1ULL << 32)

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

static struct sm_error *parse_frequency(void *field, const char *value)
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

static struct sm_error *parse_branches(void *field, const char *value)
{
	return sm_branch_filter_parse(value, field);
}

/* Pages, or bytes with a unit. */
static struct sm_error *parse_buffer(void *field, const char *value)
{
	static const char units[] = "BKMG";
	char *end;
	uint64_t number = strtoull(value, &end, 10);
	const char *unit = *end ? strchr(units, toupper((uint8_t)*end)) : NULL;
	uint64_t each = unit ? 1ULL << 10 * (unit - units) : (uint64_t)getpagesize();

	if (!isdigit((uint8_t)*value) || end[!!unit] || !number || number > LARGEST_BUFFER / each)
		return sm_error_new(SM_ERROR_USAGE, "'%s' is neither a number of pages nor a size such as 8M, up to 4G",
				    value);
	*(uint64_t *)field = number * each;
	return NULL;
}

static struct sm_error *parse_buffers(void *field, const char *value)
{
	struct sm_record_opts *opts = field;
	SM_AUTO_FREE char *copy = strdup(value);
	char *rest = copy;

	SM_TRY_ALLOC(copy);
	const char *data = strsep(&rest, ",");
	if (*data || !rest)
		SM_TRY(parse_buffer(&opts->buffer_size, data));
	return rest ? parse_buffer(&opts->aux_size, rest) : NULL;
}

/* Bytes, with or without a unit. */
static struct sm_error *parse_bytes(uint64_t *bytes, const char *value)
{
	return value[strspn(value, "0123456789")] ? parse_buffer(bytes, value) : parse_positive(bytes, value);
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
	return opts->snapshot_size > LARGEST_BUFFER ? sm_error_new(SM_ERROR_USAGE, "the largest is 4G") : NULL;
}

static struct sm_error *parse_level(void *field, const char *value)
{
	uint64_t level = 1;

	if (*value)
		SM_TRY(cli_parse_u64(value, &level));
	if (level > HIGHEST_ZSTD_LEVEL)
		return sm_error_new(SM_ERROR_USAGE, "the highest level is %d", HIGHEST_ZSTD_LEVEL);
	*(int *)field = (int)level;
	return NULL;
}

#define FIELD(name) offsetof(struct cli_recording, name)

static const char *const samplings[] = { "auto", "independent", "leader", NULL };
static const char *const call_graphs[] = { "fp", "dwarf", "lbr", "none", NULL };

const struct cli_option cli_recording_options[] = {
	{ "event", 'e', CLI_REPEATED, FIELD(record.events), "EVENTS",
	  "events in perf's syntax (default: those for IPC and miss rates)" },
	{ "freq", 'F', CLI_CUSTOM, FIELD(record.frequency), "HZ", "samples a second of each event, on average, or max",
	  .parse = parse_frequency },
	{ "count", 'c', CLI_CUSTOM, FIELD(record.period), "N",
	  "sample every Nth event instead; this can alias with loops", .parse = parse_positive },
	{ "sampling", 0, CLI_CHOICE, FIELD(record.sampling), "MODE",
	  "each event on its own, or all read when a leader samples", samplings },
	{ "call-graph", 0, CLI_CUSTOM, FIELD(record.stacks), "KIND",
	  "how stacks are found; also fp,DEPTH and dwarf,BYTES", call_graphs, .parse = parse_stacks },
	{ "stacks", 'g', CLI_CUSTOM, 0, NULL, NULL, .parse = cli_recorded_anyway },
	{ "sample-cpu", 0, CLI_CUSTOM, 0, NULL, NULL, .parse = cli_recorded_anyway },
	{ "clockid", 'k', CLI_CUSTOM, 0, "CLOCK", NULL, .parse = parse_clock },
	{ "branch-any", 'b', CLI_CUSTOM, FIELD(record.branch_filter), NULL,
	  "record the last taken branches with each sample", .parse = parse_branches },
	{ "branch-filter", 'j', CLI_CUSTOM, FIELD(record.branch_filter), "KINDS",
	  "only such branches, as in any_call,u", .parse = parse_branches },
	{ "all-user", 0, CLI_FLAG, FIELD(record.user_only), NULL, "leave out the kernel" },
	{ "mmap-pages", 0, CLI_CUSTOM, FIELD(record), "SIZE[,AUX]", "each CPU's buffer, in pages or as in 8M",
	  .parse = parse_buffers },
	{ "snapshot", 'S', CLI_CUSTOM, FIELD(record), "[e]SIZE",
	  "intel_pt//: keep only the newest trace, and save it on SIGUSR2; with e, also at the end", .optional = true,
	  .parse = parse_snapshot },
	{ "aux-sample", 0, CLI_CUSTOM, FIELD(record.aux_sample_size), "SIZE",
	  "intel_pt//: put the newest trace into each sample, and keep no other (default: 4K)", .optional = true,
	  .parse = parse_aux_sample },
	{ "kcore", 0, CLI_FLAG, FIELD(record.kcore), NULL,
	  "write a directory that also holds the kernel's code, to decode a trace of it" },
	{ "compression-level", 'z', CLI_CUSTOM, FIELD(record.zstd_level), "LEVEL",
	  "compress with zstd (default level: 1)", .optional = true, .parse = parse_level },
	{ "no-buildid-cache", 'N', CLI_FLAG, FIELD(record.no_cache), NULL, "copy no binaries to ~/.debug" },
	{ "bundle", 0, CLI_FLAG, FIELD(record.bundle), NULL,
	  "copy the binaries beside the recording, for another machine" },
	{ "quiet", 'q', CLI_FLAG, FIELD(quiet), NULL, "print only warnings and errors" },
	{ 0 },
};

struct session {
	struct sm_host *host;
	struct sm_record_opts opts;
	struct sm_record_request request;
	struct sm_warnings notes;
	size_t notes_printed;
	struct cli_workload *workload;
	struct sm_recorder *recorder;
};

static void session_clear(struct session *session)
{
	sm_recorder_free(session->recorder);
	cli_workload_free(session->workload);
	sm_vec_clear(&session->request.metric_events);
	sm_warnings_clear(&session->notes);
	sm_host_free(session->host);
}

static struct sm_error *print_notes(struct session *session, const struct cli_record_job *job)
{
	struct sm_warnings *said = job->said;

	for (; session->notes_printed < session->notes.texts.count; session->notes_printed++) {
		const char *text = session->notes.texts.items[session->notes_printed];
		size_t known = said ? said->texts.count : 0;

		if (said)
			SM_TRY(sm_warn(said, "%s", text));
		if (!said || (said->texts.count > known && !job->is_silent))
			cli_say("warning", "%s", text);
	}
	return NULL;
}

static struct sm_error *add_metric_events(struct session *session, const struct sm_metric_opts *metrics)
{
	struct sm_plan_opts wanted = { .events = session->opts.events,
				       .definitions = metrics->definitions,
				       .selected = metrics->selected };

	session->request.has_metrics = metrics->definitions.count || metrics->selected.count;
	if (!session->request.has_metrics)
		return NULL;
	return sm_plan_recording(session->host, &wanted, &session->notes, &session->request.metric_events);
}

static volatile sig_atomic_t wants_snapshot;

static void ask_for_snapshot(int signal)
{
	(void)signal;
	wants_snapshot = 1;
}

static struct sm_error *prepare(struct session *session, const struct cli_recording *recording,
				const struct cli_record_job *job)
{
	session->opts = recording->record;
	session->opts.cache_deleted_only = job->is_temporary;
	session->opts.is_reported = job->is_reported;
	if (job->is_temporary && session->opts.bundle)
		return sm_error_new(SM_ERROR_USAGE, "--bundle needs a recording that is kept");
	if (job->is_temporary && session->opts.kcore)
		return sm_error_new(SM_ERROR_USAGE, "--kcore needs a recording that is kept");
	SM_TRY(sm_host_new(sm_kernel_host(), job->metrics ? &job->metrics->paths : NULL, &session->host));
	session->request = (struct sm_record_request){ .pmus = session->host->pmus,
						       .resolver = &session->host->resolver,
						       .opts = &session->opts,
						       .notes = &session->notes };
	if (job->metrics)
		SM_TRY(add_metric_events(session, job->metrics));
	SM_TRY(cli_workload_new(&recording->target, job->argv, job->output, &session->workload));
	session->request.program = job->argv ? job->argv[0] : NULL;
	session->request.target = cli_workload_target(session->workload);
	/* After the fork, so that the command keeps its own handling. */
	if (session->opts.snapshot)
		sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = ask_for_snapshot, .sa_flags = SA_RESTART }, NULL);
	return sm_recorder_new(&session->request, job->path, &session->recorder);
}

/* Lets the command start; if it cannot, an earlier recording stays as it is. */
static struct sm_error *begin(struct session *session, enum cli_wake *wake)
{
	SM_TRY(cli_workload_wait(session->workload, 0, wake));
	if (*wake == CLI_WAKE_ENABLE) {
		sm_recorder_enable(session->recorder);
		SM_TRY(cli_workload_wait(session->workload, 0, wake));
	}
	return sm_recorder_publish(session->recorder);
}

static struct sm_error *follow(struct session *session, enum cli_wake wake)
{
	while (wake != CLI_WAKE_DONE) {
		if (wake == CLI_WAKE_ENABLE)
			sm_recorder_enable(session->recorder);
		SM_TRY(sm_recorder_work(session->recorder, cli_workload_fd(session->workload)));
		if (wants_snapshot) {
			wants_snapshot = 0;
			SM_TRY(sm_recorder_snapshot(session->recorder));
		}
		SM_TRY(cli_workload_wait(session->workload, 0, &wake));
	}
	return NULL;
}

static void print_summary(const struct sm_record_summary *summary, const char *path)
{
	SM_SCOPED(sm_buf) more = { 0 };

	if (summary->discarded)
		sm_buf_printf(&more, "; the kernel discarded %" PRIu64, summary->discarded);
	cli_say(NULL, "wrote %" PRIu64 " samples (%.1f MB) to %s%s", summary->samples, (double)summary->bytes / 1e6,
		strcmp(path, "-") ? path : "standard output", sm_buf_text(&more));
}

struct sm_error *cli_record_to_file(const struct cli_recording *recording, const struct cli_record_job *job,
				    struct cli_workload_result *result)
{
	SM_SCOPED(session) session = { 0 };
	struct sm_record_summary summary = { 0 };
	enum cli_wake wake;

	SM_TRY(prepare(&session, recording, job));
	SM_TRY(print_notes(&session, job));
	if (!recording->quiet && !(job->argv && job->argv[0]) && recording->target.duration == 0)
		cli_say(NULL, "recording; Ctrl-C stops");
	SM_TRY(begin(&session, &wake));

	SM_AUTO(sm_error) *stopped = follow(&session, wake);
	SM_AUTO(sm_error) *unfinished = sm_recorder_finish(session.recorder, &summary);
	cli_workload_finish(session.workload, result);
	SM_TRY(print_notes(&session, job));
	if (stopped || unfinished)
		return unfinished ? SM_TAKE(unfinished) : SM_TAKE(stopped);
	if (result->signal && !result->interrupted)
		cli_say("warning", "the command was killed by signal %d (%s)", result->signal,
			strsignal(result->signal));
	if (summary.living_processes && result->ended_by_itself && session.request.target->kind == SM_TARGET_COMMAND)
		cli_say("warning",
			"the recording ended with the command, which left %zu %s running; to record %s, keep the "
			"command in the foreground, have it wait, or attach with -p",
			summary.living_processes, summary.living_processes > 1 ? "processes" : "process",
			summary.living_processes > 1 ? "them" : "it");
	if (!recording->quiet && !job->is_temporary)
		print_summary(&summary, job->path);
	return NULL;
}
