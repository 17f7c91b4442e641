#include "import/perf/resolver.h"

#include "base/text.h"

enum { FEWEST_LINES = 1 << 10, MOST_LINES = 1 << 16, BYTES_FOR_A_LINE = 256 };

struct site_key {
	struct sm_module *module;
	uint64_t address; /* as the module takes it */
	uint64_t kind;
};

struct sm_error *sm_resolver_new(struct sm_session *session, pthread_mutex_t *profile_lock, struct sm_resolver **out)
{
	SM_AUTO(sm_resolver) *resolver = calloc(1, sizeof(*resolver));
	size_t lines = FEWEST_LINES;

	SM_TRY_ALLOC(resolver);
	while (lines < MOST_LINES && (session->trace || lines * BYTES_FOR_A_LINE < session->size))
		lines *= 2;
	resolver->session = session;
	resolver->profile_lock = profile_lock;
	resolver->line_mask = lines - 1;
	resolver->to_moment = UINT64_MAX;
	SM_TRY_ALLOC(resolver->lines = calloc(lines, sizeof(*resolver->lines)));
	*out = SM_TAKE(resolver);
	return NULL;
}

static struct sm_error *intern(struct sm_profile *profile, const char *text, sm_string_id *id)
{
	return sm_profile_intern(profile, text ? text : "", SIZE_MAX / 2, id);
}

static struct sm_error *name_unknown(struct sm_profile *profile, const struct sm_module *module, sm_string_id *id)
{
	const char *name = module ? sm_basename(sm_module_path(module)) : "unknown";
	SM_SCOPED(sm_buf) bracketed = { 0 };

	sm_buf_printf(&bracketed, *name == '[' ? "%s" : "[%s]", name);
	SM_TRY(sm_buf_check(&bracketed));
	return intern(profile, bracketed.data, id);
}

static struct sm_error *add_frames(struct sm_resolver *resolver, const struct site_key *key,
				   const struct sm_resolution *found)
{
	const struct sm_reading *reading = resolver->session->reading;
	struct sm_profile *profile = reading->profile;
	struct sm_frame frame = { .flags = key->kind & SM_ADDRESS_KERNEL ? SM_FRAME_KERNEL : 0 };
	size_t count = SM_MAX(found->count, 1);

	if (key->module) {
		SM_TRY(intern(profile, sm_module_path(key->module), &frame.module));
		frame.flags |= sm_module_kind(key->module) == SM_MODULE_JIT ? SM_FRAME_JIT : 0;
	}
	for (size_t i = 0; i < count; i++) {
		sm_frame_id id;

		if (found->count) {
			SM_TRY(intern(profile, found->locations[i].function, &frame.name));
			SM_TRY(intern(profile, found->locations[i].file, &frame.file));
			frame.line = found->locations[i].line;
		} else {
			SM_TRY(name_unknown(profile, key->module, &frame.name));
			frame.flags |= SM_FRAME_UNKNOWN;
		}
		frame.flags |= i ? SM_FRAME_INLINED : 0;
		if (reading->opts->detail == SM_DETAIL_FUNCTION)
			frame.file = frame.line = 0;
		if (reading->opts->detail == SM_DETAIL_ADDRESS && key->kind & SM_ADDRESS_SAMPLED)
			frame.offset = key->address;
		SM_TRY(sm_profile_add_frame(profile, frame, &id));
		SM_TRY(sm_vec_push(&resolver->frames, id));
	}
	return NULL;
}

static struct sm_error *look_up(const struct site_key *key, uint64_t moment, struct sm_resolution *found)
{
	found->count = 0;
	found->symbol_offset = found->from_time = 0;
	found->to_time = UINT64_MAX;
	if (!key->module)
		return NULL;

	/* A call can be a function's last instruction. But a trampoline is "returned to" at its very start. */
	if (key->kind & SM_ADDRESS_RETURN) {
		SM_TRY(sm_module_resolve(key->module, key->address - 1, moment, found));
		found->symbol_offset++;
		if (found->count)
			return NULL;
	}
	return sm_module_resolve(key->module, key->address, moment, found);
}

static struct sm_error *fill_site(struct sm_resolver *resolver, const struct site_key *key, uint64_t moment,
				  struct sm_site *site)
{
	size_t first = resolver->frames.count;
	struct sm_resolution found;

	SM_TRY(look_up(key, moment, &found));
	if (resolver->profile_lock)
		pthread_mutex_lock(resolver->profile_lock);

	struct sm_error *error = add_frames(resolver, key, &found);
	if (resolver->profile_lock)
		pthread_mutex_unlock(resolver->profile_lock);
	*site = (struct sm_site){ (uint32_t)first, (uint32_t)(resolver->frames.count - first), found.symbol_offset,
				  found.from_time, found.to_time };
	return error;
}

static struct site_key key_of(const struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
			      uint32_t kind)
{
	const struct sm_mapping *mapping = kind & SM_ADDRESS_FOREIGN ? NULL : sm_space_find(space, address);

	if (mapping)
		return (struct site_key){ mapping->module, address - mapping->bias, kind };
	if ((kind & (SM_ADDRESS_KERNEL | SM_ADDRESS_FOREIGN)) == SM_ADDRESS_KERNEL && resolver->session->kernel &&
	    address)
		return (struct site_key){ resolver->session->kernel, address, kind };
	return (struct site_key){ .kind = kind & SM_ADDRESS_KERNEL };
}

struct sm_error *sm_resolve_slowly(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
				   uint32_t kind, uint64_t moment, const struct sm_resolver_line **line)
{
	struct site_key key = key_of(resolver, space, address, kind);
	uint32_t id;

	SM_TRY(sm_intern(&resolver->keys, &key, sizeof(key), &id));
	SM_TRY(sm_vec_resize(&resolver->sites, sm_intern_count(&resolver->keys)));

	struct sm_site *site = &resolver->sites.items[id];
	if (!site->count || moment < site->from_moment || moment > site->to_moment)
		SM_TRY(fill_site(resolver, &key, moment, site));
	resolver->from_moment = SM_MAX(resolver->from_moment, site->from_moment);
	resolver->to_moment = SM_MIN(resolver->to_moment, site->to_moment);

	bool lasting = !site->from_moment && site->to_moment == UINT64_MAX;
	struct sm_resolver_line *filled = lasting ? sm_resolver_line(resolver, address) : &resolver->latest;
	*filled =
		(struct sm_resolver_line){ address, space, id, kind, resolver->frames.items[site->first], site->count };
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
	free(resolver->lines);
	sm_intern_clear(&resolver->keys);
	sm_vec_clear(&resolver->sites);
	sm_vec_clear(&resolver->frames);
	free(resolver);
}
