/* The formats of `stat`. Each writes intervals as they pass, and then the totals. */
#pragma once

#include "base/json.h"
#include "figures.h"

struct stat_printer {
	struct sm_buf *out;
	const char *subject;   /* what was counted, in words */
	const char *separator; /* of CSV */
	bool color;
	bool metrics_only;  /* in the table's rows for intervals, CPUs and threads */
	unsigned intervals; /* written so far */
	struct sm_json json;
};

struct stat_writer {
	/** @time is the interval's end, in seconds since the start. */
	void (*interval)(struct stat_printer *printer, const struct stat_figures *figures, double time);
	void (*totals)(struct stat_printer *printer, const struct stat_figures *figures);
};

extern const struct stat_writer stat_table_writer, stat_json_writer, stat_csv_writer;
