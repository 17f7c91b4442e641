/* Describes a recording's events: to the file, and to the stages on the way there. */
#pragma once

#include "perfdata/header.h"
#include "perfdata/writer.h"
#include "record/evlist.h"

/** @raw describes the records between the rewriter and unwinding, and @stored those that @writer gets. */
struct sm_error *sm_declare_events(const struct sm_evlist *evlist, struct sm_perf_header *raw,
				   struct sm_perf_header *stored, struct sm_perf_writer *writer);
