/* From recordings to one function's source and instructions. */
#pragma once

#include "export/annotation/writers.h"
#include "ops/report.h"

/**
 * Fills @annotated, which must not move afterwards. @function is a whole name, or one without its scopes, template
 * arguments or version. The job's view and order do not apply. After an error, @warnings may say why.
 */
struct sm_error *sm_annotate(const struct sm_report_job *job, const char *function, struct sm_annotated *annotated,
			     struct sm_warnings *warnings);

/** Reads the inputs once, and visits each of the @functions that has code to show. */
struct sm_error *sm_annotate_each(const struct sm_report_job *job, const sm_names *functions,
				  struct sm_error *(*visit)(void *context, const struct sm_annotated *annotated),
				  void *context);

extern const char *const sm_annotate_formats[];

/** Whether @format, or if that is NULL the extension of @path, asks for JSON and not for the table. */
struct sm_error *sm_annotate_format(const char *format, const char *path, bool *is_json);

/** Commits @output too. */
struct sm_error *sm_annotated_write(const struct sm_annotated *annotated, bool is_json, struct sm_output *output);

void sm_annotated_clear(struct sm_annotated *annotated);
