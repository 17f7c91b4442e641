#include "import/net.h"

struct sm_error *sm_net_add(struct sm_net *net, struct sm_cell cell, int64_t value)
{
	uint64_t key = sm_key(cell.node, cell.event), place = sm_map_get(&net->places, key, net->cells.count);

	if (place == net->cells.count) {
		SM_TRY(sm_map_put(&net->places, key, place));
		SM_TRY(sm_vec_push(&net->cells, (struct sm_net_cell){ cell }));
	}
	if (__builtin_add_overflow(net->cells.items[place].sum, value, &net->cells.items[place].sum))
		return sm_error_new(SM_ERROR_LIMIT, "the values of its stack add up to more than 63 bits");
	return NULL;
}

static struct sm_error *name_part(struct sm_profile *profile, const char *suffix, const char **name)
{
	SM_SCOPED(sm_buf) text = { 0 };

	sm_buf_printf(&text, "%s%s", *name, suffix);
	SM_TRY(sm_buf_check(&text));
	if (sm_profile_find_event(profile, text.data) != SM_NONE)
		return sm_error_new(SM_ERROR_FORMAT, "%s has negative values, and the name %s is taken", *name,
				    text.data);
	*name = text.data;
	return sm_profile_keep(profile, name);
}

static struct sm_error *split_event(struct sm_reading *reading, uint32_t index, uint32_t *fallen)
{
	struct sm_profile *profile = reading->profile;
	struct sm_event decrease = profile->events.items[index];
	const char *name = decrease.name, *increase = name;

	SM_TRY(name_part(profile, SM_INCREASE, &increase));
	SM_TRY(name_part(profile, SM_DECREASE, &decrease.name));
	profile->events.items[index].name = increase;
	SM_TRY(sm_profile_add_event(profile, decrease, fallen));
	return sm_warn(&profile->warnings,
		       "%s: %s has negative values, so the stacks that rose are in %s, and those that fell in %s.",
		       reading->input->name, name, increase, decrease.name);
}

struct sm_error *sm_net_settle(const struct sm_net *net, struct sm_reading *reading, struct sm_tally *tally)
{
	size_t events = reading->profile->events.count;
	SM_AUTO_FREE uint32_t *decreases = calloc(events + 1, sizeof(*decreases)); /* by event; 0 if none */

	SM_TRY_ALLOC(decreases);
	sm_vec_each (item, &net->cells)
		decreases[item->cell.event] |= item->sum < 0;
	for (uint32_t event = 0; event < events; event++)
		if (decreases[event])
			SM_TRY(split_event(reading, event, &decreases[event]));
	sm_vec_each (item, &net->cells) {
		struct sm_cell rise = item->cell, fall = item->cell;

		rise.value = item->sum > 0 ? (uint64_t)item->sum : 0;
		fall.value = item->sum < 0 ? -(uint64_t)item->sum : 0;
		fall.event = decreases[rise.event];
		/* Each stack is in both events, as a formula takes a row that lacks one for unknown, not 0. */
		SM_TRY(sm_tally_add(tally, rise));
		if (fall.event)
			SM_TRY(sm_tally_add(tally, fall));
	}
	return NULL;
}

void sm_net_clear(struct sm_net *net)
{
	sm_map_clear(&net->places);
	sm_vec_clear(&net->cells);
}
