#include <math.h>

#include "base/output.h"
#include "base/text.h"
#include "stat/writers.h"
#include "terminal.h"
#include "workload.h"

#define NS_PER_MS 1000000ULL
#define REFRESH_NS (1000 * NS_PER_MS) /* between the reads that keep top-down counters precise */

enum format { FORMAT_UNSET = -1, FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV };
static const char *const format_names[] = { "table", "json", "csv", NULL };

struct arguments {
	struct sm_plan_opts plan;
	sm_names paths;
	struct sm_workload_opts workload;
	unsigned interval_ms, interval_count, timeout_ms, repeat;
	bool per_cpu, per_thread, json;
	const char *output, *separator;
	enum format format;
};

struct session {
	const struct arguments *arguments;
	const struct sm_plan *plan;
	const struct stat_writer *writer;
	struct sm_output *output;
	struct stat_printer printer;
	struct stat_figures totals, interval;
	struct sm_snapshot previous, latest;
	uint64_t started_at, previous_at;
};

#define FIELD(name) offsetof(struct arguments, name)

static const struct cli_option counting_options[] = {
	{ "event", 'e', CLI_REPEATED, FIELD(plan.events), "EVENTS", "count these, in perf's syntax" },
	{ "detailed", 'd', CLI_FLAG, FIELD(plan.detailed), NULL, "add the loads and misses of the data caches" },
	{ "metrics", 'M', CLI_LIST, FIELD(plan.selected), "NAME,...", "known metrics or groups, such as TopdownL1" },
	{ "metric", 'm', CLI_REPEATED, FIELD(plan.definitions), "NAME=FORMULA", "define a metric" },
	{ "metric-path", 0, CLI_PATHS, FIELD(paths), "PATH", "a vendor's metrics and events: a file or a directory" },
	{ "interval-print", 'I', CLI_UNSIGNED, FIELD(interval_ms), "MS", "also show the counts of every interval" },
	{ "interval-count", 0, CLI_UNSIGNED, FIELD(interval_count), "N", "stop after N intervals" },
	{ "timeout", 0, CLI_UNSIGNED, FIELD(timeout_ms), "MS", NULL },
	{ "repeat", 'r', CLI_UNSIGNED, FIELD(repeat), "N", "run the command N times; show the mean and the spread" },
	{ "per-cpu", 'A', CLI_FLAG, FIELD(per_cpu), NULL, "also show each CPU" },
	{ "no-aggr", 0, CLI_FLAG, FIELD(per_cpu), NULL, NULL },
	{ "per-thread", 0, CLI_FLAG, FIELD(per_thread), NULL, "also show each thread of -p or -t" },
	{ 0 },
};

static const struct cli_option output_options[] = {
	{ "output", 'o', CLI_PATH, FIELD(output), "FILE", "write here, in the format of its extension" },
	{ "format", 0, CLI_CHOICE, FIELD(format), "FORMAT", "table, json or csv", format_names },
	{ "field-separator", 'x', CLI_TEXT, FIELD(separator), "TEXT", "CSV with this separator" },
	{ "json-output", 'j', CLI_FLAG, FIELD(json), NULL, NULL },
	{ 0 },
};

static void session_clear(struct session *session)
{
	sm_output_free(session->output);
	stat_figures_clear(&session->totals);
	stat_figures_clear(&session->interval);
	sm_snapshot_clear(&session->previous);
	sm_snapshot_clear(&session->latest);
}

static bool watches_threads(const struct sm_target_opts *target)
{
	return target->pids.count || target->tids.count;
}

static bool watches_cpus(const struct sm_target_opts *target)
{
	return !watches_threads(target) && (target->all_cpus || target->cpus || target->cgroup);
}

static struct sm_error *check(const struct arguments *arguments, const sm_names *command)
{
	const struct sm_target_opts *target = &arguments->workload.target;

	if (!command->count && !watches_threads(target) && !watches_cpus(target))
		return sm_error_new(SM_ERROR_USAGE, "stat needs a command, or one of -p, -t, -a, -C and -G");
	if (!arguments->repeat)
		return sm_error_new(SM_ERROR_USAGE, "--repeat takes a number from 1 up");
	if (arguments->repeat > 1 && (!command->count || arguments->interval_ms || arguments->per_thread))
		return sm_error_new(SM_ERROR_USAGE,
				    "--repeat needs a command, and goes with neither -I nor --per-thread");
	if (arguments->interval_count && !arguments->interval_ms)
		return sm_error_new(SM_ERROR_USAGE, "--interval-count needs -I");
	if (!!arguments->interval_count + !!arguments->timeout_ms + (arguments->workload.duration != 0) > 1)
		return sm_error_new(SM_ERROR_USAGE, "choose one of --duration, --timeout and --interval-count");
	if (arguments->per_cpu && arguments->per_thread)
		return sm_error_new(SM_ERROR_USAGE, "choose one of --per-cpu and --per-thread");
	if (arguments->per_thread && !watches_threads(target))
		return sm_error_new(SM_ERROR_USAGE, "--per-thread needs -p or -t; for the threads of a command, use "
						    "'stackmeter run --by thread'");
	if (arguments->separator && !*arguments->separator)
		return sm_error_new(SM_ERROR_USAGE, "--field-separator must not be empty");
	return NULL;
}

static enum format choose_format(const struct arguments *arguments)
{
	const char *extension = strrchr(arguments->output ?: "", '.') ?: "";

	if (arguments->format != FORMAT_UNSET)
		return arguments->format;
	if (arguments->separator || arguments->json)
		return arguments->json ? FORMAT_JSON : FORMAT_CSV;
	return !strcasecmp(extension, ".json")	? FORMAT_JSON
	       : !strcasecmp(extension, ".csv") ? FORMAT_CSV
						: FORMAT_TABLE;
}

static void describe_subject(const struct sm_target_opts *target, const sm_names *command, struct sm_buf *out)
{
	sm_vec_each (pid, &target->pids)
		sm_buf_printf(out, "%s%s", out->size ? ", " : "process ", *pid);
	sm_vec_each (tid, &target->tids)
		sm_buf_printf(out, "%s%s", out->size ? ", " : "thread ", *tid);
	if (watches_cpus(target))
		sm_buf_printf(out, "%s%s", target->cgroup ? "cgroup " : "the whole system", target->cgroup ?: "");
	if (target->cpus)
		sm_buf_printf(out, " on CPU %s", target->cpus);
	if (out->size && command->count)
		sm_buf_puts(out, " during ");
	sm_vec_each (word, command)
		sm_buf_printf(out, "%s%s", word == command->items ? "" : " ", *word);
}

static struct sm_error *write_interval(struct session *session, const struct sm_counters *counters, uint64_t now)
{
	struct sm_snapshot spare = session->previous;

	session->interval.runs = 0;
	stat_figures_add(&session->interval, (struct sm_window){ counters, &session->previous, &session->latest,
								 .seconds = (double)(now - session->previous_at) / 1e9,
								 .user_seconds = NAN, .system_seconds = NAN });
	session->writer->interval(&session->printer, &session->interval, (double)(now - session->started_at) / 1e9);
	session->printer.intervals++;
	session->previous = session->latest;
	session->latest = spare;
	session->previous_at = now;
	return sm_output_flush(session->output);
}

static uint64_t next_interval(const struct session *session)
{
	uint64_t length = session->arguments->interval_ms * NS_PER_MS;

	/* The last interval is written when the measurement ends. */
	if (!length || !session->started_at || session->printer.intervals + 1 == session->arguments->interval_count)
		return UINT64_MAX;
	return session->previous_at + length - (session->previous_at - session->started_at) % length;
}

static int timeout_ms(const struct session *session)
{
	uint64_t now = sm_monotonic_ns();
	uint64_t next = SM_MIN(next_interval(session), session->plan->reads_often ? now + REFRESH_NS : UINT64_MAX);

	return next == UINT64_MAX ? -1 : (int)((next - SM_MIN(next, now) + NS_PER_MS - 1) / NS_PER_MS);
}

static struct sm_error *watch(struct session *session, struct sm_workload *workload, const struct sm_counters *counters)
{
	session->started_at = session->previous_at =
		sm_workload_target(workload)->enable_on_exec ? sm_monotonic_ns() : 0;
	for (;;) {
		enum sm_wake wake;

		SM_TRY(sm_workload_wait(workload, timeout_ms(session), &wake));
		if (wake == SM_WAKE_DONE)
			return NULL;
		if (wake == SM_WAKE_ENABLE) {
			SM_TRY(sm_counters_enable(counters, true));
			session->started_at = session->previous_at = sm_monotonic_ns();
			continue;
		}

		uint64_t now = sm_monotonic_ns();
		SM_TRY(sm_counters_read(counters, &session->latest));
		if (now >= next_interval(session))
			SM_TRY(write_interval(session, counters, now));
	}
}

/* With another target, the command only sets how long to count, and its own times say nothing. */
static double seconds_of(const struct arguments *arguments, struct timeval time)
{
	const struct sm_target_opts *target = &arguments->workload.target;

	return watches_threads(target) || watches_cpus(target) ? NAN : (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static struct sm_error *measure_once(struct session *session, struct sm_workload_result *result)
{
	const struct arguments *arguments = session->arguments;
	SM_SCOPED(cli_signals) signals = { 0 };
	SM_SCOPED(sm_warnings) warnings = { 0 };
	SM_AUTO(sm_workload) *workload = NULL;
	SM_AUTO(sm_counters) *counters = NULL;

	SM_TRY(cli_signals_take(&signals));
	SM_TRY(sm_workload_new(&arguments->workload, &signals.supervisor, &workload));

	struct sm_target target = *sm_workload_target(workload);
	target.cpus_matter |= arguments->per_cpu;
	SM_TRY(sm_counters_open(session->plan, &target, &counters));
	SM_TRY(stat_figures_prepare(&session->totals, counters));
	if (arguments->interval_ms)
		SM_TRY(stat_figures_prepare(&session->interval, counters));
	SM_TRY(watch(session, workload, counters));
	SM_TRY(sm_counters_enable(counters, false));

	uint64_t stopped_at = sm_monotonic_ns();
	SM_TRY(sm_counters_read(counters, &session->latest));
	SM_TRY(sm_workload_finish(workload, result, &warnings));
	cli_print_warnings(&warnings);
	if (result->interrupted && session->totals.runs) /* a part of a run would spoil the mean */
		return NULL;
	stat_figures_add(&session->totals,
			 (struct sm_window){ counters, NULL, &session->latest,
					     .seconds = (double)result->elapsed_ns / 1e9,
					     .user_seconds = seconds_of(arguments, result->usage.ru_utime),
					     .system_seconds = seconds_of(arguments, result->usage.ru_stime) });
	return arguments->interval_ms && session->started_at ? write_interval(session, counters, stopped_at) : NULL;
}

static struct sm_error *warn_of_idle_events(const struct stat_figures *totals, struct sm_warnings *warnings)
{
	sm_vec_each (event, &totals->places.items[0].events)
		if (event->present && event->share == 0)
			return sm_warn(
				warnings,
				"%s never got a counter, so it and its metrics are unknown. Count fewer events or "
				"for longer, and stop whatever else holds counters, such as the NMI watchdog.",
				stat_spec(totals, (size_t)(event - totals->places.items[0].events.items))->name);
	return NULL;
}

static struct sm_error *make_plan(const struct arguments *arguments, struct sm_host *host, struct sm_plan **plan)
{
	const struct sm_target_opts *target = &arguments->workload.target;
	struct sm_plan_opts opts = arguments->plan;

	opts.system_wide = watches_cpus(target);
	opts.some_cpus = target->cpus || target->cgroup || arguments->per_cpu;
	opts.thresholds = opts.default_metrics = true;
	SM_TRY(sm_plan_new(host, &opts, plan));
	if (!opts.events.count && !opts.selected.count && !opts.definitions.count && !host->pmus->core_count)
		return sm_warn(&(*plan)->warnings,
			       "This machine has no hardware counters, so there are no cycles or IPC.");
	return NULL;
}

static struct sm_error *run(void *untyped, const sm_names *command, int *status)
{
	static const struct stat_writer *const writers[] = { &stat_table_writer, &stat_json_writer, &stat_csv_writer };
	struct arguments *arguments = untyped;
	SM_AUTO(sm_host) *host = NULL;
	SM_AUTO(sm_plan) *plan = NULL;
	SM_SCOPED(sm_buf) subject = { 0 };

	SM_TRY(check(arguments, command));
	arguments->workload.duration +=
		(arguments->timeout_ms + (double)arguments->interval_count * arguments->interval_ms) / 1e3;
	SM_TRY(sm_host_new(sm_kernel_host(), &arguments->paths, &host));
	SM_TRY(make_plan(arguments, host, &plan));
	describe_subject(&arguments->workload.target, command, &subject);

	struct stat_figures blank = { .plan = plan,
				      .split = arguments->per_cpu      ? STAT_SPLIT_CPU
					       : arguments->per_thread ? STAT_SPLIT_THREAD
								       : STAT_SPLIT_NONE };
	SM_SCOPED(session) session = { arguments, plan, writers[choose_format(arguments)], .totals = blank,
				       .interval = blank };
	arguments->workload.argv = command->items;
	if (session.writer != &stat_table_writer && sm_is_standard_output(arguments->output))
		arguments->workload.output = SM_OUTPUT_TO_STDERR;
	SM_TRY(sm_output_open(arguments->output, &session.output));
	session.printer = (struct stat_printer){
		.out = &session.output->buf,
		.subject = sm_buf_text(&subject),
		.separator = arguments->separator ?: ",",
		.color = cli_wants_color(arguments->output),
		.metrics_only = !arguments->plan.events.count &&
				(arguments->plan.selected.count || arguments->plan.definitions.count),
	};

	struct sm_workload_result result = { 0 };
	for (unsigned i = 0; i < arguments->repeat && !result.interrupted; i++) {
		SM_TRY(measure_once(&session, &result));
		*status = *status ?: result.status;
	}
	SM_TRY(warn_of_idle_events(&session.totals, &plan->warnings));
	session.writer->totals(&session.printer, &session.totals);
	SM_TRY(sm_output_commit(session.output));
	cli_print_warnings(&plan->warnings);
	return NULL;
}

static void init(void *untyped)
{
	struct arguments *arguments = untyped;

	arguments->repeat = 1;
	arguments->format = FORMAT_UNSET;
}

const struct cli_command cli_stat = {
	.name = "stat",
	.summary = "Count events and metrics for a whole program, or by interval",
	.usage = "[OPTIONS] [--] [COMMAND...]",
	.description = "Counts events while a command runs, or for running processes, CPUs or a cgroup. With no -e, -m "
		       "or -M it counts the usual events that this machine has.\n\n"
		       "The events of a metric are counted together where they fit. Counts that had to share a counter "
		       "are scaled up, and marked. The exit status is the command's.",
	.examples = "stackmeter stat -- make\n"
		    "stackmeter stat -M TopdownL1 -- ./server --benchmark\n"
		    "stackmeter stat -r 10 -e cycles,instructions -o counts.json -- ./sort data\n"
		    "stackmeter stat -p 1234 -I 1000 -M ipc,page_faults_per_second",
	.groups = (const struct cli_group[]){ { "Counting", counting_options, 0 },
					      { "Target", cli_target_options, FIELD(workload) },
					      { "Output", output_options, 0 },
					      { 0 } },
	.arguments_size = sizeof(struct arguments),
	.takes_workload = true,
	.init = init,
	.run = run,
};
