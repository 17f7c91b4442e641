#include "import/text/script_header.h"

#include "import/reader.h"

/* perf pads fields to fixed widths, which tell numbers apart when others are missing. These include a separator. */
#define TID_WIDTH 6
#define WIDEST_TID 8
#define PERIOD_WIDTH 11
#define ADDRESS_WIDTH 16

/* A thread's name may look like fields, so the search for the real ones goes on this far. */
#define LONGEST_COMM 15
#define SEARCH_LIMIT 256

/* The width of @word with the spaces between it and @from, plus one for a separator at the line's start. */
static size_t padded_width(const char *from, struct sm_slice word)
{
	const char *at = word.at;

	while (at > from && at[-1] == ' ')
		at--;
	return (size_t)(word.end - at) + (at == from);
}

static bool parse_time(struct sm_slice word, uint64_t *time)
{
	const char *point = sm_slice_ends(word, ":") ? memchr(word.at, '.', sm_slice_size(word)) : NULL;
	uint64_t seconds, fraction;

	if (!point || word.end - point > 11 || !sm_slice_decimal((struct sm_slice){ word.at, point }, &seconds) ||
	    !sm_slice_decimal((struct sm_slice){ point + 1, word.end - 1 }, &fraction))
		return false;
	for (ptrdiff_t digits = word.end - point - 2; digits < 9; digits++)
		fraction *= 10;
	return !__builtin_mul_overflow(seconds, 1000000000, time) && !__builtin_add_overflow(*time, fraction, time);
}

static bool parse_id(struct sm_slice word, int32_t *id)
{
	uint64_t value = UINT32_MAX;

	if (!sm_slice_is(word, "-1") && (!sm_slice_decimal(word, &value) || value > UINT32_MAX))
		return false;
	*id = (int32_t)value;
	return true;
}

static bool parse_thread(struct sm_slice word, struct sm_script_header *header)
{
	const char *slash = memchr(word.at, '/', sm_slice_size(word));
	int32_t pid = -1, tid;

	if (slash && !parse_id((struct sm_slice){ word.at, slash }, &pid))
		return false;
	if (!parse_id((struct sm_slice){ slash ? slash + 1 : word.at, word.end }, &tid))
		return false;
	header->pid = pid;
	header->tid = tid;
	header->fields |= SM_FIELD_TID | (slash ? SM_FIELD_PID : 0);
	return true;
}

static bool parse_cpu(struct sm_slice word, struct sm_script_header *header)
{
	if (!sm_slice_starts(word, "[") || !sm_slice_ends(word, "]"))
		return false;

	struct sm_slice number = { word.at + 1, word.end - 1 };
	if (sm_slice_is(number, "-01"))
		return true;
	if (sm_slice_size(number) < 3 || !parse_id(number, &header->cpu))
		return false;
	header->fields |= SM_FIELD_CPU;
	return true;
}

static bool consists_of(struct sm_slice word, const char *characters)
{
	for (const char *at = word.at; at < word.end; at++)
		if (!*at || !strchr(characters, *at))
			return false;
	return !sm_slice_empty(word);
}

/* Drops what -F +tod and -F +misc print between the CPU and the time. */
static void drop_extras(struct sm_slice *text)
{
	struct sm_slice left = *text, word = sm_take_last_word(&left);

	if (sm_slice_size(word) > 9 && word.at[2] == ':' && consists_of(word, "0123456789:.") &&
	    consists_of(sm_take_last_word(&left), "0123456789-")) {
		*text = left;
		word = sm_take_last_word(&left);
	}
	if (sm_slice_size(word) <= 3 && consists_of(word, "KUHGgMESp") &&
	    consists_of(sm_take_last_word(&left), "0123456789/[]-"))
		text->end = word.at;
}

/* Reads "comm tid [cpu]" from the right. */
static void parse_who(struct sm_slice text, struct sm_script_header *header)
{
	drop_extras(&text);

	struct sm_slice left = text;
	if (parse_cpu(sm_take_last_word(&left), header))
		text = left;
	left = text;
	if (parse_thread(sm_take_last_word(&left), header))
		text = left;
	header->comm = sm_slice_trim(text);
	if (!sm_slice_empty(header->comm))
		header->fields |= SM_FIELD_THREAD_NAME;
}

/* With no time between them, a last number may be the tid or the period. */
static bool is_period(struct sm_slice left, struct sm_slice number)
{
	struct sm_script_header unused = { 0 };
	size_t width = padded_width(left.at, number);
	struct sm_slice before = sm_take_last_word(&left);

	if (width >= PERIOD_WIDTH || parse_cpu(before, &unused))
		return true;
	if (!parse_thread(before, &unused) || sm_slice_empty(sm_slice_trim(left)))
		return false;
	if (unused.fields & SM_FIELD_PID || padded_width(left.at, before) >= TID_WIDTH)
		return true;
	return width < TID_WIDTH || width > WIDEST_TID;
}

static void parse_untimed(struct sm_slice text, struct sm_script_header *header)
{
	struct sm_slice left = text, word = sm_take_last_word(&left);

	header->has_period = sm_slice_decimal(word, &header->period) && is_period(left, word);
	parse_who(header->has_period ? left : text, header);
}

static bool is_event(struct sm_slice word)
{
	uint64_t time;

	return sm_slice_size(word) > 1 && word.end[-1] == ':' && !parse_time(word, &time);
}

static bool take_event(struct sm_slice *text, struct sm_script_header *header)
{
	struct sm_slice after = *text, word = sm_take_word(&after);

	if (sm_slice_starts(word, "PERF_RECORD_")) {
		header->is_side_band = true;
		text->at = word.at;
		return true;
	}
	if (!is_event(word))
		return false;
	header->event = (struct sm_slice){ word.at, word.end - 1 };
	*text = after;
	return true;
}

/* Reads what follows the time. Returns whether that had an event. */
static bool parse_what(struct sm_slice text, struct sm_script_header *header)
{
	struct sm_slice after = text, word = sm_take_word(&after);

	if (sm_slice_decimal(word, &header->period)) {
		bool has_event = take_event(&after, header);

		header->has_period = has_event || (size_t)(word.end - text.at) < ADDRESS_WIDTH;
		header->rest = header->has_period ? after : text;
		return has_event;
	}
	header->rest = text;
	return take_event(&header->rest, header);
}

static struct sm_script_header blank_header(struct sm_slice line)
{
	struct sm_slice none = { line.end, line.end };

	return (struct sm_script_header){ .comm = none, .event = none, .rest = none, .pid = -1, .tid = -1, .cpu = -1 };
}

static bool parse_timed(struct sm_slice line, bool needs_event, struct sm_script_header *header)
{
	bool found = false;

	for (struct sm_slice text = line; text.at < text.end && text.at - line.at < SEARCH_LIMIT;) {
		struct sm_slice word = sm_take_word(&text);
		uint64_t time;

		if (!parse_time(word, &time))
			continue;

		struct sm_script_header candidate = blank_header(line);
		if (!parse_what(text, &candidate) && needs_event)
			continue;
		parse_who((struct sm_slice){ line.at, word.at }, &candidate);
		candidate.time = time;
		candidate.fields |= SM_FIELD_TIME;
		*header = candidate;
		found = true;
		if (sm_slice_size(sm_slice_trim((struct sm_slice){ line.at, word.end })) > LONGEST_COMM ||
		    sm_slice_size(word) > sizeof("0.00000:") - 1)
			break;
	}
	return found;
}

/* Tells "1234 Script: (/tmp/perf-1.map)" from a header. */
static bool is_frame_in_disguise(struct sm_slice line, const struct sm_script_header *header)
{
	return sm_slice_ends(line, ")") && sm_slice_is_hex(sm_take_word(&line)) &&
	       sm_slice_empty(sm_script_parse_rest(header->rest).frame) &&
	       !(header->fields & SM_FIELD_TID && header->fields & SM_FIELD_THREAD_NAME);
}

static bool parse_by_event(struct sm_slice line, bool needs_number, struct sm_script_header *header)
{
	bool found = false;

	for (struct sm_slice text = line; text.at < text.end && text.at - line.at < SEARCH_LIMIT;) {
		struct sm_script_header candidate = blank_header(line);
		struct sm_slice before = { line.at, text.at };

		if (!take_event(&text, &candidate)) {
			sm_take_word(&text);
			continue;
		}
		candidate.rest = text;
		parse_untimed(before, &candidate);

		bool has_number = candidate.has_period || candidate.fields & (SM_FIELD_TID | SM_FIELD_CPU);
		if (has_number || candidate.is_side_band || (!needs_number && !found)) {
			*header = candidate;
			found = true;
		}
		if (has_number || candidate.is_side_band)
			break;
	}
	return found && (header->is_side_band || !is_frame_in_disguise(line, header));
}

static void parse_bare(struct sm_slice line, struct sm_script_header *header)
{
	struct sm_slice text = line;
	const char *fields_end = line.at;

	for (struct sm_slice word; word = sm_take_word(&text), !sm_slice_empty(word); fields_end = word.end) {
		bool is_padded_comm = fields_end == line.at && word.end - line.at == ADDRESS_WIDTH;

		if (!is_padded_comm && word.end - fields_end >= ADDRESS_WIDTH && sm_slice_is_hex(word))
			break;
	}
	*header = blank_header(line);
	header->rest.at = fields_end;
	parse_untimed((struct sm_slice){ line.at, fields_end }, header);
}

bool sm_script_parse_header(struct sm_slice line, enum sm_script_shape shape, struct sm_script_header *header)
{
	if (parse_timed(line, shape != SM_SHAPE_TIMED, header))
		return true;
	if (shape == SM_SHAPE_TIMED || shape == SM_SHAPE_BARE) {
		if (parse_by_event(line, true, header) && header->is_side_band)
			return true;
		if (shape == SM_SHAPE_BARE)
			parse_bare(line, header);
		return shape == SM_SHAPE_BARE;
	}
	return parse_by_event(line, shape == SM_SHAPE_FULL, header);
}

/* Cuts off what -F can print after the frame: branches, registers, instruction bytes. */
static struct sm_slice trim_frame(struct sm_slice frame)
{
	static const char *const followers[] = { " ilen:", " insn:", " ABI:", " IPC:", " => ", " 0x" };
	int depth = 0;

	for (const char *at = frame.at; frame.end - at > 2; at++) {
		if (!depth && sm_is_space(*at) && at[1] == '(' && (at[2] == '/' || at[2] == '['))
			depth = *++at == '(';
		else if (depth && (depth += (*at == '(') - (*at == ')')) == 0)
			return (struct sm_slice){ frame.at, at + 1 };
	}
	for (size_t i = 0; !depth && i < SM_COUNT(followers); i++) {
		const char *at = sm_slice_find(frame, followers[i]);

		if (at)
			frame.end = at;
	}
	return sm_slice_trim_end(frame);
}

/* The last padded address that a name follows. Before it may be a tracepoint's text, a data address or a weight. */
static const char *find_padded_address(struct sm_slice text)
{
	const char *named = NULL, *last = NULL, *pending = NULL;

	while (text.at < text.end) {
		const char *from = text.at;
		struct sm_slice word = sm_take_word(&text);

		if (sm_slice_is(word, "=>") && named)
			break;
		if (word.end - from >= ADDRESS_WIDTH && sm_slice_is_hex(word))
			last = pending = word.at;
		else if (pending)
			named = SM_TAKE(pending);
	}
	return named ? named : last;
}

/* For text whose runs of spaces were squeezed. */
static const char *find_long_address(struct sm_slice text)
{
	for (struct sm_slice word; word = sm_take_last_word(&text), !sm_slice_empty(word);)
		if (sm_slice_size(word) >= 12 && sm_slice_is_hex(word))
			return word.at;
	return NULL;
}

struct sm_script_rest sm_script_parse_rest(struct sm_slice rest)
{
	struct sm_script_rest result = { .frame = { rest.end, rest.end } };
	struct sm_slice after = rest, first = sm_take_word(&after);
	bool is_free_text = !sm_slice_hex(first, &result.addr);
	const char *start = find_padded_address(rest);

	if (!start)
		start = is_free_text ? find_long_address(rest) : first.at;
	if (!start)
		return result;

	struct sm_slice frame = trim_frame((struct sm_slice){ start, rest.end });
	if (!is_free_text || sm_slice_find(frame, " (/") || sm_slice_find(frame, " ([") || sm_slice_find(frame, "+0x"))
		result.frame = frame;
	result.starts_with_address = !is_free_text;
	result.has_addr = !is_free_text && start != first.at;
	return result;
}
