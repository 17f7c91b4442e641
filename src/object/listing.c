#include "object/listing.h"

#include "base/text.h"

char *sm_listing_start(struct sm_buf *text)
{
	/* Among lines that end in LF, a CR may be part of a name. */
	if (text->size && !memchr(text->data, '\n', text->size - 1))
		for (size_t i = 0; i < text->size; i++)
			if (text->data[i] == '\r' && text->data[i + 1] != '\n')
				text->data[i] = '\n';
	return sm_starts_with(sm_buf_text(text), "\xef\xbb\xbf") ? text->data + 3 : text->data;
}

char *sm_listing_line(const struct sm_buf *text, char **at, size_t *length)
{
	char *line = *at;

	if (!line || line >= text->data + text->size)
		return NULL;

	char *end = memchr(line, '\n', (size_t)(text->data + text->size - line)) ?: text->data + text->size;
	*at = end + 1;
	while (end > line && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = 0;
	*length = (size_t)(end - line);
	return line;
}

static char *skip_blanks(char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

bool sm_listing_hex(char **at, uint64_t *value)
{
	/* Each digit's value plus one. A table, because branches on random digits are mispredicted. */
	static const uint8_t digits[256] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
	};
	char *first = skip_blanks(*at);
	uint64_t number = 0;

	if (first[0] == '0' && (first[1] | 0x20) == 'x')
		first += 2;

	char *next = first;
	for (; digits[(uint8_t)*next]; next++)
		number = number << 4 | (digits[(uint8_t)*next] - 1U);
	*at = skip_blanks(next);
	*value = number;
	return next > first && next - first <= 16 && *at > next;
}
