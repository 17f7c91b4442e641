/*
 * Words tracepoints' hits with libtraceevent. It crashes on damaged formats, and even with some of the kernel's own on
 * odd data, so it runs in a child process, on copies of a batch of hits.
 */
#pragma once

#include "base/buf.h"
#include "base/warnings.h"
#include "tracepoints/hits.h"

/** Appends each hit's text and a NUL to @texts, and forgets the hits. */
struct sm_error *cli_hits_word(struct cli_hits *hits, struct sm_buf *texts, struct sm_warnings *warnings);
