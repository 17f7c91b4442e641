#include "object/kallsyms.h"

#include "base/input.h"
#include "object/listing.h"

#define PAGE 4096
#define TYPICAL_LINE 36

static struct sm_error *module_named(struct sm_kallsyms *kallsyms, const char *name, size_t length,
				     struct sm_kallsyms_module **module)
{
	uint32_t id;

	SM_TRY(sm_intern(&kallsyms->module_names, name, length, &id));
	if (id == kallsyms->modules.count)
		SM_TRY(sm_vec_push(
			&kallsyms->modules,
			(struct sm_kallsyms_module){ .text_start = UINT64_MAX,
						     .symbols = sm_symbols_empty(kallsyms->kernel.demangle) }));
	*module = &kallsyms->modules.items[id];
	return NULL;
}

/* "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]". */
static struct sm_error *read_line(struct sm_kallsyms *kallsyms, char *line, size_t length, bool *hidden)
{
	char *end = line + length;
	uint64_t address;

	if (!sm_listing_hex(&line, &address) || end - line < 3 || (line[1] != ' ' && line[1] != '\t'))
		return NULL;

	char type = (char)(line[0] | 0x20), *name = line + 2;
	bool is_code = type == 't' || type == 'w';
	*hidden |= !address;
	if (!address || name[0] == '$' || !(is_code || type == 'd' || type == 'b'))
		return NULL;

	struct sm_symbols *symbols = &kallsyms->kernel;
	char *tag = end[-1] == ']' ? memrchr(name, '[', (size_t)(end - name)) : NULL;
	if (tag) {
		struct sm_kallsyms_module *module;

		SM_TRY(module_named(kallsyms, tag + 1, (size_t)(end - tag - 2), &module));
		name[strcspn(name, " \t")] = 0;
		if (is_code)
			module->text_start = SM_MIN(module->text_start, address);
		symbols = &module->symbols;
	}
	return sm_symbols_add(symbols, (struct sm_symbol){ name, address, UINT32_MAX },
			      SM_BINDING_GLOBAL | SM_SYMBOL_OPEN_ENDED);
}

/* Nothing says where the last symbol ends, and it must not swallow whatever was loaded above it. */
static struct sm_error *finish(struct sm_symbols *symbols)
{
	SM_TRY(sm_ranges_sort(&symbols->ranges));
	if (symbols->ranges.list.count) {
		struct sm_range *last = &sm_vec_last(&symbols->ranges.list);

		last->size = (uint32_t)SM_MIN(last->size, PAGE + -last->start % PAGE);
	}
	return sm_symbols_finish(symbols);
}

static struct sm_error *read_input(const char *path, struct sm_buf *text)
{
	SM_AUTO(sm_input) *input = NULL;
	char chunk[16384];

	SM_TRY(sm_input_open(path, &input));
	for (size_t got = sizeof(chunk); got == sizeof(chunk) && !input->is_directory && !text->failed;) {
		SM_TRY(sm_input_read(input, chunk, sizeof(chunk), &got));
		sm_buf_add(text, chunk, got);
	}
	return sm_buf_check(text);
}

struct sm_error *sm_kallsyms_read(const char *path, bool may_be_stream, bool demangle, struct sm_kallsyms *kallsyms)
{
	bool hidden = false;
	size_t length;

	kallsyms->kernel = sm_symbols_empty(demangle);
	SM_TRY(may_be_stream ? read_input(path, &kallsyms->text) : sm_file_read(path, &kallsyms->text));
	SM_TRY(sm_symbols_reserve(&kallsyms->kernel, kallsyms->text.size / TYPICAL_LINE));
	for (char *line, *at = sm_listing_start(&kallsyms->text);
	     (line = sm_listing_line(&kallsyms->text, &at, &length));)
		SM_TRY(read_line(kallsyms, line, length, &hidden));
	if (!kallsyms->kernel.names.count && !kallsyms->modules.count)
		return sm_error_new(SM_ERROR_FORMAT, "%s: %s", path,
				    hidden ? "its addresses are hidden (see the sysctl kernel.kptr_restrict)"
					   : "no line has the form 'ADDRESS TYPE NAME'");
	sm_vec_each (module, &kallsyms->modules)
		SM_TRY(finish(&module->symbols));
	return finish(&kallsyms->kernel);
}

struct sm_kallsyms_module *sm_kallsyms_module(const struct sm_kallsyms *kallsyms, const char *name)
{
	uint32_t id = sm_intern_find(&kallsyms->module_names, name, strlen(name));

	return id < kallsyms->modules.count ? &kallsyms->modules.items[id] : NULL;
}

void sm_kallsyms_clear(struct sm_kallsyms *kallsyms)
{
	sm_vec_each (module, &kallsyms->modules)
		sm_symbols_clear(&module->symbols);
	sm_vec_clear(&kallsyms->modules);
	sm_intern_clear(&kallsyms->module_names);
	sm_symbols_clear(&kallsyms->kernel);
	sm_buf_clear(&kallsyms->text);
}
