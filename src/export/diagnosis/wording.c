#include "export/diagnosis/wording.h"

#include <math.h>

#include "base/file.h"
#include "base/text.h"
#include "export/report.h"
#include "export/table/names.h"

#define WORTH_CLEARING 0.10

enum { NAME_WIDTH = 40, MOST_CALLERS = 3, TARGET_WIDTH = 50 };

void sm_diagnosis_heading(const struct sm_diagnosis *diagnosis, struct sm_buf *out)
{
	const struct sm_origin *origin = &diagnosis->profile->origin;

	sm_text_fit(out, origin->target ?: "", TARGET_WIDTH);
	sm_report_duration(diagnosis->profile, " · ", out);
	if (diagnosis->runs > 1)
		sm_buf_printf(out, " · %u runs", diagnosis->runs);
	if (origin->cpu_model)
		sm_buf_printf(out, " · %s", origin->cpu_model);
}

static void put_subject(const struct sm_suspect *suspect, struct sm_buf *out)
{
	if (suspect->function)
		sm_fit_function(out, suspect->function, NAME_WIDTH);
	else
		sm_buf_puts(out, suspect->activity == SM_IN_CODE ? "The smaller functions" : "The whole program");
}

void sm_finding_heading(const struct sm_diagnosis *diagnosis, const struct sm_suspect *finding, struct sm_buf *out)
{
	struct sm_share stake = finding->stake;

	sm_buf_printf(out, "%td. ", finding - diagnosis->suspects.items + 1);
	put_subject(finding, out);
	sm_buf_puts(out, ": ");
	sm_suspect_title(finding, out);
	sm_buf_printf(out, ", %s%.0f%% of the time",
		      !finding->is_inferred		  ? ""
		      : finding->activity == SM_IN_FAULTS ? "up to "
							  : "about ",
		      100 * stake.value);
	if (round(100 * stake.low) < round(100 * stake.high))
		sm_buf_printf(out, " (%.0f%% to %.0f%%)", 100 * stake.low, 100 * stake.high);
}

static void put_place(const struct sm_diagnosis_report *report, const struct sm_suspect *finding, struct sm_buf *out)
{
	const sm_names *frames = &finding->frames;

	(void)report;
	if (!finding->function)
		return;
	if (finding->via) {
		sm_fit_function(out, finding->via, NAME_WIDTH);
		sm_buf_puts(out, SM_CALLED_BY);
	}
	for (size_t depth = 0; depth + 1 < frames->count && depth <= MOST_CALLERS; depth++) {
		sm_buf_puts(out, depth ? SM_CALLED_BY : "");
		sm_fit_function(out, frames->items[frames->count - 1 - depth], NAME_WIDTH);
	}
	if (finding->file)
		sm_buf_printf(out, ", most at %s:%u", sm_basename(finding->file), finding->line);
}

static void put_share(const struct sm_suspect *suspect, enum sm_topdown node, struct sm_buf *out)
{
	struct sm_share share = suspect->shares[node];

	if (node == SM_TMA_RETIRING)
		sm_buf_puts(out, "retiring");
	else
		sm_topdown_title(node, out);
	sm_buf_printf(out, " %.0f%% ±%.0f", 100 * share.value, ceil(50 * (share.high - share.low)));
}

static void put_evidence(const struct sm_diagnosis_report *report, const struct sm_suspect *finding, struct sm_buf *out)
{
	(void)report;
	if (finding->activity == SM_IN_FAULTS && finding->is_inferred)
		sm_buf_puts(out,
			    "its share of the page faults, times all the time in the kernel; with sudo it is sampled");
	if (finding->activity != SM_IN_CODE)
		return;
	sm_buf_printf(out, "it runs %.0f%% of the time; ", 100 * finding->time.value);
	for (size_t level = 0; level < finding->depth; level++) {
		sm_buf_puts(out, level ? " → " : "");
		put_share(finding, finding->path[level], out);
	}
	if (finding->is_inferred)
		sm_buf_puts(out, "; from stalls and the usual cost of a miss, as this CPU has no top-down counters");
}

static void put_data(const struct sm_diagnosis_report *report, const struct sm_suspect *finding, struct sm_buf *out)
{
	(void)report;
	if (finding->data)
		sm_buf_printf(out, "%s, with %.0f%% of its memory latency", finding->data, 100 * finding->data_share);
}

static void put_advice(const struct sm_diagnosis_report *report, const struct sm_suspect *finding, struct sm_buf *out)
{
	(void)report;
	sm_buf_puts(out, sm_suspect_advice(finding));
}

void sm_finding_command(const struct sm_diagnosis_report *report, const struct sm_suspect *finding, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) options = { 0 };
	SM_SCOPED(sm_buf) command = { 0 };

	if (finding->activity == SM_IN_CODE && !finding->is_inferred)
		sm_buf_printf(&options, " -M %s", sm_topdown_nodes[finding->path[finding->depth > 1]].name);
	else if (finding->activity == SM_IN_FAULTS && report->diagnosis->has_counters)
		sm_buf_puts(&options, " -e cpu-clock,page-faults");
	if (!report->target) {
		sm_vec_each (word, report->command) {
			sm_buf_puts(&command, command.size ? " " : "");
			sm_text_shell_word(&command, *word);
		}
		sm_buf_printf(out, "stackmeter compare%s --by function ", sm_buf_text(&options));
		sm_text_shell_word(out, sm_buf_text(&command));
		sm_buf_puts(out, " FIXED");
	} else {
		sm_buf_printf(out,
			      "for i in 1 2 3; do stackmeter record%s%s -o old-$i.data; done "
			      "# and after the fix to new-$i.data; then: "
			      "stackmeter diff --by function --base old-?.data --new new-?.data",
			      sm_buf_text(&options), report->target);
	}
	out->failed |= options.failed || command.failed;
}

const struct sm_finding_line sm_finding_lines[] = {
	{ "Where: ", false, put_place }, { "Why: ", false, put_evidence },	    { "Data: ", false, put_data },
	{ "", false, put_advice },	 { "Confirm: ", true, sm_finding_command }, { 0 },
};

void sm_cleared_sentence(const struct sm_diagnosis *diagnosis, const struct sm_suspect *suspect, struct sm_buf *out)
{
	static const enum sm_topdown order[] = { SM_TMA_FRONTEND, SM_TMA_BACKEND, SM_TMA_BAD_SPECULATION,
						 SM_TMA_RETIRING };
	const char *separator = ": ";

	if (suspect->activity != SM_IN_CODE || suspect->time.value < WORTH_CLEARING)
		return;
	put_subject(suspect, out);
	sm_buf_printf(out, ", %.0f%% of the time, ", 100 * suspect->time.value);
	if (suspect->via) {
		sm_buf_puts(out, "mostly in ");
		sm_fit_function(out, suspect->via, NAME_WIDTH);
		sm_buf_puts(out, ", ");
	}
	if (!diagnosis->has_counters)
		sm_buf_puts(out, "running in user space; it takes hardware counters to say more");
	else if (suspect->shares[SM_TMA_RETIRING].low > SM_MOSTLY_RETIRING)
		sm_buf_puts(out, "using the CPU well, so only less work will help");
	else
		sm_buf_puts(out, "with no clear bottleneck");
	for (size_t i = 0; i < SM_COUNT(order) && !suspect->is_inferred; i++) {
		if (isnan(suspect->shares[order[i]].value))
			continue;
		sm_buf_puts(out, separator);
		put_share(suspect, order[i], out);
		separator = ", ";
	}
	sm_buf_putc(out, '.');
}

void sm_diagnosis_remark(const struct sm_diagnosis_report *report, struct sm_buf *out)
{
	const struct sm_diagnosis *diagnosis = report->diagnosis;

	if (diagnosis->is_too_short)
		sm_buf_puts(out, "What was recorded is too short to judge. Give it a second or more of work.");
	else if (!diagnosis->finding_count)
		sm_buf_puts(out, "No clear bottleneck.");
	else if (sm_findings_shown(report) < diagnosis->finding_count)
		sm_buf_printf(out, "%zu smaller findings are left out; --top 0 shows all.",
			      diagnosis->finding_count - sm_findings_shown(report));
}
