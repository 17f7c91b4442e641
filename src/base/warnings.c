#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>

struct sm_error *sm_warn(struct sm_warnings *warnings, const char *format, ...)
{
	va_list args;
	char *text;

	SM_TRY(sm_vec_reserve(&warnings->texts, warnings->texts.count + 1));
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return sm_error_no_memory();

	SM_AUTO_FREE char *owned = text;
	sm_vec_each (known, &warnings->texts)
		if (!strcmp(*known, text))
			return NULL;
	warnings->texts.items[warnings->texts.count++] = SM_TAKE(owned);
	return NULL;
}

void sm_warnings_clear(struct sm_warnings *warnings)
{
	sm_vec_each (text, &warnings->texts)
		free(*text);
	sm_vec_clear(&warnings->texts);
	warnings->asides = 0;
}
