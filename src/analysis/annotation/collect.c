/* Takes from a recording's modules the code that its samples of the wanted function lie in. */
#include "analysis/annotation/source.h"
#include "base/text.h"
#include "data/namer.h"
#include "object/disassemble.h"

enum { WIDEST_TARGET = 60 };

struct sampled {
	sm_string_id module, name;
	uint64_t offset;
};

/** The work on one module. */
struct collector {
	struct sm_annotation *annotation;
	const struct sm_profile *profile;
	struct sm_module *module;
	const struct sampled *samples, *samples_end; /* by offset */
	struct sm_code code;
	struct sm_body *body;
	struct sm_intern line_keys; /* in the order of the body's lines */
	struct sm_buf text;
	struct sm_data_namer namer;
};

static void collector_clear(struct collector *collector)
{
	sm_intern_clear(&collector->line_keys);
	sm_buf_clear(&collector->text);
	sm_data_namer_clear(&collector->namer);
}

static size_t depth_of(const struct sm_resolution *found, const char *name)
{
	size_t depth = 0;

	while (depth < found->count && strcmp(found->locations[depth].function, name) != 0)
		depth++;
	return depth;
}

static struct sm_error *keep(struct collector *collector, const char *text, const char **kept)
{
	*kept = text ? sm_arena_strdup(&collector->annotation->arena, text) : NULL;
	return text && !*kept ? sm_error_no_memory() : NULL;
}

static struct sm_error *line_of(struct collector *collector, const struct sm_location *location, uint32_t *index)
{
	SM_SCOPED(sm_buf) key = { 0 };
	struct sm_source_line line = { .number = location->line };

	sm_buf_printf(&key, "%u %s", location->line, location->file ?: "");
	SM_TRY(sm_buf_check(&key));
	SM_TRY(sm_intern(&collector->line_keys, key.data, key.size, index));
	if (*index < collector->body->lines.count)
		return NULL;
	SM_TRY(keep(collector, location->file, &line.file));
	SM_TRY(keep(collector, location->function, &line.function));
	return sm_vec_push(&collector->body->lines, line);
}

/* Its text, if any, is in the collector's buffer. Of a host, only what was inlined from the wanted function is kept. */
static struct sm_error *add_instruction(struct collector *collector, uint64_t offset, size_t size)
{
	const struct sm_code *code = &collector->code;
	struct sm_instruction instruction = { offset, offset - code->start + code->address, (uint32_t)size };
	struct sm_resolution found;

	SM_TRY(sm_buf_check(&collector->text));
	SM_TRY(sm_module_resolve(collector->module, offset, code->time, &found));
	if (collector->body->host && depth_of(&found, collector->body->name) == found.count)
		return NULL;

	struct sm_location innermost = found.count ? found.locations[found.count - 1] : (struct sm_location){ 0 };
	if (!innermost.function || sm_module_kind(collector->module) == SM_MODULE_JIT)
		innermost.function = code->name;
	SM_TRY(line_of(collector, &innermost, &instruction.line));
	SM_TRY(keep(collector, innermost.function, &instruction.function));
	SM_TRY(keep(collector, collector->text.size ? collector->text.data : NULL, &instruction.text));
	SM_TRY(sm_data_name_operand(&collector->namer, (struct sm_code_site){ collector->module, offset },
				    &instruction.data));
	SM_TRY(keep(collector, instruction.data, &instruction.data));
	return sm_vec_push(&collector->body->instructions, instruction);
}

static struct sm_error *name_target(struct collector *collector, uint64_t target)
{
	const struct sm_code *code = &collector->code;
	struct sm_resolution found;

	if (!target || target - code->address < code->size)
		return NULL;
	SM_TRY(sm_module_resolve(collector->module, target - code->address + code->start, code->time, &found));
	if (found.count) {
		sm_buf_puts(&collector->text, " <");
		sm_text_fit_symbol(&collector->text, found.locations[0].function, WIDEST_TARGET);
		sm_buf_putc(&collector->text, '>');
	}
	return NULL;
}

static struct sm_error *add_instructions(struct collector *collector)
{
	const struct sm_code *code = &collector->code;
	const struct sampled *next = collector->samples;
	SM_AUTO(sm_disassembler) *disassembler = NULL;

	if (code->bytes)
		SM_TRY(sm_disassembler_new(code->machine, &disassembler));
	if (!disassembler)
		SM_TRY(sm_warn(
			&collector->annotation->warnings,
			"The code of %s is not at hand, or is not x86 or arm64, so only sampled addresses are listed.",
			collector->body->module));
	for (uint64_t done = 0; done < code->size;) {
		while (next < collector->samples_end && next->offset <= code->start + done)
			next++;

		/* A sampled address starts an instruction, which puts decoding right after data or an unknown one. */
		uint64_t end =
			next < collector->samples_end ? SM_MIN(next->offset - code->start, code->size) : code->size;
		struct sm_decoded decoded = { .size = end - done };
		sm_buf_truncate(&collector->text, 0);
		if (disassembler)
			decoded = sm_disassemble(disassembler, code->bytes + done, end - done, code->address + done,
						 &collector->text);
		SM_TRY(name_target(collector, decoded.target));
		SM_TRY(add_instruction(collector, code->start + done, decoded.size));
		done += decoded.size;
	}
	return NULL;
}

static struct sm_error *add_body(struct collector *collector, const char *name, bool is_inlined)
{
	struct sm_annotation *annotation = collector->annotation;
	struct sm_body body = { .is_exact = !strcmp(name, annotation->wanted), .build_id = collector->code.build_id };
	const char *path = sm_module_path(collector->module);
	SM_SCOPED(sm_buf) key = { 0 };
	uint32_t index;

	sm_vec_each (known, &annotation->bodies)
		if (!strcmp(known->module, path) &&
		    memcmp(&known->build_id, &body.build_id, sizeof(body.build_id)) != 0)
			return sm_error_new(SM_ERROR_USAGE,
					    "%s was recorded in two builds, whose instructions cannot be added up; "
					    "annotate one at a time",
					    path);
	sm_buf_printf(&key, "%llx %s\n%s", (unsigned long long)collector->code.start, path, name);
	SM_TRY(sm_buf_check(&key));
	SM_TRY(sm_intern(&annotation->body_keys, key.data, key.size, &index));
	if (index < annotation->bodies.count)
		return NULL;
	SM_TRY(keep(collector, name, &body.name));
	SM_TRY(keep(collector, path, &body.module));
	SM_TRY(keep(collector, is_inlined ? collector->code.name : NULL, &body.host));
	SM_TRY(sm_vec_push(&annotation->bodies, body));
	collector->body = &sm_vec_last(&annotation->bodies);
	sm_intern_clear(&collector->line_keys);
	SM_TRY(add_instructions(collector));
	return sm_source_fill(annotation, collector->body, sm_module_binary(collector->module));
}

static struct sm_error *consider(struct collector *collector, const struct sampled *sample)
{
	const char *wanted = collector->annotation->wanted, *leaf = sm_profile_string(collector->profile, sample->name);
	struct sm_resolution found = { .count = 1, .locations[0].function = leaf };

	/* Generated code has no inlined frames, and what lay at its address depends on the time. */
	if (sm_module_kind(collector->module) != SM_MODULE_JIT)
		SM_TRY(sm_module_resolve(collector->module, sample->offset, 0, &found));
	if (!found.count || strcmp(found.locations[found.count - 1].function, leaf) != 0)
		return NULL;

	size_t depth = depth_of(&found, wanted);
	for (size_t i = 0; depth == found.count && i < found.count; i++)
		if (sm_annotation_wants(collector->annotation, found.locations[i].function))
			depth = i;
	if (depth >= found.count || !found.locations[depth].function)
		return NULL;
	SM_TRY(sm_module_code(collector->module, sample->offset, found.locations[0].function, &collector->code));
	return collector->code.name ? add_body(collector, found.locations[depth].function, depth > 0) : NULL;
}

static int by_place(const void *left, const void *right)
{
	const struct sampled *a = left, *b = right;

	return SM_COMPARE(a->module, b->module) ?: SM_COMPARE(a->offset, b->offset);
}

static void add_sum(struct sm_branch_sum *sum, const struct sm_branch_sum *part)
{
	sum->count += part->count;
	sum->judged += part->judged;
	sum->mispredicted += part->mispredicted;
	sum->timed += part->timed;
	sum->cycles += part->cycles;
}

static int by_ends(const void *a, const void *b)
{
	const struct sm_branch_sum *x = a, *y = b;

	return SM_COMPARE(x->last, y->last) ?: SM_COMPARE(x->first, y->first);
}

static struct sm_error *add_branches(struct sm_body *body, const struct sm_profile *profile)
{
	size_t kept = 0;

	sm_vec_each (sum, &profile->branch_sums) {
		struct sm_instruction *branch = sm_body_instruction(body, sum->last);

		if (!branch || strcmp(body->module, sm_profile_string(profile, sum->module)) != 0)
			continue;
		if (!sum->is_block)
			add_sum(&branch->branch, sum);
		else if (sm_body_instruction(body, sum->first))
			SM_TRY(sm_vec_push(&body->blocks, *sum));
	}
	sm_vec_sort(&body->blocks, by_ends);
	sm_vec_each (block, &body->blocks) {
		if (kept && !by_ends(block, &body->blocks.items[kept - 1]))
			add_sum(&body->blocks.items[kept - 1], block);
		else
			body->blocks.items[kept++] = *block;
	}
	body->blocks.count = kept;
	return NULL;
}

struct sm_error *sm_annotation_collect(void *annotation, struct sm_symbolizer *symbolizer,
				       const struct sm_profile *profile)
{
	SM_SCOPED(collector) collector = { .annotation = annotation, .profile = profile };
	SM_AUTO_FREE SM_VEC(struct sampled) samples = { 0 };

	collector.annotation->saw_recording = true;
	for (sm_frame_id id = 0; id < sm_intern_count(&profile->frames); id++) {
		const struct sm_frame *frame = sm_profile_frame(profile, id);

		if (frame->offset && !sm_frame_is_no_function(frame))
			SM_TRY(sm_vec_push(&samples, (struct sampled){ frame->module, frame->name, frame->offset }));
	}
	sm_vec_sort(&samples, by_place);
	for (size_t first = 0, end = 0; first < samples.count; first = end) {
		const char *path = sm_profile_string(profile, samples.items[first].module);

		while (end < samples.count && samples.items[end].module == samples.items[first].module)
			end++;
		collector.samples = samples.items + first;
		collector.samples_end = samples.items + end;
		for (size_t i = 0; (collector.module = sm_symbolizer_module_at(symbolizer, i)); i++)
			for (size_t at = first; at < end && !strcmp(sm_module_path(collector.module), path); at++)
				SM_TRY(consider(&collector, &samples.items[at]));
	}
	sm_vec_each (body, &collector.annotation->bodies)
		SM_TRY(add_branches(body, profile));
	return NULL;
}
