#include "data/namer.h"

#include "base/text.h"

#define STACK_NAME "[stack]"

enum { LARGEST_SCALAR = 16 };

static struct sm_error *keep_text(struct sm_data_namer *namer, uint32_t *name)
{
	SM_TRY(sm_buf_check(&namer->text));
	SM_TRY(sm_intern(&namer->names, sm_buf_text(&namer->text), namer->text.size, name));
	sm_buf_truncate(&namer->text, 0);
	return NULL;
}

/* Such as "struct node.next", or "double via weights" for what has no fields. */
static void describe_type(const struct sm_referent *referent, unsigned size, struct sm_buf *out)
{
	const struct sm_type *type = referent->type;
	uint64_t offset = (uint64_t)referent->offset;

	while (type->kind == SM_TYPE_ARRAY) {
		type = type->element;
		offset %= type->size;
	}
	if (type->kind == SM_TYPE_STRUCT && type->name) {
		sm_buf_printf(out, "struct %s", type->name);
		sm_type_part(type, &offset, out, NULL);
		return;
	}
	/* Bytes may be anything. */
	if (type->size == 1 && (!referent->pointer || size > 1))
		return;
	sm_buf_puts(out, type->kind == SM_TYPE_POINTER ? "pointer" : type->name ?: "");
	if (out->size)
		sm_buf_printf(out, "[]%s%s", referent->pointer ? " via " : "", referent->pointer ?: "");
}

struct reading {
	struct sm_data_namer *namer;
	struct sm_code_site site;
};

static struct sm_error *name_touch(struct sm_data_namer *namer, const struct sm_module_files *files,
				   const struct sm_touch *touch, struct sm_named_operand *operand)
{
	const struct sm_referent *referent = &touch->referent;
	struct sm_global_data global = { 0 };

	*operand = (struct sm_named_operand){ SM_NONE, touch->size, referent->kind };
	if (referent->kind == SM_REFERS_TO_ADDRESS)
		SM_TRY(sm_global_find(files->binary, files->dwarf, (uint64_t)referent->offset, &global));
	if (global.name)
		sm_global_describe(&global, (uint64_t)referent->offset, &namer->text);
	if (referent->kind == SM_REFERS_TO_TYPE)
		describe_type(referent, touch->size, &namer->text);
	return namer->text.size ? keep_text(namer, &operand->name) : NULL;
}

static struct sm_error *add_operand(struct sm_data_namer *namer, struct sm_code_site site,
				    struct sm_named_operand operand)
{
	uint32_t id;

	SM_TRY(sm_vec_reserve(&namer->operands, namer->operands.count + 1));
	SM_TRY(sm_intern(&namer->sites, &site, sizeof(site), &id));
	return id < namer->operands.count ? NULL : sm_vec_push(&namer->operands, operand);
}

static struct sm_error *read_function(void *context, const struct sm_module_files *files)
{
	const struct reading *reading = context;
	struct sm_data_namer *namer = reading->namer;
	uint64_t shift = reading->site.address - files->address;
	uint32_t id, count = sm_intern_count(&namer->functions);
	SM_AUTO_FREE sm_touches touches = { 0 };
	struct sm_symbol function = { 0 };
	struct sm_named_operand operand;

	if (files->address)
		SM_TRY(sm_symbols_find(&files->binary->symbols, files->address, &function));
	if (!function.name)
		return NULL;
	SM_TRY(sm_intern(&namer->functions, &(struct sm_code_site){ reading->site.module, function.start },
			 sizeof(struct sm_code_site), &id));
	if (id < count)
		return NULL;
	SM_TRY(sm_operands_find(files->binary, files->dwarf, &function, &touches));
	sm_vec_each (touch, &touches) {
		SM_TRY(name_touch(namer, files, touch, &operand));
		SM_TRY(add_operand(namer, (struct sm_code_site){ reading->site.module, touch->address + shift },
				   operand));
	}
	return NULL;
}

static struct sm_error *find_operand(struct sm_data_namer *namer, struct sm_code_site site,
				     struct sm_named_operand *operand)
{
	*operand = (struct sm_named_operand){ SM_NONE };
	if (!site.module || sm_module_kind(site.module) == SM_MODULE_JIT)
		return NULL;

	struct sm_recent_operand *recent =
		&namer->recent_operands[sm_hash_u64(site.address) % SM_COUNT(namer->recent_operands)];
	if (recent->site.module == site.module && recent->site.address == site.address) {
		*operand = recent->operand;
		return NULL;
	}

	uint32_t id = sm_intern_find(&namer->sites, &site, sizeof(site));
	if (id == SM_NONE) {
		SM_TRY(sm_module_examine(site.module, site.address, true, read_function,
					 &(struct reading){ namer, site }));
		SM_TRY(add_operand(namer, site, *operand));
		id = sm_intern_find(&namer->sites, &site, sizeof(site));
	}
	*recent = (struct sm_recent_operand){ site, *operand = namer->operands.items[id] };
	return NULL;
}

struct sm_error *sm_data_name_operand(struct sm_data_namer *namer, struct sm_code_site site, const char **name)
{
	struct sm_named_operand operand;

	SM_TRY(find_operand(namer, site, &operand));
	*name = operand.name == SM_NONE ? NULL : sm_intern_get(&namer->names, operand.name);
	return NULL;
}

struct search {
	uint64_t address; /* 0 for the one that was asked about, which it then becomes */
	struct sm_global_data global;
};

static struct sm_error *find_symbol(void *context, const struct sm_module_files *files)
{
	struct search *search = context;

	search->address = search->address ?: files->address;
	return sm_global_find(files->binary, files->dwarf, search->address, &search->global);
}

static struct sm_recent_name *recent_name(struct sm_data_namer *namer, const void *owner, uint64_t address)
{
	return &namer->recent_names[sm_hash_u64((uintptr_t)owner + address) % SM_COUNT(namer->recent_names)];
}

/* Gives no name if there is no variable. DWARF is opened only once there is. */
static struct sm_error *name_global(struct sm_data_namer *namer, struct sm_module *module, uint64_t address,
				    uint64_t linked, struct sm_datum *datum)
{
	__auto_type recent = &namer->recent_globals[sm_hash_u64(address >> 16) % SM_COUNT(namer->recent_globals)];
	struct sm_recent_name *named = recent_name(namer, module, linked);
	struct search search = { linked };

	if (linked && named->owner == module && named->address == linked) {
		datum->name = named->name;
		datum->size = named->size;
		return NULL;
	}
	if (linked && recent->module == module && linked - recent->global.start < recent->global.size) {
		search.global = recent->global;
	} else {
		SM_TRY(sm_module_examine(module, address, false, find_symbol, &search));
		if (!search.global.name)
			return NULL;
		SM_TRY(sm_module_examine(module, address, true, find_symbol, &search));
		recent->module = module;
		recent->global = search.global;
	}

	if (!search.global.name)
		return NULL;

	uint64_t size = sm_global_describe(&search.global, search.address, &namer->text);
	datum->size = size <= LARGEST_SCALAR ? (uint32_t)size : 0;
	SM_TRY(keep_text(namer, &datum->name));
	if (linked)
		*named = (struct sm_recent_name){ module, linked, datum->name, datum->size };
	return NULL;
}

/* Of a mapped file, or else @text. */
static struct sm_error *name_whole(struct sm_data_namer *namer, const struct sm_module *module, const char *text,
				   uint32_t *name)
{
	const void *owner = module ?: (const void *)text;
	struct sm_recent_name *named = recent_name(namer, owner, 0);

	if (named->owner != owner || named->address) {
		text = module ? sm_basename(sm_module_path(module)) : text;
		sm_buf_printf(&namer->text, *text == '[' ? "%s" : "[%s]", text);
		SM_TRY(keep_text(namer, name));
		*named = (struct sm_recent_name){ owner, 0, *name };
	}
	*name = named->name;
	return NULL;
}

static struct sm_error *name_region(struct sm_data_namer *namer, const struct sm_data_region *region, uint32_t *name)
{
	static const char *const names[] = { [SM_MEMORY_ANONYMOUS] = "[anon]",
					     [SM_MEMORY_RESERVED] = "[unknown]",
					     [SM_MEMORY_HEAP] = "[heap]",
					     [SM_MEMORY_STACK] = STACK_NAME };

	if (region->module)
		return name_whole(namer, region->module, NULL, name);
	return name_whole(namer, NULL,
			  region->mapping && region->mapping->is_shared ? "[shared]" : names[region->memory], name);
}

struct sm_error *sm_data_name(struct sm_data_namer *namer, const struct sm_space *space, uint64_t address,
			      struct sm_module *kernel, struct sm_code_site site, struct sm_datum *datum)
{
	const struct sm_data_region *region = NULL;
	struct sm_named_operand operand;
	bool in_kernel = address >> 63;

	*datum = (struct sm_datum){ SM_NONE, .shared_in = in_kernel, .place = address };
	if (!in_kernel)
		SM_TRY(sm_data_region_at(&namer->regions, space, address, &region));
	if (region && region->mapping && region->mapping->is_shared) {
		datum->shared_in = (uintptr_t)region->module ?: 1;
		datum->place = region->module ? address - region->mapping->bias : address;
	}
	if (region ? region->memory == SM_MEMORY_CODE : !!kernel)
		SM_TRY(name_global(namer, region ? region->module : kernel, address,
				   region ? address - region->shift : 0, datum));
	if (datum->size)
		return NULL;
	SM_TRY(find_operand(namer, site, &operand));
	datum->size = operand.size;
	if (datum->name != SM_NONE)
		return NULL;

	bool is_stack = (region && region->memory == SM_MEMORY_STACK) ||
			(operand.kind == SM_REFERS_TO_FRAME && (!region || !region->module));
	if (!is_stack && operand.kind == SM_REFERS_TO_TYPE && (datum->name = operand.name) != SM_NONE)
		return NULL;
	if (region && !is_stack)
		return name_region(namer, region, &datum->name);
	return name_whole(namer, NULL, region ? STACK_NAME : "[kernel]", &datum->name);
}

void sm_data_namer_clear(struct sm_data_namer *namer)
{
	sm_intern_clear(&namer->names);
	sm_data_regions_clear(&namer->regions);
	sm_intern_clear(&namer->functions);
	sm_intern_clear(&namer->sites);
	sm_vec_clear(&namer->operands);
	sm_buf_clear(&namer->text);
}
