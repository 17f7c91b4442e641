#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

struct sm_error {
	enum sm_error_kind kind;
	int errnum;
	char *message;
	bool is_constant; /* never freed; its address does not tell, as each of our libraries has a `no_memory` */
};

static const struct sm_error no_memory = { .kind = SM_ERROR_MEMORY,
					   .message = (char *)"out of memory",
					   .is_constant = true };

struct sm_error *sm_error_no_memory(void)
{
	return (struct sm_error *)&no_memory;
}

SM_PRINTF(4, 0)
static struct sm_error *compose(enum sm_error_kind kind, int errnum, const char *cause, const char *format,
				va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		return sm_error_no_memory();

	struct sm_error *error = calloc(1, sizeof(*error));
	if (error && asprintf(&error->message, "%s%s%s", text, cause ? ": " : "", cause ? cause : "") >= 0) {
		error->kind = kind;
		error->errnum = errnum;
	} else {
		free(error);
		error = sm_error_no_memory();
	}
	free(text);
	return error;
}

struct sm_error *sm_error_new(enum sm_error_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct sm_error *error = compose(kind, 0, NULL, format, args);
	va_end(args);
	return error;
}

struct sm_error *sm_error_system(int errnum, const char *format, ...)
{
	char space[128];
	va_list args;

	va_start(args, format);
	struct sm_error *error =
		compose(SM_ERROR_SYSTEM, errnum, strerror_r(errnum, space, sizeof(space)), format, args);
	va_end(args);
	return error;
}

struct sm_error *sm_error_prefix(struct sm_error *error, const char *format, ...)
{
	va_list args;

	if (!error)
		return NULL;
	va_start(args, format);
	struct sm_error *placed = compose(error->kind, error->errnum, error->message, format, args);
	va_end(args);
	sm_error_free(error);
	return placed;
}

struct sm_error *sm_error_reword(struct sm_error *error, const char *message)
{
	struct sm_error *reworded = sm_error_new(error->kind, "%s", message);

	if (reworded != &no_memory)
		reworded->errnum = error->errnum;
	sm_error_free(error);
	return reworded;
}

enum sm_error_kind sm_error_kind(const struct sm_error *error)
{
	return error->kind;
}

int sm_error_errno(const struct sm_error *error)
{
	return error->errnum;
}

const char *sm_error_message(const struct sm_error *error)
{
	return error->message;
}

void sm_error_free(struct sm_error *error)
{
	if (!error || error->is_constant)
		return;
	free(error->message);
	free(error);
}
