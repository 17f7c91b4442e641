/* Turns an SPE trace into ordinary samples, so that all else reads it as it does any recording. */
#pragma once

#include "perfdata/file.h"

/**
 * If @file has such a trace, adds events to it, and a segment with their samples. @letters choose the events as for
 * perf's --itrace; NULL gives all but instructions.
 */
struct sm_error *sm_spe_expand(struct sm_perf_file *file, const char *letters, struct sm_warnings *warnings);
