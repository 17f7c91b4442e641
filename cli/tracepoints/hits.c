#include "tracepoints/hits.h"

static struct sm_error *keep(struct sm_arena *arena, const char **text)
{
	SM_TRY_ALLOC(*text = sm_arena_strdup(arena, *text));
	return NULL;
}

struct sm_error *cli_hits_add_format(struct cli_hits *hits, const struct sm_tracepoint *tracepoint)
{
	struct cli_hit_format format = { tracepoint->system, tracepoint->name, tracepoint->format,
					 *tracepoint->kernel };
	const char *strings = hits->formats.count ? sm_vec_last(&hits->formats).kernel.strings : "";

	SM_TRY(keep(&hits->format_arena, &format.system));
	SM_TRY(keep(&hits->format_arena, &format.name));
	SM_TRY(keep(&hits->format_arena, &format.text));
	if (!strcmp(strings, format.kernel.strings))
		format.kernel.strings = strings;
	else
		SM_TRY(keep(&hits->format_arena, &format.kernel.strings));
	return sm_vec_push(&hits->formats, format);
}

static bool has_all_fields(const struct sm_sample_hit *hit)
{
	for (size_t i = 0; i < hit->tracepoint->field_count; i++)
		if (sm_tracepoint_content(&hit->tracepoint->fields[i], hit->raw).failed)
			return false;
	return true;
}

struct sm_error *cli_hits_add(struct cli_hits *hits, size_t format, const struct sm_sample_hit *hit, const char *plain)
{
	struct cli_hit copy = { format, plain, .size = sm_cursor_left(&hit->raw), .symbol_count = hit->symbol_count };

	SM_TRY(keep(&hits->hit_arena, &copy.plain));
	if (has_all_fields(hit))
		SM_TRY_ALLOC(copy.raw = sm_arena_copy(&hits->hit_arena, (const char *)hit->raw.at, copy.size));
	if (hit->symbol_count)
		SM_TRY_ALLOC(copy.symbols =
				     sm_arena_alloc(&hits->hit_arena, hit->symbol_count * sizeof(*copy.symbols)));
	for (size_t i = 0; i < hit->symbol_count; i++) {
		copy.symbols[i] = (struct sm_sample_frame){ hit->symbols[i].address, hit->symbols[i].symbol,
							    .symbol_offset = hit->symbols[i].symbol_offset };
		SM_TRY(keep(&hits->hit_arena, &copy.symbols[i].symbol));
	}
	hits->bytes += copy.size + strlen(plain);
	return sm_vec_push(&hits->list, copy);
}

void cli_hits_clear(struct cli_hits *hits)
{
	sm_vec_clear(&hits->formats);
	sm_vec_clear(&hits->list);
	sm_arena_clear(&hits->format_arena);
	sm_arena_clear(&hits->hit_arena);
}
