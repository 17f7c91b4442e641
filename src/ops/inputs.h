/* What the jobs that read files share: which samples to keep, and what to load of them. */
#pragma once

#include "analysis/view.h"
#include "import/load.h"

/** Adds those of a list such as "1,4-7". */
struct sm_error *sm_filter_parse_ids(sm_id_ranges *ranges, const char *text);
/** Sets the span of the struct sm_filter at @field from "START,STOP" in seconds. */
struct sm_error *sm_filter_parse_time(void *field, const char *text);

/** Asks the loader for what rows of this kind need. */
void sm_load_for_view(struct sm_load_opts *load, enum sm_by by);

/** An error if @output, which may be NULL, is one of @inputs. */
struct sm_error *sm_refuse_overwrite(const char *output, const sm_names *inputs);
