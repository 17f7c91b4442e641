#include "brief.h"

#include "base/text.h"
#include "terminal.h"

enum { MOST_WARNINGS = 3 };

void cli_held_print(struct cli_held *held)
{
	cli_print_warnings(&held->fallbacks);
	cli_print_warnings(&held->troubles);
	sm_warnings_clear(&held->fallbacks);
	sm_warnings_clear(&held->troubles);
}

struct sm_error *cli_brief_warnings(struct cli_held *held, const struct sm_warnings *of_report, unsigned width,
				    struct sm_warnings *brief, unsigned *lines)
{
	SM_AUTO_FREE sm_names texts = { 0 };
	SM_SCOPED(sm_buf) fallbacks = { 0 };
	SM_SCOPED(sm_buf) text = { 0 };

	sm_vec_each (trouble, &held->troubles.texts)
		SM_TRY(sm_vec_push(&texts, *trouble));
	for (size_t i = 0; i < of_report->texts.count; i++)
		if (!sm_warning_is_aside(of_report, i))
			SM_TRY(sm_vec_push(&texts, of_report->texts.items[i]));
	sm_vec_each (fallback, &held->fallbacks.texts)
		sm_buf_printf(&fallbacks, "%s%s", fallbacks.size ? ". Also, " : "", *fallback);
	if (fallbacks.size)
		SM_TRY(sm_vec_push(&texts, fallbacks.data));
	*lines = 0;
	for (size_t i = 0; i < SM_MIN(texts.count, MOST_WARNINGS); i++) {
		sm_buf_truncate(&text, 0);
		sm_buf_puts(&text, texts.items[i]);
		if (i + 1 == MOST_WARNINGS && texts.count > MOST_WARNINGS)
			sm_buf_printf(&text, " (%zu more: --verbose)", texts.count - MOST_WARNINGS);
		SM_TRY(sm_buf_check(&text) ?: sm_warn(brief, "%s", text.data));
		*lines += (unsigned)((strlen("stackmeter: warning: ") + sm_text_width(text.data) + width - 1) / width);
	}
	sm_warnings_clear(&held->fallbacks);
	sm_warnings_clear(&held->troubles);
	return NULL;
}
