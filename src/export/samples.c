#include "export/samples.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "export/fields.h"
#include "model/profile.h"

enum { ADDRESS_WIDTH = 16 };

struct key {
	uint64_t numbers[4];
	const char *first_name, *second_name;
};

static inline __attribute__((always_inline)) bool recall(const struct sm_printed *printed, const struct key *key,
							 struct sm_buf *out)
{
	/* Compared one by one: a vector load of numbers that were just stored would have to wait for them. */
	if (printed->numbers[0] != key->numbers[0] || printed->numbers[1] != key->numbers[1] ||
	    printed->numbers[2] != key->numbers[2] || printed->numbers[3] != key->numbers[3])
		return false;
	/* Names are compared in full, as they are only lent. */
	if (!printed->text_size || strcmp(printed->bytes, key->first_name) != 0 ||
	    strcmp(printed->bytes + printed->second_name_at, key->second_name) != 0)
		return false;
	sm_buf_add(out, printed->bytes + printed->text_at, printed->text_size);
	return true;
}

/* Caches the text that @out has from @start on, if it fits. */
static void remember(struct sm_printed *printed, struct key key, const struct sm_buf *out, size_t start)
{
	size_t first = strlen(key.first_name) + 1, second = strlen(key.second_name) + 1, size = out->size - start;

	if (out->failed || first + second + size > sizeof(printed->bytes))
		return;
	memcpy(printed->numbers, key.numbers, sizeof(key.numbers));
	memcpy(printed->bytes, key.first_name, first);
	memcpy(printed->bytes + first, key.second_name, second);
	memcpy(printed->bytes + first + second, out->data + start, size);
	printed->second_name_at = (uint16_t)first;
	printed->text_at = (uint16_t)(first + second);
	printed->text_size = (uint16_t)size;
}

static inline struct key header_key(const struct sm_sample *sample, uint64_t time)
{
	return (struct key){ { sm_key((uint32_t)sample->pid, (uint32_t)sample->tid),
			       sm_key((uint32_t)sample->cpu, (uint32_t)sample->has_time << 1 | sample->has_period),
			       time, sample->period },
			     sample->thread_name,
			     sample->event };
}

/* @more is whatever else the text depends on. */
static inline struct key place_key(const struct sm_sample_frame *frame, uint64_t more, bool flag)
{
	uint64_t flags = frame->flags << 3 | (uint64_t)!frame->symbol << 2 | (uint64_t)!frame->module << 1 | flag;

	return (struct key){ { frame->address, more, frame->symbol_offset, flags },
			     frame->symbol ? frame->symbol : "",
			     frame->module ? frame->module : "" };
}

static inline struct sm_printed *place_of(struct sm_sample_printer *printer, const struct key *key)
{
	return &printer->places[sm_hash_u64(key->numbers[0] + 3 * key->numbers[1]) % SM_COUNT(printer->places)];
}

static void add_id(struct sm_buf *out, int32_t id)
{
	sm_buf_add(out, "-", id < 0);
	sm_number_unsigned(out, id < 0 ? -(uint64_t)id : (uint64_t)id);
}

static bool shows_offset(const struct sm_sample_frame *frame)
{
	return frame->symbol && !(frame->flags & SM_FRAME_CUT);
}

static void format_symbol(struct sm_buf *out, const struct sm_sample_frame *frame)
{
	sm_buf_putc(out, ' ');
	sm_text_printable(out, frame->symbol ? frame->symbol : "[unknown]");
	sm_buf_puts(out, shows_offset(frame) ? "+0x" : "");
}

static void format_module(struct sm_buf *out, const struct sm_sample_frame *frame)
{
	sm_buf_add(out, " (", 2);
	sm_text_printable(out, frame->flags & SM_FRAME_INLINED ? "inlined"
			       : frame->module		       ? frame->module
							       : "[unknown]");
	sm_buf_putc(out, ')');
}

static void format_frame(struct sm_buf *out, const struct sm_sample_frame *frame)
{
	sm_number_hex_padded(out, frame->address, ADDRESS_WIDTH, ' ');
	format_symbol(out, frame);
	if (shows_offset(frame))
		sm_number_hex(out, frame->symbol_offset);
	format_module(out, frame);
}

static struct sm_error *find_text(struct sm_sample_printer *printer, const struct sm_sample_frame *frame,
				  struct sm_frame_text **found)
{
	if (frame->id >= printer->texts.count)
		SM_TRY(sm_vec_resize(&printer->texts, frame->id + 1));

	struct sm_frame_text *text = *found = &printer->texts.items[frame->id];
	if (text->symbol_size)
		return NULL;
	text->start = printer->names.size;
	format_symbol(&printer->names, frame);
	text->symbol_size = (uint32_t)(printer->names.size - text->start);
	format_module(&printer->names, frame);
	text->module_size = (uint32_t)(printer->names.size - text->start - text->symbol_size);
	return sm_buf_check(&printer->names);
}

/* Writes the frame's line in front of the @size bytes of its callers'. */
static struct sm_error *prepend_frame(struct sm_sample_printer *printer, const struct sm_sample_frame *frame,
				      size_t *size)
{
	struct sm_frame_text *text;

	SM_TRY(find_text(printer, frame, &text));

	size_t most = *size + 2 + 2 * ADDRESS_WIDTH + text->symbol_size + text->module_size, had = printer->chain.count;
	if (most > had) {
		SM_TRY(sm_vec_resize(&printer->chain, 2 * most));
		memmove(printer->chain.items + 2 * most - *size, printer->chain.items + had - *size, *size);
	}

	const char *symbol = printer->names.data + text->start;
	char *end = printer->chain.items + printer->chain.count, *at = end - *size - text->module_size;
	memcpy(at, symbol + text->symbol_size, text->module_size);
	at = shows_offset(frame) ? sm_number_hex_before(at, frame->symbol_offset) : at;
	at = memcpy(at - text->symbol_size, symbol, text->symbol_size);
	memcpy(at - ADDRESS_WIDTH - 2, "\n\t                ", ADDRESS_WIDTH + 2);
	sm_number_hex_before(at, frame->address);
	*size = (size_t)(end - at) + ADDRESS_WIDTH + 2;
	return NULL;
}

/* For frames with ids. Most of a chain is as in the sample before, and is copied in one piece. */
static struct sm_error *add_chain(struct sm_sample_printer *printer, const struct sm_sample *sample)
{
	size_t depth = SM_MIN(sample->shared_frames, printer->sizes.count);
	size_t size = depth ? printer->sizes.items[depth - 1] : 0;

	printer->sizes.count = 0;
	SM_TRY(sm_vec_reserve(&printer->sizes, sample->frame_count));
	for (; depth < sample->frame_count; depth++) {
		SM_TRY(prepend_frame(printer, &sample->frames[sample->frame_count - 1 - depth], &size));
		printer->sizes.items[depth] = size;
	}
	printer->sizes.count = depth;
	sm_buf_add(&printer->output->buf, printer->chain.items + printer->chain.count - size, size);
	return NULL;
}

void sm_sample_printer_clear(struct sm_sample_printer *printer)
{
	sm_vec_clear(&printer->texts);
	sm_buf_clear(&printer->names);
	sm_vec_clear(&printer->chain);
	sm_vec_clear(&printer->sizes);
}

static inline void add_frame(struct sm_sample_printer *printer, const struct sm_sample_frame *frame, bool is_target)
{
	struct sm_buf *out = &printer->output->buf;
	struct key key = place_key(frame, is_target, false);
	size_t start = out->size;

	if (recall(place_of(printer, &key), &key, out))
		return;
	sm_buf_puts(out, is_target ? " => " : "");
	format_frame(out, frame);
	remember(place_of(printer, &key), key, out, start);
}

static void add_header(struct sm_buf *out, const struct sm_sample *sample, bool nanoseconds)
{
	sm_text_printable(out, sample->thread_name);
	sm_buf_putc(out, ' ');
	if (sample->pid >= 0) {
		add_id(out, sample->pid);
		sm_buf_putc(out, '/');
	}
	add_id(out, sample->tid);
	if (sample->cpu >= 0) {
		sm_buf_add(out, " [", 2);
		sm_number_unsigned_padded(out, (uint64_t)sample->cpu, 3, '0');
		sm_buf_putc(out, ']');
	}
	if (sample->has_time) {
		sm_buf_putc(out, ' ');
		sm_number_unsigned_padded(out, sample->time / 1000000000, 5, ' ');
		sm_buf_putc(out, '.');
		sm_number_unsigned_padded(out, sample->time % 1000000000 / (nanoseconds ? 1 : 1000),
					  nanoseconds ? 9 : 6, '0');
		sm_buf_putc(out, ':');
	}
	sm_buf_putc(out, ' ');
	if (sample->has_period) {
		sm_number_unsigned_padded(out, sample->period, 10, ' ');
		sm_buf_putc(out, ' ');
	}
	sm_text_printable(out, sample->event);
	sm_buf_add(out, ": ", 2);
}

static void add_branches(struct sm_buf *out, const struct sm_sample *sample)
{
	for (const struct sm_sample_branch *branch = sample->branches; branch < sample->branches + sample->branch_count;
	     branch++) {
		char flags[] = "/-/-/-/";

		flags[1] = branch->flags & SM_BRANCH_MISPREDICTED ? 'M'
			   : branch->flags & SM_BRANCH_PREDICTED  ? 'P'
								  : '-';
		flags[3] = branch->flags & SM_BRANCH_IN_TRANSACTION ? 'X' : '-';
		flags[5] = branch->flags & SM_BRANCH_ABORT ? 'A' : '-';
		sm_buf_add(out, " 0x", 3);
		sm_number_hex(out, branch->from.address);
		sm_buf_add(out, "/0x", 3);
		sm_number_hex(out, branch->to.address);
		sm_buf_add(out, flags, sizeof(flags) - 1);
		sm_number_unsigned(out, branch->cycles);
	}
}

static const char *kind_of(const struct sm_access *access)
{
	return access->kind == SM_ACCESS_LOAD ? "load" : access->kind == SM_ACCESS_STORE ? "store" : NULL;
}

/* As the fields of a tracepoint are written, before its address. */
static void add_access(struct sm_buf *out, const struct sm_sample *sample)
{
	const struct sm_access *access = sample->access;

	sm_buf_puts(out, "addr=0x");
	sm_number_hex(out, access->address);
	if (sample->data) {
		sm_buf_puts(out, " data=");
		sm_text_printable(out, sample->data);
	}
	if (kind_of(access))
		sm_buf_printf(out, " op=%s", kind_of(access));
	if (access->level)
		sm_buf_printf(out, " level=%s", access->level);
	if (access->latency)
		sm_buf_printf(out, " latency=%u", access->latency);
	if (access->knows_hitm)
		sm_buf_printf(out, " hitm=%d", access->is_hitm);
	sm_buf_puts(out, sample->has_call_path ? "" : " ");
}

size_t sm_format_sample_text(struct sm_sample_printer *printer, const struct sm_sample *sample)
{
	struct sm_buf *out = &printer->output->buf;
	struct key key = header_key(sample, printer->nanoseconds ? sample->time : sample->time / 1000);
	size_t start = out->size;

	if (!recall(&printer->header, &key, out)) {
		add_header(out, sample, printer->nanoseconds);
		remember(&printer->header, key, out, start);
	}

	size_t header_end = out->size;
	if (sample->access)
		add_access(out, sample);
	if (!sample->has_call_path && sample->frame_count)
		add_frame(printer, &sample->frames[sample->frame_count - 1], false);
	if (sample->has_addr && sm_starts_with(sample->event, "branches"))
		add_frame(printer, &sample->addr, true);
	if (sample->branch_count)
		add_branches(out, sample);

	bool has_ids = sample->has_call_path && sample->frame_count && sample->frames->id;
	SM_AUTO(sm_error) *no_memory = has_ids ? add_chain(printer, sample) : NULL;
	out->failed |= !!no_memory;
	printer->sizes.count *= has_ids;
	for (size_t i = 0; sample->has_call_path && !has_ids && i < sample->frame_count; i++) {
		sm_buf_add(out, "\n\t", 2);
		add_frame(printer, &sample->frames[i], false);
	}
	sm_buf_add(out, "\n\n", 1 + sample->has_call_path);
	return header_end;
}

static void write_stack(struct sm_json *json, const struct sm_sample *sample)
{
	const struct sm_sample_frame *end = sample->frames + sample->frame_count;

	sm_json_begin_array(json, "callchain");
	for (const struct sm_sample_frame *frame = sample->frames; frame < end; frame++) {
		/* In perf script text, an address's inlined frames may come without the function that holds them. */
		bool repeats = frame->flags & SM_FRAME_INLINED && frame + 1 < end && frame[1].address == frame->address;

		if (!repeats && !(frame->flags & SM_FRAME_CUT))
			sm_json_address(json, NULL, frame->address);
	}
	sm_json_end_array(json);
	sm_json_begin_array(json, "symbols");
	for (const struct sm_sample_frame *frame = sample->frames; frame < end; frame++)
		sm_json_string(json, NULL, frame->symbol);
	sm_json_end_array(json);
}

static void write_branches(struct sm_json *json, const struct sm_sample *sample)
{
	sm_json_begin_array(json, "branches");
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct sm_sample_branch *branch = &sample->branches[i];

		sm_json_begin_object(json, NULL);
		sm_json_address(json, "from", branch->from.address);
		sm_json_address(json, "to", branch->to.address);
		if (branch->flags & (SM_BRANCH_MISPREDICTED | SM_BRANCH_PREDICTED))
			sm_json_bool(json, "mispredicted", branch->flags & SM_BRANCH_MISPREDICTED);
		if (branch->flags & SM_BRANCH_IN_TRANSACTION)
			sm_json_bool(json, "in_transaction", true);
		if (branch->flags & SM_BRANCH_ABORT)
			sm_json_bool(json, "abort", true);
		if (branch->cycles)
			sm_json_unsigned(json, "cycles", branch->cycles);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

static void write_header(struct sm_buf *out, const struct sm_sample *sample)
{
	struct sm_json json = { .out = out };

	sm_json_begin_object(&json, NULL);
	sm_json_string(&json, "event", sample->event);
	sm_json_string(&json, "comm", sample->thread_name);
	sm_json_if_known(&json, "pid", sample->pid >= 0, (uint64_t)sample->pid);
	sm_json_if_known(&json, "tid", sample->tid >= 0, (uint64_t)sample->tid);
	sm_json_if_known(&json, "cpu", sample->cpu >= 0, (uint64_t)sample->cpu);
	sm_json_if_known(&json, "time", sample->has_time, sample->time);
	sm_json_if_known(&json, "period", sample->has_period, sample->period);
}

static void write_access(struct sm_json *json, const struct sm_sample *sample)
{
	const struct sm_access *access = sample->access;

	sm_json_string(json, "data", sample->data);
	sm_json_string(json, "op", kind_of(access));
	sm_json_string(json, "level", access->level);
	sm_json_if_known(json, "latency", access->latency, access->latency);
	sm_json_raw(json, "hitm", !access->knows_hitm ? "null" : access->is_hitm ? "true" : "false");
	if (access->is_locked)
		sm_json_bool(json, "locked", true);
	if (access->missed_tlb)
		sm_json_bool(json, "tlb_miss", true);
}

static void write_rest(struct sm_buf *out, const struct sm_sample *sample)
{
	struct sm_json json = { .out = out, .needs_comma = true };

	if (sample->frame_count)
		sm_json_address(&json, "ip", sample->frames[0].address);
	else
		sm_json_raw(&json, "ip", "null");
	if (sample->has_addr)
		sm_json_address(&json, "addr", sample->addr.address);
	if (sample->access)
		write_access(&json, sample);
	write_stack(&json, sample);
	write_branches(&json, sample);
	if (sample->hit.tracepoint)
		sm_fields_json(&json, sample);
	sm_json_end_document(&json);
}

struct sm_error *sm_print_sample_json(void *context, const struct sm_sample *sample)
{
	struct sm_sample_printer *printer = context;
	struct sm_buf *out = &printer->output->buf;
	struct key key = header_key(sample, sample->time);
	size_t start = out->size;

	if (!recall(&printer->header, &key, out)) {
		write_header(out, sample);
		remember(&printer->header, key, out, start);
	}
	if (sample->frame_count != 1 || sample->branch_count || sample->hit.tracepoint || sample->access) {
		write_rest(out, sample);
		return sm_output_drain(printer->output);
	}
	key = place_key(sample->frames, sample->addr.address, sample->has_addr);
	start = out->size;
	if (!recall(place_of(printer, &key), &key, out)) {
		write_rest(out, sample);
		remember(place_of(printer, &key), key, out, start);
	}
	return sm_output_drain(printer->output);
}
