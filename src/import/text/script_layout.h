/* Which fields `perf script` was asked to print, judged by the start of its text, and so what each line is. */
#pragma once

#include "import/text/script_header.h"

struct sm_script_layout {
	enum sm_script_shape shape;
	size_t start; /* bytes of titles and comments before the first record */
	bool has_modules;
	bool starts_mid_sample;
};

/** Whether @head, the start of an input, is `perf script` text. An empty text counts as such. */
bool sm_script_find_layout(struct sm_slice head, struct sm_script_layout *layout);

enum sm_script_line {
	SM_LINE_BLANK,
	SM_LINE_HEADER,
	SM_LINE_FRAME,
	SM_LINE_SOURCE,
	SM_LINE_COMMENT,
	SM_LINE_OTHER,
};

/** Fills @header for SM_LINE_HEADER. */
enum sm_script_line sm_script_classify(struct sm_slice line, enum sm_script_shape shape,
				       struct sm_script_header *header);
