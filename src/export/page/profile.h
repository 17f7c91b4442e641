/* A profile as one interactive page that needs no other file. */
#pragma once

#include "export/page/packer.h"

/** Packs all of it. With a view by path that is not inverted, the page's nodes are that view's rows. */
struct sm_error *sm_pack_profile(struct sm_packer *packer, struct sm_report *report);
