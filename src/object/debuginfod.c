#include "object/debuginfod.h"

#include <dlfcn.h>

#include "object/build_id.h"

/* An id of length 0 is hexadecimal text. */
typedef int find_file(void *client, const char *id, int length, char **path);
typedef int find_source(void *client, const char *id, int length, const char *source, char **path);

/* Loaded on demand, as libdw does: linking it would make every start pay for libcurl and TLS. */
char *sm_debuginfod_fetch(enum sm_debuginfod_kind kind, const struct sm_build_id *id, const char *source)
{
	static const char *const finders[] = { "debuginfod_find_executable", "debuginfod_find_debuginfo",
					       "debuginfod_find_source" };
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library = urls && *urls && id->size ? dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE) : NULL;
	char text[SM_BUILD_ID_TEXT], *path = NULL;

	if (!library)
		return NULL;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *find = dlsym(library, finders[kind]);
	void *client = begin && end && find ? begin() : NULL;
	if (client) {
		sm_build_id_text(id, text);

		SM_AUTO_CLOSE int fd = source ? ((find_source *)find)(client, text, 0, source, &path)
					      : ((find_file *)find)(client, text, 0, &path);
		if (fd < 0)
			path = NULL;
		end(client);
	}
	dlclose(library);
	return path;
}
