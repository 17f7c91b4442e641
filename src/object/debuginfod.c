#include "object/debuginfod.h"

#include <dlfcn.h>

#include "object/build_id.h"

/* An id of length 0 is hexadecimal text. */
typedef int find_file(void *client, const char *id, int length, char **path);
typedef int find_source(void *client, const char *id, int length, const char *source, char **path);

/* Loaded on demand, as libdw does: linking it would make every start pay for libcurl and TLS. */
static char *fetch(const char *function, const struct sm_build_id *id, const char *source)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library = urls && *urls && id->size ? dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE) : NULL;
	char text[SM_BUILD_ID_TEXT], *path = NULL;

	if (!library)
		return NULL;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *find = dlsym(library, function);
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

char *sm_debuginfod_binary(const struct sm_build_id *id)
{
	return fetch("debuginfod_find_executable", id, NULL);
}

char *sm_debuginfod_debug_file(const struct sm_build_id *id)
{
	return fetch("debuginfod_find_debuginfo", id, NULL);
}

char *sm_debuginfod_source(const struct sm_build_id *id, const char *path)
{
	return fetch("debuginfod_find_source", id, path);
}
