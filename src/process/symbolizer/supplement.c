/* Finds the file in which dwz keeps what the DWARF of several binaries shares. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "object/debuginfod.h"
#include "process/symbolizer/search.h"

SM_PRINTF(3, 4)
static void try_path(struct sm_module *module, const struct sm_supplement *wanted, const char *format, ...)
{
	struct sm_binary *binary = &module->binary;
	SM_AUTO(sm_elf) *elf = NULL;
	char path[PATH_MAX];
	va_list args;

	if (binary->supplement || module->failure)
		return;
	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	module->failure = sm_file_optional(sm_elf_open(path, &elf));
	if (elf && sm_dwarf_is_supplement(elf, wanted))
		binary->supplement = SM_TAKE(elf);
}

static void try_beside(struct sm_module *module, const struct sm_supplement *wanted, const char *root,
		       const char *neighbour)
{
	int directory = (int)(sm_basename(neighbour) - neighbour);

	try_path(module, wanted, "%s%.*s%s", root, directory, neighbour, wanted->path);
	try_path(module, wanted, "%s%.*s%s", root, directory, neighbour, sm_basename(wanted->path));
}

struct sm_error *sm_module_find_supplement(struct sm_module *module, const struct sm_elf *elf)
{
	struct sm_supplement wanted = sm_dwarf_supplement(elf);
	struct sm_binary *binary = &module->binary;
	const char *root = module->symbolizer->root;
	char id[SM_BUILD_ID_TEXT] = { 0 }, resolved[PATH_MAX];

	if (!wanted.path)
		return NULL;
	sm_build_id_text(&wanted.id, id);
	if (wanted.path[0] == '/')
		try_path(module, &wanted, "%s%s", root, wanted.path);
	try_beside(module, &wanted, "", realpath(elf->path, resolved) ?: elf->path);
	try_beside(module, &wanted, root, module->id.path);
	try_path(module, &wanted, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id, id + 2);

	SM_AUTO_FREE char *fetched =
		binary->supplement ? NULL : sm_debuginfod_fetch(SM_DEBUGINFOD_DEBUG_FILE, &wanted.id, NULL);
	if (fetched)
		try_path(module, &wanted, "%s", fetched);
	if (!binary->supplement)
		sm_module_complain(module,
				   "Some inlined functions of %s are not shown, as part of its DWARF is in %s, which "
				   "is missing or of another build. Install that file.",
				   module->id.path, wanted.path);
	return NULL;
}
