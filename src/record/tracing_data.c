#include "record/tracing_data.h"

#include <limits.h>
#include <stdio.h>

#include "perfdata/encode.h"

static void put_terminated(struct sm_buf *out, const char *text, size_t length)
{
	sm_buf_add(out, text, length);
	sm_buf_putc(out, 0);
}

static struct sm_error *put_file(const struct sm_kernel *kernel, const char *tracefs, const char *name,
				 const char *suffix, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) content = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/events/%s%s", tracefs, name, suffix);

	int result = kernel->read_file(path, SIZE_MAX, &content);
	if (result < 0)
		return sm_error_system(-result, "cannot read %s", path);
	sm_put64(out, content.size);
	sm_buf_add(out, sm_buf_text(&content), content.size);
	return NULL;
}

/* Some fields point to constant texts in the kernel. Without this list, they are shown as addresses. */
static void put_strings(const struct sm_kernel *kernel, const char *tracefs, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) content = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/printk_formats", tracefs);
	if (kernel->read_file(path, SIZE_MAX, &content) < 0)
		sm_buf_truncate(&content, 0);
	sm_put32(out, (uint32_t)content.size);
	sm_buf_add(out, sm_buf_text(&content), content.size);
}

struct sm_error *sm_record_tracing_data(const struct sm_kernel *kernel, const struct sm_event_list *events,
					struct sm_buf *out)
{
	static const char *const headers[] = { "header_page", "header_event" };
	static const char magic[] = "\027\010Dtracing0.6";
	uint32_t count = 0;

	sm_vec_each (spec, &events->specs)
		count += !!spec->tracepoint;

	const char *tracefs = count ? sm_tracefs(kernel) : NULL;
	if (!tracefs)
		return NULL;
	sm_buf_add(out, magic, sizeof(magic));
	sm_buf_putc(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	sm_buf_putc(out, sizeof(long));
	sm_put32(out, (uint32_t)getpagesize());
	for (size_t i = 0; i < SM_COUNT(headers); i++) {
		put_terminated(out, headers[i], strlen(headers[i]));
		SM_TRY(put_file(kernel, tracefs, headers[i], "", out));
	}
	sm_put32(out, 0); /* ftrace's own events */

	/* A system may be listed again and again, so each tracepoint gets its own. */
	sm_put32(out, count);
	sm_vec_each (spec, &events->specs) {
		if (!spec->tracepoint)
			continue;
		put_terminated(out, spec->tracepoint, strcspn(spec->tracepoint, "/"));
		sm_put32(out, 1);
		SM_TRY(put_file(kernel, tracefs, spec->tracepoint, "/format", out));
	}
	sm_put32(out, 0); /* kallsyms */
	put_strings(kernel, tracefs, out);
	sm_put64(out, 0); /* process names */
	return NULL;
}
