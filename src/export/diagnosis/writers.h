/* A diagnosis for a terminal, as Markdown, as JSON, and as a page. */
#pragma once

#include "analysis/diagnosis/advice.h"
#include "base/output.h"
#include "model/filter.h"

enum sm_diagnosis_format { SM_DIAGNOSIS_TABLE, SM_DIAGNOSIS_MARKDOWN, SM_DIAGNOSIS_JSON, SM_DIAGNOSIS_HTML };

/** Their names, and then NULL. */
extern const char *const sm_diagnosis_formats[];

/** Everything is borrowed. */
struct sm_diagnosis_report {
	const struct sm_diagnosis *diagnosis;
	enum sm_diagnosis_format format;
	size_t top; /* 0: all */
	bool color;
	unsigned width;
	const struct sm_filter *filter;
	const sm_names *command;
	const char *target; /* the options that attach to what ran already, each after a space; or NULL */
};

/** The one called @name; if that is NULL, the one for the extension of @path; else the table. */
struct sm_error *sm_diagnosis_format_find(const char *name, const char *path, enum sm_diagnosis_format *format);

struct sm_error *sm_diagnosis_write(const struct sm_diagnosis_report *report, struct sm_output *output);
