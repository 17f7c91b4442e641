#include "presenting.h"

#include "base/text.h"
#include "pt/itrace.h"
#include "terminal.h"
#include "tui/tui.h"

enum { COLOR_AUTO, COLOR_ALWAYS };
enum { HEAVIEST_FOR_A_SCREEN = 512 };

static const char *const formats[] = { "table", "json",	 "csv",	       "folded", "html",
				       "svg",	"pprof", "speedscope", "chrome", NULL };
static const char *const colors[] = { "auto", "always", "never", NULL };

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
	{ "tree", 0, CLI_FLAG, AT(report.tree), NULL, "draw the call tree from the top down" },
	{ "show", 0, CLI_LIST, AT(report.show), "EVENT,...", "show only these events" },
	{ "sort", 's', CLI_TEXT, AT(report.sort), "NAME",
	  "order rows by an event (largest first) or a metric (worst first); +NAME is ascending, -NAME descending" },
	{ "children", 0, CLI_FLAG, AT(report.sort_by_total), NULL, "order and show rows with their callees included" },
	{ "top", 0, CLI_CUSTOM, AT(report), "N", "show the first N rows; 0 is all, the default for machine formats",
	  .parse = parse_top },
	{ "percent-limit", 0, CLI_DOUBLE, AT(report.min_percent), "PERCENT",
	  "in a table, hide rows below this share (a tree's default: 1)" },
	{ "color", 0, CLI_CHOICE, AT(color), "WHEN", "colour the table", colors },
	{ NULL },
};

struct sm_error *cli_present_check(const struct cli_presenting *presenting, bool *is_machine_stdout)
{
	const struct sm_view_opts *view = &presenting->report.view;
	bool to_stdout =
		!presenting->output || !strcmp(presenting->output, "-") || !strcmp(presenting->output, "/dev/stdout");
	const struct sm_writer *writer;

	SM_TRY(sm_writer_find(presenting->format, presenting->output, &writer));
	if (view->by != SM_BY_PATH && (presenting->report.tree || view->callers || view->bottom_up))
		return sm_error_new(SM_ERROR_USAGE,
				    "--tree, --callers and --bottom-up show paths, and do not go with --by %s",
				    sm_by_name(view->by));
	if (presenting->output && !presenting->format && sm_ends_with(presenting->output, ".data"))
		return sm_error_new(SM_ERROR_USAGE,
				    "-o is the report, and %s looks like a recording; 'run --data FILE' keeps one",
				    presenting->output);
	if (presenting->tui && (presenting->output || presenting->format))
		return sm_error_new(SM_ERROR_USAGE, "--tui writes no file, and does not go with -o or --format");
	if (writer->is_binary && cli_is_terminal(presenting->output))
		return sm_error_new(SM_ERROR_USAGE, "%s is a binary format; give it a file with -o", writer->name);
	*is_machine_stdout = to_stdout && strcmp(writer->name, "table") != 0;
	return NULL;
}

static void settle_options(struct cli_presenting *presenting, const struct sm_writer *writer, struct sm_buf *title)
{
	struct sm_report_opts *report = &presenting->report;
	const char *first = report->inputs.items[0];

	if (!report->view.by_is_chosen && !report->tree && sm_itrace_wants_branch_view(presenting->load.itrace))
		report->view.by = SM_BY_BRANCH;
	sm_load_for_view(&presenting->load, report->view.by);
	presenting->load.progress = cli_progress;
	presenting->load.timeline = writer->wants_timeline;
	if (!presenting->tui && !strcmp(writer->name, "table") && !report->has_top && !report->sort &&
	    !report->sort_by_total && !report->tree)
		report->view.heaviest = HEAVIEST_FOR_A_SCREEN;
	report->load = &presenting->load;
	report->color = presenting->color == COLOR_AUTO ? cli_wants_color(presenting->output)
							: presenting->color == COLOR_ALWAYS;
	report->width = cli_width(presenting->output);
	sm_buf_puts(title, report->title ? report->title : strcmp(first, "-") ? first : "standard input");
	if (!report->title && report->inputs.count > 1)
		sm_buf_printf(title, " and %zu more", report->inputs.count - 1);
	report->title = sm_buf_text(title);
}

struct sm_error *cli_present(struct cli_presenting *presenting)
{
	struct sm_report_opts *opts = &presenting->report;
	SM_AUTO(sm_profile) *profile = NULL;
	SM_AUTO(sm_report) *report = NULL;
	SM_AUTO(sm_output) *output = NULL;
	SM_SCOPED(sm_buf) title = { 0 };
	const struct sm_writer *writer;
	bool is_machine_stdout;

	SM_TRY(cli_present_check(presenting, &is_machine_stdout));
	SM_TRY(sm_refuse_overwrite(presenting->output, &opts->inputs));
	SM_TRY(sm_writer_find(presenting->format, presenting->output, &writer));
	settle_options(presenting, writer, &title);
	SM_TRY(sm_load(opts->inputs.items, opts->inputs.count, &presenting->load, &profile));
	cli_progress_end();
	SM_TRY(sm_report_new(profile, opts, &report));
	if (presenting->tui)
		return cli_browse(report);
	SM_TRY(sm_output_open(presenting->output, &output));
	SM_TRY(writer->write(report, output));
	SM_TRY(sm_output_commit(output));
	if (!writer->shows_warnings)
		cli_print_warnings(&profile->warnings);
	return NULL;
}
