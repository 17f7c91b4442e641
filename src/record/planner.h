/* Turns what the user asked for into events that this kernel will accept. */
#pragma once

#include "record/plan.h"

/** Clear @plan even if this fails. */
struct sm_error *sm_record_plan_make(const struct sm_record_request *request, struct sm_record_plan *plan);
void sm_record_plan_clear(struct sm_record_plan *plan);
