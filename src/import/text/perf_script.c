/* Reads the text that `perf script` prints, with whichever fields. */
#include <inttypes.h>

#include "import/text/script_notes.h"
#include "import/text/script_stack.h"
#include "import/text/script_sums.h"

typedef SM_VEC(struct sm_script_sample) sample_list;

struct worker {
	_Alignas(64) struct sm_script_stack stack;
	struct sm_script_losses losses;
	struct sm_buf comm;
	bool has_chains, was_cut, chain_was_cut;
};

struct script {
	struct worker workers[SM_MAX_WORKERS];
	struct {
		_Alignas(64) sample_list samples;
	} slots[SM_MAX_SLOTS];
	struct sm_reading *reading;
	struct sm_script_layout layout;
	pthread_mutex_t profile_lock;
	struct sm_script_sums sums;
	bool fields_checked;

	/* When walking, which takes one worker. */
	struct sm_sample_visitor visitor;
	struct sm_error *visitor_error;
	SM_VEC(struct sm_sample_frame) frames;
	struct sm_buf event;
};

static void script_clear(struct script *script)
{
	for (struct worker *worker = script->workers; worker < script->workers + SM_MAX_WORKERS; worker++) {
		sm_script_stack_clear(&worker->stack);
		sm_buf_clear(&worker->comm);
	}
	for (size_t i = 0; i < SM_MAX_SLOTS; i++)
		sm_vec_clear(&script->slots[i].samples);
	sm_script_sums_clear(&script->sums);
	sm_error_free(script->visitor_error);
	sm_vec_clear(&script->frames);
	sm_buf_clear(&script->event);
}

static struct sm_slice head_of(const struct sm_input *input)
{
	return sm_slice_of(input->head, input->head_size);
}

/* Either text format would pass for one long line, so this reader, which is asked first, refuses both. */
static bool has_only_carriage_returns(struct sm_slice head)
{
	return sm_slice_find(sm_slice_trim(head), "\r") && !sm_slice_find(head, "\n") &&
	       !memchr(head.at, 0, sm_slice_size(head));
}

static bool recognise(const struct sm_input *input)
{
	struct sm_script_layout layout;

	return !input->is_directory &&
	       (has_only_carriage_returns(head_of(input)) || sm_script_find_layout(head_of(input), &layout));
}

static const char *split(void *context, struct sm_slice text, bool is_tail)
{
	const struct script *script = context;
	const char *end = memrchr(text.at, '\n', sm_slice_size(text));
	const char *after_comments = end && !is_tail ? end + 1 : text.at;

	while (end) {
		const char *before = memrchr(text.at, '\n', (size_t)(end - text.at));
		struct sm_slice line = sm_slice_trim_end((struct sm_slice){ before ? before + 1 : text.at, end });
		struct sm_script_header header;
		enum sm_script_line kind = sm_script_classify(line, script->layout.shape, &header);

		if (kind == SM_LINE_HEADER || (kind == SM_LINE_BLANK && script->layout.shape == SM_SHAPE_BARE))
			return line.at;
		if (kind != SM_LINE_BLANK && kind != SM_LINE_COMMENT)
			after_comments = text.at;
		end = before;
	}
	return after_comments;
}

static const char *terminated(struct sm_buf *buf, struct sm_slice text)
{
	sm_buf_truncate(buf, 0);
	sm_buf_add(buf, text.at, sm_slice_size(text));
	return sm_buf_text(buf);
}

static bool passes_filter(const struct script *script, struct worker *worker, const struct sm_script_header *header)
{
	const struct sm_filter *filter = &script->reading->opts->filter;
	const char *comm = filter->thread_names.count ? terminated(&worker->comm, header->comm) : "";

	return sm_filter_keeps_time(filter, header->time) &&
	       sm_filter_keeps(filter, header->pid, header->tid, header->cpu, comm);
}

static struct sm_error *check_fields(struct script *script, const struct sm_script_header *header)
{
	if (script->fields_checked)
		return NULL;
	script->fields_checked = true;
	return sm_reading_require(script->reading, header->fields);
}

static struct sm_error *list_frames(struct script *script, const struct sm_script_stack *stack)
{
	const struct sm_profile *profile = script->reading->profile;

	script->frames.count = 0;
	for (size_t i = stack->chain->entries.count; i-- > 0;) {
		const struct sm_stack_entry *entry = &stack->chain->entries.items[i];

		for (uint32_t at = entry->first; at < entry->first + entry->count; at++) {
			const struct sm_stack_frame *place = &stack->frames.items[at];
			const struct sm_frame *frame = sm_profile_frame(profile, place->id);
			struct sm_sample_frame named = {
				.address = place->address,
				.symbol =
					sm_frame_is_no_function(frame) ? NULL : sm_profile_string(profile, frame->name),
				.module = frame->module ? sm_profile_string(profile, frame->module) : NULL,
				.symbol_offset = place->symbol_offset,
				.flags = frame->flags,
			};

			SM_TRY(sm_vec_push(&script->frames, named));
		}
	}
	return NULL;
}

static struct sm_error *visit(struct script *script, const struct sm_script_sample *found, bool has_chain)
{
	const struct sm_script_header *header = &found->header;
	struct worker *worker = &script->workers[0];
	struct sm_script_rest rest = sm_script_parse_rest(header->rest);

	SM_TRY(check_fields(script, header));
	if (found->is_filtered_out) {
		script->reading->filtered_out++;
		return NULL;
	}
	SM_TRY(list_frames(script, &worker->stack));

	struct sm_sample sample = {
		.event = sm_slice_empty(header->event) ? SM_UNNAMED_EVENT : terminated(&script->event, header->event),
		.thread_name = terminated(&worker->comm, header->comm),
		.pid = header->pid,
		.tid = header->tid,
		.cpu = header->cpu,
		.has_time = header->fields & SM_FIELD_TIME,
		.has_period = header->has_period,
		.has_addr = has_chain ? rest.starts_with_address : rest.has_addr,
		.has_call_path = has_chain,
		.time = header->time,
		.period = header->has_period ? header->period : 1,
		.addr.address = rest.addr,
		.frames = script->frames.items,
		.frame_count = script->frames.count,
	};
	SM_TRY(sm_buf_check(&script->event));
	SM_TRY(sm_buf_check(&worker->comm));
	return script->visitor.visit(script->visitor.context, &sample);
}

/* A tracepoint's text may run over several lines. */
static void skip_free_text(const struct script *script, struct sm_text_chunk *chunk,
			   const struct sm_script_header *header)
{
	struct sm_slice rest = header->rest, after = chunk->text;
	struct sm_script_header next;

	if (sm_slice_empty(rest) || sm_slice_is_hex(sm_take_word(&rest)))
		return;
	for (; sm_script_classify(sm_take_line(&after), script->layout.shape, &next) == SM_LINE_OTHER; chunk->lines++)
		chunk->text = after;
}

static struct sm_error *read_sample(struct script *script, struct worker *worker, struct sm_text_chunk *chunk,
				    const struct sm_script_header *header)
{
	struct sm_script_sample sample = { .header = *header,
					   .is_filtered_out = !passes_filter(script, worker, header) };
	bool has_chain;

	skip_free_text(script, chunk, header);
	SM_TRY(sm_script_stack_read(&worker->stack, chunk, header, &has_chain));
	worker->has_chains |= has_chain;
	if (script->visitor.visit) {
		script->visitor_error = visit(script, &sample, has_chain);
		return NULL;
	}
	if (!sample.is_filtered_out) {
		bool is_cut = worker->chain_was_cut && sm_slice_empty(chunk->text);

		SM_TRY(sm_script_stack_node(&worker->stack, header->comm, is_cut, &sample.node));
	}
	return sm_vec_push(&script->slots[chunk->slot].samples, sample);
}

/* Drops a last line that has no end and is not whole. */
static void drop_cut_line(const struct script *script, struct worker *worker, struct sm_slice *text)
{
	const char *newline = memrchr(text->at, '\n', sm_slice_size(*text));
	struct sm_slice raw = { newline ? newline + 1 : text->at, text->end }, line = sm_slice_trim_end(raw);
	struct sm_script_header header;
	struct sm_script_frame frame;
	enum sm_script_line kind = sm_script_classify(line, script->layout.shape, &header);
	bool is_in_chain = kind == SM_LINE_FRAME || sm_slice_starts(raw, "\t");

	if (kind == SM_LINE_HEADER && !header.is_side_band)
		line = sm_script_parse_rest(header.rest).frame;
	if (kind != SM_LINE_OTHER && !(kind == SM_LINE_BLANK && is_in_chain) &&
	    (!script->layout.has_modules || !sm_script_parse_frame(line, &frame) || frame.has_module_field))
		return;

	/* A header cut short can pass for a frame, as "cc 123" does; it follows an empty line or another header. */
	worker->chain_was_cut = is_in_chain && (sm_slice_starts(raw, "\t") || sm_slice_starts(raw, "    "));
	worker->was_cut = true;
	text->end = raw.at;
}

static struct sm_error *parse(void *context, unsigned number, struct sm_text_chunk *chunk)
{
	struct script *script = context;
	struct worker *worker = &script->workers[number];
	const char *start =
		chunk->text.at + (chunk->is_first ? SM_MIN(script->layout.start, sm_slice_size(chunk->text)) : 0);

	script->slots[chunk->slot].samples.count = 0;
	sm_script_stack_start(&worker->stack);
	for (; chunk->text.at < start; chunk->text.at++)
		chunk->lines += *chunk->text.at == '\n';
	drop_cut_line(script, worker, &chunk->text);
	while (!sm_slice_empty(chunk->text) && !script->visitor_error) {
		struct sm_slice line = sm_take_line(&chunk->text);
		struct sm_script_header header;
		enum sm_script_line kind = sm_script_classify(line, script->layout.shape, &header);

		if (kind == SM_LINE_BLANK && script->layout.shape == SM_SHAPE_BARE &&
		    sm_slice_starts(chunk->text, "\t"))
			kind = sm_script_parse_header(line, SM_SHAPE_BARE, &header) ? SM_LINE_HEADER : kind;
		if (kind == SM_LINE_FRAME)
			return sm_line_error(line, "a frame with no sample above it");
		if (kind == SM_LINE_OTHER || kind == SM_LINE_SOURCE)
			return sm_line_error(line,
					     "neither the start of a sample nor a frame, as 'perf script' prints them");
		chunk->lines++;
		if (kind == SM_LINE_HEADER && header.is_side_band)
			sm_script_note_record(&worker->losses, header.rest);
		else if (kind == SM_LINE_HEADER)
			SM_TRY(read_sample(script, worker, chunk, &header));
	}
	return NULL;
}

static struct sm_error *commit(void *context, unsigned slot)
{
	struct script *script = context;
	const sample_list *samples = &script->slots[slot].samples;

	if (!samples->count)
		return script->visitor.visit ? SM_TAKE(script->visitor_error) : NULL;
	SM_TRY(check_fields(script, &samples->items[0].header));
	sm_vec_each (sample, samples)
		SM_TRY(sm_error_prefix(sm_script_sums_add(&script->sums, sample), "%s", script->reading->input->name));
	return NULL;
}

static struct sm_error *sum_up_workers(struct script *script, uint64_t lines)
{
	struct sm_profile *profile = script->reading->profile;
	const char *name = script->reading->input->name;
	bool was_cut = sm_input_was_cut(script->reading->input);
	struct sm_script_losses losses = { 0 };

	profile->has_call_paths = !script->sums.samples;
	for (const struct worker *worker = script->workers; worker < script->workers + SM_MAX_WORKERS; worker++) {
		losses.records += worker->losses.records;
		losses.samples += worker->losses.samples;
		losses.throttles += worker->losses.throttles;
		profile->has_call_paths |= worker->has_chains;
		was_cut |= worker->was_cut;
	}
	if (script->layout.starts_mid_sample)
		SM_TRY(sm_warn(&profile->warnings,
			       "%s: the text starts inside a sample, which is left out. Copy it from an earlier line.",
			       name));
	if (was_cut)
		SM_TRY(sm_warn(&profile->warnings,
			       "%s: the text is cut short at line %" PRIu64
			       "; what came before it was read. Run 'perf script' again for the rest.",
			       name, lines + 1));
	return sm_script_warn_of_losses(&losses, name, &profile->warnings);
}

static struct sm_error *read_script(struct sm_reading *reading, struct sm_sample_visitor visitor)
{
	SM_SCOPED(script) script = {
		.reading = reading,
		.profile_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.sums = sm_script_sums_of(reading, &script.profile_lock),
		.visitor = visitor,
	};
	struct sm_text_chunk_job job = {
		.context = &script, .workers = 1, .split = split, .parse = parse, .commit = commit
	};
	struct sm_slice head = head_of(reading->input);
	uint64_t lines;

	if (has_only_carriage_returns(head))
		return sm_error_new(
			SM_ERROR_FORMAT,
			"%s: line 1: lines end in a carriage return alone; convert them with tr '\\r' '\\n'",
			reading->input->name);
	sm_script_find_layout(head, &script.layout);
	if (!visitor.visit && reading->input->head_size == SM_INPUT_HEAD)
		job.workers = SM_MIN(sm_load_threads(reading->opts), SM_MAX_WORKERS);
	for (unsigned i = 0; i < job.workers; i++)
		script.workers[i].stack = sm_script_stack_of(reading, &script.profile_lock, script.layout.shape);
	SM_TRY(sm_script_read_origin(head, reading->profile));
	SM_TRY(sm_read_chunks(reading, &job, &lines));
	SM_TRY(sum_up_workers(&script, lines));
	SM_TRY(sm_script_sums_finish(&script.sums));
	sm_script_read_encodings(head, reading->profile);
	return NULL;
}

static struct sm_error *load(struct sm_reading *reading)
{
	return read_script(reading, (struct sm_sample_visitor){ 0 });
}

const struct sm_reader sm_reader_perf_script = {
	.name = "perf script",
	.recognise = recognise,
	.load = load,
	.walk = read_script,
};
