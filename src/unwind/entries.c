#include "unwind/entries.h"

#include "base/file.h"
#include "base/text.h"

static bool is_in_libc(const struct sm_space *space, uint64_t address)
{
	const struct sm_mapping *mapping = sm_space_find(space, address);
	const char *name = mapping ? sm_basename(sm_module_path(mapping->module)) : "";

	return sm_starts_with(name, "libc.so") || sm_starts_with(name, "libc-") || sm_starts_with(name, "libpthread") ||
	       sm_starts_with(name, "ld-musl-");
}

/*
 * How many callers the library's last start-up frame has in a whole stack, or 0. The stack ends in clone() and
 * start_thread(), or in the program's _start(), __libc_start_main() and, in later versions, a helper of that.
 */
static size_t callers_of_entry(const struct sm_space *space, const struct sm_unwound *unwound)
{
	const struct sm_unwound_frame *root = unwound->frames + unwound->count - 1;

	if (unwound->count < 4 || !is_in_libc(space, root[-1].address))
		return 0;

	size_t callers = !is_in_libc(space, root->address) && is_in_libc(space, root[-2].address) ? 2 : 1;
	/* Otherwise this is not the call of the program's function, but perhaps of exit(). */
	return is_in_libc(space, root[-callers - 1].address) ? 0 : callers;
}

struct sm_error *sm_entries_complete(struct sm_entries *entries, const struct sm_space *space, int32_t pid,
				     struct sm_unwound *unwound, struct sm_entry_frames *outer)
{
	size_t callers = unwound->end == SM_UNWIND_WHOLE ? callers_of_entry(space, unwound) : 0;
	uint64_t *place;

	if (!unwound->count || (unwound->end == SM_UNWIND_WHOLE && !callers))
		return NULL;

	const struct sm_unwound_frame *entry = unwound->frames + unwound->count - 1 - callers;
	/* An exec can leave the process id and the addresses in libc as they were, but not what came before the exec.
	 */
	uint64_t key = sm_hash_pair(sm_hash_pair(entry->address, (uint32_t)pid), (uintptr_t)space->before_exec);
	SM_LOCK(&entries->lock);
	if (!callers) {
		uint64_t found = sm_map_get(&entries->known, key, 0);

		if (found) {
			*outer = entries->callers.items[found - 1];
			unwound->end = SM_UNWIND_WHOLE;
		}
		return NULL;
	}
	SM_TRY(sm_map_slot(&entries->known, key, &place));
	if (!*place) {
		SM_TRY(sm_vec_resize(&entries->callers, entries->callers.count + 1));
		*place = entries->callers.count;
	}
	entries->callers.items[*place - 1] = (struct sm_entry_frames){ callers, { entry[1], entry[callers] } };
	return NULL;
}

void sm_entries_clear(struct sm_entries *entries)
{
	sm_map_clear(&entries->known);
	sm_vec_clear(&entries->callers);
}
