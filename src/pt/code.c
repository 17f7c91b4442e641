#include "pt/code.h"

#ifdef SM_HAVE_LIBIPT
static struct sm_error *image_of(struct sm_pt_code *code, struct sm_module *module, struct sm_pt_image **out)
{
	*out = (struct sm_pt_image *)(uintptr_t)sm_map_get(&code->image_of_module, (uintptr_t)module, 0);
	if (*out)
		return NULL;

	SM_TRY(sm_vec_reserve(&code->images, code->images.count + 1));
	struct sm_pt_image *image = calloc(1, sizeof(*image));
	SM_TRY_ALLOC(image);
	code->images.items[code->images.count++] = image;
	image->module = module;

	/* A file that cannot be read is reported like a missing one, once its code is needed. */
	const char *path = sm_module_kind(module) == SM_MODULE_FILE ? sm_module_binary(module) : NULL;
	if (path)
		SM_TRY(sm_file_optional(sm_file_map(path, &image->file)));
	*out = image;
	return sm_map_put(&code->image_of_module, (uintptr_t)module, (uintptr_t)image);
}

static struct sm_error *move_to(struct sm_pt_code *code, struct sm_pt_place *place, uint64_t address)
{
	*place = sm_pt_place_in(place->space, place->last_space);
	if (sm_pt_is_kernel(address)) {
		place->start = place->size = 1ULL << 63;
		place->image = &code->kernel_image;
		return NULL;
	}

	const struct sm_mapping *mapping = sm_space_find(place->space, address);
	if (!mapping)
		mapping = sm_space_find(place->last_space, address);
	if (!mapping)
		return NULL;
	place->start = mapping->start;
	place->size = mapping->end - mapping->start;
	place->bias = mapping->bias;
	return image_of(code, mapping->module, &place->image);
}

static struct sm_error *decode_block(struct sm_pt_code *code, struct sm_pt_image *image, uint64_t offset, unsigned bits,
				     struct sm_pt_block **out)
{
	union {
		struct sm_pt_block block;
		uint8_t room[sizeof(struct sm_pt_block) + SM_PT_BLOCK_MAX];
	} scanned = { .room = { 0 } };
	uint8_t copy[SM_PT_BLOCK_BYTES];

	if (!image->module)
		sm_pt_x86_scan(code->x86, copy, sm_pt_kernel_read(&code->kernel, offset, copy, sizeof(copy)), bits,
			       &scanned.block);
	else if (offset < image->file.size)
		sm_pt_x86_scan(code->x86, image->file.bytes + offset, image->file.size - offset, bits, &scanned.block);
	if (!scanned.block.count)
		return NULL;

	size_t size = sizeof(scanned.block) + scanned.block.count;
	SM_TRY_ALLOC(*out = sm_arena_alloc(&image->arena, size));
	memcpy(*out, &scanned, size);
	return NULL;
}

struct sm_error *sm_pt_code_block(struct sm_pt_code *code, struct sm_pt_place *place, uint64_t address, unsigned bits,
				  struct sm_pt_block **out)
{
	*out = NULL;
	if (!sm_pt_place_has(place, address))
		SM_TRY(move_to(code, place, address));
	if (!place->image)
		return NULL;

	/* The top bits of an offset or of a canonical address carry nothing. */
	uint64_t offset = address - place->bias, key = offset << 2 | bits / 32;
	*out = (struct sm_pt_block *)(uintptr_t)sm_map_get(&place->image->blocks, key, 0);
	if (*out)
		return NULL;
	SM_TRY(decode_block(code, place->image, offset, bits, out));
	return *out ? sm_map_put(&place->image->blocks, key, (uintptr_t)*out) : NULL;
}

struct sm_error *sm_pt_code_list(struct sm_pt_code *code, struct sm_pt_place *place, const struct sm_pt_edge *edge,
				 sm_pt_addresses *addresses)
{
	uint64_t address = edge->start;
	size_t end = addresses->count + edge->instructions;

	SM_TRY(sm_vec_reserve(addresses, end));
	while (addresses->count < end) {
		struct sm_pt_block *block;

		SM_TRY(sm_pt_code_block(code, place, address, edge->bits, &block));
		/* Code that went away since it was decoded still ran: its instructions stay where it ends. */
		if (!block)
			addresses->items[addresses->count++] = address;
		for (size_t i = 0; block && i < block->count && addresses->count < end; address += block->sizes[i++])
			addresses->items[addresses->count++] = address;
	}
	return NULL;
}

static void forget_blocks(struct sm_pt_image *image)
{
	sm_map_clear(&image->blocks);
	sm_arena_clear(&image->arena);
}

struct sm_error *sm_pt_code_patch(struct sm_pt_code *code, const struct sm_pt_poke *poke)
{
	forget_blocks(&code->kernel_image);
	return sm_pt_kernel_patch(&code->kernel, poke->address, poke->after);
}

struct sm_error *sm_pt_code_warn(const struct sm_pt_code *code, struct sm_warnings *warnings)
{
	SM_SCOPED(sm_buf) missing = { 0 };

	if (code->kernel_image.misses && !code->kernel.texts.count)
		SM_TRY(sm_warn(warnings,
			       "The trace cannot be followed through the kernel, as the recording has no copy of "
			       "its code. Record with --kcore, or trace only user code with intel_pt//u."));
	sm_vec_each (at, &code->images) {
		const struct sm_pt_image *image = *at;

		if (!image->misses || image->file.size)
			continue;
		if (sm_module_kind(image->module) == SM_MODULE_JIT)
			SM_TRY(sm_warn(warnings, "The trace cannot be followed through code that was generated at run "
						 "time, as the recording does not hold it."));
		else
			sm_buf_printf(&missing, "%s%s", missing.size ? ", " : "", sm_module_path(image->module));
	}
	SM_TRY(sm_buf_check(&missing));
	if (!missing.size)
		return NULL;
	return sm_warn(warnings,
		       "The trace cannot be followed through %s: missing, or not the recorded build. Copy the "
		       "recorded files under a folder and give it with --symfs.",
		       missing.data);
}

void sm_pt_code_clear(struct sm_pt_code *code)
{
	sm_vec_each (image, &code->images) {
		forget_blocks(*image);
		sm_mapped_clear(&(*image)->file);
		free(*image);
	}
	sm_vec_clear(&code->images);
	sm_map_clear(&code->image_of_module);
	forget_blocks(&code->kernel_image);
	sm_pt_kernel_clear(&code->kernel);
	sm_pt_x86_free(code->x86);
}
#endif
