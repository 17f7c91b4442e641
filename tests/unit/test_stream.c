/* The stream with no file behind it: records arrive a buffer at a time, as from the kernel's rings. */
#include "unit.h"

#include "perfdata/encode.h"
#include "stream/queue.h"
#include "stream/sample_sink.h"
#include "stream/tree_sink.h"

#define FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

enum { PID = 7, BINARY_SIZE = 0x1000, MOST_BUFFERS = 8 };

struct rig {
	struct sm_perf_header header;
	struct sm_profile *profile;
	struct sm_stream *stream;
	struct sm_sample_sink sink;
	struct sm_buf buffers[MOST_BUFFERS], *buffer; /* the latter is being written */
	uint64_t position;
	uint64_t total;	    /* that the next sample reads, if its event reads one */
	struct sm_buf seen; /* "TIME THREAD;ROOT;LEAF PERIOD|" for each sample */
};

static struct sm_error *note_sample(void *context, const struct sm_sample *sample)
{
	struct rig *rig = context;

	sm_buf_printf(&rig->seen, "%d %s", (int)sample->time, sample->thread_name);
	for (size_t i = sample->frame_count; i--;)
		sm_buf_printf(&rig->seen, ";%s", sample->frames[i].module ?: "?");
	sm_buf_printf(&rig->seen, " %d|", (int)sample->period);
	return NULL;
}

static void rig_init(struct rig *rig, uint64_t fields, struct sm_filter filter)
{
	struct perf_event_attr attr = { .sample_type = fields, .sample_id_all = 1 };
	uint32_t event;

	*rig = (struct rig){ .header.name = "rings", .buffer = rig->buffers };
	assert_ok(sm_perf_add_event(&rig->header, &attr, "cycles", &event));
	assert_ok(sm_profile_new(&rig->profile));
	assert_ok(
		sm_stream_new(&(struct sm_stream_opts){ &rig->header, rig->profile, .filter = filter }, &rig->stream));
	assert_ok(sm_sample_sink_init(&rig->sink, rig->stream, (struct sm_sample_visitor){ note_sample, rig }));
}

static void rig_clear(struct rig *rig)
{
	sm_sample_sink_clear(&rig->sink);
	sm_stream_free(rig->stream);
	sm_profile_free(rig->profile);
	sm_perf_header_clear(&rig->header);
	for (size_t i = 0; i < MOST_BUFFERS; i++)
		sm_buf_clear(&rig->buffers[i]);
	sm_buf_clear(&rig->seen);
}

static size_t begin(struct rig *rig, uint32_t type)
{
	return sm_perf_begin_record(rig->buffer, type, PERF_RECORD_MISC_USER);
}

static void put_ids(struct rig *rig, int32_t tid)
{
	sm_put32(rig->buffer, PID);
	sm_put32(rig->buffer, (uint32_t)tid);
}

static void end_sideband(struct rig *rig, size_t start, uint64_t time)
{
	sm_perf_put_trailer(rig->buffer, &rig->header.events.items[0].attr,
			    &(struct sm_perf_stamp){ PID, PID, .time = time });
	sm_perf_end_record(rig->buffer, start);
}

/* The binaries do not exist, so a frame is known by its module. */
static void map(struct rig *rig, uint64_t time, char digit, const char *path)
{
	size_t start = begin(rig, PERF_RECORD_MMAP);

	put_ids(rig, PID);
	sm_put64(rig->buffer, (uint64_t)digit * BINARY_SIZE);
	sm_put64(rig->buffer, BINARY_SIZE);
	sm_put64(rig->buffer, 0);
	sm_perf_put_name(rig->buffer, path);
	end_sideband(rig, start, time);
}

static void name(struct rig *rig, uint64_t time, const char *text)
{
	size_t start = begin(rig, PERF_RECORD_COMM);

	put_ids(rig, PID);
	sm_perf_put_name(rig->buffer, text);
	end_sideband(rig, start, time);
}

/* @stack has the digit of a mapping for each frame, root first. */
static void sample(struct rig *rig, uint64_t time, int32_t tid, uint64_t period, const char *stack)
{
	uint64_t fields = rig->header.events.items[0].attr.sample_type;
	size_t start = begin(rig, PERF_RECORD_SAMPLE), depth = strlen(stack);

	sm_put64(rig->buffer, (uint64_t)stack[depth - 1] * BINARY_SIZE + 16);
	put_ids(rig, tid);
	if (fields & PERF_SAMPLE_TIME)
		sm_put64(rig->buffer, time);
	sm_put64(rig->buffer, period);
	if (fields & PERF_SAMPLE_READ)
		sm_put64(rig->buffer, rig->total);
	sm_put64(rig->buffer, depth);
	while (depth--)
		sm_put64(rig->buffer, (uint64_t)stack[depth] * BINARY_SIZE + 16);
	sm_perf_end_record(rig->buffer, start);
}

static void push(struct rig *rig)
{
	assert_ok(
		sm_stream_push(rig->stream, sm_cursor_of(rig->buffer->data, rig->buffer->size, false), rig->position));
	rig->position += rig->buffer++->size;
}

static void drain(struct rig *rig, uint64_t complete_until, struct sm_sink sink)
{
	struct sm_queued next;

	do {
		assert_ok(sm_stream_next(rig->stream, complete_until, &next));
		if (next.record.start && next.record.type == PERF_RECORD_SAMPLE)
			assert_ok(sink.take(sink.context, &next.sample, next.time));
	} while (next.record.start);
}

static const char *seen_until(struct rig *rig, uint64_t complete_until)
{
	sm_buf_truncate(&rig->seen, 0);
	drain(rig, complete_until, (struct sm_sink){ sm_sample_sink_take, &rig->sink });
	return sm_buf_text(&rig->seen);
}

UNIT_TEST(samples_wait_for_what_another_buffer_may_bring)
{
	SM_SCOPED(rig) rig;

	rig_init(&rig, FIELDS, (struct sm_filter){ 0 });
	map(&rig, 1, '1', "/a");
	sample(&rig, 10, PID, 100, "1");
	sample(&rig, 30, PID, 300, "12");
	push(&rig);
	assert_string_equal(seen_until(&rig, 9), "");
	assert_string_equal(seen_until(&rig, 10), "10 :7;/a 100|");

	name(&rig, 15, "app");
	sample(&rig, 20, PID, 200, "12");
	map(&rig, 25, '2', "/b");
	push(&rig);
	assert_string_equal(seen_until(&rig, UINT64_MAX), "20 app;/a;? 200|30 app;/a;/b 300|");
	assert_int_equal(rig.stream->queue.count, 0);
}

UNIT_TEST(a_stack_that_repeats_is_named_anew_after_a_change_of_the_same_time)
{
	SM_SCOPED(rig) rig;

	rig_init(&rig, FIELDS, (struct sm_filter){ 0 });
	map(&rig, 1, '1', "/old");
	sample(&rig, 5, PID, 1, "11");
	map(&rig, 5, '1', "/new");
	name(&rig, 5, "renamed");
	sample(&rig, 5, PID, 2, "11");
	push(&rig);
	assert_string_equal(seen_until(&rig, 5), "5 :7;/old;/old 1|5 renamed;/new;/new 2|");
}

UNIT_TEST(records_with_no_time_keep_their_order)
{
	SM_SCOPED(rig) rig;

	rig_init(&rig, FIELDS & ~PERF_SAMPLE_TIME, (struct sm_filter){ 0 });
	sample(&rig, 0, PID, 1, "1");
	push(&rig);
	map(&rig, 0, '1', "/a");
	sample(&rig, 0, 0, 2, "1");
	push(&rig);
	assert_string_equal(seen_until(&rig, UINT64_MAX), "0 :7;? 1|0 swapper;/a 2|");
}

UNIT_TEST(a_delta_starts_from_a_sample_that_the_filter_dropped)
{
	static const uint64_t totals[] = { 100, 250, 250, 290, 40 };
	SM_SCOPED(rig) rig;

	rig_init(&rig, FIELDS | PERF_SAMPLE_READ, (struct sm_filter){ .by_time = true, .from_time = 2, .to_time = 9 });
	for (size_t i = 0; i < SM_COUNT(totals); i++) {
		rig.total = totals[i];
		sample(&rig, i + 1, PID, 1, "1");
	}
	push(&rig);
	/* The third did not move, and the counter was reset before the fifth. */
	assert_string_equal(seen_until(&rig, UINT64_MAX), "2 :7;? 150|4 :7;? 40|5 :7;? 40|");
}

UNIT_TEST(what_was_lost_or_damaged_is_counted)
{
	SM_SCOPED(rig) rig;

	rig_init(&rig, FIELDS, (struct sm_filter){ 0 });

	size_t start = begin(&rig, PERF_RECORD_LOST);
	sm_put64(rig.buffer, 0);
	sm_put64(rig.buffer, 42);
	end_sideband(&rig, start, 3);

	size_t damaged = begin(&rig, PERF_RECORD_SAMPLE);
	sm_perf_end_record(rig.buffer, damaged);
	sample(&rig, 4, PID, 1, "1");
	push(&rig);
	assert_string_equal(seen_until(&rig, UINT64_MAX), "4 :7;? 1|");
	assert_int_equal(rig.stream->losses.unreadable, 1);
	assert_int_equal(rig.stream->losses.first_unreadable, damaged);
	assert_ok(sm_stream_warn_of_losses(rig.stream));
	assert_non_null(strstr(rig.profile->warnings.texts.items[0], "42 samples were lost"));
}

enum { RANDOM_SAMPLES = 600, DEEPEST = 40 };

struct planned {
	int32_t tid;
	char stack[DEEPEST + 1];
};

/* Sample N has the time and the period N + 1, and part of the stack before. They are dealt out among the buffers. */
static void deal_random_samples(struct rig *rig, unsigned seed, struct planned *plan)
{
	map(rig, 0, '1', "/1");
	map(rig, 0, '2', "/2");
	for (size_t i = 0; i < RANDOM_SAMPLES; i++) {
		size_t depth = 1 + (size_t)rand_r(&seed) % (1 + i * DEEPEST / RANDOM_SAMPLES);

		plan[i] = i ? plan[i - 1] : (struct planned){ 0 };
		plan[i].tid = PID + rand_r(&seed) % 3;
		for (size_t at = (size_t)rand_r(&seed) % (strlen(plan[i].stack) + 1); at < depth; at++)
			plan[i].stack[at] = (char)('1' + rand_r(&seed) % 2);
		plan[i].stack[depth] = 0;
		rig->buffer = &rig->buffers[rand_r(&seed) % MOST_BUFFERS];
		sample(rig, i + 1, plan[i].tid, i + 1, plan[i].stack);
	}
	for (rig->buffer = rig->buffers; rig->buffer < rig->buffers + MOST_BUFFERS;)
		push(rig);
}

static struct sm_id_range two_threads = { PID, PID + 1 };

UNIT_TEST(random_stacks_come_out_whole_and_in_order)
{
	for (unsigned seed = 1; seed <= 10; seed++) {
		struct planned plan[RANDOM_SAMPLES];
		SM_SCOPED(sm_buf) wanted = { 0 };
		SM_SCOPED(rig) rig;

		rig_init(&rig, FIELDS, (struct sm_filter){ .tids = { &two_threads, 1 } });
		deal_random_samples(&rig, seed, plan);
		for (int i = 0; i < RANDOM_SAMPLES; i++) {
			if (plan[i].tid > two_threads.last)
				continue;
			sm_buf_printf(&wanted, "%d :%d", i + 1, plan[i].tid);
			for (const char *digit = plan[i].stack; *digit; digit++)
				sm_buf_printf(&wanted, ";/%c", *digit);
			sm_buf_printf(&wanted, " %d|", i + 1);
		}
		assert_string_equal(seen_until(&rig, UINT64_MAX), wanted.data);
	}
}

static bool is_at(const struct sm_profile *profile, const struct sm_cell *cell, const struct planned *planned)
{
	sm_node_id node = cell->node;

	for (size_t depth = strlen(planned->stack); depth--; node = sm_tree_parent(profile->tree, node))
		if (node == SM_ROOT ||
		    sm_profile_string(profile,
				      sm_profile_frame(profile, sm_tree_frame(profile->tree, node))->name)[1] !=
			    planned->stack[depth])
			return false;
	return node != SM_ROOT && sm_tree_parent(profile->tree, node) == SM_ROOT &&
	       sm_profile_task(profile, cell->task)->tid == planned->tid;
}

UNIT_TEST(the_tree_has_each_period_under_its_stack)
{
	struct planned plan[RANDOM_SAMPLES];
	SM_SCOPED(rig) rig;
	SM_SCOPED(sm_tree_sink) sink = { 0 };
	const uint32_t column = 0;
	uint64_t dropped = 0;

	rig_init(&rig, FIELDS, (struct sm_filter){ .tids = { &two_threads, 1 } });
	deal_random_samples(&rig, 1, plan);
	assert_ok(sm_tree_sink_init(&sink, rig.stream, (struct sm_tree_sink_opts){ &column, SM_NONE }));
	drain(&rig, UINT64_MAX, (struct sm_sink){ sm_tree_sink_take, &sink });
	assert_ok(sm_tree_sinks_finish(&sink, 1));
	for (size_t i = 0; i < RANDOM_SAMPLES; i++) {
		uint64_t wanted = 0, found = 0;

		dropped += plan[i].tid > two_threads.last;
		for (size_t other = 0; other < RANDOM_SAMPLES && plan[i].tid <= two_threads.last; other++)
			if (plan[other].tid == plan[i].tid && !strcmp(plan[other].stack, plan[i].stack))
				wanted += other + 1;
		sm_vec_each (cell, &rig.profile->cells)
			found += is_at(rig.profile, cell, &plan[i]) ? cell->value : 0;
		assert_int_equal(found, wanted);
	}
	assert_int_equal(sink.filtered_out, dropped);
}

UNIT_SUITE("stream", cmocka_unit_test(samples_wait_for_what_another_buffer_may_bring),
	   cmocka_unit_test(a_stack_that_repeats_is_named_anew_after_a_change_of_the_same_time),
	   cmocka_unit_test(records_with_no_time_keep_their_order),
	   cmocka_unit_test(a_delta_starts_from_a_sample_that_the_filter_dropped),
	   cmocka_unit_test(what_was_lost_or_damaged_is_counted),
	   cmocka_unit_test(random_stacks_come_out_whole_and_in_order),
	   cmocka_unit_test(the_tree_has_each_period_under_its_stack))
