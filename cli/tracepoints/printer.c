#include "tracepoints/printer.h"

#include "base/text.h"
#include "export/fields.h"

enum { BATCH_BYTES = 4 << 20 };

static struct sm_error *flush(struct cli_tracepoint_printer *printer)
{
	struct sm_buf *out = &printer->samples->output->buf;
	SM_SCOPED(sm_buf) waiting = { 0 };
	SM_SCOPED(sm_buf) texts = { 0 };
	size_t done = 0;

	SM_TRY(sm_buf_check(out));
	SM_TRY(cli_hits_word(&printer->hits, &texts, printer->warnings));
	sm_buf_add(&waiting, out->data, out->size);
	SM_TRY(sm_buf_check(&waiting));
	sm_buf_truncate(out, 0);

	const char *text = sm_buf_text(&texts);
	sm_vec_each (place, &printer->places) {
		sm_buf_add(out, waiting.data + done, *place - done);
		sm_text_printable(out, text);
		sm_buf_add(out, " ", waiting.data[*place] != '\n');
		text += strlen(text) + 1;
		done = *place;
	}
	sm_buf_add(out, sm_buf_text(&waiting) + done, waiting.size - done);
	printer->places.count = 0;
	return sm_output_drain(printer->samples->output);
}

static struct sm_error *queue(struct cli_tracepoint_printer *printer, const struct sm_sample *sample, size_t place)
{
	SM_SCOPED(sm_buf) plain = { 0 };
	uint64_t *format; /* from 1 */

	SM_TRY(sm_map_slot(&printer->formats, (uintptr_t)sample->hit.tracepoint, &format));
	if (!*format) {
		SM_TRY(cli_hits_add_format(&printer->hits, sample->hit.tracepoint));
		*format = printer->hits.formats.count;
	}
	sm_fields_text(&plain, sample);
	SM_TRY(sm_buf_check(&plain));
	SM_TRY(cli_hits_add(&printer->hits, *format - 1, &sample->hit, sm_buf_text(&plain)));
	return sm_vec_push(&printer->places, place);
}

struct sm_error *cli_tracepoint_print(void *context, const struct sm_sample *sample)
{
	struct cli_tracepoint_printer *printer = context;
	size_t place = sm_format_sample_text(printer->samples, sample);

	if (sample->hit.tracepoint)
		SM_TRY(queue(printer, sample, place));
	if (!printer->places.count)
		return sm_output_drain(printer->samples->output);
	return printer->samples->output->buf.size + printer->hits.bytes > BATCH_BYTES ? flush(printer) : NULL;
}

struct sm_error *cli_tracepoint_finish(struct cli_tracepoint_printer *printer)
{
	if (printer->places.count)
		SM_TRY(flush(printer));
	sm_map_clear(&printer->formats); /* the next input may reuse the addresses */
	return NULL;
}

void cli_tracepoint_printer_clear(struct cli_tracepoint_printer *printer)
{
	cli_hits_clear(&printer->hits);
	sm_map_clear(&printer->formats);
	sm_vec_clear(&printer->places);
}
