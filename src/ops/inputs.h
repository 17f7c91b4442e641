/* What the jobs that read files share: which samples to keep, and what to load of them. */
#pragma once

#include "analysis/view.h"
#include "import/load.h"

/** Adds "1,4-7" to an sm_id_ranges; sets a struct sm_filter from "START,STOP" in seconds. Both fit an option table. */
struct sm_error *sm_filter_parse_ids(void *ranges, const char *text);
struct sm_error *sm_filter_parse_time(void *field, const char *text);
void sm_filter_clear(struct sm_filter *filter);

/** Asks the loader for what rows of this kind need. */
void sm_load_for_view(struct sm_load_opts *load, enum sm_by by);

/** An error if @output, which may be NULL, is one of @inputs. */
struct sm_error *sm_refuse_overwrite(const char *output, const sm_names *inputs);
