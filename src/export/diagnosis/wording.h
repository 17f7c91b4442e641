/* The lines of a diagnosis, which all its formats share. Each function appends to `out`. */
#pragma once

#include "export/diagnosis/writers.h"

struct sm_finding_line {
	const char *label;
	bool is_code;
	/** Appends nothing if the finding has no such line. */
	void (*write)(const struct sm_diagnosis_report *report, const struct sm_suspect *finding, struct sm_buf *out);
};

/** In order, and then one with no `write`. */
extern const struct sm_finding_line sm_finding_lines[];

static inline size_t sm_findings_shown(const struct sm_diagnosis_report *report)
{
	return SM_MIN(report->diagnosis->finding_count, report->top ?: SIZE_MAX);
}

/** What was run, for how long, and where. */
void sm_diagnosis_heading(const struct sm_diagnosis *diagnosis, struct sm_buf *out);

/** Its number, its function, its bottleneck and the time at stake. */
void sm_finding_heading(const struct sm_diagnosis *diagnosis, const struct sm_suspect *finding, struct sm_buf *out);

void sm_finding_command(const struct sm_diagnosis_report *report, const struct sm_suspect *finding, struct sm_buf *out);

/** A sentence on a suspect that is no finding; nothing if it is not worth one. */
void sm_cleared_sentence(const struct sm_diagnosis *diagnosis, const struct sm_suspect *suspect, struct sm_buf *out);

/** Why there is no finding, or how many are not shown; or nothing. */
void sm_diagnosis_remark(const struct sm_diagnosis_report *report, struct sm_buf *out);

struct sm_error *sm_diagnosis_write_json(const struct sm_diagnosis_report *report, struct sm_buf *out);
/** @plain is the table, for a reader without scripts. */
struct sm_error *sm_diagnosis_write_html(const struct sm_diagnosis_report *report, const char *plain,
					 struct sm_output *output);
