#include "presenting.h"

#include "base/text.h"
#include "ops/export.h"
#include "terminal.h"
#include "tui/tui.h"

static const char *const formats[] = { "table", "json",	      "csv",	"folded",  "html", "svg",
				       "pprof", "speedscope", "chrome", "firefox", NULL };

static struct sm_error *parse_top(void *field, const char *text)
{
	struct sm_report_opts *report = field;
	uint64_t top;

	SM_TRY(cli_parse_u64(text, &top));
	report->top = SM_MIN(top, UINT32_MAX);
	report->has_top = true;
	return NULL;
}

#define AT(field) offsetof(struct cli_presenting, field)
const struct cli_option cli_output_options[] = {
	{ "output", 'o', CLI_PATH, AT(output), "FILE", "write the report here; its extension picks the format" },
	{ "format", 0, CLI_TEXT, AT(format), "FORMAT", "what to write", formats },
	{ "tui", 0, CLI_FLAG, AT(tui), NULL, "browse the profile in the terminal" },
	{ "source", 0, CLI_FLAG, AT(job.opts.wants_source), NULL,
	  "put the hot functions' source and instructions into the page" },
	{ "tree", 0, CLI_FLAG, AT(job.opts.tree), NULL, "draw the call tree from the top down" },
	{ "show", 0, CLI_LIST, AT(job.opts.show), "EVENT,...", "show only these events" },
	{ "sort", 's', CLI_TEXT, AT(job.opts.sort), "NAME",
	  "order rows by an event (largest first) or a metric (worst first); +NAME is ascending, -NAME descending" },
	{ "children", 0, CLI_FLAG, AT(job.opts.sort_by_total), NULL,
	  "order and show rows with their callees included" },
	{ "no-children", 0, CLI_FLAG, AT(job.opts.no_children), NULL,
	  "by function, line or module: leave out the totals, which is quicker" },
	{ "top", 0, CLI_CUSTOM, AT(job.opts), "N", "show the first N rows; 0 is all, the default for machine formats",
	  .parse = parse_top },
	{ "percent-limit", 0, CLI_DOUBLE, AT(job.opts.min_percent), "PERCENT",
	  "in a table, hide rows below this share (a tree's default: 1)" },
	{ "verbose", 'v', CLI_FLAG, AT(is_verbose), NULL,
	  "give every warning with the first screen, and not only three" },
	{ "color", 0, CLI_CHOICE, AT(color), "WHEN", "colour the table", cli_color_choices },
	{ NULL },
};

static bool is_among(const struct cli_option *option, const struct cli_option *table)
{
	while (table->name && table != option)
		table++;
	return table->name;
}

void cli_spell_typed(const struct cli_presenting *presenting, bool records, struct sm_buf *out)
{
	sm_vec_each (typed, &presenting->typed) {
		const struct cli_option *option = typed->option;

		if (records ? is_among(option, cli_output_options) || is_among(option, cli_view_options) ||
				      is_among(option, cli_pattern_options)
			    : !is_among(option, cli_load_options) && !is_among(option, cli_filter_options) &&
				      !is_among(option, cli_metric_options))
			continue;
		if (!strcmp(option->name, "jobs")) /* it changes no report */
			continue;
		/* `run` gives some of a filter's letters to its target. */
		if (option->letter && !option->optional && !is_among(option, cli_filter_options))
			sm_buf_printf(out, "-%c%s", option->letter, typed->value ? " " : "");
		else
			sm_buf_printf(out, "--%s%s", option->name, !typed->value ? "" : option->optional ? "=" : " ");
		if (typed->value)
			sm_text_shell_word(out, typed->value);
		sm_buf_putc(out, ' ');
	}
}

struct sm_error *cli_present_check(const struct cli_presenting *presenting, bool *is_machine_stdout)
{
	const struct sm_writer *writer;

	SM_TRY(sm_writer_find(presenting->format, presenting->output, &writer));
	SM_TRY(sm_report_check(&presenting->job.opts));
	if (presenting->output && !presenting->format && sm_ends_with(presenting->output, ".data"))
		return sm_error_new(SM_ERROR_USAGE,
				    "-o is the report, and %s looks like a recording; 'run --data FILE' keeps one",
				    presenting->output);
	if (presenting->tui && (presenting->output || presenting->format))
		return sm_error_new(SM_ERROR_USAGE, "--tui writes no file, and does not go with -o or --format");
	SM_TRY(sm_export_check(&presenting->job.opts, writer));
	if (writer->is_binary && cli_is_terminal(presenting->output))
		return sm_error_new(SM_ERROR_USAGE, "%s is a binary format; give it a file with -o", writer->name);
	*is_machine_stdout = sm_is_standard_output(presenting->output) && strcmp(writer->name, "table") != 0;
	return NULL;
}

bool cli_shows_table(const struct cli_presenting *presenting)
{
	const struct sm_writer *writer = NULL;

	sm_error_free(sm_writer_find(presenting->format, presenting->output, &writer));
	return writer && !strcmp(writer->name, "table") && !presenting->tui;
}

bool cli_shows_first_screen(const struct cli_presenting *presenting)
{
	return cli_shows_table(presenting) && sm_report_is_plain(&presenting->job.opts);
}

static struct sm_error *write_first_screen(struct cli_presenting *presenting, struct sm_report *report,
					   const struct sm_writer *writer)
{
	enum { SCREEN_LINES = 30, FEWEST_LINES = 16 };
	struct sm_report_opts *opts = &presenting->job.opts;
	SM_SCOPED(sm_warnings) brief = { 0 };
	unsigned lines;

	SM_TRY(cli_brief_warnings(&presenting->held, &report->profile->warnings, opts->width, &brief, &lines));
	lines += presenting->lines_said;
	opts->lines = SCREEN_LINES - SM_MIN(lines, SCREEN_LINES - FEWEST_LINES);

	struct sm_error *error = sm_report_write(&presenting->job, report, writer, presenting->output);
	cli_print_warnings(&brief);
	return error;
}

struct sm_error *cli_present(struct cli_presenting *presenting)
{
	struct sm_report_job *job = &presenting->job;
	SM_AUTO(sm_profile) *profile = NULL;
	SM_AUTO(sm_report) *report = NULL;
	SM_SCOPED(sm_arena) arena = { 0 };
	const struct sm_writer *writer;
	bool is_machine_stdout;

	SM_TRY(cli_present_check(presenting, &is_machine_stdout));
	SM_TRY(sm_refuse_overwrite(presenting->output, &job->inputs));
	SM_TRY(sm_writer_find(presenting->format, presenting->output, &writer));
	if (!job->opts.title && !presenting->is_untitled)
		SM_TRY_ALLOC(job->opts.title = sm_report_title(&arena, &job->inputs));
	job->opts.overview = cli_shows_first_screen(presenting);
	job->opts.color = cli_choose_color(presenting->color, presenting->output);
	job->opts.width = cli_width(presenting->output);
	job->load.progress = cli_progress;
	SM_TRY(sm_report_load(job, presenting->tui ? NULL : writer, &profile));
	cli_progress_end();
	SM_TRY(sm_report_new(profile, &job->opts, &report));
	if (report->overview && !presenting->is_verbose)
		return write_first_screen(presenting, report, writer);
	cli_held_print(&presenting->held);
	if (presenting->tui)
		return cli_browse(job, report);
	SM_TRY(sm_report_write(job, report, writer, presenting->output));
	if (!writer->shows_warnings)
		cli_print_warnings(&profile->warnings);
	return NULL;
}
