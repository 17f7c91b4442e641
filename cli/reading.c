#include "reading.h"

#include <sys/stat.h>

#include "base/text.h"
#include "pt/itrace.h"

static struct sm_error *parse_itrace(void *field, const char *letters)
{
	struct sm_itrace checked;

	*(const char **)field = *letters ? letters : NULL;
	return *letters ? sm_itrace_parse(letters, &checked) : NULL;
}

static struct sm_error *switch_off(void *field, const char *unused)
{
	(void)unused;
	*(bool *)field = false;
	return NULL;
}

#define LOAD(field) offsetof(struct sm_load_opts, field)
const struct cli_option cli_load_options[] = {
	{ "symfs", 0, CLI_PATH, LOAD(symfs), "DIR", "look for binaries under this directory" },
	{ "kallsyms", 0, CLI_PATH, LOAD(kallsyms), "FILE", "take the kernel's symbols from this file" },
	{ "buildid-dir", 0, CLI_PATH, LOAD(build_id_dir), "DIR", "the build-id cache (default: ~/.debug)" },
	{ "no-inline", 0, CLI_FLAG, LOAD(no_inline), NULL, "leave out inlined functions" },
	{ "inline", 0, CLI_CUSTOM, LOAD(no_inline), .parse = switch_off },
	{ "no-demangle", 0, CLI_FLAG, LOAD(no_demangle), NULL, "keep C++ and Rust names mangled" },
	{ "columns", 0, CLI_LIST, LOAD(columns), "NAME,...",
	  "name the value columns of folded input, across the files in order" },
	{ "by-argument", 0, CLI_FLAG, LOAD(by_argument), NULL,
	  "self-profiles: tell regions apart by their arguments too" },
	{ "itrace", 0, CLI_CUSTOM, LOAD(itrace), "LETTERS",
	  "what to make of a processor trace, as in perf: G, L, i, g, l, b, c, r, e, s; M, f, m, t, a",
	  .optional = true, .parse = parse_itrace },
	{ "no-itrace", 0, CLI_FLAG, LOAD(no_itrace), NULL, "do not decode a processor trace" },
	{ "jobs", 0, CLI_UNSIGNED, LOAD(threads), "N", "read with this many threads (default: one for each CPU)" },
	{ NULL },
};

#define FILTER(field) offsetof(struct sm_filter, field)
const struct cli_option cli_filter_options[] = {
	{ "pid", 0, CLI_IDS, FILTER(pids), "PID,...", "keep only these processes" },
	{ "tid", 0, CLI_IDS, FILTER(tids), "TID,...", "keep only these threads" },
	{ "comms", 0, CLI_LIST, FILTER(thread_names), "NAME,...", "keep only threads with these names" },
	{ "cpu", 'C', CLI_IDS, FILTER(cpus), "LIST", "keep only these CPUs, such as 0,2-3" },
	{ "touching", 0, CLI_REPEATED, FILTER(touched), "NAME",
	  "keep only memory samples of this data and its fields, of the cache line at this address, or of this level" },
	{ "time", 0, CLI_CUSTOM, 0, "START,STOP", "keep only this span, in seconds as 'script' prints them",
	  .parse = sm_filter_parse_time },
	{ NULL },
};

static const char *const views[] = { "path",	"function", "line", "module",	 "thread", "cpu", "branch",
				     "process", "comm",	    "data", "cacheline", "level",  NULL };

static struct sm_error *parse_view(void *field, const char *name)
{
	struct sm_view_opts *view = field;
	int by = 0;

	SM_TRY(sm_text_choose(views, name, &by));
	view->by = (enum sm_by)by;
	view->by_is_chosen = true;
	return NULL;
}

#define VIEW(field) offsetof(struct sm_view_opts, field)
const struct cli_option cli_pattern_options[] = {
	{ "focus", 0, CLI_REPEATED, VIEW(focus), "PATTERN",
	  "keep only stacks with this function, or one that matches the regular expression" },
	{ "ignore", 0, CLI_REPEATED, VIEW(ignore), "PATTERN", "drop stacks with such a function" },
	{ "hide", 0, CLI_REPEATED, VIEW(hide), "PATTERN", "remove such functions, and charge their callers" },
	{ "only", 0, CLI_REPEATED, VIEW(only), "PATTERN", "remove all other functions, and charge their callers" },
	{ NULL },
};

const struct cli_option cli_view_options[] = {
	{ "by", 0, CLI_CUSTOM, 0, "VIEW", "what a row is", views, .parse = parse_view },
	{ "callers", 0, CLI_TEXT, VIEW(callers), "PATTERN", "show who calls such a function" },
	{ "bottom-up", 0, CLI_FLAG, VIEW(bottom_up), NULL,
	  "start paths at the sampled function and go towards its callers" },
	{ "merge-threads", 0, CLI_FLAG, VIEW(merge_threads), NULL, "leave thread names out of the paths" },
	{ "fold-kernel", 0, CLI_FLAG, VIEW(fold_kernel), NULL, "charge kernel frames to their user caller" },
	{ NULL },
};

#define METRIC(field) offsetof(struct sm_metric_opts, field)
const struct cli_option cli_metric_options[] = {
	{ "metric", 'm', CLI_REPEATED, METRIC(definitions), "NAME=FORMULA",
	  "define a metric in perf's formula language" },
	{ "metrics", 'M', CLI_LIST, METRIC(selected), "NAME,...",
	  "select known metrics or groups; 'stackmeter list' shows them" },
	{ "metric-path", 0, CLI_PATHS, METRIC(paths), "PATH",
	  "load vendor metrics and events from a file or directory" },
	{ NULL },
};

struct sm_error *cli_gather_inputs(sm_names *inputs, const sm_names *operands)
{
	struct stat input;

	sm_vec_each (operand, operands)
		SM_TRY(sm_vec_push(inputs, *operand));
	if (inputs->count)
		return NULL;
	/* A script's standard input is often a pipe that nobody writes to, so a perf.data that exists goes first. */
	if (!access("perf.data", F_OK))
		return sm_vec_push(inputs, "perf.data");
	if (!fstat(STDIN_FILENO, &input) && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode)))
		return sm_vec_push(inputs, "-");
	return sm_error_new(SM_ERROR_USAGE,
			    "perf.data: no such file here. Name an input, or make one: stackmeter record -- ./app");
}
