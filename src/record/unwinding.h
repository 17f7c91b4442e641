/*
 * Unwinds samples between the rings and the file. It has threads of its own, so that the rings are emptied in time
 * whatever it waits for. All calls come from the recorder's thread.
 */
#pragma once

#include "perfdata/header.h"
#include "record/binaries.h"

struct sm_unwinding;

/** @header describes the records as they come from the rings. It and @binaries outlive the result. */
struct sm_error *sm_unwinding_new(const struct sm_perf_header *header, const char *arch, struct sm_binaries *binaries,
				  struct sm_unwinding **out);

/** Takes over @records, which it leaves empty. */
struct sm_error *sm_unwinding_add(struct sm_unwinding *unwinding, struct sm_buf *records);

/** Sets it to work on the records up to @complete_until, which need no record that is still to come. */
void sm_unwinding_advance(struct sm_unwinding *unwinding, uint64_t complete_until);

/** The bytes of records that are not finished. */
size_t sm_unwinding_backlog(struct sm_unwinding *unwinding);

/**
 * Replaces @records by those that are finished, in time order. With @waits, these are all that were complete. None that
 * is still to come is earlier than *@until.
 */
struct sm_error *sm_unwinding_collect(struct sm_unwinding *unwinding, bool waits, struct sm_buf *records,
				      uint64_t *until);

/** Says if it could not keep up. Call it after the last sm_unwinding_collect(). */
struct sm_error *sm_unwinding_warn(const struct sm_unwinding *unwinding, struct sm_warnings *notes);

void sm_unwinding_free(struct sm_unwinding *unwinding);
SM_DEFINE_AUTO(sm_unwinding)
