#include "data/regions.h"

#include "object/binary.h"

enum {
	MAPPINGS_OF_A_BINARY = 8, /* at most, between its code and any of its variables */
	ARENA = 64 << 20,	  /* the alignment of a thread's heap in glibc, which reserves twice that */
	LARGEST_GUARD = 64 << 10,
	SMALLEST_STACK = 512 << 10, /* that is told from a guarded buffer */
	FURTHEST_HEAP = 1 << 30,    /* from the end of a program, by address space randomization */
};

static struct sm_error *take_elf(void *context, const struct sm_module_files *files)
{
	*(uint64_t *)context = (uintptr_t)(files->binary->code ?: files->binary->debug);
	return NULL;
}

static struct sm_error *elf_of(struct sm_data_regions *regions, struct sm_module *module, const struct sm_elf **elf)
{
	uint64_t known = sm_map_get(&regions->binaries, (uintptr_t)module, UINT64_MAX);

	if (known == UINT64_MAX) {
		known = 0;
		SM_TRY(sm_module_examine(module, 0, false, take_elf, &known));
		SM_TRY(sm_map_put(&regions->binaries, (uintptr_t)module, known));
	}
	*elf = (const struct sm_elf *)(uintptr_t)known;
	return NULL;
}

/* Variables that start as zero lie in anonymous memory, so only the binary can say where they end. */
static bool extent_of(const struct sm_elf *elf, const struct sm_mapping *code, struct sm_data_region *extent)
{
	bool is_placed = false;

	*extent = (struct sm_data_region){ UINT64_MAX, 0, .module = code->module };
	sm_vec_each (section, &elf->sections) {
		const GElf_Shdr *header = &section->header;

		if (!(header->sh_flags & SHF_ALLOC) || header->sh_flags & SHF_TLS)
			continue;
		extent->start = SM_MIN(extent->start, header->sh_addr);
		extent->end = SM_MAX(extent->end, header->sh_addr + header->sh_size);
		sm_vec_each (segment, &elf->segments) {
			uint64_t loaded = header->sh_addr - segment->address + segment->offset + code->bias;

			if (header->sh_flags & SHF_EXECINSTR && header->sh_addr - segment->address < segment->size &&
			    loaded < code->end && loaded + header->sh_size > code->start) {
				extent->shift = loaded - header->sh_addr;
				is_placed = true;
			}
		}
	}
	extent->start += extent->shift;
	extent->end += extent->shift;
	return is_placed && extent->start < extent->end;
}

/* The kernel calls a heap anonymous until it first grows. No other mapping is put just above a program, and alone. */
static bool is_first_heap(const struct sm_space *space, const struct sm_data_region *region, uint64_t program_end)
{
	if (region->memory != SM_MEMORY_ANONYMOUS || region->mapping->is_shared)
		return false;

	const struct sm_mapping *mapping = region->mapping, *above = sm_space_above(space, mapping->end - 1);
	const struct sm_mapping *below = sm_space_below(space, mapping->start - 1);
	return below && below->start < program_end && mapping->start < program_end + FURTHEST_HEAP && above &&
	       above->start - mapping->end > FURTHEST_HEAP;
}

/* Makes @region the binary whose code is nearest on one side, if that holds @address; else keeps it clear of that. */
static struct sm_error *consider_binary(struct sm_data_regions *regions, const struct sm_space *space, uint64_t address,
					bool is_below, struct sm_data_region *region)
{
	const struct sm_mapping *code = is_below ? sm_space_below(space, address) : sm_space_above(space, address);
	const struct sm_elf *elf = NULL;
	struct sm_data_region extent;

	for (unsigned i = 0; code && code->memory != SM_MEMORY_CODE; i++)
		code = i == MAPPINGS_OF_A_BINARY || !code->start ? NULL
		       : is_below				 ? sm_space_below(space, code->start - 1)
								 : sm_space_above(space, code->start);
	if (code)
		SM_TRY(elf_of(regions, code->module, &elf));
	if (!elf || !extent_of(elf, code, &extent))
		return NULL;
	if (address >= extent.end && is_first_heap(space, region, extent.end))
		region->memory = SM_MEMORY_HEAP;
	if (address >= extent.end)
		region->start = SM_MAX(region->start, extent.end);
	else if (address < extent.start)
		region->end = SM_MIN(region->end, extent.start);
	else
		*region = extent;
	return NULL;
}

static bool is_reserved_at(const struct sm_space *space, uint64_t address, uint64_t most)
{
	const struct sm_mapping *mapping = sm_space_below(space, address);

	return mapping && address < mapping->end && mapping->memory == SM_MEMORY_RESERVED &&
	       mapping->end - mapping->start <= most;
}

/* The kernel names only the first thread's heap and stack. The others' have memory beside them that none may touch. */
static enum sm_memory memory_of(const struct sm_space *space, const struct sm_mapping *mapping)
{
	if (mapping->memory != SM_MEMORY_ANONYMOUS || mapping->is_shared)
		return mapping->memory == SM_MEMORY_CODE ? SM_MEMORY_FILE : mapping->memory;
	if (mapping->start % ARENA == 0 && is_reserved_at(space, mapping->end, 2 * ARENA))
		return SM_MEMORY_HEAP;
	return mapping->end - mapping->start >= SMALLEST_STACK &&
			       is_reserved_at(space, mapping->start - 1, LARGEST_GUARD)
		       ? SM_MEMORY_STACK
		       : SM_MEMORY_ANONYMOUS;
}

struct sm_error *sm_data_region_at(struct sm_data_regions *regions, const struct sm_space *space, uint64_t address,
				   const struct sm_data_region **out)
{
	for (size_t i = 0; i < SM_COUNT(regions->recent); i++) {
		*out = &regions->recent[i].region;
		if (regions->recent[i].space == space && address - (*out)->start < (*out)->end - (*out)->start)
			return NULL;
	}

	const struct sm_mapping *below = sm_space_below(space, address), *above = sm_space_above(space, address);
	struct sm_data_region region = { below ? below->end : 0, above ? above->start : UINT64_MAX, NULL,
					 SM_MEMORY_RESERVED };
	if (below && address < below->end)
		region = (struct sm_data_region){ below->start, below->end, below, memory_of(space, below),
						  below->module };
	SM_TRY(consider_binary(regions, space, address, true, &region));
	if (region.memory != SM_MEMORY_CODE)
		SM_TRY(consider_binary(regions, space, address, false, &region));

	__auto_type slot = &regions->recent[regions->next++ % SM_COUNT(regions->recent)];
	slot->space = space;
	slot->region = region;
	*out = &slot->region;
	return NULL;
}

void sm_data_regions_clear(struct sm_data_regions *regions)
{
	sm_map_clear(&regions->binaries);
}
