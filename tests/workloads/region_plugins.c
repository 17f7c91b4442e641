/*
 * With -DPLUGIN, a plugin that marks regions. Otherwise a program that loads two such plugins, and lets them share the
 * handle that the first opens: region_plugins local|global FIRST SECOND
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include <stackmeter/region.h>

struct plugin {
	struct sm_error *(*open)(const struct sm_regions_opts *opts, struct sm_regions **out);
	struct sm_regions *(*begin)(struct sm_regions *regions, const char *label);
	void (*end)(struct sm_regions *regions);
	struct sm_error *(*close)(struct sm_regions *regions);
};

#ifdef PLUGIN
const struct plugin *describe(void)
{
	static const struct plugin plugin = { sm_regions_open, sm_region_begin, sm_region_end, sm_regions_close };

	return &plugin;
}
#else
static const struct plugin *load(const char *path, const char *scope)
{
	void *library = dlopen(path, RTLD_NOW | (strcmp(scope, "global") ? RTLD_LOCAL : RTLD_GLOBAL));

	if (!library)
		exit(3);
	return ((const struct plugin *(*)(void))dlsym(library, "describe"))();
}

int main(int argc __attribute__((unused)), char **argv)
{
	const struct plugin *first = load(argv[2], argv[1]), *second = load(argv[3], argv[1]);
	struct sm_regions *regions;

	if (first->open(NULL, &regions))
		return 2;
	first->begin(regions, "outer");
	second->begin(regions, "inner");
	first->end(regions);
	second->begin(regions, "next");
	second->end(regions);
	second->end(regions);
	return second->close(regions) ? 2 : 0;
}
#endif
