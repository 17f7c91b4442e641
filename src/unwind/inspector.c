#include "unwind/inspector.h"

#include "base/hash.h"
#include "base/text.h"
#include "object/elf_symbols.h"

enum { LINES = 1 << 14, LARGEST_FUNCTION = 1 << 16 };

/* What was asked, and the times for which the answer holds. */
struct question {
	const struct sm_space *space;
	uint64_t pc, return_address;
	uint64_t from_time, to_time;
};

struct sm_inspector {
	struct sm_rules *rules;
	struct sm_deducer deducer;
	struct sm_map deduction_of; /* in files, by module and place, for all processes */
	struct sm_map leads_to;	    /* likewise, by a function and a place: whether it may come there */
	const struct sm_rule *small_frames[2][2];
	struct {
		struct question question;
		struct sm_inspection answer;
	} places[LINES];
	struct {
		struct question question;
		enum sm_return answer;
	} returns[LINES];
};

struct code {
	const struct sm_mapping *mapping; /* NULL if there is none */
	const struct sm_elf *binary;	  /* NULL if there is none */
	struct sm_function function;
	struct sm_text text;
};

struct sm_error *sm_inspector_new(const struct sm_architecture *architecture, struct sm_rules *rules,
				  struct sm_inspector **out)
{
	SM_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	(*out)->rules = rules;

	struct sm_deducer *deducer = &(*out)->deducer;
	deducer->store.architecture = architecture;
	SM_TRY(sm_decoder_new(architecture, &deducer->decoder));
	return sm_explorer_new(architecture, deducer->decoder, &deducer->explorer);
}

static uint64_t key_of(struct sm_pc pc)
{
	return 2 * pc.address + pc.is_return;
}

/* If not, @asked becomes the new question, but one that holds at no time until it is answered. */
static bool is_answered(struct question *asked, struct sm_moment moment, struct sm_pc pc, uint64_t return_address)
{
	if (asked->space == moment.space && asked->pc == key_of(pc) && asked->return_address == return_address &&
	    asked->from_time <= moment.time && moment.time <= asked->to_time)
		return true;
	*asked = (struct question){ NULL, key_of(pc), return_address, 0, UINT64_MAX };
	return false;
}

/* By sections, since data shares the segment of code in some layouts. With none, all may be code. */
static bool is_code(const struct sm_elf *binary, uint64_t address)
{
	sm_vec_each (section, &binary->sections)
		if (section->header.sh_flags & SHF_EXECINSTR &&
		    address - section->header.sh_addr < section->header.sh_size)
			return true;
	return !binary->sections.count;
}

static void find_text_in_file(const struct sm_elf *binary, uint64_t address, struct code *code)
{
	uint64_t offset = address - code->mapping->bias;

	sm_vec_each (segment, &binary->segments) {
		const uint8_t *bytes = offset - segment->offset < segment->size
					       ? sm_elf_bytes_at(binary, segment->address, segment->size)
					       : NULL;
		uint64_t start = code->mapping->bias + segment->offset, shift = start - segment->address;

		if (bytes && is_code(binary, address - shift)) {
			code->text =
				(struct sm_text){ bytes, start, segment->size,
						  .entry = binary->header.e_entry ? binary->header.e_entry + shift : 0,
						  .is_plt = sm_elf_is_plt(binary, address - shift) };
			return;
		}
	}
}

static struct sm_error *find_file_text(struct sm_inspector *inspector, uint64_t address, struct code *code)
{
	if (code->mapping && sm_module_kind(code->mapping->module) == SM_MODULE_FILE)
		SM_TRY(sm_rules_binary(inspector->rules, code->mapping->module, &code->binary));
	if (code->binary)
		find_text_in_file(code->binary, address, code);
	return NULL;
}

/* Narrows the times of @asked to those at which this code is there. */
static struct sm_error *find_code(struct sm_inspector *inspector, struct sm_moment moment, uint64_t address,
				  struct question *asked, struct code *code)
{
	const struct sm_mapping *mapping = sm_space_find(moment.space, address);
	const struct sm_symbol *symbol = &code->function.symbol;

	*code = (struct code){ mapping };
	if (!mapping)
		return NULL;
	SM_TRY(sm_module_function(mapping->module, address - mapping->bias, moment.time, &code->function));
	asked->from_time = SM_MAX(asked->from_time, code->function.from_time);
	asked->to_time = SM_MIN(asked->to_time, code->function.to_time);
	SM_TRY(find_file_text(inspector, address, code));
	if (code->function.bytes)
		code->text = (struct sm_text){ code->function.bytes, mapping->bias + symbol->start, symbol->size };
	if (symbol->name) {
		code->text.function = mapping->bias + symbol->start;
		code->text.function_end = code->text.function + symbol->size;
	}
	return NULL;
}

static struct sm_error *deduce_in_file(struct sm_inspector *inspector, const struct code *code, struct sm_pc pc,
				       struct sm_deduction *deduction)
{
	uint64_t key = sm_hash_pair((uintptr_t)code->mapping->module, key_of(pc) - 2 * code->mapping->bias);
	const void *known = (const void *)(uintptr_t)sm_map_get(&inspector->deduction_of, key, 0);

	if (known) {
		memcpy(deduction, known, sizeof(*deduction));
		return NULL;
	}
	SM_TRY(sm_deduce(&inspector->deducer, &code->text, pc, deduction));
	SM_TRY_ALLOC(known = sm_arena_copy(&inspector->deducer.store.arena, deduction, sizeof(*deduction)));
	return sm_map_put(&inspector->deduction_of, key, (uintptr_t)known);
}

static struct sm_error *inspect_file(struct sm_inspector *inspector, const struct code *code, struct sm_pc pc,
				     struct sm_inspection *inspection)
{
	const char *name = code->function.symbol.name ?: "";

	SM_TRY(deduce_in_file(inspector, code, pc, &inspection->deduction));
	inspection->is_go = sm_elf_section(code->binary, ".go.buildinfo");
	/* Go's start and its scheduler never return, though their code ends as if they could. */
	inspection->deduction.is_outermost |=
		sm_starts_with(name, "runtime.rt0_go") || (pc.is_return && sm_starts_with(name, "runtime.mcall"));
	return NULL;
}

static struct sm_error *inspect_generated(struct sm_inspector *inspector, const struct code *code, struct sm_pc pc,
					  struct sm_inspection *inspection)
{
	struct sm_rule_store *store = &inspector->deducer.store;
	const struct sm_function *function = &code->function;
	struct sm_frame_row row;

	if (sm_cursor_left(&function->frames) &&
	    sm_eh_frame_generated_row(function->frames, function->symbol.size,
				      pc.address - pc.is_return - code->text.function, store->architecture->link, &row))
		SM_TRY(sm_rule_store_row(store, &row, &inspection->announced));
	inspection->is_python_trampoline = function->symbol.name && sm_starts_with(function->symbol.name, "py::");
	return code->text.bytes ? sm_deduce(&inspector->deducer, &code->text, pc, &inspection->deduction) : NULL;
}

static struct sm_error *inspect(struct sm_inspector *inspector, const struct code *code, struct sm_pc pc,
				struct sm_inspection *inspection)
{
	struct sm_rule_store *store = &inspector->deducer.store;

	*inspection = (struct sm_inspection){ .is_readable = code->text.bytes };
	if (!code->mapping)
		return NULL;
	if (sm_module_kind(code->mapping->module) == SM_MODULE_JIT)
		return inspect_generated(inspector, code, pc, inspection);
	if (code->text.bytes)
		return inspect_file(inspector, code, pc, inspection);
	/* A 64-bit process has no copy of the 32-bit vdso. Its system call pushes ecx, edx and ebp. */
	if (store->architecture->word == 4 && !strcmp(sm_module_path(code->mapping->module), "[vdso]"))
		return sm_deduce_fixed_frame(store, 3, true, inspection->deduction.rules);
	return NULL;
}

struct sm_error *sm_inspect(struct sm_inspector *inspector, struct sm_moment moment, struct sm_pc pc,
			    struct sm_inspection *inspection)
{
	__auto_type line = &inspector->places[sm_hash_pair((uintptr_t)moment.space, key_of(pc)) % LINES];
	struct code code;

	if (!is_answered(&line->question, moment, pc, 0)) {
		SM_TRY(find_code(inspector, moment, pc.address - pc.is_return, &line->question, &code));
		SM_TRY(inspect(inspector, &code, pc, &line->answer));
		line->question.space = moment.space;
	}
	*inspection = line->answer;
	return NULL;
}

/* Whether a call of @target may, by jumps alone, have come to @callee. */
static bool may_lead_to(struct sm_inspector *inspector, const struct code *code, uint64_t target, struct sm_pc callee)
{
	struct sm_paths paths = sm_explore_from_start(inspector->deducer.explorer, &code->text, target, callee);
	uint64_t place = callee.address - callee.is_return;
	/* A computed jump within a frame is a switch, or a runtime's way into generated code. */
	bool may_be_a_case = paths.jump && (!sm_text_holds(&code->text, place) ||
					    (!code->text.function && place - target < LARGEST_FUNCTION));

	return paths.found || paths.has_tail_call || paths.gave_up || may_be_a_case;
}

static struct sm_error *judge_target(struct sm_inspector *inspector, struct sm_moment moment, uint64_t target,
				     struct sm_pc callee, struct question *asked, enum sm_return *verdict)
{
	uint64_t place = callee.address - callee.is_return;
	struct code code;

	SM_TRY(find_code(inspector, moment, target, asked, &code));
	*verdict = code.mapping ? SM_RETURN_FITS : SM_RETURN_OTHER_CALL;
	if (!code.text.bytes || code.text.is_plt || (code.text.function <= place && place < code.text.function_end))
		return NULL;

	uint64_t key = sm_hash_pair(sm_hash_pair((uintptr_t)code.mapping->module, target - code.mapping->bias),
				    key_of(callee) - 2 * code.mapping->bias);
	uint64_t leads = sm_map_get(&inspector->leads_to, key, UINT64_MAX);
	if (leads == UINT64_MAX) {
		leads = may_lead_to(inspector, &code, target, callee);
		if (code.binary)
			SM_TRY(sm_map_put(&inspector->leads_to, key, leads));
	}
	*verdict = leads ? SM_RETURN_FITS : SM_RETURN_OTHER_CALL;
	return NULL;
}

static struct sm_error *judge_generated(struct sm_inspector *inspector, struct sm_moment moment, struct sm_pc callee,
					struct question *asked, enum sm_return *verdict)
{
	struct code code;

	SM_TRY(find_code(inspector, moment, callee.address - callee.is_return, asked, &code));
	*verdict = sm_starts_with(code.function.symbol.name ?: "", "_PyEval_EvalFrameDefault") ? SM_RETURN_TRAMPOLINE
											       : SM_RETURN_UNREADABLE;
	return NULL;
}

static struct sm_error *judge(struct sm_inspector *inspector, struct sm_moment moment, uint64_t address,
			      struct sm_pc callee, struct question *asked, enum sm_return *verdict)
{
	struct code code = { sm_space_find(moment.space, address - 1) };
	uint64_t target;

	SM_TRY(find_file_text(inspector, address - 1, &code)); /* which needs no symbols to be read */
	if (!code.text.bytes)
		SM_TRY(find_code(inspector, moment, address - 1, asked, &code));
	if (!code.text.bytes && code.mapping && sm_module_kind(code.mapping->module) == SM_MODULE_JIT)
		return judge_generated(inspector, moment, callee, asked, verdict);
	if (!code.text.bytes)
		*verdict = code.mapping && !code.binary ? SM_RETURN_UNREADABLE : SM_RETURN_NO_CODE;
	else if (!sm_decode_call_before(inspector->deducer.decoder, &code.text, address, &target))
		*verdict = SM_RETURN_NO_CALL;
	else if (!target || !callee.address || sm_module_kind(code.mapping->module) == SM_MODULE_JIT)
		*verdict = SM_RETURN_FITS; /* a runtime patches its calls after it has logged them */
	else
		return judge_target(inspector, moment, target, callee, asked, verdict);
	return NULL;
}

struct sm_error *sm_inspect_return(struct sm_inspector *inspector, struct sm_moment moment, uint64_t address,
				   struct sm_pc callee, enum sm_return *verdict)
{
	__auto_type line = &inspector->returns[sm_hash_pair(address ^ (uintptr_t)moment.space, key_of(callee)) % LINES];

	if (!is_answered(&line->question, moment, callee, address)) {
		SM_TRY(judge(inspector, moment, address, callee, &line->question, &line->answer));
		line->question.space = moment.space;
	}
	*verdict = line->answer;
	return NULL;
}

struct sm_error *sm_inspect_call_target(struct sm_inspector *inspector, struct sm_moment moment, uint64_t address,
					uint64_t *target)
{
	struct code code = { sm_space_find(moment.space, address - 1) };

	SM_TRY(find_file_text(inspector, address - 1, &code));
	sm_decode_call_before(inspector->deducer.decoder, &code.text, address, target);
	return NULL;
}

struct sm_error *sm_inspector_small_frame(struct sm_inspector *inspector, unsigned words, bool saves_fp,
					  const struct sm_rule **rule)
{
	const struct sm_rule **made = &inspector->small_frames[words][saves_fp];

	if (!*made)
		SM_TRY(sm_deduce_fixed_frame(&inspector->deducer.store, words, saves_fp, made));
	*rule = *made;
	return NULL;
}

void sm_inspector_free(struct sm_inspector *inspector)
{
	if (!inspector)
		return;
	sm_explorer_free(inspector->deducer.explorer);
	sm_decoder_free(inspector->deducer.decoder);
	sm_rule_store_clear(&inspector->deducer.store);
	sm_map_clear(&inspector->deduction_of);
	sm_map_clear(&inspector->leads_to);
	free(inspector);
}
