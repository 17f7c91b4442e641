/* Writes the fields of a tracepoint's hit by their types alone, without its print format. */
#pragma once

#include "base/json.h"
#include "model/sample.h"

/** The object "fields". One that lies outside the hit's data is null. */
void sm_fields_json(struct sm_json *json, const struct sm_sample *sample);

/** As name=value, with the values as in JSON. */
void sm_fields_text(struct sm_buf *out, const struct sm_sample *sample);
