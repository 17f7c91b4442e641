/* Packs what the page needs to evaluate the report's metrics, and formulas that the user types. */
#pragma once

#include "export/page/packer.h"

struct sm_error *sm_pack_formulas(struct sm_json *json, const struct sm_profile *profile,
				  const struct sm_metrics *metrics);
