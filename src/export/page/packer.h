/*
 * Writes the interactive page: the template from web/, then one block of data that web/data/ reads.
 *
 * The block is a JSON header followed by columns, deflated and in base64, so no name can be taken for markup.
 */
#pragma once

#include "analysis/metrics.h"
#include "analysis/view.h"
#include "base/json.h"
#include "base/output.h"
#include "export/flame/heading.h"

extern const char sm_page_template[];

/** Starts zeroed. */
struct sm_packer {
	struct sm_json json; /* inside the header's object */
	struct sm_buf header, columns;
	struct sm_buf plain; /* optional: printable text for a reader without scripts */
};

struct sm_page_heading {
	const char *kind, *title, *origin;
	const struct sm_warnings *warnings;
	const struct sm_heading_notes *notes;
};

/** Packs what every page has: the heading and the tree. @event decides which families of code get a colour. */
struct sm_error *sm_packer_begin(struct sm_packer *packer, const struct sm_page_heading *heading,
				 const struct sm_view *view, uint32_t event);

/** Appends @text to the columns, after its size. */
void sm_pack_text(struct sm_buf *column, const char *text);

/** Writes the members of a MetricInfo into the header. */
void sm_pack_metric_info(struct sm_json *json, const struct sm_metric *metric);

struct sm_error *sm_packer_write(struct sm_packer *packer, struct sm_output *output);

void sm_packer_clear(struct sm_packer *packer);
