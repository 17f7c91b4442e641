#include "import/text/script_layout.h"

#include "import/reader.h"
#include "import/text/folded_line.h"
#include "import/text/script_frame.h"

/* What perf says on standard error, or prints after a call chain. */
static bool is_chatter(struct sm_slice line)
{
	static const char *const starts[] = {
		"Warning:",
		"Processed ",
		"Check IO/CPU overload",
		"Failed to open ",
		"No kallsyms or vmlinux",
		"[ perf record",
		"BFD: ",
		"addr2line",
		"ilen:",
		"insn:",
		"ABI:",
		"IPC:",
		"Kernel address maps ",
		"Check /proc/sys/",
		"As no suitable kallsyms",
		"can't be resolved",
		"Samples in kernel modules ",
	};

	line = sm_slice_trim(line);
	for (size_t i = 0; i < SM_COUNT(starts); i++)
		if (sm_slice_starts(line, starts[i]))
			return true;
	if (sm_slice_size(line) > 1 && *line.at == '|' && sm_is_digit(line.at[1])) /* -F +srccode */
		return true;

	struct sm_slice words = line, first = sm_take_word(&words);
	if (sm_slice_starts(first, "0x") && sm_slice_find(first, "/0x")) /* -F +brstack */
		return true;
	return sm_slice_ends(line, " out of order events recorded.") || sm_is_pasted_line(line) ||
	       sm_slice_starts(line, "WARNING: ");
}

enum sm_script_line sm_script_classify(struct sm_slice line, enum sm_script_shape shape,
				       struct sm_script_header *header)
{
	struct sm_script_frame frame = { 0 };

	if (sm_slice_empty(line))
		return SM_LINE_BLANK;
	if (*line.at == '\t' && sm_script_parse_frame(line, &frame))
		return SM_LINE_FRAME;
	line = sm_slice_skip_bom(line);

	bool is_hash = sm_slice_starts(line, "#");
	if (is_hash && (sm_slice_size(line) == 1 || line.at[1] == ' '))
		return SM_LINE_COMMENT;
	if (shape == SM_SHAPE_BARE && sm_slice_starts(line, "  ") && sm_slice_size(line) > 2 && line.at[2] != ' ' &&
	    sm_script_parse_source(line, &frame))
		return SM_LINE_SOURCE;

	bool is_header = sm_script_parse_header(line, shape, header);
	if (is_header && (header->fields & SM_FIELD_TIME || header->is_side_band))
		return SM_LINE_HEADER;
	if (is_hash || sm_slice_empty(line) || is_chatter(line))
		return SM_LINE_COMMENT;
	if (is_header)
		return SM_LINE_HEADER;
	if (sm_script_parse_frame(line, &frame))
		return SM_LINE_FRAME;
	return sm_script_parse_source(line, &frame) ? SM_LINE_SOURCE : SM_LINE_OTHER;
}

/* Folded stacks and titles can start with a hexadecimal word too. */
static bool is_clear_frame(struct sm_slice line)
{
	struct sm_script_frame frame;

	return sm_script_parse_frame(line, &frame) &&
	       (sm_slice_starts(line, "\t") || sm_slice_starts(line, "    ") || frame.has_module_field);
}

static struct sm_slice next_filled_line(struct sm_slice text)
{
	struct sm_slice line = { text.end, text.end };

	while (sm_slice_empty(line) && !sm_slice_empty(text))
		line = sm_take_line(&text);
	return line;
}

/* A title may pass for a header, so one without a time needs a frame, or a header like it, to back it. */
static bool is_backed(const struct sm_script_header *header, enum sm_script_shape shape, struct sm_slice after)
{
	struct sm_script_header next;

	if (header->fields & SM_FIELD_TIME && shape == SM_SHAPE_FULL)
		return true;
	if (header->is_side_band)
		return false;
	if (shape == SM_SHAPE_BARE && sm_slice_starts(after, "\t"))
		return is_clear_frame(sm_take_line(&after));

	struct sm_slice frame = sm_script_parse_rest(header->rest).frame, line = next_filled_line(after);
	if (shape == SM_SHAPE_BARE)
		return !sm_slice_empty(frame) && sm_slice_size(header->rest) > 16 && !sm_slice_find(frame, ";");
	if (!sm_slice_empty(frame) && (sm_slice_ends(frame, ")") || sm_slice_size(header->rest) > 16))
		return true;

	enum sm_script_line kind = sm_script_classify(line, shape, &next);
	if (kind == SM_LINE_FRAME)
		return is_clear_frame(line);
	if (kind == SM_LINE_BLANK)
		return shape == SM_SHAPE_FULL && sm_slice_empty(header->rest);
	return kind == SM_LINE_HEADER && next.fields == header->fields && shape != SM_SHAPE_EVENT &&
	       (shape == SM_SHAPE_TIMED || sm_slice_empty(header->rest) || sm_slice_find(header->event, ":"));
}

/* The first header of @shape, or NULL. */
static const char *find_start(struct sm_slice text, enum sm_script_shape shape, bool *is_sample)
{
	const char *first_side_band = NULL;

	while (!sm_slice_empty(text)) {
		struct sm_slice line = sm_take_line(&text);
		struct sm_script_header header;
		enum sm_script_line kind = sm_script_classify(line, shape, &header);

		/* With no header fields at all, a sample starts with an empty line. */
		if (shape == SM_SHAPE_BARE && kind == SM_LINE_BLANK && sm_slice_starts(text, "\t")) {
			struct sm_slice after = text;

			if ((*is_sample = is_clear_frame(sm_take_line(&after))))
				return line.at;
		}
		if (kind != SM_LINE_HEADER)
			continue;
		if (header.is_side_band && !first_side_band)
			first_side_band = line.at;
		if (!header.is_side_band && (*is_sample = is_backed(&header, shape, text)))
			return first_side_band ? first_side_band : line.at;
	}
	return first_side_band;
}

static bool has_clear_frame(struct sm_slice text)
{
	while (!sm_slice_empty(text))
		if (is_clear_frame(sm_take_line(&text)))
			return true;
	return false;
}

/* A message such as "WARNING: 3 stacks were lost" passes for an event and an address. */
static bool is_message_among_folded_stacks(struct sm_slice text, struct sm_slice start, enum sm_script_shape shape)
{
	struct sm_script_header header;
	size_t stacks = 0, frames = 0;

	if (sm_script_classify(sm_take_line(&start), shape, &header) == SM_LINE_HEADER && shape == SM_SHAPE_FULL &&
	    header.fields & SM_FIELD_TIME)
		return false;
	while (!sm_slice_empty(text)) {
		struct sm_slice line = sm_take_line(&text);

		stacks += sm_folded_is_clear_stack(line);
		frames += sm_slice_starts(line, "\t") && is_clear_frame(line);
	}
	return stacks > frames;
}

static bool has_modules(struct sm_slice text, enum sm_script_shape shape)
{
	while (!sm_slice_empty(text)) {
		struct sm_slice line = sm_take_line(&text);
		struct sm_script_header header;
		struct sm_script_frame frame;
		enum sm_script_line kind = sm_script_classify(line, shape, &header);

		if (kind == SM_LINE_HEADER && !header.is_side_band)
			line = sm_script_parse_rest(header.rest).frame;
		else if (kind != SM_LINE_FRAME)
			continue;
		if (sm_script_parse_frame(line, &frame) && frame.has_module_field)
			return true;
	}
	return false;
}

static bool has_only_comments(struct sm_slice text)
{
	while (!sm_slice_empty(text)) {
		struct sm_slice line = sm_take_line(&text);

		if (!sm_slice_empty(line) && *line.at != '#' && !sm_is_pasted_line(line))
			return false;
	}
	return true;
}

bool sm_script_find_layout(struct sm_slice head, struct sm_script_layout *layout)
{
	struct sm_slice text = sm_slice_skip_bom(head);
	const char *start = NULL;
	bool is_sample = false;

	*layout = (struct sm_script_layout){ .shape = SM_SHAPE_FULL, .start = (size_t)(text.at - head.at) };
	if (has_only_comments(text))
		return sm_slice_size(head) < SM_INPUT_HEAD || sm_slice_find(text, "# ========");
	for (enum sm_script_shape shape = SM_SHAPE_FULL; shape <= SM_SHAPE_BARE && !is_sample; shape++) {
		const char *found = find_start(text, shape, &is_sample);

		if (is_sample || !start) {
			start = found;
			layout->shape = shape;
		}
	}
	if (!start || is_message_among_folded_stacks(text, (struct sm_slice){ start, text.end }, layout->shape))
		return false;
	layout->start = (size_t)(start - head.at);
	layout->has_modules = has_modules((struct sm_slice){ start, text.end }, layout->shape);
	layout->starts_mid_sample = has_clear_frame((struct sm_slice){ text.at, start });
	return true;
}
