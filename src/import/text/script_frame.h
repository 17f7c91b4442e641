/* The lines of a call chain in `perf script` text: "address symbol+0xoffset (module)", and source lines below them. */
#pragma once

#include "import/text/slice.h"

struct sm_script_frame {
	uint64_t address, symbol_offset;
	struct sm_slice symbol, module, file; /* empty if unknown */
	uint32_t line;
	bool has_module_field;
	bool is_inlined;
};

bool sm_script_parse_frame(struct sm_slice line, struct sm_script_frame *frame);

/** Reads "file:line" or "module[address]", as -F +srcline prints them, into the frame above. */
bool sm_script_parse_source(struct sm_slice line, struct sm_script_frame *frame);

/** SM_FRAME_KERNEL, SM_FRAME_JIT and SM_FRAME_UNKNOWN. */
uint64_t sm_script_frame_flags(const struct sm_script_frame *frame);

/** Java's perf maps name a method with those inlined into it, as "LA;::f->LB;::g". Takes the innermost off @symbol. */
struct sm_slice sm_script_take_java_callee(struct sm_slice *symbol);

/** What follows the last slash. */
struct sm_slice sm_script_module_name(struct sm_slice module);
