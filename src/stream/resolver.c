#include "stream/resolver.h"

#include "base/memory.h"

enum { FEWEST_LINES = 1 << 10, MOST_LINES = 1 << 16, LINES_FOR_A_TRACE = 1 << 16, BYTES_FOR_A_LINE = 256 };

/* All that a frame is made of. The symbolizer's strings stay where they are, so their addresses identify them. */
struct location {
	const struct sm_module *module;
	const char *function, *file, *build;
	uint64_t offset;
	uint32_t line, flags;
};

struct sm_error *sm_resolver_new(struct sm_stream *stream, struct sm_resolver **out)
{
	SM_AUTO(sm_resolver) *resolver = calloc(1, sizeof(*resolver));
	size_t lines = stream->is_traced ? LINES_FOR_A_TRACE : FEWEST_LINES;

	SM_TRY_ALLOC(resolver);
	while (lines < MOST_LINES && lines * BYTES_FOR_A_LINE < stream->opts.size)
		lines *= 2;
	resolver->stream = stream;
	resolver->cache.mask = lines - 1;
	resolver->site_mask = FEWEST_LINES - 1;
	resolver->valid.to = UINT64_MAX;
	/* Aligned, so that no line takes two cache misses. */
	SM_TRY_ALLOC(resolver->cache.lines =
			     aligned_alloc(sizeof(struct sm_resolved), lines * sizeof(struct sm_resolved)));
	memset(resolver->cache.lines, 0, lines * sizeof(struct sm_resolved));
	SM_TRY_ALLOC(resolver->sites = sm_calloc_table(resolver->site_mask + 1, sizeof(*resolver->sites)));
	*out = SM_TAKE(resolver);
	return NULL;
}

static struct sm_error *intern(struct sm_profile *profile, const char *text, sm_string_id *id)
{
	return sm_profile_intern(profile, text ? text : "", text ? strlen(text) : 0, id);
}

static struct sm_error *add_frame(struct sm_resolver *resolver, const struct location *location, sm_frame_id *id)
{
	struct sm_profile *profile = resolver->stream->opts.profile;
	struct sm_frame frame = { .line = location->line, .offset = location->offset, .flags = location->flags };
	const char *module = location->module ? sm_module_path(location->module) : NULL;
	SM_SCOPED(sm_buf) bracketed = { 0 };

	if (!location->function)
		sm_name_unknown_frame(&bracketed, module);
	SM_TRY(sm_buf_check(&bracketed));

	SM_LOCK(&resolver->stream->lock);
	SM_TRY(intern(profile, location->function ? location->function : bracketed.data, &frame.name));
	SM_TRY(intern(profile, module, &frame.module));
	SM_TRY(intern(profile, location->file, &frame.file));
	SM_TRY(intern(profile, location->build, &frame.build));
	return sm_profile_add_frame(profile, frame, id);
}

static struct sm_error *frame_of(struct sm_resolver *resolver, const struct location *location, sm_frame_id *frame)
{
	uint32_t id;

	SM_TRY(sm_intern(&resolver->locations, location, sizeof(*location), &id));
	if (id < resolver->frame_of_location.count) {
		*frame = resolver->frame_of_location.items[id];
		return NULL;
	}
	SM_TRY(add_frame(resolver, location, frame));
	return sm_vec_push(&resolver->frame_of_location, *frame);
}

static struct sm_error *set_frames(struct sm_resolver *resolver, const struct sm_resolution *found,
				   struct sm_resolved *site)
{
	enum sm_detail detail = resolver->stream->opts.detail;
	struct location location = {
		.module = site->space,
		.build = found->build,
		.offset = detail == SM_DETAIL_ADDRESS && site->kind & SM_ADDRESS_SAMPLED ? site->address : 0,
		.flags = (site->kind & SM_ADDRESS_KERNEL ? SM_FRAME_KERNEL : 0) |
			 (found->count ? 0 : SM_FRAME_UNKNOWN) |
			 (found->is_by_address ? SM_FRAME_UNKNOWN | SM_FRAME_BY_ADDRESS : 0) |
			 (site->space && sm_module_kind(site->space) == SM_MODULE_JIT ? SM_FRAME_JIT : 0),
	};

	site->count = (uint16_t)SM_MAX(found->count, 1);
	site->inlined = (uint32_t)resolver->inlined.count;
	site->symbol_offset = (uint32_t)found->symbol_offset;
	for (size_t i = 0; i < site->count; i++, location.flags |= SM_FRAME_INLINED) {
		sm_frame_id frame;

		location.function = found->count ? found->locations[i].function : NULL;
		if (found->count && detail >= SM_DETAIL_LINE) {
			location.file = found->locations[i].file;
			location.line = found->locations[i].line;
		}
		SM_TRY(frame_of(resolver, &location, i ? &frame : &site->frame));
		if (i)
			SM_TRY(sm_vec_push(&resolver->inlined, frame));
	}
	return NULL;
}

static struct sm_error *look_up(const struct sm_resolved *site, uint64_t time, struct sm_resolution *found)
{
	struct sm_module *module = (struct sm_module *)site->space;

	found->count = 0;
	found->is_by_address = false;
	found->build = NULL;
	found->symbol_offset = found->from_time = 0;
	found->to_time = UINT64_MAX;
	if (!module)
		return NULL;

	/* A call can be a function's last instruction. But a trampoline is "returned to" at its very start. */
	if (site->kind & SM_ADDRESS_RETURN) {
		SM_TRY(sm_module_resolve(module, site->address - 1, time, found));
		found->symbol_offset++;
		if (found->count)
			return NULL;
	}
	return sm_module_resolve(module, site->address, time, found);
}

static uint64_t hash_of(const struct sm_resolved *site)
{
	return sm_hash_u64(site->address + (uintptr_t)site->space * 0x9e3779b97f4a7c15ULL);
}

static struct sm_resolved *probe(struct sm_resolved *sites, size_t mask, const struct sm_resolved *key)
{
	size_t at = hash_of(key) & mask;

	while (sites[at].count &&
	       (sites[at].address != key->address || sites[at].space != key->space || sites[at].kind != key->kind))
		at = (at + 1) & mask;
	return &sites[at];
}

static struct sm_error *make_room(struct sm_resolver *resolver)
{
	if (resolver->site_count * 4 < resolver->site_mask * 3)
		return NULL;

	size_t mask = resolver->site_mask * 2 + 1;
	struct sm_resolved *sites = sm_calloc_table(mask + 1, sizeof(*sites));
	SM_TRY_ALLOC(sites);
	for (size_t at = 0; at <= resolver->site_mask; at++)
		if (resolver->sites[at].count)
			*probe(sites, mask, &resolver->sites[at]) = resolver->sites[at];
	free(resolver->sites);
	resolver->sites = sites;
	resolver->site_mask = mask;
	return NULL;
}

static struct sm_error *span_of(struct sm_resolver *resolver, const struct sm_resolved *site,
				struct sm_resolver_span **span)
{
	uint64_t *number;

	SM_TRY(sm_map_slot(&resolver->span_of_site, sm_hash_pair(hash_of(site), site->kind), &number));
	if (!*number) {
		SM_TRY(sm_vec_resize(&resolver->spans, resolver->spans.count + 1));
		*number = resolver->spans.count;
	}
	*span = &resolver->spans.items[*number - 1];
	return NULL;
}

/* Makes @site hold at @time. */
static struct sm_error *refresh(struct sm_resolver *resolver, struct sm_resolved *site, uint64_t time)
{
	struct sm_resolver_span *span = NULL;
	struct sm_resolution found;

	if (site->is_temporary)
		SM_TRY(span_of(resolver, site, &span));
	if (!span || time < span->from || time > span->to) {
		SM_TRY(look_up(site, time, &found));
		SM_TRY(set_frames(resolver, &found, site));
		site->is_temporary = found.from_time || found.to_time != UINT64_MAX;
		if (!site->is_temporary)
			return NULL;
		SM_TRY(span_of(resolver, site, &span));
		*span = (struct sm_resolver_span){ found.from_time, found.to_time };
	}
	resolver->valid.from = SM_MAX(resolver->valid.from, span->from);
	resolver->valid.to = SM_MIN(resolver->valid.to, span->to);
	return NULL;
}

static struct sm_resolved key_of(const struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
				 uint8_t kind)
{
	const struct sm_mapping *mapping = kind & SM_ADDRESS_FOREIGN ? NULL : sm_space_find(space, address);

	if (mapping)
		return (struct sm_resolved){ address - mapping->bias, mapping->module, .kind = kind };
	if ((kind & (SM_ADDRESS_KERNEL | SM_ADDRESS_FOREIGN)) == SM_ADDRESS_KERNEL && resolver->stream->kernel &&
	    address)
		return (struct sm_resolved){ address, resolver->stream->kernel, .kind = kind };
	return (struct sm_resolved){ .kind = kind & SM_ADDRESS_KERNEL };
}

/* Finds the symbol that look_up() would, if the symbol alone decides the frame. */
static bool place_of(const struct sm_resolver *resolver, const struct sm_resolved *site, struct sm_symbol_place *place)
{
	bool is_return = site->kind & SM_ADDRESS_RETURN;

	if (!site->space || site->kind & SM_ADDRESS_KERNEL || resolver->stream->opts.detail == SM_DETAIL_ADDRESS ||
	    !sm_module_place(site->space, site->address - is_return, place))
		return false;
	if (place->has_symbol)
		place->offset += is_return;
	return place->has_symbol || !is_return || sm_module_place(site->space, site->address, place);
}

/* A program has many times more call sites than functions. Leaves @site unnamed if it needs DWARF. */
static struct sm_error *name_by_symbol(struct sm_resolver *resolver, struct sm_resolved *site, uint64_t time)
{
	struct sm_symbol_place place;

	if (!place_of(resolver, site, &place))
		return NULL;

	uint32_t known = atomic_load_explicit(place.note, memory_order_relaxed); /* a frame, counted from 1 */
	if (known) {
		site->frame = known - 1;
		site->symbol_offset = place.offset;
		site->count = 1;
		return NULL;
	}

	struct sm_resolution found;
	SM_TRY(look_up(site, time, &found));
	/* A symbol with an empty name does not count. */
	if (found.count == place.has_symbol && found.symbol_offset == place.offset) {
		SM_TRY(set_frames(resolver, &found, site));
		atomic_store_explicit(place.note, site->frame + 1, memory_order_relaxed);
	}
	return NULL;
}

static struct sm_error *name_by_site(struct sm_resolver *resolver, struct sm_resolved *key, uint64_t time)
{
	SM_TRY(make_room(resolver));

	struct sm_resolved *site = probe(resolver->sites, resolver->site_mask, key);
	if (!site->count) {
		*site = *key;
		resolver->site_count++;
	}
	if (!site->count || site->is_temporary)
		SM_TRY(refresh(resolver, site, time));
	*key = *site;
	return NULL;
}

/* Each new mapping makes a new space, in which most addresses mean what they did. */
static bool still_holds(const struct sm_resolver *resolver, const struct sm_resolved *line, uint64_t address,
			uint8_t kind, const struct sm_resolved *key)
{
	if (!line->space || line->address != address || line->kind != kind)
		return false;

	struct sm_resolved old_key = key_of(resolver, line->space, address, kind);
	return old_key.space == key->space && old_key.address == key->address;
}

struct sm_error *sm_resolve_slowly(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
				   uint32_t kind, uint64_t time, const struct sm_resolved **line)
{
	struct sm_resolved site = key_of(resolver, space, address, (uint8_t)kind);
	struct sm_resolved *filled = sm_resolver_slot(resolver->cache, address);

	if (still_holds(resolver, filled, address, (uint8_t)kind, &site)) {
		filled->space = space;
		*line = filled;
		return NULL;
	}
	SM_TRY(name_by_symbol(resolver, &site, time));
	if (!site.count)
		SM_TRY(name_by_site(resolver, &site, time));

	if (site.is_temporary)
		filled = &resolver->latest;
	*filled = site;
	filled->address = address;
	filled->space = space;
	filled->kind = (uint8_t)kind;
	*line = filled;
	return NULL;
}

void sm_resolver_free(struct sm_resolver *resolver)
{
	if (!resolver)
		return;
	free(resolver->cache.lines);
	free(resolver->sites);
	sm_map_clear(&resolver->span_of_site);
	sm_vec_clear(&resolver->spans);
	sm_intern_clear(&resolver->locations);
	sm_vec_clear(&resolver->frame_of_location);
	sm_vec_clear(&resolver->inlined);
	free(resolver);
}
