/* Fills the ring buffers from the script, with records laid out as perf_event_open(2) says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

#define MADE_UP_PID 4242

struct record {
	uint64_t words[2048];
	size_t count;
};

static void put(struct record *record, bool wanted, uint64_t word)
{
	if (wanted)
		record->words[record->count++] = word;
}

static uint64_t thread_of(const struct event *event)
{
	uint64_t pid = event->pid > 0 ? (uint64_t)event->pid : MADE_UP_PID;

	return pid << 32 | pid;
}

static void publish(const struct event *event, struct record *record, uint32_t type, uint16_t misc)
{
	struct perf_event_mmap_page *page = events[event->output].page;
	struct perf_event_header header = { type, misc, (uint16_t)(record->count * 8) };

	memcpy(record->words, &header, sizeof(header));
	if (page->data_head - page->data_tail + header.size > page->data_size) {
		fputs("stand-in: the script does not fit the ring buffer; use fewer samples\n", stderr);
		abort();
	}
	for (size_t i = 0; i < record->count; i++, page->data_head += 8)
		memcpy((char *)page + page->data_offset + page->data_head % page->data_size, &record->words[i], 8);
}

static void publish_with_trailer(const struct event *event, struct record *record, uint32_t type, uint16_t misc,
				 uint64_t time)
{
	uint64_t fields = event->attr.sample_id_all ? event->attr.sample_type : 0;

	put(record, fields & PERF_SAMPLE_TID, thread_of(event));
	put(record, fields & PERF_SAMPLE_TIME, time);
	put(record, fields & PERF_SAMPLE_ID, event->id);
	put(record, fields & PERF_SAMPLE_STREAM_ID, event->id);
	put(record, fields & PERF_SAMPLE_CPU, (uint64_t)event->cpu);
	put(record, fields & PERF_SAMPLE_IDENTIFIER, event->id);
	publish(event, record, type, misc);
}

/* "TYPE MISC TIME WORD...", where the word "thread" is the pid and tid. */
static void play_record(const struct event *event, const char *text)
{
	struct record record = { .count = 1 };
	char *at;
	uint64_t type = strtoull(text, &at, 0), misc = strtoull(at, &at, 0), time = strtoull(at, &at, 0);

	while (*at) {
		bool is_thread = !strncmp(at, " thread", strlen(" thread"));

		put(&record, true, is_thread ? thread_of(event) : strtoull(at, &at, 0));
		at += is_thread ? strlen(" thread") : 0;
	}
	publish_with_trailer(event, &record, (uint32_t)type, (uint16_t)misc, time);
}

/* The weight that " TYPE:CONFIG=WEIGHT..." gives @event. */
static uint64_t weight_of(const struct event *event, const char *weights)
{
	for (char *end; *weights; weights = end) {
		bool found = script_names(&weights, &event->attr);
		uint64_t weight = strtoull(weights + 1, &end, 0);

		if (found)
			return weight;
	}
	return 0;
}

static void put_addresses(struct record *record, const char *list, size_t words_each)
{
	size_t count_at = record->count++;

	record->words[count_at] = 0;
	for (char *end; *list == ','; list = end) {
		put(record, true, strtoull(list + 1, &end, 0));
		record->words[count_at]++;
	}
	record->words[count_at] /= words_each;
}

/* The bytes before the place that "traced TIME PLACE" gives, if a trace leads the group. */
static void put_trace(struct record *record, const struct event *event, uint64_t time)
{
	long size = events[event->leader].aux ? event->attr.aux_sample_size : 0, end = 0;
	const char *text;
	char *place;

	for (size_t line = 0; (text = script_next(&line, "traced"));)
		if (strtoull(text, &place, 0) == time)
			end = atol(place);
	put(record, true, (uint64_t)size);

	long known = end < size ? end : size;
	FILE *trace = fopen(script_next(&(size_t){ 0 }, "trace"), "re");
	fseek(trace, end - known, SEEK_SET);
	if (fread((char *)(record->words + record->count) + size - known, 1, (size_t)known, trace) == (size_t)known)
		record->count += (size_t)size / 8;
	fclose(trace);
}

static void play_sample(int fd, uint64_t time, const char *chain, const char *branches, uint64_t period)
{
	const struct event *event = &events[fd];
	uint64_t fields = event->attr.sample_type;
	struct record record = { .count = 1 };

	put(&record, fields & PERF_SAMPLE_IDENTIFIER, event->id);
	put(&record, fields & PERF_SAMPLE_IP, strtoull(strchr(chain + 1, ',') + 1, NULL, 0));
	put(&record, fields & PERF_SAMPLE_TID, thread_of(event));
	put(&record, fields & PERF_SAMPLE_TIME, time);
	put(&record, fields & PERF_SAMPLE_ADDR, 0);
	put(&record, fields & PERF_SAMPLE_ID, event->id);
	put(&record, fields & PERF_SAMPLE_STREAM_ID, event->id);
	put(&record, fields & PERF_SAMPLE_CPU, (uint64_t)event->cpu);
	put(&record, fields & PERF_SAMPLE_PERIOD, period);
	if (fields & PERF_SAMPLE_READ)
		record.count += put_reading(fd, record.words + record.count);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		put_addresses(&record, event->attr.exclude_callchain_user ? "" : chain, 1);
	put(&record, fields & PERF_SAMPLE_RAW, 4); /* four bytes of zeros */
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		put_addresses(&record, branches, 3);
	put(&record, fields & PERF_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_ABI_NONE);
	put(&record, fields & PERF_SAMPLE_STACK_USER, 0);
	if (fields & PERF_SAMPLE_AUX)
		put_trace(&record, event, time);
	publish(event, &record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
}

/* "TIME ,CONTEXT,ADDRESS... b,FROM,TO,FLAGS... TYPE:CONFIG=WEIGHT..." */
static void play_interval(const bool *plays, const char *text)
{
	char *chain;
	uint64_t time = strtoull(text, &chain, 0);
	const char *branches = strchr(++chain, ' ') + 2, *weights = strchr(branches, ' ');

	for (int fd = 0; fd < MOST_FDS; fd++)
		if (plays[fd])
			events[fd].value += weight_of(&events[fd], weights);
	for (int fd = 0; fd < MOST_FDS; fd++)
		if (plays[fd] && events[fd].attr.sample_period && weight_of(&events[fd], weights))
			play_sample(fd, time, chain, branches, weight_of(&events[fd], weights));
}

/* Adds what fits of the trace. An area that is never emptied is overwritten, and its head is then a place in it. */
static void play_trace(struct event *event)
{
	struct perf_event_mmap_page *page = events[event->output].page;
	struct record record = { .count = 1 };
	uint64_t start = event->traced;
	FILE *trace = fopen(script_next(&(size_t){ 0 }, "trace"), "re");
	int byte = 0;

	fseek(trace, (long)start, SEEK_SET);
	while ((event->overwrites || event->traced - page->aux_tail < page->aux_size) && (byte = getc(trace)) != EOF)
		event->aux[event->traced++ % page->aux_size] = (char)byte;
	fclose(trace);
	page->aux_head = event->overwrites ? event->traced % page->aux_size : event->traced;
	put(&record, true, start);
	put(&record, true, event->traced - start);
	put(&record, true, 0);
	if (!event->overwrites && event->traced > start)
		publish_with_trailer(event, &record, PERF_RECORD_AUX, 0, 1);
	if (byte == EOF)
		fclose(open_own("traced", "we"));
}

/* The scripted thread runs on the first CPU that each event is open on. */
static bool is_on_first_cpu(const struct event *event)
{
	for (const struct event *other = events; other < events + MOST_FDS; other++)
		if (other->is_open && other->cpu < event->cpu && other->attr.type == event->attr.type &&
		    other->attr.config == event->attr.config)
			return false;
	return true;
}

static bool is_ready(const struct event *event)
{
	const struct event *leader = &events[event->leader];

	if (!event->is_open || event->has_played || !event->is_enabled || !leader->is_enabled)
		return false;
	for (const struct event *member = events; member < events + MOST_FDS; member++)
		if (member->is_open && member->leader == event->leader && events[member->output].page &&
		    events[member->output].page->data_size)
			return true;
	return false;
}

static bool group_plays(int leader)
{
	for (const struct event *event = events; event < events + MOST_FDS; event++)
		if (event->is_open && event->leader == leader && event->attr.type != PERF_TYPE_SOFTWARE)
			return is_on_first_cpu(event);
	return is_on_first_cpu(&events[leader]);
}

void play_script(void)
{
	bool plays[MOST_FDS] = { 0 }, any = false;
	const char *text;

	for (int fd = 0; fd < MOST_FDS; fd++) {
		struct event *event = &events[fd];

		if (!is_ready(event))
			continue;
		event->has_played = true;
		event->enabled = event->running = 1000000000;
		any |= plays[fd] = group_plays(event->leader);
		for (size_t line = 0; plays[fd] && event->attr.mmap && (text = script_next(&line, "record"));)
			play_record(event, text);
		event->traces = plays[fd] && event->aux && script_next(&(size_t){ 0 }, "trace");
	}
	for (struct event *event = events; event < events + MOST_FDS; event++)
		if (event->is_open && event->is_enabled && event->traces)
			play_trace(event);
	for (size_t line = 0; any && (text = script_next(&line, "sample"));)
		play_interval(plays, text);
}
