// Regions from C++: an exception ends them, and arguments may be temporaries. The argument is the directory.
#include <stdexcept>
#include <string>

#include <stackmeter/region.h>

static void fail(sm_regions *regions, int attempt)
{
	SM_REGION_WITH(regions, "fail", ("a rather long attempt " + std::to_string(attempt)).c_str());
	throw std::runtime_error("failed");
}

int main(int, char **argv)
{
	sm_regions_opts opts = { sizeof(opts), argv[1], "wall-time", "named", 0 };
	sm_regions *regions;

	if (sm_regions_open(&opts, &regions))
		return 2;
	for (int attempt = 0; attempt < 2; attempt++) {
		SM_REGION(regions, "try");
		try {
			fail(regions, attempt);
		} catch (const std::exception &) {
			SM_REGION(regions, "recover");
		}
	}
	return sm_regions_close(regions) ? 2 : 0;
}
