/* The two ways in which dwz links a file to its supplement: GNU's, and that of DWARF 5. */
#include "base/cursor.h"
#include "object/build_id.h"
#include "object/dwarf/dwarf.h"

static struct sm_supplement read_debug_sup(const struct sm_elf *elf, bool of_supplement)
{
	struct sm_cursor cur = sm_elf_section_cursor(elf, sm_elf_section(elf, ".debug_sup"));

	sm_cursor_u16(&cur); /* version */

	bool is_supplement = sm_cursor_u8(&cur);
	const char *path = sm_cursor_string(&cur);
	size_t size = sm_cursor_u8(&cur);
	const uint8_t *checksum = sm_cursor_take(&cur, size);
	if (cur.failed || is_supplement != of_supplement)
		return (struct sm_supplement){ 0 };
	return (struct sm_supplement){ path, sm_build_id_of_bytes(checksum, size) };
}

struct sm_supplement sm_dwarf_supplement(const struct sm_elf *elf)
{
	struct sm_cursor cur = sm_elf_section_cursor(elf, sm_elf_section(elf, ".gnu_debugaltlink"));
	const char *path = sm_cursor_string(&cur);

	if (cur.failed)
		return read_debug_sup(elf, false);
	return (struct sm_supplement){ path, sm_build_id_of_bytes(cur.at, sm_cursor_left(&cur)) };
}

bool sm_dwarf_is_supplement(const struct sm_elf *elf, const struct sm_supplement *wanted)
{
	struct sm_supplement own = read_debug_sup(elf, true);

	return sm_build_id_equal(&wanted->id, &elf->build_id) || sm_build_id_equal(&wanted->id, &own.id);
}
