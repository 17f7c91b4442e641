#include "base/text.h"
#include "export/diagnosis/wording.h"
#include "export/table/page.h"

const char *const sm_diagnosis_formats[] = { "table", "markdown", "json", "html", NULL };

struct sm_error *sm_diagnosis_format_find(const char *name, const char *path, enum sm_diagnosis_format *format)
{
	static const char *const extensions[] = { ".txt", ".md", ".json", ".html" };
	int chosen = SM_DIAGNOSIS_TABLE;

	if (name)
		SM_TRY(sm_error_prefix(sm_text_choose(sm_diagnosis_formats, name, &chosen), "--format"));
	for (size_t i = 0; !name && path && i < SM_COUNT(extensions); i++)
		chosen = sm_ends_with(path, extensions[i]) ? (int)i : chosen;
	*format = (enum sm_diagnosis_format)chosen;
	return NULL;
}

static void put_sentence(struct sm_page *page, enum sm_style style, struct sm_buf *text)
{
	if (text->size)
		sm_page_sentence(page, style, "%s", text->data);
	sm_buf_truncate(text, 0);
}

static struct sm_error *write_text(const struct sm_diagnosis_report *report, struct sm_buf *out)
{
	const struct sm_diagnosis *diagnosis = report->diagnosis;
	const struct sm_suspect *suspects = diagnosis->suspects.items;
	SM_SCOPED(sm_page) page =
		sm_page_make(out, report->format == SM_DIAGNOSIS_MARKDOWN, report->color, report->width);
	SM_SCOPED(sm_buf) text = { 0 };

	sm_diagnosis_heading(diagnosis, &text);
	put_sentence(&page, SM_PLAIN, &text);
	sm_buf_puts(out, page.is_markdown ? "" : "\n");
	for (size_t i = 0; i < sm_findings_shown(report); i++) {
		sm_finding_heading(diagnosis, &suspects[i], &text);
		sm_page_heading(&page, "%s", sm_buf_text(&text));
		for (const struct sm_finding_line *line = sm_finding_lines; line->write; line++) {
			sm_buf_truncate(&text, 0);
			line->write(report, &suspects[i], &text);
			if (text.size)
				sm_page_item(&page, line->label, text.data, line->is_code);
		}
		sm_buf_truncate(&text, 0);
		sm_buf_putc(out, '\n');
	}
	sm_diagnosis_remark(report, &text);
	put_sentence(&page, SM_PLAIN, &text);
	for (size_t i = diagnosis->finding_count; i < diagnosis->suspects.count; i++) {
		sm_cleared_sentence(diagnosis, &suspects[i], &text);
		put_sentence(&page, SM_DIM, &text);
	}
	return sm_buf_check(&text);
}

struct sm_error *sm_diagnosis_write(const struct sm_diagnosis_report *report, struct sm_output *output)
{
	struct sm_diagnosis_report table = *report;
	SM_SCOPED(sm_buf) plain = { 0 };

	table.color = false;
	if (report->format == SM_DIAGNOSIS_HTML)
		SM_TRY(write_text(&table, &plain) ?: sm_buf_check(&plain) ?: sm_diagnosis_write_html(report, sm_buf_text(&plain), output));
	else
		SM_TRY((report->format == SM_DIAGNOSIS_JSON ? sm_diagnosis_write_json : write_text)(report,
												    &output->buf));
	return sm_buf_check(&output->buf);
}
