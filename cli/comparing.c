#include "comparing.h"

#include "terminal.h"

static struct sm_error *parse_top(void *field, const char *value)
{
	struct sm_compared_opts *diff = field;
	uint64_t top;

	SM_TRY(cli_parse_u64(value, &top));
	diff->has_top = true;
	diff->top = top;
	return NULL;
}

#define FIELD(name) offsetof(struct cli_comparing, name)

const struct cli_option cli_comparing_options[] = {
	{ "fail-on", 0, CLI_REPEATED, FIELD(job.gates), "LIMIT",
	  "exit with 1 on a significant change past LIMIT: 'cycles>+5%', 'ipc<-5%', or 'cycles>+5% in FUNCTION'" },
	{ "fail-on-inconclusive", 0, CLI_FLAG, FIELD(job.fails_on_inconclusive), NULL,
	  "also exit with 1 if the runs cannot show that a change is within its LIMIT" },
	{ "output", 'o', CLI_PATH, FIELD(output), "FILE", "write the result to FILE" },
	{ "format", 0, CLI_TEXT, FIELD(format), "FORMAT", "by default, from the extension of -o",
	  (const char *const[]){ "table", "json", "csv", "markdown", "html", "svg", NULL } },
	{ "show", 0, CLI_LIST, FIELD(job.opts.comparison.show), "NAME,...",
	  "the events to compare; fewer give sharper verdicts" },
	{ "sort", 's', CLI_TEXT, FIELD(job.opts.sort), "NAME",
	  "the event or metric that leads, and that colours a flame graph" },
	{ "top", 0, CLI_CUSTOM, FIELD(job.opts), "N", "show N rows; 0 is all, the default for JSON and CSV",
	  .parse = parse_top },
	{ "color", 0, CLI_CHOICE, FIELD(color), "WHEN", "colour the table", cli_color_choices },
	{ 0 },
};

struct sm_error *cli_comparing_check(struct cli_comparing *comparing)
{
	struct sm_compared_opts *opts = &comparing->job.opts;
	const struct sm_diff_writer *writer;

	SM_TRY(sm_diff_writer_find(comparing->format, comparing->output, &writer));
	/* A flame graph needs paths, of self-profiles too. */
	opts->comparison.view.by_is_chosen |= !strcmp(writer->name, "html") || !strcmp(writer->name, "svg");
	opts->color = cli_choose_color(comparing->color, comparing->output);
	opts->width = cli_width(comparing->output);
	comparing->job.load.progress = cli_progress;
	return sm_diff_check(&comparing->job);
}

struct sm_error *cli_comparing_run(struct cli_comparing *comparing, int *status)
{
	const struct sm_diff_writer *writer;
	SM_AUTO(sm_output) *output = NULL;
	SM_AUTO(sm_compared) *diff = NULL;

	SM_TRY(cli_comparing_check(comparing));
	SM_TRY(sm_diff_writer_find(comparing->format, comparing->output, &writer));
	SM_TRY(sm_diff_open_output(&comparing->job, comparing->output, &output));

	struct sm_error *error = sm_diff_run(&comparing->job, &diff);
	cli_progress_end();
	SM_TRY(error);
	SM_TRY(writer->write(diff, output));
	SM_TRY(sm_output_commit(output));
	if (!writer->shows_warnings)
		cli_print_warnings(&diff->runs->profile->warnings);
	sm_vec_each (gate, &diff->gates) {
		if (!sm_diff_fails(&comparing->job, gate))
			continue;
		*status = 1;
		if (gate->outcome == SM_GATE_FAILED)
			cli_say(NULL, "--fail-on '%s' failed: %s is significantly %s, and past the limit", gate->text,
				gate->name, sm_verdict_name(gate->change.verdict));
		else
			cli_say(NULL, "--fail-on-inconclusive: '%s' counts as failed, as %s", gate->text, gate->reason);
	}
	return NULL;
}
