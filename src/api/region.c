/* Opening regions in the whole library, where counters may have the names of the vendor's files. */
#include "api/wording.h"
#include "pmu/count/host.h"
#include "region/state.h"

/* The catalogue is made only once a name needs it. */
static struct sm_error *find_in_catalog(void *context, const struct sm_pmu *pmu, const char *name, struct sm_buf *terms)
{
	struct sm_host **host = context;

	if (!*host)
		SM_TRY(sm_host_new(sm_kernel_host(), NULL, host));
	pmu = sm_pmus_find((*host)->pmus, pmu->name);
	return pmu ? (*host)->resolver.find(*host, pmu, name, terms) : NULL;
}

struct sm_error *sm_regions_open(const struct sm_regions_opts *opts, struct sm_regions **out)
{
	SM_AUTO(sm_host) *host = NULL;

	return sm_api_error(sm_regions_open_with(opts, &(struct sm_event_resolver){ find_in_catalog, &host }, out));
}
