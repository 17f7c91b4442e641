#include "import/perf/resolver.h"

#include "base/memory.h"

enum { FEWEST_LINES = 1 << 10, MOST_LINES = 1 << 14, LINES_FOR_A_TRACE = 1 << 16, BYTES_FOR_A_LINE = 256 };

/* All that a frame is made of. The symbolizer's strings stay where they are, so their addresses identify them. */
struct location {
	const struct sm_module *module;
	const char *function, *file;
	uint64_t offset;
	uint32_t line, flags;
};

struct sm_error *sm_resolver_new(struct sm_session *session, pthread_mutex_t *profile_lock, struct sm_resolver **out)
{
	SM_AUTO(sm_resolver) *resolver = calloc(1, sizeof(*resolver));
	size_t lines = session->trace ? LINES_FOR_A_TRACE : FEWEST_LINES;

	SM_TRY_ALLOC(resolver);
	while (lines < MOST_LINES && lines * BYTES_FOR_A_LINE < session->size)
		lines *= 2;
	resolver->session = session;
	resolver->profile_lock = profile_lock;
	resolver->cache.mask = lines - 1;
	resolver->site_mask = FEWEST_LINES - 1;
	resolver->valid.to = UINT64_MAX;
	/* Aligned, so that no line takes two cache misses. */
	SM_TRY_ALLOC(resolver->cache.lines =
			     aligned_alloc(sizeof(struct sm_resolver_line), lines * sizeof(struct sm_resolver_line)));
	memset(resolver->cache.lines, 0, lines * sizeof(struct sm_resolver_line));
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
	struct sm_profile *profile = resolver->session->reading->profile;
	struct sm_frame frame = { .line = location->line, .offset = location->offset, .flags = location->flags };
	const char *module = location->module ? sm_module_path(location->module) : NULL;
	const char *stand_in = module ? sm_basename(module) : "unknown";
	SM_SCOPED(sm_buf) bracketed = { 0 };

	if (!location->function)
		sm_buf_printf(&bracketed, *stand_in == '[' ? "%s" : "[%s]", stand_in);
	SM_TRY(sm_buf_check(&bracketed));

	SM_LOCK(resolver->profile_lock);
	SM_TRY(intern(profile, location->function ? location->function : bracketed.data, &frame.name));
	SM_TRY(intern(profile, module, &frame.module));
	SM_TRY(intern(profile, location->file, &frame.file));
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
				   struct sm_resolver_line *site)
{
	enum sm_detail detail = resolver->session->reading->opts->detail;
	struct location location = {
		.module = site->space,
		.offset = detail == SM_DETAIL_ADDRESS && site->kind & SM_ADDRESS_SAMPLED ? site->address : 0,
		.flags = (site->kind & SM_ADDRESS_KERNEL ? SM_FRAME_KERNEL : 0) |
			 (found->count ? 0 : SM_FRAME_UNKNOWN) |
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

static struct sm_error *look_up(const struct sm_resolver_line *site, uint64_t moment, struct sm_resolution *found)
{
	struct sm_module *module = (struct sm_module *)site->space;

	found->count = 0;
	found->symbol_offset = found->from_time = 0;
	found->to_time = UINT64_MAX;
	if (!module)
		return NULL;

	/* A call can be a function's last instruction. But a trampoline is "returned to" at its very start. */
	if (site->kind & SM_ADDRESS_RETURN) {
		SM_TRY(sm_module_resolve(module, site->address - 1, moment, found));
		found->symbol_offset++;
		if (found->count)
			return NULL;
	}
	return sm_module_resolve(module, site->address, moment, found);
}

static uint64_t hash_of(const struct sm_resolver_line *site)
{
	return sm_hash_u64(site->address + (uintptr_t)site->space * 0x9e3779b97f4a7c15ULL);
}

static struct sm_resolver_line *probe(struct sm_resolver_line *sites, size_t mask, const struct sm_resolver_line *key)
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
	struct sm_resolver_line *sites = sm_calloc_table(mask + 1, sizeof(*sites));
	SM_TRY_ALLOC(sites);
	for (size_t at = 0; at <= resolver->site_mask; at++)
		if (resolver->sites[at].count)
			*probe(sites, mask, &resolver->sites[at]) = resolver->sites[at];
	free(resolver->sites);
	resolver->sites = sites;
	resolver->site_mask = mask;
	return NULL;
}

static struct sm_error *span_of(struct sm_resolver *resolver, const struct sm_resolver_line *site,
				struct sm_resolver_span **span)
{
	uint64_t *number;

	SM_TRY(sm_map_slot(&resolver->spans_of_passing, sm_hash_pair(hash_of(site), site->kind), &number));
	if (!*number) {
		SM_TRY(sm_vec_resize(&resolver->spans, resolver->spans.count + 1));
		*number = resolver->spans.count;
	}
	*span = &resolver->spans.items[*number - 1];
	return NULL;
}

/* Makes @site hold at @moment. */
static struct sm_error *refresh(struct sm_resolver *resolver, struct sm_resolver_line *site, uint64_t moment)
{
	struct sm_resolver_span *span = NULL;
	struct sm_resolution found;

	if (site->is_passing)
		SM_TRY(span_of(resolver, site, &span));
	if (!span || moment < span->from || moment > span->to) {
		SM_TRY(look_up(site, moment, &found));
		SM_TRY(set_frames(resolver, &found, site));
		site->is_passing = found.from_time || found.to_time != UINT64_MAX;
		if (!site->is_passing)
			return NULL;
		SM_TRY(span_of(resolver, site, &span));
		*span = (struct sm_resolver_span){ found.from_time, found.to_time };
	}
	resolver->valid.from = SM_MAX(resolver->valid.from, span->from);
	resolver->valid.to = SM_MIN(resolver->valid.to, span->to);
	return NULL;
}

static struct sm_resolver_line key_of(const struct sm_resolver *resolver, const struct sm_space *space,
				      uint64_t address, uint8_t kind)
{
	const struct sm_mapping *mapping = kind & SM_ADDRESS_FOREIGN ? NULL : sm_space_find(space, address);

	if (mapping)
		return (struct sm_resolver_line){ address - mapping->bias, mapping->module, .kind = kind };
	if ((kind & (SM_ADDRESS_KERNEL | SM_ADDRESS_FOREIGN)) == SM_ADDRESS_KERNEL && resolver->session->kernel &&
	    address)
		return (struct sm_resolver_line){ address, resolver->session->kernel, .kind = kind };
	return (struct sm_resolver_line){ .kind = kind & SM_ADDRESS_KERNEL };
}

/* The same choice as look_up() makes. */
static bool place_of(const struct sm_resolver *resolver, const struct sm_resolver_line *site,
		     struct sm_symbol_place *place)
{
	bool is_return = site->kind & SM_ADDRESS_RETURN;

	if (!site->space || site->kind & SM_ADDRESS_KERNEL ||
	    resolver->session->reading->opts->detail == SM_DETAIL_ADDRESS ||
	    !sm_module_place(site->space, site->address - is_return, place))
		return false;
	if (place->has_symbol)
		place->offset += is_return;
	return place->has_symbol || !is_return || sm_module_place(site->space, site->address, place);
}

/* A program has many times more call sites than functions. Leaves @site unnamed unless its symbol tells all. */
static struct sm_error *name_by_symbol(struct sm_resolver *resolver, struct sm_resolver_line *site, uint64_t moment)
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
	SM_TRY(look_up(site, moment, &found));
	/* A symbol with an empty name does not count. */
	if (found.count == place.has_symbol && found.symbol_offset == place.offset) {
		SM_TRY(set_frames(resolver, &found, site));
		atomic_store_explicit(place.note, site->frame + 1, memory_order_relaxed);
	}
	return NULL;
}

static struct sm_error *name_by_site(struct sm_resolver *resolver, struct sm_resolver_line *key, uint64_t moment)
{
	SM_TRY(make_room(resolver));

	struct sm_resolver_line *site = probe(resolver->sites, resolver->site_mask, key);
	if (!site->count) {
		*site = *key;
		resolver->site_count++;
	}
	if (!site->count || site->is_passing)
		SM_TRY(refresh(resolver, site, moment));
	*key = *site;
	return NULL;
}

/* Each new mapping makes a new space, in which most addresses mean what they did. */
static bool still_holds(const struct sm_resolver *resolver, const struct sm_resolver_line *line, uint64_t address,
			uint8_t kind, const struct sm_resolver_line *key)
{
	if (!line->space || line->address != address || line->kind != kind)
		return false;

	struct sm_resolver_line old_key = key_of(resolver, line->space, address, kind);
	return old_key.space == key->space && old_key.address == key->address;
}

struct sm_error *sm_resolve_slowly(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
				   uint32_t kind, uint64_t moment, const struct sm_resolver_line **line)
{
	struct sm_resolver_line site = key_of(resolver, space, address, (uint8_t)kind);
	struct sm_resolver_line *filled = sm_resolver_line(resolver->cache, address);

	if (still_holds(resolver, filled, address, (uint8_t)kind, &site)) {
		filled->space = space;
		*line = filled;
		return NULL;
	}
	SM_TRY(name_by_symbol(resolver, &site, moment));
	if (!site.count)
		SM_TRY(name_by_site(resolver, &site, moment));

	if (site.is_passing)
		filled = &resolver->latest;
	*filled = site;
	filled->address = address;
	filled->space = space;
	filled->kind = (uint8_t)kind;
	*line = filled;
	return NULL;
}

struct sm_error *sm_resolve_alone(struct sm_resolver *resolver, int32_t pid, uint64_t address, uint64_t moment,
				  const struct sm_resolver_line **line)
{
	bool is_kernel = address >> 63;
	const struct sm_space *space =
		sm_machine_space(resolver->session->machine, is_kernel ? SM_KERNEL_PID : pid, moment);

	return sm_resolve(resolver, space, address, is_kernel ? SM_ADDRESS_KERNEL : 0, moment, line);
}

void sm_resolver_free(struct sm_resolver *resolver)
{
	if (!resolver)
		return;
	free(resolver->cache.lines);
	free(resolver->sites);
	sm_map_clear(&resolver->spans_of_passing);
	sm_vec_clear(&resolver->spans);
	sm_intern_clear(&resolver->locations);
	sm_vec_clear(&resolver->frame_of_location);
	sm_vec_clear(&resolver->inlined);
	free(resolver);
}
