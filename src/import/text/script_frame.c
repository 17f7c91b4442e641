#include "import/text/script_frame.h"

#include "model/profile.h"

#define KERNEL_START 0xffff000000000000
#define VSYSCALL_PAGE 0xffffffffff600000

/* The opening parenthesis of a last field in parentheses, or NULL. A symbol's own follow no space. */
static const char *find_module(struct sm_slice text)
{
	size_t depth = 0;

	if (!sm_slice_ends(text, ")"))
		return NULL;
	for (const char *at = text.end - 1; at > text.at; at--) {
		depth += *at == ')';
		if (*at != '(')
			continue;
		if (sm_is_space(at[-1]) && (depth == 1 || at[1] == '/'))
			return at;
		if (!--depth && !memchr(at, '/', (size_t)(text.end - at)))
			break;
	}
	return NULL;
}

static uint64_t take_offset(struct sm_slice *text)
{
	const char *plus = memrchr(text->at, '+', sm_slice_size(*text));
	uint64_t offset;

	if (!plus || !sm_slice_starts((struct sm_slice){ plus, text->end }, "+0x") ||
	    !sm_slice_hex((struct sm_slice){ plus + 3, text->end }, &offset))
		return 0;
	text->end = plus;
	return offset;
}

bool sm_script_parse_frame(struct sm_slice line, struct sm_script_frame *frame)
{
	struct sm_slice none = { line.end, line.end }, address = sm_take_word(&line);

	*frame = (struct sm_script_frame){ .module = none, .file = none };
	if (sm_slice_starts(address, "0x"))
		address.at += 2;
	if (!sm_slice_hex(address, &frame->address))
		return false;

	const char *open = find_module(line);
	if (open) {
		frame->has_module_field = true;
		frame->module = (struct sm_slice){ open + 1, line.end - 1 };
		take_offset(&frame->module);
		frame->is_inlined = sm_slice_is(frame->module, "inlined");
		if (frame->is_inlined || sm_slice_is(frame->module, "[unknown]") ||
		    sm_slice_is(frame->module, "unknown"))
			frame->module = none;
		line.end = open;
	}
	frame->symbol = sm_slice_trim(line);
	frame->symbol_offset = take_offset(&frame->symbol);
	if (sm_slice_is(frame->symbol, "[unknown]"))
		frame->symbol = none;
	return true;
}

bool sm_script_parse_source(struct sm_slice line, struct sm_script_frame *frame)
{
	bool is_inlined = sm_slice_ends(line, " (inlined)");
	const char *discriminator = sm_slice_find(line, " (discriminator ");
	uint64_t number;

	if (is_inlined)
		line.end -= strlen(" (inlined)");
	if (discriminator)
		line.end = discriminator;
	line = sm_slice_trim(line);

	struct sm_slice words = line;
	if (sm_slice_hex(sm_take_word(&words), &number))
		return false;

	const char *colon = memrchr(line.at, ':', sm_slice_size(line));
	const char *bracket = memrchr(line.at, '[', sm_slice_size(line));
	if (colon && sm_slice_decimal((struct sm_slice){ colon + 1, line.end }, &number)) {
		if (number && number <= UINT32_MAX && !sm_slice_starts(line, "??:")) {
			frame->file = (struct sm_slice){ line.at, colon };
			frame->line = (uint32_t)number;
		}
	} else if (!sm_slice_ends(line, ":?") &&
		   !(bracket && sm_slice_ends(line, "]") &&
		     sm_slice_hex((struct sm_slice){ bracket + 1, line.end - 1 }, &number))) {
		return false;
	}
	frame->is_inlined |= is_inlined;
	return true;
}

struct sm_slice sm_script_module_name(struct sm_slice module)
{
	const char *slash = memrchr(module.at, '/', sm_slice_size(module));

	return (struct sm_slice){ slash ? slash + 1 : module.at, module.end };
}

/* As we write a function with no symbol: "app+0x1a2b0". */
static bool is_named_by_address(struct sm_slice symbol, struct sm_slice module_name)
{
	return take_offset(&symbol) && sm_slice_size(symbol) == sm_slice_size(module_name) &&
	       !memcmp(symbol.at, module_name.at, sm_slice_size(symbol));
}

uint64_t sm_script_frame_flags(const struct sm_script_frame *frame)
{
	struct sm_slice name = sm_script_module_name(frame->module);
	uint64_t flags = sm_slice_empty(frame->symbol) ? SM_FRAME_UNKNOWN : 0;

	if (!flags && is_named_by_address(frame->symbol, name))
		flags = SM_FRAME_UNKNOWN | SM_FRAME_BY_ADDRESS;
	if ((frame->address >= KERNEL_START && frame->address < VSYSCALL_PAGE) || sm_slice_starts(name, "[kernel.") ||
	    sm_slice_starts(name, "[guest.kernel") || sm_slice_starts(name, "vmlinux") ||
	    sm_slice_starts(name, "bpf_prog_") || sm_slice_ends(name, ".ko") || sm_slice_find(name, ".ko."))
		flags |= SM_FRAME_KERNEL;
	else if ((sm_slice_starts(name, "perf-") && sm_slice_ends(name, ".map")) || sm_slice_starts(name, "jitted-") ||
		 sm_slice_starts(name, "[JIT"))
		flags |= SM_FRAME_JIT;
	return flags;
}

struct sm_slice sm_script_take_java_callee(struct sm_slice *symbol)
{
	struct sm_slice callee = *symbol;

	symbol->end = symbol->at;
	if (!sm_slice_starts(callee, "L"))
		return callee;
	for (size_t at = sm_slice_size(callee); at-- > 0;) {
		struct sm_slice tail = { callee.at + at, callee.end };

		if (sm_slice_starts(tail, "->L")) {
			if (!sm_slice_find(tail, ";"))
				break;
			symbol->end = tail.at;
			return (struct sm_slice){ tail.at + 2, tail.end };
		}
	}
	return callee;
}
