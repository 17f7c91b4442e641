/* The findings, above flame graphs in which each has its colour. The page has no script. */
#include "base/text.h"
#include "export/diagnosis/wording.h"
#include "export/flame/drawing.h"
#include "export/flame/families.h"

static const char style[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1c1c1c;background:#fff;max-width:1200px;margin:1.5em auto;"
	"padding:0 1em}h1{font-size:1.2em}h2{font-size:1.05em;margin:0}p{margin:.25em 0;overflow-wrap:anywhere}"
	"section{border-left:10px solid;padding:.2em .9em;margin:1em 0}.dim{color:#595959}"
	"code{background:#f1f1f1;padding:.1em .3em}figure{margin:1.5em 0}svg{max-width:100%;height:auto}";

/* Findings with one bottleneck share a colour. */
struct palette {
	struct sm_buf titles[SM_FAMILY_OTHER];
	size_t count;
};

static void palette_clear(struct palette *palette)
{
	for (size_t i = 0; i < palette->count; i++)
		sm_buf_clear(&palette->titles[i]);
}

static unsigned family_of(struct palette *palette, const struct sm_suspect *finding)
{
	SM_SCOPED(sm_buf) title = { 0 };
	unsigned family = 0;

	sm_suspect_title(finding, &title);
	while (family < palette->count && strcmp(sm_buf_text(&palette->titles[family]), sm_buf_text(&title)) != 0)
		family++;
	if (family == palette->count && family < SM_FAMILY_OTHER)
		sm_buf_puts(&palette->titles[palette->count++], sm_buf_text(&title));
	return family;
}

struct picture {
	const struct sm_diagnosis_report *report;
	struct palette *palette;
	const struct sm_view *view;
	uint32_t event;
};

static double weigh(void *context, sm_row_id row)
{
	const struct picture *picture = context;

	return (double)sm_view_amount(picture->view, row, SM_TOTAL, picture->event).value;
}

static bool is_in_picture(const struct picture *picture, const struct sm_suspect *finding)
{
	return finding->function && (picture->view->profile->events.items[picture->event].waiting
					     ? finding->activity == SM_IN_WAIT || finding->activity == SM_IN_LOCKS
					     : finding->activity != SM_IN_WAIT);
}

/* A library's or the kernel's frame has the colour of the function that it works for. */
static const struct sm_suspect *finding_at(const struct picture *picture, sm_row_id row)
{
	const struct sm_suspect *findings = picture->report->diagnosis->suspects.items;

	for (; row; row = picture->view->rows.items[row].parent) {
		const struct sm_label *label = sm_view_label(picture->view, row);

		for (size_t i = 0; i < sm_findings_shown(picture->report); i++)
			if (is_in_picture(picture, &findings[i]) && !strcmp(findings[i].function, label->name) &&
			    !(label->flags & SM_FRAME_THREAD))
				return &findings[i];
		if (!(label->flags & (SM_FRAME_KERNEL | SM_FRAME_WAIT)) &&
		    !sm_is_library_function(label->module, label->name))
			break;
	}
	return NULL;
}

static struct sm_look describe(void *context, sm_row_id row, struct sm_buf *out)
{
	const struct picture *picture = context;
	const struct sm_suspect *finding = finding_at(picture, row);

	sm_buf_printf(out, "\n%.1f%% of this graph", 100 * weigh(context, row) / weigh(context, SM_ALL));
	if (!finding)
		return (struct sm_look){ SM_COLOR_BLANK };
	sm_buf_putc(out, '\n');
	sm_finding_heading(picture->report->diagnosis, finding, out);
	return (struct sm_look){ sm_family_color(family_of(picture->palette, finding)) };
}

static struct sm_error *draw(struct picture picture, const char *title, struct sm_buf *out)
{
	const struct sm_suspect *findings = picture.report->diagnosis->suspects.items;
	struct sm_warnings none = { 0 };
	struct sm_drawing drawing = {
		picture.view,	    &none, title, "Coloured by bottleneck", .weigh = weigh, .describe = describe,
		.context = &picture
	};
	SM_AUTO(sm_output) *svg = NULL;
	unsigned used = 0;

	if (picture.event == SM_NONE || !(weigh(&picture, SM_ALL) > 0))
		return NULL;
	for (size_t i = 0; i < sm_findings_shown(picture.report); i++)
		used |= (unsigned)is_in_picture(&picture, &findings[i]) << family_of(picture.palette, &findings[i]);
	if (!used && picture.view->profile->events.items[picture.event].waiting)
		return NULL;
	for (unsigned family = 0; family < picture.palette->count; family++)
		if (used >> family & 1)
			drawing.keys[drawing.key_count++] =
				(struct sm_legend_key){ sm_buf_text(&picture.palette->titles[family]),
							{ sm_family_color(family) } };
	drawing.keys[drawing.key_count++] = (struct sm_legend_key){ "no finding", { SM_COLOR_BLANK } };
	SM_TRY(sm_output_in_memory(&svg));
	SM_TRY(sm_drawing_write(&drawing, svg) ?: sm_buf_check(&svg->buf));
	sm_buf_printf(out, "<figure>%s</figure>\n", strstr(svg->buf.data, "<svg"));
	return NULL;
}

/* Empties @text. */
static void put_element(struct sm_buf *out, const char *before, struct sm_buf *text, const char *after)
{
	SM_SCOPED(sm_buf) printable = { 0 };

	if (!text->size)
		return;
	sm_text_printable(&printable, text->data);
	sm_buf_puts(out, before);
	sm_xml_text(out, sm_buf_text(&printable));
	sm_buf_puts(out, after);
	out->failed |= printable.failed || text->failed;
	sm_buf_truncate(text, 0);
}

static void put_finding(const struct sm_diagnosis_report *report, const struct sm_suspect *finding,
			struct palette *palette, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) text = { 0 };

	sm_buf_printf(out, "<section style=\"border-color:#%06x\">", sm_family_color(family_of(palette, finding)));
	sm_finding_heading(report->diagnosis, finding, &text);
	put_element(out, "<h2>", &text, "</h2>\n");
	for (const struct sm_finding_line *line = sm_finding_lines; line->write; line++) {
		line->write(report, finding, &text);
		if (text.size)
			sm_buf_printf(out, "<p><span class=\"dim\">%s</span>", line->label);
		put_element(out, line->is_code ? "<code>" : "", &text, line->is_code ? "</code></p>\n" : "</p>\n");
	}
	sm_buf_puts(out, "</section>\n");
}

struct sm_error *sm_diagnosis_write_html(const struct sm_diagnosis_report *report, struct sm_buf *out)
{
	const struct sm_diagnosis *diagnosis = report->diagnosis;
	SM_SCOPED(palette) palette = { 0 };
	SM_SCOPED(sm_buf) text = { 0 };
	SM_AUTO(sm_view) *view = NULL;

	sm_buf_printf(out, "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><style>%s</style>\n", style);
	for (const char *const *tags = (const char *[]){ "<title>", "</title>\n", "<h1>", "</h1>\n", NULL }; *tags;
	     tags += 2) {
		sm_diagnosis_heading(diagnosis, &text);
		put_element(out, tags[0], &text, tags[1]);
	}
	for (size_t i = 0; i < sm_findings_shown(report); i++)
		put_finding(report, &diagnosis->suspects.items[i], &palette, out);
	sm_diagnosis_remark(report, &text);
	put_element(out, "<p>", &text, "</p>\n");
	for (size_t i = diagnosis->finding_count; i < diagnosis->suspects.count; i++) {
		sm_cleared_sentence(diagnosis, &diagnosis->suspects.items[i], &text);
		put_element(out, "<p class=\"dim\">", &text, "</p>\n");
	}
	SM_TRY(sm_view_new(diagnosis->profile, &(struct sm_view_opts){ SM_BY_PATH }, &view));
	SM_TRY(draw((struct picture){ report, &palette, view, diagnosis->event }, "On a CPU", out));
	SM_TRY(draw(
		(struct picture){ report, &palette, view, sm_profile_find_event(diagnosis->profile, SM_OFF_CPU_NAME) },
		"Waiting, idle threads included", out));
	sm_vec_each (warning, &diagnosis->warnings.texts) {
		sm_buf_printf(&text, "Warning: %s", *warning);
		put_element(out, "<p class=\"dim\">", &text, "</p>\n");
	}
	sm_buf_puts(out, "</html>\n");
	return NULL;
}
