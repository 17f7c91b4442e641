#include "export/flame/families.h"

#include "base/text.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* The "std" of std::sort, the "io/netty" of io/netty/Channel.read, or the "runtime" of runtime.main; else 0. */
static size_t package_length(const char *name)
{
	size_t length = strspn(name, WORD), second = name[length] == '/' ? strspn(name + length + 1, WORD) : 0;

	if (second && name[length + 1 + second] == '/')
		return length + 1 + second;
	return sm_starts_with(name + length, "::") || name[length] == '/' || name[length] == '.' ? length : 0;
}

static struct sm_error *intern_family(struct sm_intern *all, const struct sm_label *label, bool knows_modules,
				      uint32_t *id)
{
	const char *name = basename(label->module);
	bool is_java_signature = label->name[0] == 'L' && label->name[strspn(label->name, WORD)] == '/';
	const char *symbol = label->name + is_java_signature;
	bool is_jit = (label->flags & SM_FRAME_JIT) || (sm_starts_with(name, "perf-") && sm_ends_with(name, ".map"));

	if ((label->flags & SM_FRAME_KERNEL) || sm_ends_with(label->name, "_[k]"))
		name = "kernel";
	else if (knows_modules && !*name && !is_jit)
		name = label->flags & SM_FRAME_WAIT ? "waiting" : "";
	else if ((is_jit || !*name) && package_length(symbol))
		return sm_intern(all, symbol, package_length(symbol), id);
	else if (is_jit)
		name = "JIT code";
	else if (!*name)
		return sm_intern(all, symbol, strcspn(symbol, "_ (<"), id);
	return sm_intern(all, name, strlen(name), id);
}

/* Gives the next place to the heaviest family that has a name and no place yet. */
static void place_heaviest(struct sm_families *families, double *weights, uint8_t *places, uint8_t place)
{
	uint32_t best = SM_NONE;

	for (uint32_t i = 0; i < sm_intern_count(&families->all); i++)
		if (weights[i] > (best == SM_NONE ? 0 : weights[best]) && families->all.entries.items[i].size)
			best = i;
	families->names[place] = best == SM_NONE ? "" : sm_intern_get(&families->all, best);
	if (best != SM_NONE) {
		places[best] = place;
		weights[best] = 0;
	}
}

struct sm_error *sm_families_find(const struct sm_view *view, uint32_t event, struct sm_families *families)
{
	size_t count = view->labels.count;
	SM_AUTO_FREE uint32_t *ids = calloc(count + 1, sizeof(*ids));
	SM_AUTO_FREE double *weights = calloc(count + 1, sizeof(*weights));
	SM_AUTO_FREE uint8_t *places = malloc(count + 1);

	families->of_label = malloc(count + 1);
	SM_TRY_ALLOC(ids && weights && places && families->of_label);
	memset(places, SM_FAMILY_OTHER, count + 1);
	sm_vec_each (label, &view->labels)
		families->are_modules |= *label->module && !(label->flags & SM_FRAME_KERNEL);
	for (size_t i = 0; i < count; i++)
		SM_TRY(intern_family(&families->all, &view->labels.items[i], families->are_modules, &ids[i]));
	/* By area in the picture, so a callee counts for each of its frames. */
	for (sm_row_id row = 1; row < view->rows.count; row++)
		if (!(sm_view_label(view, row)->flags & SM_FRAME_THREAD))
			weights[ids[view->rows.items[row].label]] +=
				(double)sm_view_amount(view, row, SM_TOTAL, event).value;
	for (uint8_t place = 0; place < (uint8_t)SM_FAMILY_OTHER; place++)
		place_heaviest(families, weights, places, place);

	families->names[SM_FAMILY_OTHER] = "";
	for (size_t i = 0; i < count; i++) {
		bool is_thread = view->labels.items[i].flags & SM_FRAME_THREAD;

		families->of_label[i] = is_thread ? SM_FAMILY_NONE : places[ids[i]];
		if (families->of_label[i] == SM_FAMILY_OTHER && weights[ids[i]] > 0)
			families->names[SM_FAMILY_OTHER] = "other";
	}
	return NULL;
}

void sm_families_clear(struct sm_families *families)
{
	free(families->of_label);
	sm_intern_clear(&families->all);
}
