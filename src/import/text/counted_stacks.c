#include "import/text/counted_stacks.h"

#include "import/text/script_frame.h"

/* Fewer digits at the start of a line may be a name, such as "add". */
enum { SHORTEST_ADDRESS = 5 };

static bool take_prefix(struct sm_slice *text, const char *prefix)
{
	bool has_it = sm_slice_starts(*text, prefix);

	text->at += has_it ? strlen(prefix) : 0;
	return has_it;
}

/* Cuts @text at its last @mark, if a number in decimal or after "0x" is all that follows. */
static bool drop_last_number(struct sm_slice *text, char mark)
{
	const char *at = memrchr(text->at, mark, sm_slice_size(*text));

	if (!at || at == text->at)
		return false;

	struct sm_slice number = { at + 1, text->end };
	if (!(take_prefix(&number, "0x") ? sm_slice_is_hex(number) : sm_slice_decimal(number, &(uint64_t){ 0 })))
		return false;
	text->end = at;
	return true;
}

/* bpftrace adds "@file:line" where there is debug information. */
static void drop_source(struct sm_slice *name)
{
	struct sm_slice left = *name;
	const char *at = drop_last_number(&left, ':') ? memchr(left.at, '@', sm_slice_size(left)) : NULL;

	if (at && at > name->at)
		name->end = at;
}

static struct sm_script_frame parse_frame(struct sm_slice line)
{
	struct sm_script_frame frame;
	struct sm_slice rest = line, first = sm_take_word(&rest);

	if (take_prefix(&first, "#") && sm_slice_decimal(first, &(uint64_t){ 0 })) { /* libbpf's tools number them */
		line = rest;
		first = sm_take_word(&rest);
	}
	line = sm_slice_trim(line);
	if (sm_slice_size(first) < SHORTEST_ADDRESS || !sm_script_parse_frame(line, &frame))
		frame = (struct sm_script_frame){ .symbol = line, .module = { line.end, line.end } };
	else if (sm_slice_empty(rest)) /* a bare address is its own name */
		frame.symbol = line;
	if (sm_slice_size(frame.symbol) > 3 && sm_slice_ends(frame.symbol, "'") && take_prefix(&frame.symbol, "b'"))
		frame.symbol.end--; /* bcc, printing Python's bytes */
	frame.is_inlined |= take_prefix(&frame.symbol, "[inlined] ");
	drop_source(&frame.symbol);
	drop_last_number(&frame.symbol, '+');

	const char *tick = sm_slice_find(frame.symbol, "`");
	if (tick && sm_slice_empty(frame.module))
		frame.module = (struct sm_slice){ frame.symbol.at, tick };
	return frame;
}

/* Where Linux is entered on x86-64 and arm64, or starts a thread of its own. */
static bool is_kernel_entry(struct sm_slice name)
{
	static const char *const starts[] = {
		"entry_SYSCALL",	"entry_SYSENTER",   "do_syscall_64", "asm_exc_", "asm_sysvec_",
		"asm_common_interrupt", "ret_from_fork",    "el0t_",	     "el0_sync", "el1h_",
		"secondary_startup_64", "cpu_startup_entry"
	};

	for (size_t i = 0; i < SM_COUNT(starts); i++)
		if (sm_slice_starts(name, starts[i]))
			return true;
	return sm_slice_ends(name, "_[k]") || sm_slice_is(name, "[Missed Kernel Stack]");
}

struct sm_error *sm_counted_add_frame(struct sm_counted_stacks *stacks, struct sm_slice line)
{
	struct sm_profile *profile = stacks->reading->profile;
	struct sm_script_frame parsed = parse_frame(line);
	struct sm_frame frame = { .flags =
					  sm_script_frame_flags(&parsed) | (parsed.is_inlined ? SM_FRAME_INLINED : 0) };
	SM_SCOPED(sm_buf) unnamed = { 0 };

	if (parsed.is_inlined && stacks->reading->opts->no_inline)
		return NULL;
	if (stacks->kernel.count + stacks->user.count + 1 >= SM_MAX_DEPTH)
		return sm_depth_limit_error();
	SM_TRY(sm_profile_intern(profile, parsed.module.at, sm_slice_size(parsed.module), &frame.module));
	if (sm_slice_empty(parsed.symbol)) {
		sm_name_unknown_frame(&unnamed, sm_profile_string(profile, frame.module));
		SM_TRY(sm_buf_check(&unnamed));
		parsed.symbol = sm_slice_of(unnamed.data, unnamed.size);
	}
	SM_TRY(sm_profile_intern(profile, parsed.symbol.at, sm_slice_size(parsed.symbol), &frame.name));
	if (frame.flags & SM_FRAME_KERNEL || is_kernel_entry(parsed.symbol))
		stacks->kernel_end = stacks->user.count + 1;
	return sm_vec_push(&stacks->user, frame);
}

struct sm_error *sm_counted_end_stack(struct sm_counted_stacks *stacks, bool is_kernel)
{
	size_t start = stacks->stack_start, end = is_kernel ? stacks->user.count : SM_MAX(stacks->kernel_end, start);

	for (size_t i = start; i < end; i++) {
		stacks->user.items[i].flags |= SM_FRAME_KERNEL;
		SM_TRY(sm_vec_push(&stacks->kernel, stacks->user.items[i]));
	}
	for (size_t i = end; i < stacks->user.count; i++)
		stacks->user.items[start++] = stacks->user.items[i];
	stacks->stack_start = stacks->user.count = start;
	stacks->kernel_end = 0;
	return NULL;
}

void sm_counted_add_key(struct sm_counted_stacks *stacks, struct sm_slice key)
{
	key = sm_slice_trim(key);
	if (sm_slice_empty(key))
		return;
	sm_buf_puts(&stacks->root, stacks->root.size ? ", " : "");
	sm_buf_add(&stacks->root, key.at, sm_slice_size(key));
}

static struct sm_error *descend(struct sm_profile *profile, const struct sm_frame *frames, size_t count,
				sm_node_id *node)
{
	while (count--) {
		sm_frame_id id;

		SM_TRY(sm_profile_add_frame(profile, frames[count], &id));
		SM_TRY(sm_tree_child(profile->tree, *node, id, node));
	}
	return NULL;
}

static struct sm_error *add_entry(struct sm_counted_stacks *stacks, uint32_t event, int64_t value)
{
	struct sm_profile *profile = stacks->reading->profile;
	struct sm_cell cell = { .node = SM_ROOT, .event = event, .samples = 1 };
	struct sm_frame root = { .flags = SM_FRAME_THREAD };

	if (!sm_counted_has_frames(stacks))
		SM_TRY(sm_counted_add_frame(stacks, sm_slice_of("", 0)));
	SM_TRY(sm_profile_intern(profile, sm_buf_text(&stacks->root), stacks->root.size, &root.name));
	SM_TRY(sm_profile_add_task(profile, (struct sm_task){ -1, -1, -1, root.name }, &cell.task));
	SM_TRY(descend(profile, &root, !!root.name, &cell.node));
	SM_TRY(descend(profile, stacks->user.items, stacks->user.count, &cell.node));
	SM_TRY(descend(profile, stacks->kernel.items, stacks->kernel.count, &cell.node));
	return sm_net_add(&stacks->net, cell, value);
}

struct sm_error *sm_counted_commit(struct sm_counted_stacks *stacks, uint32_t event, int64_t value)
{
	SM_TRY(sm_counted_end_stack(stacks, false));
	SM_TRY(sm_buf_check(&stacks->root));
	stacks->has_roots |= stacks->root.size > 0;
	if (sm_filter_keeps(&stacks->reading->opts->filter, -1, -1, -1, sm_buf_text(&stacks->root)))
		SM_TRY(add_entry(stacks, event, value));
	else
		stacks->reading->filtered_out++;
	stacks->kernel.count = stacks->user.count = stacks->stack_start = 0;
	sm_buf_truncate(&stacks->root, 0);
	return NULL;
}

bool sm_counted_parse_value(struct sm_slice text, int64_t *value)
{
	uint64_t size;

	text = sm_slice_trim(text);

	bool is_negative = take_prefix(&text, "-");
	if (!sm_slice_decimal(text, &size) || size > INT64_MAX)
		return false;
	*value = is_negative ? -(int64_t)size : (int64_t)size;
	return true;
}

struct sm_error *sm_counted_finish(struct sm_counted_stacks *stacks)
{
	SM_SCOPED(sm_tally) tally = { 0 };

	SM_TRY(sm_reading_require(stacks->reading, stacks->has_roots ? SM_FIELD_THREAD_NAME : 0));
	SM_TRY(sm_remarks_finish(&stacks->remarks));
	SM_TRY(sm_error_prefix(sm_net_settle(&stacks->net, stacks->reading, &tally), "%s",
			       stacks->reading->input->name));
	return sm_profile_adopt(stacks->reading->profile, &tally, 1);
}

void sm_counted_stacks_clear(struct sm_counted_stacks *stacks)
{
	sm_net_clear(&stacks->net);
	sm_vec_clear(&stacks->kernel);
	sm_vec_clear(&stacks->user);
	sm_buf_clear(&stacks->root);
}
