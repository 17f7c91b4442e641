#include "comparing.h"

#include "terminal.h"

/* No view has this number, so it shows that --by was not given. */
#define BY_UNSET ((enum sm_by)0xff)

enum { COLOR_AUTO, COLOR_ALWAYS };

static struct sm_error *parse_top(void *field, const char *value)
{
	struct sm_diff_opts *diff = field;
	uint64_t top;

	SM_TRY(cli_parse_u64(value, &top));
	diff->has_top = true;
	diff->top = top;
	return NULL;
}

#define FIELD(name) offsetof(struct cli_comparing, name)

const struct cli_option cli_comparing_options[] = {
	{ "fail-on", 0, CLI_REPEATED, FIELD(diff.gates), "LIMIT",
	  "exit with 1 on a significant change past LIMIT: 'cycles>+5%', 'ipc<-5%', or 'cycles>+5% in FUNCTION'" },
	{ "fail-on-inconclusive", 0, CLI_FLAG, FIELD(fails_on_inconclusive), NULL,
	  "also exit with 1 if the runs cannot show that a change is within its LIMIT" },
	{ "output", 'o', CLI_PATH, FIELD(output), "FILE", "write the result to FILE" },
	{ "format", 0, CLI_TEXT, FIELD(format), "FORMAT", "by default, from the extension of -o",
	  (const char *const[]){ "table", "json", "csv", "markdown", "html", "svg", NULL } },
	{ "show", 0, CLI_LIST, FIELD(diff.comparison.show), "NAME,...",
	  "the events to compare; fewer give sharper verdicts" },
	{ "sort", 's', CLI_TEXT, FIELD(diff.sort), "NAME",
	  "the event or metric that leads, and that colours a flame graph" },
	{ "top", 0, CLI_CUSTOM, FIELD(diff), "N", "show N rows; 0 is all, the default for JSON and CSV",
	  .parse = parse_top },
	{ "color", 0, CLI_CHOICE, FIELD(color), "WHEN", "colour the table",
	  (const char *const[]){ "auto", "always", "never", NULL } },
	{ 0 },
};

void cli_comparing_init(struct cli_comparing *comparing)
{
	comparing->diff.comparison.view.by = BY_UNSET;
}

struct sm_error *cli_comparing_check(struct cli_comparing *comparing)
{
	struct sm_diff_opts *opts = &comparing->diff;
	const struct sm_diff_writer *writer;
	SM_SCOPED(sm_arena) arena = { 0 };

	SM_TRY(sm_diff_writer_find(comparing->format, comparing->output, &writer));
	sm_vec_each (text, &opts->gates)
		SM_TRY(sm_error_prefix(sm_gate_parse(*text, &arena, &(struct sm_gate){ 0 }), "--fail-on"));
	if (comparing->fails_on_inconclusive && !opts->gates.count)
		return sm_error_new(SM_ERROR_USAGE,
				    "--fail-on-inconclusive needs a limit, as in --fail-on 'cycles>+5%%'");
	if (!comparing->is_checked) {
		bool is_flame_graph = !strcmp(writer->name, "html") || !strcmp(writer->name, "svg");

		opts->has_by = opts->comparison.view.by != BY_UNSET || is_flame_graph;
		if (opts->comparison.view.by == BY_UNSET)
			opts->comparison.view.by = SM_BY_PATH;
	}
	comparing->is_checked = true;
	opts->color =
		comparing->color == COLOR_AUTO ? cli_wants_color(comparing->output) : comparing->color == COLOR_ALWAYS;
	opts->width = cli_width(comparing->output);
	sm_load_for_view(&comparing->load, opts->comparison.view.by);
	comparing->load.progress = cli_progress;
	return NULL;
}

struct sm_error *cli_comparing_run(struct cli_comparing *comparing, int *status)
{
	const struct sm_diff_writer *writer;
	SM_AUTO(sm_output) *output = NULL;
	SM_AUTO(sm_diff) *diff = NULL;

	SM_TRY(cli_comparing_check(comparing));
	SM_TRY(sm_diff_writer_find(comparing->format, comparing->output, &writer));
	SM_TRY(sm_refuse_overwrite(comparing->output, &comparing->diff.inputs[SM_BASE]));
	SM_TRY(sm_refuse_overwrite(comparing->output, &comparing->diff.inputs[SM_NEW]));
	SM_TRY(sm_output_open(comparing->output, &output));

	struct sm_error *error = sm_diff_new(&comparing->diff, &comparing->load, &diff);
	cli_progress_end();
	SM_TRY(error);
	SM_TRY(writer->write(diff, output));
	SM_TRY(sm_output_commit(output));
	if (!writer->shows_warnings)
		cli_print_warnings(&diff->runs->profile->warnings);
	sm_vec_each (gate, &diff->gates) {
		if (gate->outcome == SM_GATE_FAILED) {
			cli_say(NULL, "--fail-on '%s' failed: %s is significantly %s, and past the limit", gate->text,
				gate->name, sm_verdict_name(gate->change.verdict));
			*status = 1;
		} else if (gate->outcome == SM_GATE_INCONCLUSIVE && comparing->fails_on_inconclusive) {
			cli_say(NULL, "--fail-on-inconclusive: '%s' counts as failed, as %s", gate->text, gate->reason);
			*status = 1;
		}
	}
	return NULL;
}
