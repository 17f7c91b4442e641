/* Turns the scopes at an address into names and lines. */
#include "object/dwarf/dwarf.h"

#include <dwarf.h>

#include "base/text.h"
#include "object/demangle.h"
#include "object/dwarf/scopes.h"

#define MAX_REFERENCES 8

struct sm_dwarf {
	struct sm_dwarf_opts opts;
	struct sm_debug_sections main, supplement;
	struct sm_dwarf_units units;
	sm_dwarf_scopes scopes;
	struct sm_variables variables;
	struct sm_map texts; /* from a string in the file to its demangled name or whole path */
	struct sm_arena arena;
};

struct sm_error *sm_dwarf_open(struct sm_elf *elf, struct sm_elf *supplement, struct sm_dwarf_opts opts,
			       struct sm_dwarf **out)
{
	SM_AUTO(sm_dwarf) *dwarf = calloc(1, sizeof(*dwarf));

	SM_TRY_ALLOC(dwarf);
	dwarf->opts = opts;
	SM_TRY(sm_debug_sections_open(&dwarf->main, elf,
				      opts.variables ? SM_DEBUG_VARIABLES
				      : opts.lines   ? SM_DEBUG_LINES
						     : SM_DEBUG_SCOPES));
	if (supplement) {
		/* With its lines, since libdw refuses a file that has only strings. */
		SM_TRY(sm_debug_sections_open(&dwarf->supplement, supplement, SM_DEBUG_LINES));
		SM_TRY(sm_debug_sections_need(&dwarf->supplement, UINT64_MAX));
		dwarf_setalt(dwarf->main.handle, dwarf->supplement.handle);
	}
	SM_TRY(sm_dwarf_units_init(&dwarf->units, &dwarf->main, opts.inlines ? &opts.places : NULL));
	*out = SM_TAKE(dwarf);
	return NULL;
}

/* A name lies with the abstract function, or its declaration, perhaps in a unit that is not inflated yet. */
static struct sm_error *stored_name(struct sm_dwarf *dwarf, Dwarf_Die die, const char **name)
{
	*name = NULL;
	for (unsigned step = 0; step < MAX_REFERENCES; step++) {
		const char *linkage =
			sm_dwarf_string(&die, DW_AT_linkage_name) ?: sm_dwarf_string(&die, DW_AT_MIPS_linkage_name);
		Dwarf_Attribute reference;

		*name = linkage ?: *name ?: sm_dwarf_string(&die, DW_AT_name);
		if (linkage || (!dwarf_attr(&die, DW_AT_abstract_origin, &reference) &&
				!dwarf_attr(&die, DW_AT_specification, &reference)))
			break;
		if (dwarf_whatform(&reference) == DW_FORM_ref_addr)
			SM_TRY(sm_debug_sections_need(&dwarf->main, UINT64_MAX));
		if (dwarf_whatform(&reference) == DW_FORM_ref_sup4)
			reference.form =
				DW_FORM_GNU_ref_alt; /* the same, but libdw 0.188 follows it in the wrong file */
		if (!dwarf_formref_die(&reference, &die))
			break;
	}
	return NULL;
}

static const char *remembered(const struct sm_dwarf *dwarf, const char *stored)
{
	return (const char *)(uintptr_t)sm_map_get(&dwarf->texts, (uintptr_t)stored, 0);
}

static bool is_ada(struct sm_dwarf_unit *unit)
{
	enum { ADA_2005 = 0x2e, ADA_2012 };
	int language = dwarf_srclang(&unit->content);

	return language == DW_LANG_Ada83 || language == DW_LANG_Ada95 || language == ADA_2005 || language == ADA_2012;
}

/* Leaves the name "" if there is none. */
static struct sm_error *name_scope(struct sm_dwarf *dwarf, struct sm_dwarf_unit *unit, struct sm_dwarf_scope *scope)
{
	const char *stored;

	if (scope->name)
		return NULL;
	SM_TRY(stored_name(dwarf, scope->die, &stored));
	scope->name = stored && dwarf->opts.demangle ? remembered(dwarf, stored) : stored ?: "";
	if (scope->name)
		return NULL;
	SM_TRY((is_ada(unit) ? sm_demangle_ada : sm_demangle)(&dwarf->arena, stored, &scope->name));
	return sm_map_put(&dwarf->texts, (uintptr_t)stored, (uintptr_t)scope->name);
}

static struct sm_error *place(struct sm_dwarf *dwarf, struct sm_dwarf_unit *unit, const char *file, uint64_t line,
			      struct sm_location *location)
{
	if (!file || !line) /* line 0 is code that belongs to no line */
		return NULL;
	location->line = (uint32_t)line;
	location->file = file[0] == '/' ? file : remembered(dwarf, file);
	if (location->file)
		return NULL;

	const char *directory = sm_dwarf_string(&unit->die, DW_AT_comp_dir);
	location->file = file;
	if (directory && !sm_starts_with(file, directory))
		SM_TRY_ALLOC(location->file = sm_arena_printf(&dwarf->arena, "%s/%s", directory,
							      file + (sm_starts_with(file, "./") ? 2 : 0)));
	return sm_map_put(&dwarf->texts, (uintptr_t)file, (uintptr_t)location->file);
}

static struct sm_error *place_call(struct sm_dwarf *dwarf, struct sm_dwarf_unit *unit, Dwarf_Die *call,
				   struct sm_location *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(&unit->die, &files, NULL))
		return NULL;
	return place(dwarf, unit, dwarf_filesrc(files, file, NULL, NULL), line, caller);
}

static struct sm_error *place_address(struct sm_dwarf *dwarf, struct sm_dwarf_unit *unit, uint64_t address,
				      struct sm_location *location)
{
	Dwarf_Lines *lines;
	size_t count;
	int number;

	if (dwarf_getsrclines(&unit->die, &lines, &count)) {
		dwarf->units.is_damaged |= dwarf_hasattr(&unit->die, DW_AT_stmt_list);
		return NULL;
	}

	Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
	if (!line || dwarf_lineno(line, &number))
		return NULL;
	return place(dwarf, unit, dwarf_linesrc(line, NULL, NULL), (unsigned)number, location);
}

struct sm_error *sm_dwarf_locate(struct sm_dwarf *dwarf, uint64_t address,
				 struct sm_location locations[SM_MAX_INLINE_DEPTH], size_t *count)
{
	uint32_t chain[SM_MAX_INLINE_DEPTH], innermost = SM_NONE;
	struct sm_dwarf_unit *unit;
	size_t depth = 0, used = 0;

	*count = 0;
	SM_TRY(sm_dwarf_find_unit(&dwarf->units, address, &unit));
	if (!unit)
		return NULL;
	if (dwarf->opts.inlines)
		SM_TRY(sm_dwarf_find_scope(&dwarf->scopes, &dwarf->units, unit, address, &innermost));
	/* A ring, so that too deep a chain keeps its outer calls. */
	for (uint32_t at = innermost; at != SM_NONE; at = dwarf->scopes.items[at].parent)
		chain[depth++ % SM_MAX_INLINE_DEPTH] = at;

	locations[0] = (struct sm_location){ 0 };
	for (size_t i = 0; i < SM_MIN(depth, SM_MAX_INLINE_DEPTH); i++) {
		struct sm_dwarf_scope *scope = &dwarf->scopes.items[chain[(depth - 1 - i) % SM_MAX_INLINE_DEPTH]];

		SM_TRY(name_scope(dwarf, unit, scope));
		if (i && !*scope->name)
			continue;
		if (i && dwarf->opts.lines)
			SM_TRY(place_call(dwarf, unit, &scope->die, &locations[used - 1]));
		locations[used++] = (struct sm_location){ .function = *scope->name ? scope->name : NULL };
	}
	*count = SM_MAX(used, 1);
	return dwarf->opts.lines ? place_address(dwarf, unit, address, &locations[*count - 1]) : NULL;
}

struct sm_error *sm_dwarf_global(struct sm_dwarf *dwarf, uint64_t address, const char **name,
				 const struct sm_type **type)
{
	return sm_variables_global(&dwarf->variables, &dwarf->main, address, name, type);
}

struct sm_error *sm_dwarf_locals(struct sm_dwarf *dwarf, uint64_t address, sm_locals *locals)
{
	struct sm_dwarf_unit *unit;
	uint32_t scope;

	SM_TRY(sm_debug_sections_need(&dwarf->main, UINT64_MAX)); /* a type may lie in any unit */
	SM_TRY(sm_dwarf_find_unit(&dwarf->units, address, &unit));
	if (!unit || unit->split)
		return NULL;
	SM_TRY(sm_dwarf_find_scope(&dwarf->scopes, &dwarf->units, unit, address, &scope));
	while (scope != SM_NONE && dwarf->scopes.items[scope].parent != SM_NONE)
		scope = dwarf->scopes.items[scope].parent;
	return scope == SM_NONE ? NULL
				: sm_variables_locals(&dwarf->variables, &dwarf->scopes.items[scope].die, locals);
}

struct sm_types *sm_dwarf_types(struct sm_dwarf *dwarf)
{
	return &dwarf->variables.types;
}

struct sm_error *sm_dwarf_shortcoming(const struct sm_dwarf *dwarf)
{
	if (dwarf->units.is_damaged)
		return sm_debug_sections_damaged(&dwarf->main);
	if (dwarf->units.lacks_split_file)
		return sm_error_new(
			SM_ERROR_NOT_FOUND,
			"%s has split DWARF, and its inlined functions are not shown without its .dwo or object "
			"files. Put those of this build, or their .dwp package, beside it.",
			dwarf->main.elf->path);
	return NULL;
}

void sm_dwarf_free(struct sm_dwarf *dwarf)
{
	if (!dwarf)
		return;
	sm_dwarf_scopes_clear(&dwarf->scopes);
	sm_variables_clear(&dwarf->variables);
	sm_dwarf_units_clear(&dwarf->units);
	sm_map_clear(&dwarf->texts);
	sm_arena_clear(&dwarf->arena);
	sm_debug_sections_clear(&dwarf->main);
	sm_debug_sections_clear(&dwarf->supplement);
	free(dwarf);
}
