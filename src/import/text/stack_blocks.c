/* Reads what bcc's tools and DTrace print: blocks of indented frames, each with its value on a line below. */
#include <inttypes.h>

#include "import/text/counted_stacks.h"
#include "import/text/folded_line.h"

struct blocks {
	struct sm_counted_stacks stacks;
	uint64_t line;
	struct sm_slice held; /* the latest line of the block: only the next tells whether it is a frame or a key */
	size_t indent;	      /* of the block's frames so far; 0 if there is none */
	bool is_open, has_begun;
	uint32_t event;
};

static void blocks_clear(struct blocks *blocks)
{
	sm_counted_stacks_clear(&blocks->stacks);
}

static size_t indent_of(struct sm_slice line)
{
	return (size_t)(sm_slice_trim(line).at - line.at);
}

static bool is_value(struct sm_slice line)
{
	return sm_slice_starts(line, "  ") && sm_counted_parse_value(line, &(int64_t){ 0 });
}

/* bcc's "-     name (pid)". */
static bool is_thread_line(struct sm_slice line)
{
	return sm_slice_starts(sm_slice_trim(line), "-  ");
}

/* The addresses of `perf script -F ip` can be all digits too, but follow a tab or each other. */
static bool recognise(const struct sm_input *input)
{
	struct sm_slice text = sm_slice_of(input->head, input->head_size), before = { text.at, text.at };

	if (input->is_directory)
		return false;
	while (!sm_slice_empty(text)) {
		struct sm_slice line = sm_take_line(&text), after = text, words = before;

		if (is_value(line) && sm_slice_starts(before, "  ") && !sm_slice_is_hex(sm_take_word(&words)) &&
		    (is_thread_line(before) || sm_slice_find(before, "`") ||
		     (indent_of(line) <= indent_of(before) + 2 && indent_of(before) <= 4 &&
		      sm_slice_empty(sm_take_line(&after)))))
			return true;
		/* DTrace prints a last key that is not a stack on the value's line. */
		if (sm_slice_starts(before, "      ") && sm_slice_find(before, "`") && indent_of(line) == 2 &&
		    sm_counted_parse_value(sm_take_last_word(&(struct sm_slice){ line.at, line.end }), &(int64_t){ 0 }))
			return true;
		before = sm_slice_empty(line) ? before : line;
	}
	return false;
}

/* Without the " (pid)" or " [pid]" that bcc adds, as its folded output has it. */
static struct sm_slice thread_name(struct sm_slice text)
{
	struct sm_slice name = text, id = sm_take_last_word(&name);

	if (sm_slice_size(id) < 3 || !strchr("([", *id.at) ||
	    !sm_slice_decimal((struct sm_slice){ id.at + 1, id.end - 1 }, &(uint64_t){ 0 }))
		name = text;
	name = sm_slice_trim(name);
	if (sm_slice_size(name) > 2 && sm_slice_starts(name, "b'") && sm_slice_ends(name, "'"))
		return (struct sm_slice){ name.at + 2, name.end - 1 };
	return name;
}

/* DTrace indents a key less than the frames below it, and bcc's stackcount more than those above. */
static struct sm_error *settle_held(struct blocks *blocks, size_t next_indent)
{
	struct sm_slice held = blocks->held;

	blocks->held.at = blocks->held.end;
	if (sm_slice_empty(held))
		return NULL;
	if (indent_of(held) + 4 < next_indent || (blocks->indent && indent_of(held) != blocks->indent)) {
		sm_counted_add_key(&blocks->stacks, thread_name(held));
		return NULL;
	}
	blocks->indent = indent_of(held);
	return sm_counted_add_frame(&blocks->stacks, held);
}

static struct sm_error *end_block(struct blocks *blocks, int64_t value)
{
	blocks->is_open = false;
	blocks->has_begun = true;
	blocks->indent = 0;
	return sm_counted_commit(&blocks->stacks, blocks->event, value);
}

/* A value that follows other text does so after a gap. A name may end in a number too, but after one space. */
static bool take_value(struct sm_slice *line, int64_t *value)
{
	struct sm_slice left = *line;

	if (!sm_counted_parse_value(sm_take_last_word(&left), value) || !sm_slice_ends(left, "  "))
		return false;
	*line = sm_slice_trim(left);
	return true;
}

static struct sm_error *read_indented(struct blocks *blocks, struct sm_slice line)
{
	struct sm_slice text = sm_slice_trim(line), key = line;
	int64_t value;

	if (sm_slice_starts(text, "waker: ") || sm_slice_starts(text, "target: "))
		return sm_line_error(line,
				     "the stacks of wakeups are read only when folded; ask the tool for that format");
	SM_TRY(settle_held(blocks, indent_of(line)));
	if (take_value(&key, &value)) {
		if (!blocks->is_open && !sm_slice_empty(key)) /* an aggregation without stacks */
			return sm_remarks_add(&blocks->stacks.remarks, blocks->line, line);
		sm_counted_add_key(&blocks->stacks, key);
		return end_block(blocks, value);
	}
	if (sm_is_digit(*text.at) && !sm_slice_find(text, " ") && !sm_slice_starts(text, "0x") &&
	    !sm_slice_find(text, "`") && blocks->indent && indent_of(line) != blocks->indent)
		return sm_line_error(line, "a stack's value should be a whole number of up to 63 bits");
	blocks->is_open = true;
	if (sm_slice_is(text, "--"))
		return sm_counted_end_stack(&blocks->stacks, true);
	if (is_thread_line(text))
		sm_counted_add_key(&blocks->stacks, thread_name((struct sm_slice){ text.at + 1, text.end }));
	else
		blocks->held = line;
	return NULL;
}

/* DTrace's heading, and the "CPU ID FUNCTION:NAME" of a probe that fired. */
static bool is_probe_line(struct sm_slice line)
{
	struct sm_slice cpu = sm_take_word(&line), id = sm_take_word(&line);
	uint64_t number;

	return sm_slice_find(line, ":") && ((sm_slice_is(cpu, "CPU") && sm_slice_is(id, "ID")) ||
					    (sm_slice_decimal(cpu, &number) && sm_slice_decimal(id, &number)));
}

static struct sm_error *read_line(struct blocks *blocks, struct sm_slice line)
{
	if (sm_slice_size(line) > SM_MAX_LINE)
		return sm_line_limit_error();
	if (sm_slice_empty(line) || is_probe_line(line))
		return NULL;
	if (sm_is_space(*line.at))
		return read_indented(blocks, line);
	if (sm_is_tool_message(line))
		return sm_remarks_add(&blocks->stacks.remarks, blocks->line, line);
	if (blocks->is_open && blocks->has_begun)
		return sm_line_error(line, "the stack above has no value");
	if (blocks->is_open) { /* what was indented belongs to a banner, such as a compiler's warning */
		struct sm_remarks remarks = blocks->stacks.remarks;

		sm_counted_stacks_clear(&blocks->stacks);
		*blocks = (struct blocks){ .stacks = { remarks.reading, remarks },
					   .line = blocks->line,
					   .event = blocks->event };
		return sm_remarks_add(&blocks->stacks.remarks, blocks->line, line);
	}
	if (!blocks->has_begun || sm_folded_is_filler(line) || sm_slice_is(line, "Detaching..."))
		return NULL;
	return sm_remarks_add(&blocks->stacks.remarks, blocks->line, line);
}

static struct sm_error *load(struct sm_reading *reading)
{
	SM_SCOPED(blocks) blocks = { .stacks = sm_counted_stacks_of(reading) };
	struct sm_event event = { .name = "samples", .weight = SM_WEIGHT_SUMMED };
	struct sm_mapped content;

	SM_TRY(sm_input_map_lines(reading->input, SM_MAX_LINE, &content));
	SM_TRY(sm_profile_add_event(reading->profile, event, &blocks.event));

	bool was_cut = sm_input_was_cut(reading->input);
	for (struct sm_slice text = sm_slice_of(content.bytes, content.size); !sm_slice_empty(text);) {
		struct sm_slice line = sm_skip_line_noise(sm_take_line(&text));

		blocks.line++;
		if (was_cut && sm_slice_empty(text) && text.end[-1] != '\n')
			break;
		SM_TRY(sm_error_prefix(read_line(&blocks, line), "%s: line %" PRIu64, reading->input->name,
				       blocks.line));
	}
	if (was_cut || blocks.is_open)
		SM_TRY(sm_warn_of_cut_stacks(reading, blocks.line));
	return sm_counted_finish(&blocks.stacks);
}

const struct sm_reader sm_reader_stack_blocks = { .name = "bcc or DTrace", .recognise = recognise, .load = load };
