#include "export/diff/compared.h"

extern const struct sm_diff_writer sm_diff_writer_table, sm_diff_writer_json, sm_diff_writer_csv,
	sm_diff_writer_markdown, sm_diff_writer_html, sm_diff_writer_svg;

static const struct sm_diff_writer *const writers[] = {
	&sm_diff_writer_table,	  &sm_diff_writer_json, &sm_diff_writer_csv,
	&sm_diff_writer_markdown, &sm_diff_writer_html, &sm_diff_writer_svg,
};

static bool has_extension(const struct sm_diff_writer *writer, const char *dot)
{
	for (size_t i = 0; dot && i < SM_COUNT(writer->extensions) && writer->extensions[i]; i++)
		if (!strcasecmp(writer->extensions[i], dot))
			return true;
	return false;
}

static bool has_name(const struct sm_diff_writer *writer, const char *format)
{
	return !strcasecmp(writer->name, format) || (writer == &sm_diff_writer_markdown && !strcasecmp(format, "md"));
}

struct sm_error *sm_diff_writer_find(const char *format, const char *path, const struct sm_diff_writer **out)
{
	SM_SCOPED(sm_buf) known = { 0 };

	for (size_t i = 0; i < SM_COUNT(writers); i++) {
		if (format ? has_name(writers[i], format) : path && has_extension(writers[i], strrchr(path, '.'))) {
			*out = writers[i];
			return NULL;
		}
		sm_buf_printf(&known, "%s%s", i ? ", " : "", writers[i]->name);
	}
	if (format)
		return sm_error_new(SM_ERROR_USAGE, "a comparison has no format '%s'; it has %s", format,
				    sm_buf_text(&known));
	*out = &sm_diff_writer_table;
	return NULL;
}
