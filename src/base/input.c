#include "base/input.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/cursor.h"

struct sm_input_state {
	int fd;
	bool mappable, at_end, inside_frame;
	uint8_t stored[SM_INPUT_HEAD];
	ZSTD_inBuffer pending; /* the part of `stored` that is not consumed yet */
	ZSTD_DCtx *zstd;
	z_stream gzip;
	bool is_gzip;
	uint64_t expanded;
	uint8_t head[SM_INPUT_HEAD];
	size_t head_given;
	struct sm_mapped mapped;
};

struct sm_error *sm_expansion_check(const char *name, uint64_t stored, uint64_t expanded)
{
	if (expanded <= SM_EXPANSION_FREE + stored * SM_EXPANSION_RATIO)
		return NULL;
	return sm_error_new(SM_ERROR_LIMIT,
			    "%s: by byte %" PRIu64
			    " the compressed data has expanded more than %d times, which is the limit",
			    name, stored, SM_EXPANSION_RATIO);
}

static struct sm_error *read_stored(struct sm_input *input, uint8_t *into, size_t size, size_t *got)
{
	struct sm_input_state *state = input->state;

	for (*got = 0; *got < size && !state->at_end;) {
		ssize_t part = sm_file_read_some(state->fd, into + *got, size - *got);

		if (part < 0)
			return sm_error_system(errno, "%s: byte %" PRIu64, input->name, input->stored_read);
		state->at_end = !part;
		*got += (size_t)part;
		input->stored_read += (uint64_t)part;
	}
	return NULL;
}

static struct sm_error *refill(struct sm_input *input)
{
	struct sm_input_state *state = input->state;

	state->pending = (ZSTD_inBuffer){ .src = state->stored };
	return read_stored(input, state->stored, sizeof(state->stored), &state->pending.size);
}

/* How many stored bytes the decompressor has taken. */
static uint64_t place_of(const struct sm_input *input)
{
	return input->stored_read - (input->state->pending.size - input->state->pending.pos);
}

static struct sm_error *damaged(const struct sm_input *input, const char *cause)
{
	return sm_error_new(SM_ERROR_FORMAT, "%s: compressed data is damaged near byte %" PRIu64 ": %s", input->name,
			    place_of(input), cause);
}

static struct sm_error *gunzip(struct sm_input *input, ZSTD_outBuffer *out)
{
	struct sm_input_state *state = input->state;
	z_stream *z = &state->gzip;

	z->next_in = state->stored + state->pending.pos;
	z->avail_in = (uInt)(state->pending.size - state->pending.pos);
	z->next_out = (uint8_t *)out->dst + out->pos;
	z->avail_out = (uInt)SM_MIN(out->size - out->pos, INT32_MAX);

	int status = inflate(z, Z_NO_FLUSH);
	state->pending.pos = (size_t)(z->next_in - state->stored);
	out->pos = (size_t)(z->next_out - (uint8_t *)out->dst);
	SM_TRY_ALLOC(status != Z_MEM_ERROR);
	if (status == Z_STREAM_END)
		inflateReset(z);
	else if (status != Z_OK && status != Z_BUF_ERROR)
		return damaged(input, z->msg ? z->msg : zError(status));
	state->inside_frame = z->total_in > 0;
	return NULL;
}

static struct sm_error *unzstd(struct sm_input *input, ZSTD_outBuffer *out)
{
	struct sm_input_state *state = input->state;

	if (!state->inside_frame && state->pending.pos == state->pending.size)
		return NULL;

	size_t status = ZSTD_decompressStream(state->zstd, out, &state->pending);
	state->inside_frame = status != 0;
	SM_TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
	if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
		return sm_error_new(SM_ERROR_LIMIT,
				    "%s: near byte %" PRIu64
				    " zstd needs a window of over 128 MiB, which is the limit; "
				    "pipe it through 'zstd -dc --long=31'",
				    input->name, place_of(input));
	return ZSTD_isError(status) ? damaged(input, ZSTD_getErrorName(status)) : NULL;
}

static struct sm_error *expand(struct sm_input *input, void *into, size_t size, size_t *got)
{
	struct sm_input_state *state = input->state;
	ZSTD_outBuffer out = { .dst = into, .size = size };

	while (out.pos < size) {
		if (state->pending.pos == state->pending.size)
			SM_TRY(refill(input));

		size_t before = out.pos;
		SM_TRY(state->is_gzip ? gunzip(input, &out) : unzstd(input, &out));
		state->expanded += out.pos - before;
		SM_TRY(sm_expansion_check(input->name, place_of(input), state->expanded));
		if (!state->pending.size && out.pos == before)
			break;
	}
	*got = out.pos;
	return NULL;
}

static bool is_compressed(const struct sm_input_state *state)
{
	return state->is_gzip || state->zstd;
}

/* pzstd, for one, starts with a frame that is to be skipped. */
static bool starts_zstd(const uint8_t *bytes)
{
	uint32_t magic = le32toh(sm_load32(bytes));

	return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static struct sm_error *read_head(struct sm_input *input)
{
	struct sm_input_state *state = input->state;

	SM_TRY(refill(input));
	if (state->pending.size >= 4 && starts_zstd(state->stored)) {
		SM_TRY_ALLOC(state->zstd = ZSTD_createDCtx());
	} else if (state->pending.size >= 3 && !memcmp(state->stored, "\x1f\x8b\x08", 3)) {
		SM_TRY_ALLOC(inflateInit2(&state->gzip, MAX_WBITS + 16) == Z_OK);
		state->is_gzip = true;
	} else {
		input->head = state->stored;
		input->head_size = state->pending.size;
		return NULL;
	}
	state->mappable = false;
	input->head = state->head;
	return expand(input, state->head, sizeof(state->head), &input->head_size);
}

struct sm_error *sm_input_open(const char *path, struct sm_input **out)
{
	SM_AUTO(sm_input) *input = calloc(1, sizeof(*input));
	bool is_stdin = !strcmp(path, "-");
	struct stat status;

	SM_TRY_ALLOC(input);
	SM_TRY_ALLOC(input->state = calloc(1, sizeof(*input->state)));

	struct sm_input_state *state = input->state;
	input->path = path;
	input->name = is_stdin ? "standard input" : path;
	input->head = state->stored;
	state->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (state->fd < 0 || fstat(state->fd, &status))
		return sm_error_system(errno, "%s", input->name);
	input->is_directory = S_ISDIR(status.st_mode);
	if (S_ISREG(status.st_mode)) {
		input->stored_size = (uint64_t)status.st_size;
		state->mappable = status.st_size && lseek(state->fd, 0, SEEK_CUR) == 0;
	}
	if (!input->is_directory)
		SM_TRY(read_head(input));
	*out = SM_TAKE(input);
	return NULL;
}

struct sm_error *sm_input_read(struct sm_input *input, void *into, size_t size, size_t *got)
{
	struct sm_input_state *state = input->state;
	size_t from_head = SM_MIN(size, input->head_size - state->head_given), more = 0;
	uint8_t *rest = (uint8_t *)into + from_head;

	memcpy(into, input->head + state->head_given, from_head);
	state->head_given += from_head;
	SM_TRY(is_compressed(state) ? expand(input, rest, size - from_head, &more)
				    : read_stored(input, rest, size - from_head, &more));
	*got = from_head + more;
	return NULL;
}

bool sm_input_is_mappable(const struct sm_input *input)
{
	return input->state->mappable;
}

static struct sm_error *spool(struct sm_input *input, size_t longest_line)
{
	SM_AUTO_FREE uint8_t *chunk = malloc(SM_INPUT_HEAD);
	SM_AUTO_CLOSE int fd = -1;
	size_t got = 0, size = 0, line_start = 0;

	SM_TRY_ALLOC(chunk);
	SM_TRY(sm_file_temporary(&fd));
	do {
		SM_TRY(sm_input_read(input, chunk, SM_INPUT_HEAD, &got));
		SM_TRY(sm_error_prefix(sm_file_write_all(fd, "a temporary copy (TMPDIR says where)", chunk, got), "%s",
				       input->name));

		const uint8_t *line_end = memrchr(chunk, '\n', got);
		line_start = line_end ? size + (size_t)(line_end + 1 - chunk) : line_start;
		size += got;
		if (size - line_start > longest_line)
			return sm_error_new(SM_ERROR_LIMIT,
					    "%s: the line at byte %zu is longer than %zu MiB, which is the limit",
					    input->name, line_start, longest_line >> 20);
	} while (got);
	return sm_file_map_fd(fd, input->name, &input->state->mapped);
}

struct sm_error *sm_input_map_lines(struct sm_input *input, size_t longest, struct sm_mapped *content)
{
	struct sm_input_state *state = input->state;

	if (!state->mapped.bytes)
		SM_TRY(state->mappable ? sm_file_map_fd(state->fd, input->name, &state->mapped)
				       : spool(input, longest));
	*content = state->mapped;
	return NULL;
}

struct sm_error *sm_input_map(struct sm_input *input, struct sm_mapped *content)
{
	return sm_input_map_lines(input, SIZE_MAX, content);
}

void sm_input_copy(const struct sm_input *input, const uint8_t *from, size_t size, void *into)
{
	const struct sm_input_state *state = input->state;
	size_t offset = (uintptr_t)from - (uintptr_t)state->mapped.bytes;

	if (!state->mappable || offset >= state->mapped.size ||
	    pread(state->fd, into, size, (off_t)offset) != (ssize_t)size)
		memcpy(into, from, size);
}

bool sm_input_was_cut(const struct sm_input *input)
{
	return input->state->at_end && input->state->inside_frame;
}

void sm_input_free(struct sm_input *input)
{
	if (input && input->state) {
		sm_close_at(&input->state->fd);
		sm_mapped_clear(&input->state->mapped);
		ZSTD_freeDCtx(input->state->zstd);
		if (input->state->is_gzip)
			inflateEnd(&input->state->gzip);
		free(input->state);
	}
	free(input);
}
