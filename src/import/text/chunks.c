#include "import/text/chunks.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/parallel.h"

/* Small enough to stay in a core's cache between reading and parsing. */
#define CHUNK_SIZE ((size_t)512 << 10)
/* Each release of pages interrupts the other threads. */
#define MAPPED_CHUNK_SIZE ((size_t)4 << 20)

typedef SM_VEC(char) text_buffer;

struct stream {
	struct sm_reading *reading;
	const struct sm_chunk_job *job;

	pthread_mutex_t read_lock;
	struct sm_slice mapped; /* all of a plain file, which needs no copying */
	struct sm_slice rest;	/* what followed the last split; its worker leaves it alone until the next is taken */
	uint64_t taken;
	atomic_bool exhausted;

	pthread_mutex_t commit_lock;
	pthread_cond_t turn_changed;
	uint64_t committed, lines;
	struct sm_error *error; /* the first in the input's order */
};

/* A chunk on its way through one worker. */
struct ticket {
	uint64_t number;
	struct sm_slice text;
	struct sm_chunk chunk;
	struct sm_error *error;
	bool error_has_place;
};

/* @text may lie in the buffer, which then has room already. */
static struct sm_error *start_with(text_buffer *buffer, struct sm_slice text)
{
	SM_TRY(sm_vec_reserve(buffer, SM_MAX(sm_slice_size(text), 1)));
	memmove(buffer->items, text.at, sm_slice_size(text));
	buffer->count = sm_slice_size(text);
	return NULL;
}

static struct sm_error *check_limits(struct sm_slice text, struct sm_chunk *chunk)
{
	if (sm_slice_size(text) >= SM_MAX_CHUNK)
		return sm_error_new(SM_ERROR_LIMIT, "a sample has over %zu MiB of text, which is the limit",
				    SM_MAX_CHUNK >> 20);
	for (uint64_t lines = 0; sm_slice_size(text) > SM_MAX_LINE; lines++) {
		const char *start = text.at;

		sm_take_line(&text);
		if ((size_t)(text.at - start) > SM_MAX_LINE) {
			chunk->lines = lines;
			return sm_line_limit_error();
		}
	}
	return NULL;
}

/* Makes @text longer by @wanted bytes, or by fewer at the end. */
static struct sm_error *extend(struct stream *stream, text_buffer *buffer, size_t wanted, struct sm_slice *text)
{
	size_t got = 0;

	if (stream->mapped.at) {
		text->end += SM_MIN(wanted, (size_t)(stream->mapped.end - text->end));
		return NULL;
	}
	SM_TRY(sm_vec_reserve(buffer, buffer->count + wanted));
	SM_TRY(sm_input_read(stream->reading->input, buffer->items + buffer->count, wanted, &got));
	buffer->count += got;
	*text = sm_slice_of(buffer->items, buffer->count);
	return NULL;
}

static struct sm_error *fill(struct stream *stream, text_buffer *buffer, struct ticket *ticket)
{
	struct sm_slice text = stream->rest;
	const char *split;

	if (!stream->mapped.at)
		SM_TRY(start_with(buffer, stream->rest));
	do {
		size_t size = sm_slice_size(text),
		       wanted = SM_MAX(stream->mapped.at ? MAPPED_CHUNK_SIZE : CHUNK_SIZE, size);
		struct sm_error *error = extend(stream, buffer, wanted, &text);

		ticket->error_has_place = error;
		SM_TRY(error);
		SM_TRY(check_limits(text, &ticket->chunk));
		if (sm_slice_size(text) < size + wanted)
			stream->exhausted = true;
		split = stream->exhausted ? text.end : stream->job->split(stream->job->context, text);
	} while (split == text.at && !stream->exhausted);
	ticket->text = ticket->chunk.text = (struct sm_slice){ text.at, split };
	stream->rest = (struct sm_slice){ split, text.end };
	return NULL;
}

static void show_progress(const struct stream *stream)
{
	const struct sm_input *input = stream->reading->input;

	sm_reading_progress(stream->reading,
			    stream->mapped.at ? (uint64_t)(stream->rest.at - stream->mapped.at) : input->stored_read,
			    input->stored_size);
}

static bool take(struct stream *stream, text_buffer *buffer, struct ticket *ticket)
{
	pthread_mutex_lock(&stream->read_lock);

	bool has_more = !stream->exhausted;
	if (has_more) {
		*ticket = (struct ticket){ .number = stream->taken, .chunk.is_first = !stream->taken };
		stream->taken++;
		ticket->error = fill(stream, buffer, ticket);
		if (ticket->error)
			stream->exhausted = true;
		show_progress(stream);
	}
	pthread_mutex_unlock(&stream->read_lock);
	return has_more;
}

static void commit_in_turn(struct stream *stream, unsigned worker, const struct ticket *ticket)
{
	pthread_mutex_lock(&stream->commit_lock);
	while (stream->committed != ticket->number)
		pthread_cond_wait(&stream->turn_changed, &stream->commit_lock);
	stream->lines += ticket->chunk.lines;
	if (stream->error)
		sm_error_free(ticket->error);
	else if (!ticket->error)
		stream->error = stream->job->commit(stream->job->context, worker);
	else if (ticket->error_has_place)
		stream->error = ticket->error;
	else
		stream->error = sm_error_prefix(ticket->error, "%s: line %" PRIu64, stream->reading->input->name,
						stream->lines + 1);
	if (stream->error)
		stream->exhausted = true;
	stream->committed++;
	pthread_cond_broadcast(&stream->turn_changed);
	pthread_mutex_unlock(&stream->commit_lock);
}

static struct sm_error *work(void *context, unsigned worker)
{
	struct stream *stream = context;
	SM_AUTO_FREE text_buffer buffer = { 0 };
	struct ticket ticket;

	while (take(stream, &buffer, &ticket)) {
		if (!ticket.error)
			ticket.error = stream->job->parse(stream->job->context, worker, &ticket.chunk);
		commit_in_turn(stream, worker, &ticket);
		if (stream->mapped.at && ticket.text.at)
			sm_mapped_release((const uint8_t *)ticket.text.at, (const uint8_t *)ticket.text.end);
	}
	return NULL;
}

struct sm_error *sm_read_chunks(struct sm_reading *reading, const struct sm_chunk_job *job, uint64_t *lines)
{
	struct stream stream = {
		.reading = reading,
		.job = job,
		.read_lock = PTHREAD_MUTEX_INITIALIZER,
		.commit_lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_changed = PTHREAD_COND_INITIALIZER,
	};
	struct sm_mapped content;

	if (sm_input_is_mappable(reading->input)) {
		SM_TRY(sm_input_map(reading->input, &content));
		stream.mapped = sm_slice_of(content.bytes, content.size);
	}
	stream.rest = sm_slice_of(stream.mapped.at, 0);

	struct sm_error *error = sm_parallel(job->workers, work, &stream);
	*lines = stream.lines;
	return error ? error : stream.error;
}
