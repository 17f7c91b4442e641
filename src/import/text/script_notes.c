#include "import/text/script_notes.h"

#include <inttypes.h>

/* The number after the first @key, in decimal or with 0x; 0 if there is none. */
static uint64_t number_after(struct sm_slice text, const char *key)
{
	const char *at = sm_slice_find(text, key);
	uint64_t value = 0;

	if (!at)
		return 0;
	text.at = at + strlen(key);

	struct sm_slice word = sm_take_word(&text);
	if (sm_slice_ends(word, ","))
		word.end--;
	if (sm_slice_starts(word, "0x"))
		sm_slice_hex((struct sm_slice){ word.at + 2, word.end }, &value);
	else
		sm_slice_decimal(word, &value);
	return value;
}

void sm_script_note_record(struct sm_script_losses *losses, struct sm_slice record)
{
	if (sm_slice_starts(record, "PERF_RECORD_LOST_SAMPLES"))
		losses->samples += number_after(record, "lost samples :") + number_after(record, " lost ");
	else if (sm_slice_starts(record, "PERF_RECORD_LOST"))
		losses->records += number_after(record, " lost ");
	else if (sm_slice_starts(record, "PERF_RECORD_THROTTLE"))
		losses->throttles++;
}

struct sm_error *sm_script_warn_of_losses(const struct sm_script_losses *losses, const char *name,
					  struct sm_warnings *warnings)
{
	if (losses->records || losses->samples)
		SM_TRY(sm_warn(warnings,
			       "%s: %" PRIu64
			       " samples were lost while recording, so totals are too low and ratios may "
			       "be off. Record with a larger --mmap-pages or a lower frequency.",
			       name, SM_MAX(losses->records, losses->samples)));
	if (losses->throttles)
		SM_TRY(sm_warn(warnings,
			       "%s: the kernel throttled sampling %" PRIu64 " times, which skews ratios. Record with a "
			       "lower frequency or a longer period.",
			       name, losses->throttles));
	return NULL;
}

/* Takes lines off @text up to one that reads "# key : value". */
static bool take_comment(struct sm_slice *text, struct sm_slice *key, struct sm_slice *value)
{
	while (!sm_slice_empty(*text)) {
		struct sm_slice line = sm_slice_skip_bom(sm_take_line(text));
		const char *colon = memchr(line.at, ':', sm_slice_size(line));

		if (colon && *line.at == '#') {
			*key = sm_slice_trim((struct sm_slice){ line.at + 1, colon });
			*value = sm_slice_trim((struct sm_slice){ colon + 1, line.end });
			return true;
		}
	}
	return false;
}

struct sm_error *sm_script_read_origin(struct sm_slice comments, struct sm_profile *profile)
{
	struct sm_origin *origin = &profile->origin;
	const struct {
		const char *key, **text;
		uint32_t *number;
	} fields[] = {
		{ "hostname", &origin->hostname },
		{ "os release", &origin->kernel },
		{ "arch", &origin->arch },
		{ "cpuid", &origin->cpuid },
		{ "cpudesc", &origin->cpu_model },
		{ "cmdline", &origin->command },
		{ "nrcpus avail", .number = &origin->cpus },
		{ "nrcpus online", .number = &origin->cpus_online },
	};

	for (struct sm_slice key, value; take_comment(&comments, &key, &value);) {
		for (size_t i = 0; i < SM_COUNT(fields); i++) {
			sm_string_id id;
			uint64_t number;

			if (!sm_slice_is(key, fields[i].key))
				continue;
			if (fields[i].text) {
				SM_TRY(sm_profile_intern(profile, value.at, sm_slice_size(value), &id));
				*fields[i].text = id ? sm_profile_string(profile, id) : NULL;
			} else if (fields[i].number && sm_slice_decimal(value, &number) && number <= UINT32_MAX) {
				*fields[i].number = (uint32_t)number;
			}
		}
	}
	return NULL;
}

static void read_encoding(struct sm_slice attr, struct sm_event *event)
{
	event->has_encoding = true;
	event->type = (uint32_t)number_after(attr, ", type = ");
	event->config = number_after(attr, ", config = ");
	event->config1 = number_after(attr, "config1 } = ");
	event->config2 = number_after(attr, "config2 } = ");
	event->exclude_user = number_after(attr, ", exclude_user = ");
	event->exclude_kernel = number_after(attr, ", exclude_kernel = ");
	event->rate = number_after(attr, "sample_freq } = ");
	event->by_frequency = number_after(attr, ", freq = ");
	event->precise = (uint8_t)number_after(attr, ", precise_ip = ");
}

void sm_script_read_encodings(struct sm_slice comments, struct sm_profile *profile)
{
	for (struct sm_slice key, value; take_comment(&comments, &key, &value);) {
		const char *name_end = sm_slice_find(value, ", ");

		if (!sm_slice_is(key, "event") || !sm_slice_starts(value, "name = ") || !name_end)
			continue;
		sm_vec_each (event, &profile->events)
			if (sm_slice_is((struct sm_slice){ value.at + strlen("name = "), name_end }, event->name))
				read_encoding(value, event);
	}
}
