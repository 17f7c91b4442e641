#include "import/text/script_stack.h"

/* Entries differ by address, so there can be many more of them than frames. Past this they are forgotten. */
#define MOST_KNOWN_FRAMES ((size_t)1 << 19)

static struct sm_error *intern(struct sm_profile *profile, struct sm_slice text, sm_string_id *id)
{
	return sm_profile_intern(profile, text.at, sm_slice_size(text), id);
}

static struct sm_slice name_of_unknown(struct sm_buf *name, struct sm_slice module)
{
	struct sm_slice base = sm_script_module_name(module);

	if (sm_slice_starts(base, "[") && sm_slice_ends(base, "]"))
		return base;
	if (sm_slice_empty(base))
		return sm_slice_of("[unknown]", strlen("[unknown]"));
	sm_buf_truncate(name, 0);
	sm_buf_printf(name, "[%.*s]", (int)sm_slice_size(base), base.at);
	return sm_slice_of(name->data, name->size);
}

/* Needs the profile's lock. */
static struct sm_error *add_frame(struct sm_script_stack *stack, const struct sm_script_frame *parsed)
{
	struct sm_frame frame = { .flags = sm_script_frame_flags(parsed) };
	struct sm_stack_frame added = { .address = parsed->address, .symbol_offset = parsed->symbol_offset };
	struct sm_slice name = parsed->symbol;

	if (sm_slice_empty(name))
		name = name_of_unknown(&stack->name, parsed->module);
	SM_TRY(sm_buf_check(&stack->name));
	SM_TRY(intern(stack->profile, parsed->module, &frame.module));
	if (stack->opts->detail >= SM_DETAIL_LINE) {
		SM_TRY(intern(stack->profile, parsed->file, &frame.file));
		frame.line = parsed->line;
	}
	do {
		struct sm_slice callee = name;

		if (frame.flags & SM_FRAME_JIT)
			callee = sm_script_take_java_callee(&name);
		else
			name.end = name.at;
		if (stack->opts->no_inline && !sm_slice_empty(name))
			continue;
		frame.flags &= ~(uint64_t)SM_FRAME_INLINED;
		frame.flags |= parsed->is_inlined || !sm_slice_empty(name) ? SM_FRAME_INLINED : 0;
		SM_TRY(intern(stack->profile, callee, &frame.name));
		SM_TRY(sm_profile_add_frame(stack->profile, frame, &added.id));
		SM_TRY(sm_vec_push(&stack->frames, added));
	} while (!sm_slice_empty(name));
	return NULL;
}

static struct sm_error *add_frames(struct sm_script_stack *stack)
{
	struct sm_script_frame *outermost = &sm_vec_last(&stack->parsed);

	if (stack->opts->no_inline) {
		outermost->is_inlined = false;
		return add_frame(stack, outermost);
	}
	sm_vec_each (parsed, &stack->parsed) {
		parsed->module = outermost->module;
		SM_TRY(add_frame(stack, parsed));
	}
	return NULL;
}

static struct sm_error *parse_entry(struct sm_script_stack *stack, struct sm_slice text)
{
	stack->parsed.count = 0;
	while (!sm_slice_empty(text)) {
		struct sm_slice line = sm_take_line(&text);
		struct sm_script_frame frame;

		if (!sm_script_parse_frame(line, &frame)) {
			if (!stack->parsed.count || !sm_script_parse_source(line, &sm_vec_last(&stack->parsed)))
				return sm_line_error(line, "a frame should start with its address");
		} else {
			SM_TRY(sm_vec_push(&stack->parsed, frame));
		}
	}

	SM_LOCK(stack->profile_lock);
	return add_frames(stack);
}

/* The hash stands for the text: among a million entries, two share one in fewer than one input in ten million. */
static struct sm_error *look_up(struct sm_script_stack *stack, struct sm_stack_entry *entry)
{
	uint64_t place = sm_map_get(&stack->known, entry->hash, 0);

	if (!place) {
		size_t first = stack->frames.count;

		SM_TRY(parse_entry(stack, entry->text));
		place = sm_key((uint32_t)first, (uint32_t)(stack->frames.count - first));
		SM_TRY(sm_map_put(&stack->known, entry->hash, place));
	}
	entry->first = (uint32_t)(place >> 32);
	entry->count = (uint32_t)place;
	__builtin_prefetch(&stack->frames.items[entry->first]);
	return NULL;
}

/* Entries are looked up once their chain is read, so that the cache misses overlap. */
static inline struct sm_error *add_unshared(struct sm_script_stack *stack, struct sm_stack_entry entry)
{
	entry.hash = sm_hash_bytes(entry.text.at, sm_slice_size(entry.text));
	if (stack->known.entries)
		__builtin_prefetch(&stack->known.entries[sm_hash_u64(entry.hash) & stack->known.mask]);
	return stack->unshared.count < SM_MAX_DEPTH ? sm_vec_push(&stack->unshared, entry) : sm_depth_limit_error();
}

static struct sm_error *look_up_unshared(struct sm_script_stack *stack, struct sm_text_chunk *chunk)
{
	sm_vec_each (entry, &stack->unshared) {
		SM_TRY(look_up(stack, entry));
		chunk->lines += entry->lines;
	}
	return NULL;
}

/* What the line that starts @text is. A tab is trusted here, and checked when the entry is parsed. */
static inline enum sm_script_line peek(const struct sm_script_stack *stack, struct sm_slice text)
{
	struct sm_script_header header;

	if (sm_slice_empty(text) || *text.at == '\n')
		return SM_LINE_BLANK;
	if (*text.at == '\t' && sm_slice_size(text) > 16 && text.at[16] > ' ' && !memchr(text.at, '\n', 16))
		return SM_LINE_FRAME;
	return sm_script_classify(sm_take_line(&text), stack->shape, &header);
}

static bool same_address(struct sm_slice a, struct sm_slice b)
{
	return sm_slice_equal(sm_take_word(&a), sm_take_word(&b));
}

/* Takes the entry that starts @text, and tells what follows it. */
static inline struct sm_slice take_entry(const struct sm_script_stack *stack, struct sm_slice *text, uint32_t *lines,
					 enum sm_script_line *next)
{
	struct sm_slice first = sm_take_line(text), last = first;

	for (*lines = 1;; ++*lines) {
		struct sm_slice after = *text;

		*next = peek(stack, after);
		if (*next != SM_LINE_SOURCE && (*next != SM_LINE_FRAME || !sm_slice_ends(last, "(inlined)") ||
						!same_address(first, sm_take_line(&after))))
			return (struct sm_slice){ first.at, last.end };
		last = sm_take_line(text);
	}
}

/* Editors and mailers put empty lines inside a chain. Steps over them if more frames follow. */
static bool skip_gap(const struct sm_script_stack *stack, struct sm_slice *text, uint32_t *lines)
{
	struct sm_slice after = *text;
	enum sm_script_line kind = SM_LINE_BLANK;
	uint32_t skipped = 0;

	if (stack->shape == SM_SHAPE_BARE)
		return false;
	for (; !sm_slice_empty(after); skipped++, sm_take_line(&after)) {
		kind = peek(stack, after);
		if (kind != SM_LINE_BLANK && kind != SM_LINE_COMMENT)
			break;
	}
	if (kind != SM_LINE_FRAME)
		return false;
	*text = after;
	*lines += skipped;
	return true;
}

/* Where the chain that starts @text ends at the latest, or NULL if that is not an empty line. */
static const char *find_end(struct sm_script_stack *stack, struct sm_slice text)
{
	uint32_t lines = 0;

	if (!stack->empty_line || stack->empty_line <= text.at) {
		stack->empty_line = sm_bytes_find_empty_line(text.at, text.end);
		stack->ends_plainly = stack->empty_line &&
				      !skip_gap(stack, &(struct sm_slice){ stack->empty_line, text.end }, &lines);
		if (!stack->empty_line)
			stack->empty_line = text.end;
	}
	return stack->ends_plainly ? stack->empty_line : NULL;
}

/* Puts the unshared entries, which are innermost first, on top of the first @kept. */
static struct sm_error *stack_up(struct sm_script_stack *stack, size_t kept)
{
	struct sm_script_chain *chain = stack->chain;
	struct sm_stack_entry below = kept ? chain->entries.items[kept - 1] : (struct sm_stack_entry){ 0 };

	chain->entries.count = kept;
	SM_TRY(sm_vec_reserve(&chain->entries, kept + stack->unshared.count));
	for (size_t i = stack->unshared.count; i-- > 0;) {
		struct sm_stack_entry entry = stack->unshared.items[i];

		entry.depth = below.depth + entry.count;
		entry.total_lines = below.total_lines + entry.lines;
		if (entry.depth > SM_MAX_DEPTH)
			return sm_depth_limit_error();
		SM_TRY(sm_vec_reserve(&chain->path, entry.depth));
		for (uint32_t depth = below.depth; depth < entry.depth; depth++) {
			sm_frame_id frame = stack->frames.items[entry.first + entry.depth - 1 - depth].id;

			if (depth < chain->nodes_valid && chain->path.items[depth] != frame)
				chain->nodes_valid = depth;
			chain->path.items[depth] = frame;
		}
		chain->entries.items[chain->entries.count++] = below = entry;
	}
	chain->path.count = below.depth;
	chain->nodes_valid = SM_MIN(chain->nodes_valid, below.depth);
	return NULL;
}

static struct sm_error *read_chain(struct sm_script_stack *stack, struct sm_text_chunk *chunk)
{
	struct sm_script_chain *chain = stack->chain;
	const char *start = chunk->text.at, *end = find_end(stack, chunk->text);
	size_t shared = end ? sm_common_suffix((struct sm_slice){ start, end }, chain->text) : 0;
	size_t kept = shared ? chain->entries.count : 0;
	enum sm_script_line next = SM_LINE_FRAME;

	while (next == SM_LINE_FRAME) {
		struct sm_stack_entry entry = { .from_end = end ? (size_t)(end - chunk->text.at) : 0 };

		while (kept && chain->entries.items[kept - 1].from_end > SM_MIN(entry.from_end, shared))
			kept--;
		if (kept && chain->entries.items[kept - 1].from_end == entry.from_end) {
			chunk->text.at = end;
			break;
		}
		entry.text = take_entry(stack, &chunk->text, &entry.lines, &next);
		if (next != SM_LINE_FRAME && chunk->text.at != end && skip_gap(stack, &chunk->text, &entry.lines))
			next = SM_LINE_FRAME;
		SM_TRY(add_unshared(stack, entry));
	}
	SM_TRY(look_up_unshared(stack, chunk));
	if (next != SM_LINE_FRAME)
		kept = 0;
	if (kept)
		chunk->lines += chain->entries.items[kept - 1].total_lines;
	chain->text = chunk->text.at == end ? (struct sm_slice){ start, end } : (struct sm_slice){ 0 };
	return stack_up(stack, kept);
}

struct sm_error *sm_script_stack_read(struct sm_script_stack *stack, struct sm_text_chunk *chunk,
				      const struct sm_script_header *header, bool *has_chain)
{
	struct sm_script_chain *chain = stack->chain = &stack->chains[(uint32_t)header->tid % SM_SCRIPT_CHAINS];
	enum sm_script_line next = peek(stack, chunk->text);
	uint32_t gap = 0;

	stack->unshared.count = 0;
	*has_chain = next == SM_LINE_FRAME || (next != SM_LINE_HEADER && skip_gap(stack, &chunk->text, &gap));
	chunk->lines += gap;
	if (*has_chain)
		return read_chain(stack, chunk);

	struct sm_slice frame = sm_script_parse_rest(header->rest).frame;
	chain->text = (struct sm_slice){ 0 };
	if (sm_slice_empty(frame))
		return stack_up(stack, 0);
	if (next == SM_LINE_SOURCE) {
		struct sm_slice source = sm_take_line(&chunk->text);

		chunk->lines++;
		sm_buf_truncate(&stack->joined, 0);
		sm_buf_add(&stack->joined, frame.at, sm_slice_size(frame));
		sm_buf_putc(&stack->joined, '\n');
		sm_buf_add(&stack->joined, source.at, sm_slice_size(source));
		SM_TRY(sm_buf_check(&stack->joined));
		frame = sm_slice_of(stack->joined.data, stack->joined.size);
	}
	SM_TRY(add_unshared(stack, (struct sm_stack_entry){ .text = frame }));
	SM_TRY(look_up_unshared(stack, chunk));
	return stack_up(stack, 0);
}

static struct sm_error *descend_by_name(struct sm_script_stack *stack, const char *name, uint64_t flags,
					sm_node_id *node)
{
	SM_LOCK(stack->profile_lock);
	sm_frame_id frame;

	SM_TRY(sm_profile_add_named_frame(stack->profile, name, flags, &frame));
	return sm_tree_child(stack->profile->tree, *node, frame, node);
}

static struct sm_error *find_thread(struct sm_script_stack *stack, struct sm_slice name, sm_node_id *node)
{
	uint32_t id;

	SM_TRY(sm_intern(&stack->thread_names, name.at, sm_slice_size(name), &id));
	if (id >= stack->thread_nodes.count) {
		SM_TRY(descend_by_name(stack, sm_intern_get(&stack->thread_names, id), SM_FRAME_THREAD, node));
		SM_TRY(sm_vec_resize(&stack->thread_nodes, id + 1));
		stack->thread_nodes.items[id] = *node;
	}
	*node = stack->thread_nodes.items[id];
	return NULL;
}

struct sm_error *sm_script_stack_node(struct sm_script_stack *stack, struct sm_slice thread_name, bool is_cut,
				      sm_node_id *node)
{
	struct sm_script_chain *chain = stack->chain;
	size_t depth = chain->path.count;
	sm_node_id root = SM_ROOT;

	if (!sm_slice_empty(thread_name))
		SM_TRY(find_thread(stack, thread_name, &root));
	if (is_cut)
		SM_TRY(descend_by_name(stack, SM_CUT_FRAME_NAME, SM_FRAME_CUT, &root));
	else if (!depth && root == SM_ROOT)
		SM_TRY(descend_by_name(stack, "[unknown]", SM_FRAME_UNKNOWN, &root));

	size_t valid = root == chain->root ? chain->nodes_valid : 0;
	if (valid < depth) {
		SM_TRY(sm_vec_reserve(&chain->nodes, depth));
		SM_TRY(sm_tree_descend(stack->profile->tree, valid ? chain->nodes.items[valid - 1] : root,
				       chain->path.items + valid, depth - valid, chain->nodes.items + valid));
	}
	chain->root = root;
	chain->nodes_valid = depth;
	*node = depth ? chain->nodes.items[depth - 1] : root;
	return NULL;
}

void sm_script_stack_start(struct sm_script_stack *stack)
{
	for (size_t i = 0; i < SM_SCRIPT_CHAINS; i++)
		stack->chains[i].text = (struct sm_slice){ 0 };
	stack->empty_line = NULL;
	if (stack->frames.count > MOST_KNOWN_FRAMES) {
		sm_map_clear(&stack->known);
		stack->frames.count = 0;
	}
}

void sm_script_stack_clear(struct sm_script_stack *stack)
{
	sm_map_clear(&stack->known);
	sm_vec_clear(&stack->frames);
	sm_vec_clear(&stack->parsed);
	sm_buf_clear(&stack->name);
	sm_buf_clear(&stack->joined);
	sm_intern_clear(&stack->thread_names);
	sm_vec_clear(&stack->thread_nodes);
	sm_vec_clear(&stack->unshared);
	for (struct sm_script_chain *chain = stack->chains; chain < stack->chains + SM_SCRIPT_CHAINS; chain++) {
		sm_vec_clear(&chain->entries);
		sm_vec_clear(&chain->path);
		sm_vec_clear(&chain->nodes);
	}
}
