/* The format: golang.org/s/go12symtab, and the types pcHeader, moduledata, _func and inlinedCall of Go's runtime. */
#include "object/go/table.h"

enum {
	MODULE_TEXT = 22,      /* places of words in moduledata */
	MODULE_FUNC_DATA = 38, /* later releases add fields before it */
	MODULE_WORDS = 48,
	INLINE_INDEX = 2, /* among a function's tables of values */
	INLINE_TREE = 3,  /* among its data */
};

struct function {
	uint64_t start;
	uint32_t name, unit;
	uint32_t files, lines, calls; /* tables of values by address; 0 if absent */
	uint64_t tree;		      /* the address of its inlined calls, or 0 */
};

static uint32_t u32_at(struct sm_cursor cur, uint64_t offset)
{
	sm_cursor_take(&cur, offset);
	return sm_cursor_u32(&cur);
}

static const char *string_at(struct sm_cursor cur, uint64_t offset)
{
	sm_cursor_take(&cur, offset);
	return sm_cursor_string(&cur);
}

static uint64_t take_pointer(const struct sm_go_table *table, struct sm_cursor *cur)
{
	const uint8_t *at = sm_cursor_take(cur, table->image.word_size);

	return at ? sm_go_image_word(&table->image, table->address + (uint64_t)(at - table->whole.at)) : 0;
}

static uint64_t take_start(const struct sm_go_table *table, struct sm_cursor *cur)
{
	return table->format >= SM_GO_1_18 ? table->text + sm_cursor_u32(cur) : take_pointer(table, cur);
}

static unsigned list_field_size(const struct sm_go_table *table)
{
	return table->format >= SM_GO_1_18 ? 4 : table->image.word_size;
}

/* The list ends with one more entry, for the end of the last function. */
static uint64_t start_of(const struct sm_go_table *table, uint64_t number)
{
	struct sm_cursor cur = sm_cursor_from(table->list, 2 * number * list_field_size(table));

	return take_start(table, &cur);
}

/* Leaves the cursor after the function's start, which should be as listed. */
static struct sm_cursor record_of(const struct sm_go_table *table, uint64_t number, uint64_t *start)
{
	struct sm_cursor cur = sm_cursor_from(table->list, (2 * number + 1) * list_field_size(table));

	cur = sm_cursor_from(table->functions, sm_cursor_word(&cur, list_field_size(table)));
	*start = take_start(table, &cur);
	return cur;
}

static enum sm_go_format format_of(uint32_t magic)
{
	switch (magic) {
	case 0xfffffffb:
		return SM_GO_1_2;
	case 0xfffffffa:
		return SM_GO_1_16;
	case 0xfffffff0:
		return SM_GO_1_18;
	case 0xfffffff1:
		return SM_GO_1_20;
	default:
		return SM_GO_NONE;
	}
}

/* From Go 1.26 the header has no @text, and the functions' data lie within the table. */
static void read_module(struct sm_go_table *table, uint64_t text)
{
	const struct sm_go_image *image = &table->image;
	uint64_t module =
		sm_go_image_find(image, table->address, table->address + (uint64_t)(table->names.at - table->whole.at));

	table->text = text;
	if (!module)
		return;
	table->text = sm_go_image_word(image, module + MODULE_TEXT * image->word_size);
	for (unsigned i = MODULE_FUNC_DATA + (table->format >= SM_GO_1_20 ? 2 : 0); i < MODULE_WORDS; i++) {
		uint64_t word = sm_go_image_word(image, module + i * image->word_size);

		if (text || word - table->address < sm_cursor_left(&table->whole)) {
			table->func_data = word;
			return;
		}
	}
}

/* Whether a sound table starts at @cur, which is loaded at @address. */
static bool read_header(struct sm_go_table *table, struct sm_cursor cur, uint64_t address)
{
	unsigned word = table->image.word_size;
	uint64_t start;

	table->whole = table->names = table->values = table->functions = cur;
	table->address = address;
	table->format = format_of(sm_cursor_u32(&cur));
	if (!table->format || sm_cursor_u16(&cur))
		return false;
	table->quantum = sm_cursor_u8(&cur);
	if (sm_cursor_u8(&cur) != word)
		return false;
	table->count = sm_cursor_word(&cur, word);
	if (table->format == SM_GO_1_2) {
		table->list = cur;
		table->files = sm_cursor_from(table->whole, u32_at(cur, (2 * table->count + 1) * word));
	} else {
		sm_cursor_word(&cur, word); /* the number of files */

		uint64_t text = table->format >= SM_GO_1_18 ? take_pointer(table, &cur) : 0;
		struct sm_cursor *parts[] = { &table->names, &table->units, &table->files, &table->values,
					      &table->functions };
		for (size_t i = 0; i < SM_COUNT(parts); i++)
			*parts[i] = sm_cursor_from(table->whole, sm_cursor_word(&cur, word));
		table->list = table->functions;
		if (table->list.failed)
			return false;
		if (table->format >= SM_GO_1_18)
			read_module(table, text);
		if (table->format >= SM_GO_1_18 && !table->text)
			return false;
	}
	return table->count && table->count < sm_cursor_left(&table->list) / (2 * list_field_size(table)) &&
	       !record_of(table, table->count - 1, &start).failed && start &&
	       start == start_of(table, table->count - 1);
}

/* The table starts a section, unless the system's linker merged it into .data.rel.ro. */
static bool search_section(struct sm_go_table *table, const struct sm_section *section)
{
	struct sm_cursor cur = sm_elf_section_cursor(table->image.elf, section);
	uint64_t last = strcmp(section->name, ".data.rel.ro") != 0 ? 0 : sm_cursor_left(&cur);

	for (uint64_t at = 0; at <= last; at += 4)
		if (format_of(u32_at(cur, at)) &&
		    read_header(table, sm_cursor_from(cur, at), section->header.sh_addr + at))
			return true;
	return false;
}

/* The note counts too, as llvm-strip garbles the names of Go's sections. */
static bool is_from_go(const struct sm_elf *elf)
{
	sm_vec_each (section, &elf->sections) {
		struct sm_cursor note = sm_elf_section_cursor(elf, section);

		if (!strcmp(section->name, ".noptrdata") ||
		    (section->header.sh_type == SHT_NOTE && !strcmp(string_at(note, sizeof(Elf32_Nhdr)), "Go")))
			return true;
	}
	return false;
}

struct sm_error *sm_go_table_open(struct sm_go_table *table, const struct sm_elf *elf)
{
	const struct sm_section *own =
		sm_elf_section(elf, ".gopclntab") ?: sm_elf_section(elf, ".data.rel.ro.gopclntab");

	if (!own && !is_from_go(elf))
		return NULL;
	SM_TRY(sm_go_image_open(&table->image, elf));
	for (size_t i = elf->sections.count; i--;) {
		const struct sm_section *section = &elf->sections.items[i];
		bool is_data = (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;

		if ((own ? section == own : is_data) && search_section(table, section))
			return NULL;
	}
	table->format = SM_GO_NONE;
	return own ? sm_error_new(SM_ERROR_FORMAT, "%s: its .gopclntab is damaged, or of an unknown release of Go",
				  elf->path)
		   : NULL;
}

struct sm_error *sm_go_add_symbols(struct sm_go_table *table, struct sm_symbols *symbols)
{
	for (uint64_t i = 0; table->format && i < table->count; i++) {
		struct sm_symbol symbol;
		struct sm_cursor record = record_of(table, i, &symbol.start);
		uint64_t end = start_of(table, i + 1);

		symbol.name = string_at(table->names, sm_cursor_u32(&record));
		symbol.size = end - symbol.start;
		if (!record.failed && symbol.start == start_of(table, i) && symbol.start < end)
			SM_TRY(sm_symbols_add(symbols, symbol, SM_BINDING_GLOBAL));
	}
	return NULL;
}

/* Releases before Go 1.16 share a format, but not the places of their inline trees. */
static void read_inlining(const struct sm_go_table *table, struct sm_cursor cur, uint32_t tables,
			  struct function *function)
{
	function->unit = sm_cursor_u32(&cur);
	sm_cursor_take(&cur, table->format >= SM_GO_1_20 ? 7 : 3); /* its first line, kind and flags */
	if (sm_cursor_u8(&cur) <= INLINE_TREE || tables <= INLINE_INDEX)
		return;
	function->calls = u32_at(cur, 4 * INLINE_INDEX);
	sm_cursor_take_array(&cur, tables, 4);
	if (table->format >= SM_GO_1_18) {
		uint32_t offset = u32_at(cur, 4 * INLINE_TREE);

		function->tree = table->func_data && offset != UINT32_MAX ? table->func_data + offset : 0;
	} else {
		unsigned word = table->image.word_size;

		sm_cursor_take(&cur, (uint64_t)(cur.at - table->whole.at) % word + INLINE_TREE * word);
		function->tree = take_pointer(table, &cur);
	}
}

static bool find_function(const struct sm_go_table *table, uint64_t address, struct function *function)
{
	uint64_t low = 0;

	if (!table->format || address < start_of(table, 0) || address >= start_of(table, table->count))
		return false;
	for (uint64_t left = table->count; left > 1; left -= left / 2)
		low += start_of(table, low + left / 2) <= address ? left / 2 : 0;

	struct sm_cursor cur = record_of(table, low, &function->start);
	function->name = sm_cursor_u32(&cur);
	sm_cursor_take(&cur, 12); /* the size of its arguments, its deferred call and its table of stack depths */
	function->files = sm_cursor_u32(&cur);
	function->lines = sm_cursor_u32(&cur);

	uint32_t tables = sm_cursor_u32(&cur);
	if (table->format >= SM_GO_1_16)
		read_inlining(table, cur, tables, function);
	return !cur.failed;
}

/* A table is pairs of a change in the value and the length of the code that has it. Gives -1 for none. */
static int32_t value_at(const struct sm_go_table *table, uint32_t offset, uint64_t into_function)
{
	struct sm_cursor cur = sm_cursor_from(table->values, offset);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; offset;) {
		uint32_t zigzag = (uint32_t)sm_cursor_leb(&cur, false);

		if (!zigzag && end)
			break;
		value += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
		end += (uint64_t)sm_cursor_leb(&cur, false) * table->quantum;
		if (cur.failed)
			break;
		if (into_function < end)
			return (int32_t)value;
	}
	return -1;
}

static void place(const struct sm_go_table *table, const struct function *function, uint64_t into,
		  struct sm_location *location)
{
	int32_t number = value_at(table, function->files, into), line = value_at(table, function->lines, into);

	if (number < 0 || line <= 0)
		return;

	const char *file = table->format == SM_GO_1_2
				   ? string_at(table->whole, u32_at(table->files, 4ULL * (uint32_t)number))
				   : string_at(table->files,
					       u32_at(table->units, 4 * ((uint64_t)function->unit + (uint32_t)number)));
	if (*file) {
		location->file = file;
		location->line = (uint32_t)line;
	}
}

/* Names the call that was inlined at *@into, and moves that to an instruction with the place of the call. */
static const char *leave_call(const struct sm_go_table *table, const struct function *function, uint64_t *into)
{
	unsigned size = table->format >= SM_GO_1_20 ? 16 : 20, name_at = table->format >= SM_GO_1_20 ? 4 : 12;
	int32_t number = function->tree ? value_at(table, function->calls, *into) : -1;
	const uint8_t *call =
		number < 0 ? NULL : sm_elf_bytes_at(table->image.elf, function->tree + (uint64_t)number * size, size);

	if (!call)
		return NULL;

	struct sm_cursor cur = sm_cursor_of(call + name_at, 8, table->whole.swap);
	const char *name = string_at(table->names, sm_cursor_u32(&cur));
	*into = sm_cursor_u32(&cur);
	return *name ? name : NULL;
}

size_t sm_go_locate(struct sm_go_table *table, uint64_t address, bool inlines, bool lines,
		    struct sm_location locations[SM_MAX_INLINE_DEPTH])
{
	struct sm_location chain[SM_MAX_INLINE_DEPTH]; /* innermost first */
	struct function function = { 0 };
	size_t count = 0;

	if (!find_function(table, address, &function))
		return 0;

	uint64_t into = address - function.start;
	do {
		chain[count] = (struct sm_location){ 0 };
		if (lines)
			place(table, &function, into, &chain[count]);
		if (inlines && count + 1 < SM_MAX_INLINE_DEPTH)
			chain[count].function = leave_call(table, &function, &into);
	} while (chain[count++].function);
	for (size_t i = 0; i < count; i++)
		locations[i] = chain[count - 1 - i];
	return count;
}

void sm_go_table_clear(struct sm_go_table *table)
{
	sm_go_image_clear(&table->image);
}
