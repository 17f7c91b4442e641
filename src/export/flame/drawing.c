#include "export/flame/drawing.h"

#include "base/text.h"

/* In pixels. Names are in a fixed-width font, as nothing here can measure text. */
enum { PAGE_WIDTH = 1200, MARGIN = 12, ROW = 18, LINE = 16, RAMP_WIDTH = 320, GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN };
#define LETTER 6.65
#define MIN_WIDTH 1
#define SHORT_LABEL 16 /* letters */
#define LINE_COLUMNS ((size_t)(GRAPH_WIDTH / LETTER))

static const char *const mark_names[] = { NULL, "few", "smeared", "new", "vanished" };

static const char preamble[] =
	"<style>text{font:11px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#14181e}"
	"g text{pointer-events:none}.title{font-size:15px;font-weight:bold}.note{fill:#626c7a}.warning{fill:#8a5a00}"
	"g:hover rect{stroke:#14181e}</style>\n<defs>\n"
	"<pattern id=\"few\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\">"
	"<path d=\"M-1 7L7-1M-1 1L1-1M5 7L7 5\" stroke=\"#626c7a\" opacity=\".35\"/></pattern>\n"
	"<pattern id=\"smeared\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\">"
	"<path d=\"M1 1h1.4v1.4H1zM4 4h1.4v1.4H4z\" fill=\"#9da4ad\"/></pattern>\n"
	"<pattern id=\"new\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\">"
	"<path d=\"M2 2h1.6v1.6H2z\" opacity=\".3\"/></pattern>\n"
	"<pattern id=\"vanished\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\">"
	"<path d=\"M-1 7L7-1M-1 1L1-1M5 7L7 5\" stroke=\"#000\" opacity=\".3\"/></pattern>\n";

struct box {
	sm_row_id row;
	uint32_t depth;
	double x, width;
};

typedef SM_VEC(struct box) box_list;

/* XML forbids two code points besides the control characters. */
void sm_xml_text(struct sm_buf *out, const char *text)
{
	while (*text) {
		const char *start = text;
		uint32_t code = sm_utf8_next(&text);

		if (code == '<' || code == '>' || code == '&')
			sm_buf_puts(out, code == '<' ? "&lt;" : code == '>' ? "&gt;" : "&amp;");
		else if (code == 0xfffe || code == 0xffff || code == 0xfffd || (code < ' ' && code != '\n'))
			sm_buf_puts(out, "\xef\xbf\xbd");
		else
			sm_buf_add(out, start, (size_t)(text - start));
	}
}

/* Returns where the text ends. */
static double add_text(struct sm_buf *out, double x, double y, const char *attributes, const char *text, size_t columns)
{
	SM_SCOPED(sm_buf) fitted = { 0 };

	sm_text_fit(&fitted, text, columns);
	sm_buf_printf(out, "<text x=\"%.1f\" y=\"%.0f\"%s>", x, y, attributes);
	sm_xml_text(out, sm_buf_text(&fitted));
	sm_buf_puts(out, "</text>");
	out->failed |= fitted.failed;
	return x + (double)sm_text_width(sm_buf_text(&fitted)) * LETTER;
}

static void add_fill(struct sm_buf *out, double x, double y, double width, unsigned height, struct sm_look look)
{
	static const char place[] = "<rect x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%u\" ";

	sm_buf_printf(out, place, x, y, width, height);
	sm_buf_printf(out, "fill=\"#%06x\"/>", look.color);
	if (look.mark) {
		sm_buf_printf(out, place, x, y, width, height);
		sm_buf_printf(out, "fill=\"url(#%s)\"/>", mark_names[look.mark]);
	}
}

static int heaviest_first(const void *left, const void *right)
{
	const struct box *a = left, *b = right;

	return SM_COMPARE(b->width, a->width) ?: SM_COMPARE(a->row, b->row);
}

/* Row by row, so the last box is among the deepest. */
static struct sm_error *lay_out(const struct sm_drawing *drawing, box_list *boxes)
{
	const struct sm_row *rows = drawing->view->rows.items;
	double whole = drawing->weigh(drawing->context, SM_ALL);

	if (whole > 0)
		SM_TRY(sm_vec_push(boxes, (struct box){ SM_ALL, 0, MARGIN, GRAPH_WIDTH }));
	for (size_t i = 0; i < boxes->count; i++) {
		struct box parent = boxes->items[i];
		size_t first = boxes->count;

		for (sm_row_id child = parent.row + 1; child < rows[parent.row].end; child = rows[child].end) {
			double width = drawing->weigh(drawing->context, child) / whole * GRAPH_WIDTH;

			if (width >= MIN_WIDTH)
				SM_TRY(sm_vec_push(boxes, (struct box){ child, parent.depth + 1, 0, width }));
		}
		qsort(boxes->items + first, boxes->count - first, sizeof(struct box), heaviest_first);
		for (size_t j = first; j < boxes->count; j++) {
			boxes->items[j].x = parent.x;
			parent.x += boxes->items[j].width;
		}
	}
	return NULL;
}

/* With little room, the start of the function's own name says more than both its ends. */
static void add_start(struct sm_buf *out, const char *name, size_t columns)
{
	const char *scope_end = memrchr(name, ':', strcspn(name, "(<"));
	const char *start = scope_end && scope_end > name && scope_end[-1] == ':' ? scope_end + 1 : name, *end = start;

	for (size_t count = 0; *end && count < columns; count++) {
		const char *next = end;

		sm_utf8_next(&next);
		if (*next && count + 1 == columns)
			break;
		end = next;
	}
	sm_buf_add(out, start, (size_t)(end - start));
	sm_buf_puts(out, *end ? "…" : "");
}

/* A JavaScript name loses its tier and place, and a Java one its package and signature. */
static void fit_name(struct sm_buf *out, const char *name, size_t columns)
{
	SM_SCOPED(sm_buf) plain = { 0 };
	size_t tier = sm_starts_with(name, "JS:") || sm_starts_with(name, "LazyCompile:") ? strcspn(name, ":") + 1 : 0;
	const char *package_end = memrchr(name, '/', strcspn(name, " (<"));

	if (strlen(name) > columns && tier && name[tier + strspn(name + tier, "*~^+")] != ' ') {
		name += tier + strspn(name + tier, "*~^+");
		sm_buf_add(&plain, name, strcspn(name, " "));
	} else if (strlen(name) > columns && package_end) {
		sm_buf_add(&plain, package_end + 1, strcspn(package_end + 1, "(") ?: strlen(package_end + 1));
	}
	name = plain.size ? plain.data : name;
	if (columns < SHORT_LABEL)
		add_start(out, name, columns);
	else
		sm_text_fit_symbol(out, name, columns);
}

static void add_frame(const struct sm_drawing *drawing, const struct box *box, unsigned top, struct sm_buf *out)
{
	const char *name = box->row == SM_ALL ? "all" : sm_view_label(drawing->view, box->row)->name;
	SM_SCOPED(sm_buf) text = { 0 };
	double y = top + box->depth * ROW;

	sm_text_printable(&text, name);

	struct sm_look look = drawing->describe(drawing->context, box->row, &text);
	sm_buf_puts(out, "<g><title>");
	sm_xml_text(out, sm_buf_text(&text));
	sm_buf_puts(out, "</title>");
	add_fill(out, box->x, y, box->width > 2 ? box->width - 0.8 : box->width, ROW - 1, look);
	if (box->width >= 6 + 4 * LETTER) {
		size_t columns = (size_t)((box->width - 6) / LETTER);

		sm_buf_truncate(&text, 0);
		fit_name(&text, name, columns);
		add_text(out, box->x + 3, y + 12, "", sm_buf_text(&text), columns);
	}
	sm_buf_puts(out, "</g>\n");
	out->failed |= text.failed;
}

static double add_ramp(const struct sm_drawing *drawing, double y, struct sm_buf *out)
{
	double x = add_text(out, MARGIN, y, " font-weight=\"bold\"", drawing->ramp_title, 40);

	x = add_text(out, x + 16, y, " class=\"note\"", drawing->ramp_ends[0], 10) + 8;
	sm_buf_printf(out, "<rect x=\"%.1f\" y=\"%.0f\" width=\"%d\" height=\"10\" rx=\"5\" fill=\"url(#ramp)\"/>", x,
		      y - 9, RAMP_WIDTH);
	for (unsigned i = 0; i < SM_RAMP_STOPS; i++)
		add_text(out, x + RAMP_WIDTH * i / (SM_RAMP_STOPS - 1.0), y + 14,
			 " class=\"note\" text-anchor=\"middle\"", drawing->ramp_ticks[i], 16);
	return add_text(out, x + RAMP_WIDTH + 8, y, " class=\"note\"", drawing->ramp_ends[1], 10) + 24;
}

/* Returns the top of the free space below. */
static unsigned add_legend(const struct sm_drawing *drawing, unsigned top, struct sm_buf *out)
{
	double y = top + LINE + 6, x = drawing->ramp_title ? add_ramp(drawing, y, out) : MARGIN;

	for (size_t i = 0; i < drawing->key_count; i++) {
		add_fill(out, x, y - 10, 18, 12, drawing->keys[i].look);
		x = add_text(out, x + 23, y, " class=\"note\"", drawing->keys[i].text, 17) + 11;
	}
	sm_buf_putc(out, '\n');
	return (unsigned)y + (drawing->ramp_title ? LINE + 8 : 10);
}

/* Breaks lines at spaces. Returns the top of the free space below. */
static unsigned add_paragraph(const char *lead, const char *text, const char *attributes, unsigned top,
			      struct sm_buf *out)
{
	SM_SCOPED(sm_buf) line = { 0 };

	sm_buf_puts(&line, lead);
	while (*text) {
		size_t length = strcspn(text, " \n");

		sm_buf_printf(&line, "%s%.*s", line.size ? " " : "", (int)length, text);
		text += length + strspn(text + length, " \n");
		if (!*text || line.size + 1 + strcspn(text, " \n") > LINE_COLUMNS) {
			top += LINE;
			add_text(out, MARGIN, top, attributes, sm_buf_text(&line), LINE_COLUMNS);
			sm_buf_truncate(&line, 0);
		}
	}
	out->failed |= line.failed;
	return top;
}

static unsigned add_heading(const struct sm_drawing *drawing, struct sm_buf *out)
{
	unsigned top = MARGIN + 2 * LINE;

	add_text(out, MARGIN, MARGIN + 13, " class=\"title\"", drawing->title, LINE_COLUMNS * 11 / 15);
	add_text(out, MARGIN, top, " class=\"note\"", drawing->subtitle, LINE_COLUMNS);
	sm_vec_each (alarm, &drawing->notes->alarms.texts)
		top = add_paragraph("", *alarm, " class=\"warning\" font-weight=\"bold\"", top, out);
	sm_vec_each (note, &drawing->notes->plain.texts)
		top = add_paragraph("", *note, "", top, out);
	sm_vec_each (warning, &drawing->warnings->texts)
		top = add_paragraph("Warning:", *warning, " class=\"warning\"", top, out);
	return add_legend(drawing, top, out);
}

struct sm_error *sm_drawing_write(const struct sm_drawing *drawing, struct sm_output *output)
{
	SM_AUTO_FREE box_list boxes = { 0 };
	SM_SCOPED(sm_buf) heading = { 0 };
	struct sm_buf *out = &output->buf;

	SM_TRY(lay_out(drawing, &boxes));

	unsigned top = add_heading(drawing, &heading);
	unsigned height = top + (boxes.count ? sm_vec_last(&boxes).depth + 1 : 1) * ROW + MARGIN;
	sm_buf_printf(out,
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n%s"
		      "<linearGradient id=\"ramp\">",
		      PAGE_WIDTH, height, PAGE_WIDTH, height, preamble);
	for (unsigned i = 0; i < SM_RAMP_STOPS; i++)
		sm_buf_printf(out, "<stop offset=\"%u%%\" stop-color=\"#%06x\"/>", 100 * i / (SM_RAMP_STOPS - 1),
			      sm_ramp[i]);
	sm_buf_printf(out, "</linearGradient>\n</defs>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s",
		      sm_buf_text(&heading));
	if (!boxes.count)
		add_text(out, MARGIN, top + 12, "", "No samples.", LINE_COLUMNS);
	sm_vec_each (box, &boxes) {
		add_frame(drawing, box, top, out);
		SM_TRY(sm_output_drain(output));
	}
	sm_buf_puts(out, "</svg>\n");
	return sm_buf_check(&heading);
}
