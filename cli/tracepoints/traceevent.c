#include "tracepoints/traceevent.h"

#ifdef SM_HAVE_LIBTRACEEVENT

#include <event-parse.h>

/* Far more than the kernel's own page for a line. Only a damaged width gives more. */
enum { LONGEST_TEXT = 256 << 10 };

struct cli_traceevent {
	const struct cli_hits *hits;
	const struct cli_hit *hit; /* the one being worded */
	struct trace_seq text;
	struct tep_handle *handles[]; /* one for each format, as ids are not unique across inputs */
};

struct cli_traceevent *cli_traceevent_new(const struct cli_hits *hits)
{
	struct cli_traceevent *library = calloc(1, sizeof(*library) + hits->formats.count * sizeof(void *));

	if (library) {
		library->hits = hits;
		trace_seq_init(&library->text);
	}
	return library;
}

/* Moves *@address to the start of its function. */
static char *find_symbol(void *context, unsigned long long *address, char **module)
{
	const struct cli_hit *hit = ((struct cli_traceevent *)context)->hit;

	*module = NULL;
	for (size_t i = 0; i < hit->symbol_count; i++) {
		if (hit->symbols[i].address == *address) {
			*address -= hit->symbols[i].symbol_offset;
			return (char *)hit->symbols[i].symbol;
		}
	}
	return NULL;
}

static struct tep_handle *parse_format(struct cli_traceevent *library, const struct cli_hit_format *format)
{
	struct tep_handle *handle = tep_alloc();

	if (!handle)
		return NULL;
	tep_set_file_bigendian(handle, format->kernel.is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(handle, format->kernel.long_size);
	tep_set_function_resolver(handle, find_symbol, library);
	tep_parse_printk_formats(handle, format->kernel.strings);
	tep_parse_event(handle, format->text, strlen(format->text), format->system);
	return handle;
}

const char *cli_traceevent_word(struct cli_traceevent *library, const struct cli_hit *hit)
{
	struct tep_record record = { .data = hit->raw, .size = (int)hit->size };

	if (!library)
		return NULL;

	struct tep_handle **handle = &library->handles[hit->format];
	struct trace_seq *text = &library->text;
	*handle = *handle ?: parse_format(library, &library->hits->formats.items[hit->format]);
	if (!*handle || !tep_get_events_count(*handle) || !tep_find_event_by_record(*handle, &record))
		return NULL;
	library->hit = hit;
	trace_seq_reset(text);
	tep_print_event(*handle, text, &record, "%s", TEP_PRINT_INFO);
	if (text->state != TRACE_SEQ__GOOD || text->len > LONGEST_TEXT)
		return NULL;
	text->len -= text->len && text->buffer[text->len - 1] == '\n';
	trace_seq_terminate(text);
	return text->buffer;
}

#else

struct cli_traceevent *cli_traceevent_new(const struct cli_hits *hits)
{
	(void)hits;
	return NULL;
}

const char *cli_traceevent_word(struct cli_traceevent *library, const struct cli_hit *hit)
{
	(void)library;
	(void)hit;
	return NULL;
}

#endif
