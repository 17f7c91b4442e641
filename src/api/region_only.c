/*
 * Opening regions in libstackmeter-region, which needs only libc and so has no catalogue of events. For a name from the
 * catalogue it loads libstackmeter, which opens the handle instead. A handle holds all state, so either can use it.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "region/state.h"

#define WHOLE_LIBRARY "libstackmeter.so.0"

/* The copy beside this library comes first, as a program's run path does not apply to what its libraries load. */
static void *open_whole_library(void)
{
	char path[PATH_MAX];
	Dl_info self;
	const char *slash = dladdr((void *)open_whole_library, &self) ? strrchr(self.dli_fname, '/') : NULL;

	if (slash)
		snprintf(path, sizeof(path), "%.*s/" WHOLE_LIBRARY, (int)(slash - self.dli_fname), self.dli_fname);
	return dlopen(slash && !access(path, F_OK) ? path : WHOLE_LIBRARY, RTLD_NOW);
}

/* Always fails, to end the attempt without a catalogue. Sets *@context to the whole library if that can take over. */
static struct sm_error *ask_for_whole_library(void *context, const struct sm_pmu *pmu __attribute__((unused)),
					      const char *name, struct sm_buf *terms __attribute__((unused)))
{
	void *library = open_whole_library();
	const char *(*version)(void) = library ? dlsym(library, "sm_version") : NULL;

	if (version && !strcmp(version(), SM_VERSION)) /* another release may lay a handle out differently */
		*(void **)context = library;
	return sm_error_new(SM_ERROR_NOT_FOUND,
			    "'%s' is neither a generic event nor in sysfs, and a vendor's name needs " WHOLE_LIBRARY
			    " of release " SM_VERSION
			    " (%s); install that, or give an encoding such as cpu/event=0x3c/",
			    name, version ? "found another release" : dlerror());
}

struct sm_error *sm_regions_open(const struct sm_regions_opts *opts, struct sm_regions **out)
{
	void *library = NULL;
	struct sm_error *error =
		sm_regions_open_with(opts, &(struct sm_event_resolver){ ask_for_whole_library, &library }, out);
	typeof(sm_regions_open) *open_there = library ? dlsym(library, "sm_regions_open") : NULL;

	if (!open_there)
		return error;
	sm_error_free(error);
	return open_there(opts, out);
}
