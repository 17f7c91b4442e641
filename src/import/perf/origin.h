/* What a perf.data says about the machine and the command. */
#pragma once

#include "model/profile.h"
#include "perfdata/file.h"

struct sm_error *sm_origin_read(const struct sm_perf_file *file, struct sm_profile *profile);
