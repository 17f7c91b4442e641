/* Gives each frame, or each task, the label that a view shows it under. */
#pragma once

#include "analysis/view.h"

struct sm_labelling {
	uint32_t *of_frame;  /* SM_NONE for a frame that the view passes over */
	uint32_t *of_task;   /* NULL unless rows are threads, processes or CPUs */
	uint32_t *of_group;  /* NULL unless the options have groups */
	uint32_t of_nothing; /* for a stack with no frame left */
};

/** Also fills `view->labels`. */
struct sm_error *sm_labelling_make(struct sm_view *view, const struct sm_view_opts *opts,
				   struct sm_labelling *labelling);

void sm_labelling_clear(struct sm_labelling *labelling);
