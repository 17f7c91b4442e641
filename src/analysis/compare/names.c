#include "analysis/compare/names.h"

#include "base/text.h"
#include "model/profile.h"

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define RUST_HASH_DIGITS 16

/* The length of the suffix of GCC or LLVM that starts at @dot, or 0. */
static size_t suffix_length(const char *dot, bool *is_piece)
{
	static const struct {
		const char *name;
		bool needs_number, is_piece;
	} suffixes[] = {
		{ ".isra", true },   { ".constprop", true },   { ".lto_priv", true },	 { ".llvm", true },
		{ ".__uniq", true }, { ".specialized", true }, { ".clone", true },	 { ".argprom" },
		{ ".localalias" },   { ".part", true, true },  { ".cold", false, true },
	};

	for (size_t i = 0; i < SM_COUNT(suffixes); i++) {
		if (!sm_starts_with(dot, suffixes[i].name))
			continue;

		const char *end = dot + strlen(suffixes[i].name);
		if (*end == '.' && strspn(end + 1, DIGITS))
			end += 1 + strspn(end + 1, DIGITS "ABCDEF");
		else if (suffixes[i].needs_number)
			continue;
		if (*end && !strchr(".] )_", *end))
			continue;
		*is_piece |= suffixes[i].is_piece;
		return (size_t)(end - dot);
	}
	return 0;
}

/* The length of a part that varies between builds and starts at @at, or 0. */
static size_t varying_length(const char *at, bool *is_piece)
{
	size_t length = 0;

	if (*at == '.')
		return suffix_length(at, is_piece);
	/* Other tools keep a symbol's version. In capitals, it is no part of a name in any language. */
	if (*at == '@' && (at[1] == '@' || (at[1] >= 'A' && at[1] <= 'Z')))
		return sm_text_unversioned_length(at - 1) == 1 ? strlen(at) : 0;
	if (sm_starts_with(at, " [clone .")) {
		const char *end = at + strlen(" [clone ");

		while (*end == '.' && (length = suffix_length(end, is_piece)))
			end += length;
		return *end == ']' ? (size_t)(end + 1 - at) : 0;
	}
	if (sm_starts_with(at, "::h") || sm_starts_with(at, "17h")) {
		length = strspn(at + 3, HEX_DIGITS);
		return length == RUST_HASH_DIGITS && (*at == ':' || at[3 + length] == 'E') ? 3 + length : 0;
	}
	if (*at == '[') /* a Rust crate, as in core[8f3a1c2b9d4e5f60]::mem */
		length = strspn(at + 1, HEX_DIGITS);
	return length >= 8 && sm_starts_with(at + 1 + length, "]::") ? length + 2 : 0;
}

/* V8 marks how far it has optimised a function, which depends on timing. */
static const char *skip_jit_tier(const char *symbol, struct sm_buf *out)
{
	static const char *const kinds[] = { "JS:", "LazyCompile:", "Function:" };

	for (size_t i = 0; i < SM_COUNT(kinds); i++) {
		if (sm_starts_with(symbol, kinds[i]) && strspn(symbol + strlen(kinds[i]), "*~^+")) {
			sm_buf_puts(out, kinds[i]);
			return symbol + strlen(kinds[i]) + 1;
		}
	}
	return symbol;
}

bool sm_stable_symbol(const char *symbol, struct sm_buf *out)
{
	bool is_piece = false;

	for (const char *at = skip_jit_tier(symbol, out); *at;) {
		size_t varying = at == symbol ? 0 : varying_length(at, &is_piece);
		size_t plain = varying ? 0 : 1 + strcspn(at + 1, ". :1[@");

		sm_buf_add(out, at, plain);
		at += varying + plain;
	}
	return is_piece;
}

bool sm_looks_like_thread(const char *name)
{
	if (strpbrk(name, "(<[") || strstr(name, "::"))
		return false;
	for (const char *at = name; (at = strpbrk(at, "- /#")); at++)
		if (strspn(at + 1, DIGITS))
			return true;
	return false;
}

struct sm_thread_name {
	uint64_t samples[2];
	uint32_t stem;
};

/* All the names that differ only in their numbers. */
struct stem {
	uint32_t names, first;
	uint64_t samples[2];
};

struct sm_error *sm_thread_names_add(struct sm_thread_names *threads, const char *name, enum sm_side side,
				     uint64_t samples)
{
	uint32_t id;

	SM_TRY(sm_intern(&threads->names, name, strlen(name), &id));
	SM_TRY(sm_vec_resize(&threads->list, sm_intern_count(&threads->names)));
	threads->list.items[id].samples[side] += samples;
	return NULL;
}

static struct sm_error *find_stem(struct sm_thread_names *threads, const char *name, uint32_t *stem)
{
	SM_SCOPED(sm_buf) text = { 0 };

	for (size_t digits; *name; name += digits ? digits : 1) {
		digits = strspn(name, DIGITS);
		sm_buf_add(&text, digits ? "*" : name, 1);
	}
	SM_TRY(sm_buf_check(&text));
	return sm_intern(&threads->stems, sm_buf_text(&text), text.size, stem);
}

/* Two builds of a program often have two names, which the busiest thread of each side bears. */
static struct sm_error *pair_programs(struct sm_thread_names *threads, const struct stem *stems)
{
	uint32_t busiest[2] = { 0, 0 };

	for (uint32_t i = 0; i < threads->matched.count; i++)
		for (int side = SM_BASE; side <= SM_NEW; side++)
			if (stems[i].samples[side] > stems[busiest[side]].samples[side])
				busiest[side] = i;
	for (int side = SM_BASE; side <= SM_NEW; side++)
		if (!stems[busiest[side]].samples[side] || stems[busiest[side]].samples[!side])
			return NULL;

	const char **base = &threads->matched.items[busiest[SM_BASE]], **new = &threads->matched.items[busiest[SM_NEW]];
	*base = *new = sm_arena_printf(&threads->arena, "%s → %s", *base, *new);
	SM_TRY_ALLOC(*base);
	return NULL;
}

struct sm_error *sm_thread_names_match(struct sm_thread_names *threads)
{
	SM_AUTO_FREE SM_VEC(struct stem) stems = { 0 };

	for (uint32_t id = 0; id < threads->list.count; id++) {
		struct sm_thread_name *thread = &threads->list.items[id];

		SM_TRY(find_stem(threads, sm_intern_get(&threads->names, id), &thread->stem));
		SM_TRY(sm_vec_resize(&stems, sm_intern_count(&threads->stems)));

		struct stem *stem = &stems.items[thread->stem];
		if (!stem->names++)
			stem->first = id;
		stem->samples[SM_BASE] += thread->samples[SM_BASE];
		stem->samples[SM_NEW] += thread->samples[SM_NEW];
	}
	for (uint32_t id = 0; id < stems.count; id++)
		SM_TRY(sm_vec_push(&threads->matched, stems.items[id].names > 1
							      ? sm_intern_get(&threads->stems, id)
							      : sm_intern_get(&threads->names, stems.items[id].first)));
	return stems.count ? pair_programs(threads, stems.items) : NULL;
}

void sm_thread_names_rename(void *context, const char *name, uint64_t flags, struct sm_buf *out)
{
	const struct sm_thread_names *threads = context;
	uint32_t id = flags & SM_FRAME_THREAD ? sm_intern_find(&threads->names, name, strlen(name)) : SM_NONE;

	sm_buf_puts(out, id == SM_NONE ? name : threads->matched.items[threads->list.items[id].stem]);
}

void sm_thread_names_clear(struct sm_thread_names *threads)
{
	sm_intern_clear(&threads->names);
	sm_vec_clear(&threads->list);
	sm_intern_clear(&threads->stems);
	sm_vec_clear(&threads->matched);
	sm_arena_clear(&threads->arena);
}
