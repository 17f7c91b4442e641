/* The text of source lines. */
#pragma once

#include "analysis/annotation/annotation.h"

/** Sets the text of the lines of @body whose files can be found, and warns of the rest. @binary may be NULL. */
struct sm_error *sm_source_fill(struct sm_annotation *annotation, struct sm_body *body, const char *binary);
