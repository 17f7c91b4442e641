#include "export/report.h"

extern const struct sm_writer sm_writer_table, sm_writer_json, sm_writer_csv, sm_writer_folded, sm_writer_html,
	sm_writer_svg, sm_writer_pprof, sm_writer_speedscope, sm_writer_chrome, sm_writer_firefox;

static const struct sm_writer *const writers[] = { &sm_writer_table,  &sm_writer_json,	     &sm_writer_csv,
						   &sm_writer_folded, &sm_writer_html,	     &sm_writer_svg,
						   &sm_writer_pprof,  &sm_writer_speedscope, &sm_writer_chrome,
						   &sm_writer_firefox };

/* The longest extension wins, so that ".speedscope.json" is not taken for ".json". */
static const struct sm_writer *writer_for_path(const char *path)
{
	const struct sm_writer *found = &sm_writer_table;
	size_t longest = 0, length = strlen(path);

	for (size_t i = 0; i < SM_COUNT(writers); i++) {
		for (size_t j = 0; j < SM_COUNT(writers[i]->extensions) && writers[i]->extensions[j]; j++) {
			size_t size = strlen(writers[i]->extensions[j]);

			if (size > longest && size <= length &&
			    !strcasecmp(path + length - size, writers[i]->extensions[j])) {
				found = writers[i];
				longest = size;
			}
		}
	}
	return found;
}

struct sm_error *sm_writer_find(const char *format, const char *path, const struct sm_writer **out)
{
	SM_SCOPED(sm_buf) known = { 0 };

	if (!format) {
		*out = writer_for_path(path ? path : "");
		return NULL;
	}
	for (size_t i = 0; i < SM_COUNT(writers); i++) {

		if (!strcasecmp(writers[i]->name, format)) {
			*out = writers[i];
			return NULL;
		}
		sm_buf_printf(&known, "%s%s", i ? ", " : "", writers[i]->name);
	}
	return sm_error_new(SM_ERROR_USAGE, "--format: '%s' is not one of %s", format, sm_buf_text(&known));
}
