/* The kernel's code as it ran: the copy in a recording's kcore_dir, and the patches that the kernel made to itself. */
#pragma once

#include "base/file.h"
#include "pt/container.h"

struct sm_pt_kernel_text {
	uint64_t address, size;
	const uint8_t *bytes;
};

/** A zeroed one has no code. */
struct sm_pt_kernel {
	struct sm_mapped core;
	SM_VEC(struct sm_pt_kernel_text) texts;
	struct sm_map patched;	 /* address to byte */
	uint64_t switch_address; /* of __switch_to, or 0 */
};

/** The code as of the recording's start. A copy that is damaged or of another boot is left out, with a warning. */
struct sm_error *sm_pt_kernel_open(struct sm_pt_kernel *kernel, const char *recording,
				   const struct sm_pt_container *container, struct sm_warnings *warnings);

struct sm_error *sm_pt_kernel_patch(struct sm_pt_kernel *kernel, uint64_t address, struct sm_cursor bytes);

/** Returns how many bytes there are, up to @size. */
size_t sm_pt_kernel_read(const struct sm_pt_kernel *kernel, uint64_t address, uint8_t *bytes, size_t size);

void sm_pt_kernel_clear(struct sm_pt_kernel *kernel);
