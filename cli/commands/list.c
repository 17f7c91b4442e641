#include <fnmatch.h>

#include "base/json.h"
#include "base/output.h"
#include "base/text.h"
#include "options.h"
#include "pmu/count/survey.h"
#include "terminal.h"

enum { NAME_WIDTH = 32, INDENT = 6, FEW_ENOUGH_FOR_DETAILS = 12 };
enum format { FORMAT_UNSET = -1, FORMAT_TABLE, FORMAT_JSON };
static const char *const format_names[] = { "table", "json", NULL };

struct arguments {
	sm_names paths;
	bool available, details, json;
	const char *output;
	enum format format;
};

struct listing {
	struct sm_survey survey;
	sm_names patterns;
	const char *kind; /* of events, or NULL for all */
	struct sm_buf *out;
	size_t width;
	bool color, details;
};

#define FIELD(name) offsetof(struct arguments, name)

static const struct cli_option options[] = {
	{ "available", 0, CLI_FLAG, FIELD(available), NULL, "only what you can count on this machine" },
	{ "details", 'v', CLI_FLAG, FIELD(details), NULL,
	  "show encodings, thresholds and obstacles, even in a long list" },
	{ "metric-path", 0, CLI_PATHS, FIELD(paths), "PATH", "a vendor's metrics and events: a file or a directory" },
	{ "output", 'o', CLI_PATH, FIELD(output), "FILE", "write here, in the format of its extension" },
	{ "format", 0, CLI_CHOICE, FIELD(format), "FORMAT", "table or json", format_names },
	{ "json", 'j', CLI_FLAG, FIELD(json), NULL, NULL },
	{ 0 },
};

static void listing_clear(struct listing *listing)
{
	sm_survey_clear(&listing->survey);
	sm_vec_clear(&listing->patterns);
}

static bool matches(const char *pattern, const char *name, const char *const *texts)
{
	if (strpbrk(pattern, "*?["))
		return !fnmatch(pattern, name, FNM_CASEFOLD);
	for (; *texts; texts++)
		if (strcasestr(*texts, pattern))
			return true;
	return strcasestr(name, pattern);
}

/* For an event, the first of the texts to search is its kind. */
static bool is_wanted(void *context, const char *name, const char *const *texts)
{
	const struct listing *listing = context;
	bool wanted = !listing->patterns.count;

	sm_vec_each (pattern, &listing->patterns)
		wanted |= matches(*pattern, name, texts);
	return wanted && (!listing->kind || !strcmp(listing->kind, texts[0]));
}

static struct sm_error *read_operands(struct listing *listing, const sm_names *operands, struct sm_survey_opts *opts)
{
	static const char *const kinds[] = { "hardware;hw", "software;sw", "tracepoint;tracepoints", "pmu", "vendor" };
	static const char *const kind_names[] = { "hardware", "software", "tracepoint", "pmu", "vendor" };
	const char *first = operands->count ? operands->items[0] : "";

	*opts = (struct sm_survey_opts){ .wanted = is_wanted, .context = listing };
	for (size_t i = 0; i < SM_COUNT(kinds); i++)
		if (sm_groups_contain(kinds[i], first))
			listing->kind = kind_names[i];
	opts->metrics = sm_groups_contain("metric;metrics;metricgroup;metricgroups", first);
	opts->events = listing->kind || sm_groups_contain("event;events", first);
	for (size_t i = opts->metrics || opts->events; i < operands->count; i++)
		SM_TRY(sm_vec_push(&listing->patterns, operands->items[i]));
	if (!opts->metrics && !opts->events)
		opts->metrics = opts->events = true;
	opts->tracepoints = listing->patterns.count || listing->kind;
	return NULL;
}

static void keep_available(struct sm_survey *survey)
{
	size_t events = 0, metrics = 0;

	sm_vec_each (event, &survey->events)
		if (!event->obstacle)
			survey->events.items[events++] = *event;
	sm_vec_each (metric, &survey->metrics)
		if (!metric->obstacle)
			survey->metrics.items[metrics++] = *metric;
	survey->events.count = events;
	survey->metrics.count = metrics;
}

/* A vendor's descriptions name many other metrics, so the one that was asked for by name would get lost. */
static void keep_named_metrics(struct listing *listing)
{
	size_t kept = 0;

	sm_vec_each (metric, &listing->survey.metrics)
		if (listing->patterns.count == 1 && !strcasecmp(metric->def->name, listing->patterns.items[0]))
			listing->survey.metrics.items[kept++] = *metric;
	listing->survey.metrics.count = kept ?: listing->survey.metrics.count;
}

static void begin_entry(struct sm_json *json, const char *name, const char *pmu, const char *obstacle)
{
	sm_json_begin_line(json);
	sm_json_string(json, "name", name);
	sm_json_string(json, "pmu", pmu);
	sm_json_bool(json, "available", !obstacle);
	sm_json_string(json, "reason", obstacle);
}

static void write_json_metric(struct sm_json *json, const struct sm_surveyed_metric *metric)
{
	const struct sm_metric_def *def = metric->def;
	SM_AUTO_FREE char *groups = strdup(def->groups);

	begin_entry(json, def->name, def->pmu, metric->obstacle);
	sm_json_bool(json, "system_wide_only", metric->needs_system_wide);
	sm_json_string(json, "expr", def->expr);
	sm_json_string(json, "description", def->description);
	sm_json_double(json, "scale", def->scale);
	sm_json_string(json, "unit", def->unit);
	sm_json_string(json, "threshold", def->threshold);
	sm_json_string(json, "file", def->file);
	sm_json_begin_array(json, "groups");
	json->out->failed |= !groups;
	for (char *group, *rest = groups; (group = strsep(&rest, ";"));)
		if (*group)
			sm_json_string(json, NULL, group);
	sm_json_end_array(json);
	sm_json_begin_array(json, "events");
	for (size_t i = 0; i < metric->input_count; i++) {
		sm_json_begin_object(json, NULL);
		sm_json_string(json, "name", metric->inputs[i].name);
		sm_json_string(json, "encoding", metric->inputs[i].encoding);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
	sm_json_end_object(json);
}

static void write_json(const struct listing *listing)
{
	struct sm_json json = { .out = listing->out };

	sm_json_begin_object(&json, NULL);
	sm_json_unsigned(&json, "schema", 1);
	sm_json_begin_array(&json, "events");
	sm_vec_each (event, &listing->survey.events) {
		begin_entry(&json, event->name, event->pmu, event->obstacle);
		sm_json_string(&json, "alias", event->alias);
		sm_json_string(&json, "kind", event->kind);
		sm_json_string(&json, "encoding", event->encoding);
		sm_json_string(&json, "description", event->description);
		sm_json_end_object(&json);
	}
	sm_json_end_array(&json);
	sm_json_begin_array(&json, "metrics");
	sm_vec_each (metric, &listing->survey.metrics)
		write_json_metric(&json, metric);
	sm_json_end_array(&json);
	sm_json_end_document(&json);
}

/* Writes an indented paragraph, broken at spaces. */
static void put_wrapped(const struct listing *listing, const char *label, const char *text)
{
	SM_SCOPED(sm_buf) printable = { 0 };
	size_t column = INDENT + strlen(label);

	if (!text || !*text)
		return;
	sm_text_printable(&printable, text);
	sm_buf_printf(listing->out, "%*s%s", INDENT, "", label);
	for (const char *word = sm_buf_text(&printable); *word; word += strspn(word, " ")) {
		size_t length = strcspn(word, " ");

		if (word != printable.data && column + 1 + length > listing->width) {
			column = INDENT + strlen(label);
			sm_buf_printf(listing->out, "\n%*s", (int)column, "");
		} else if (word != printable.data) {
			sm_buf_putc(listing->out, ' ');
			column++;
		}
		sm_buf_add(listing->out, word, length);
		column += length;
		word += length;
	}
	sm_buf_putc(listing->out, '\n');
}

static void put_title(const struct listing *listing, const char *name, const char *obstacle, const char *const *tags)
{
	struct sm_buf *out = listing->out;
	size_t used = sm_text_width(name);

	sm_buf_puts(out, !listing->color ? "  " : obstacle ? "  \033[2m" : "  \033[1m");
	sm_text_printable(out, name);
	sm_buf_puts(out, listing->color ? "\033[0m" : "");
	sm_buf_repeat(out, ' ', NAME_WIDTH - SM_MIN(used, NAME_WIDTH - 2));
	sm_buf_puts(out, obstacle ? "[not available" : "[available");
	if (obstacle && strstr(obstacle, " privilege"))
		sm_buf_puts(out, " without privilege");
	for (; *tags; tags++) {
		sm_buf_puts(out, **tags ? ", " : "");
		sm_text_printable(out, *tags);
	}
	sm_buf_puts(out, "]\n");
}

static void put_event(const struct listing *listing, const struct sm_surveyed_event *event)
{
	put_title(listing, event->name, event->obstacle, (const char *const[]){ event->kind, event->pmu, NULL });
	put_wrapped(listing, "", event->description);
	if (!listing->details)
		return;
	put_wrapped(listing, "also: ", event->alias);
	put_wrapped(listing, "encoding: ", event->encoding);
	put_wrapped(listing, "why not: ", event->obstacle);
}

static void put_metric(const struct listing *listing, const struct sm_surveyed_metric *metric)
{
	const struct sm_metric_def *def = metric->def;

	put_title(listing, def->name, metric->obstacle,
		  (const char *const[]){ metric->needs_system_wide ? "with -a" : "", def->groups, def->pmu, NULL });
	put_wrapped(listing, "", listing->details && def->details ? def->details : def->description);
	put_wrapped(listing, "= ", def->expr);
	if (!listing->details)
		return;
	put_wrapped(listing, "flagged if: ", def->threshold);
	for (size_t i = 0; i < metric->input_count; i++) {
		const struct sm_surveyed_input *input = &metric->inputs[i];
		SM_SCOPED(sm_buf) line = { 0 };

		sm_buf_printf(&line, "%s is %s", input->name, input->encoding ?: "unknown");
		if (!input->encoding || strcmp(input->encoding, input->name) != 0)
			put_wrapped(listing, "event: ", sm_buf_text(&line));
	}
	put_wrapped(listing, "why not: ", metric->obstacle);
}

static void write_table(const struct listing *listing)
{
	const struct sm_survey *survey = &listing->survey;

	sm_buf_puts(listing->out, survey->events.count ? "Events, for -e\n" : "");
	sm_vec_each (event, &survey->events)
		put_event(listing, event);
	if (survey->metrics.count)
		sm_buf_printf(listing->out, "%sMetrics and their groups, for -M\n", survey->events.count ? "\n" : "");
	sm_vec_each (metric, &survey->metrics)
		put_metric(listing, metric);
	if (!survey->events.count && !survey->metrics.count)
		cli_say(NULL, "nothing matches; --metric-path adds a vendor's events and metrics");
}

static struct sm_error *run(void *untyped, const sm_names *operands, int *status)
{
	const struct arguments *arguments = untyped;
	SM_AUTO(sm_host) *host = NULL;
	SM_AUTO(sm_output) *output = NULL;
	SM_SCOPED(listing) listing = { .width = cli_width(arguments->output),
				       .color = cli_wants_color(arguments->output) };
	struct sm_survey_opts opts;
	bool implies_json = arguments->json || sm_ends_with(arguments->output ?: "", ".json");

	(void)status;
	SM_TRY(read_operands(&listing, operands, &opts));
	SM_TRY(sm_host_new(sm_kernel_host(), &arguments->paths, &host));
	SM_TRY(sm_survey_take(host, &opts, &listing.survey));
	keep_named_metrics(&listing);
	if (arguments->available)
		keep_available(&listing.survey);
	listing.details = arguments->details ||
			  listing.survey.events.count + listing.survey.metrics.count <= FEW_ENOUGH_FOR_DETAILS;
	SM_TRY(sm_output_open(arguments->output, &output));
	listing.out = &output->buf;
	if (arguments->format == FORMAT_UNSET ? implies_json : arguments->format == FORMAT_JSON)
		write_json(&listing);
	else
		write_table(&listing);
	cli_print_warnings(&listing.survey.warnings);
	return sm_output_commit(output);
}

static void init(void *arguments)
{
	((struct arguments *)arguments)->format = FORMAT_UNSET;
}

const struct cli_command cli_list = {
	.name = "list",
	.summary = "Search the known events and metrics",
	.usage = "[OPTIONS] [events|metrics|hardware|software|tracepoint|pmu|vendor] [PATTERN...]",
	.description =
		"Shows events and metrics with their descriptions and formulas, and whether you can count them on "
		"this machine. A pattern is looked for in names, groups and descriptions, in any case; one with * or ? "
		"must match the whole name. Tracepoints appear only in a search.",
	.examples = "stackmeter list --available\n"
		    "stackmeter list TopdownL1\n"
		    "stackmeter list metrics --metric-path ~/perfmon 'tma_*_bound'",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.arguments_size = sizeof(struct arguments),
	.init = init,
	.run = run,
};
