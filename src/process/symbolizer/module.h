/* What the symbolizer knows of each module, and how a module comes to have a warning. */
#pragma once

#include <stdatomic.h>

#include "base/lock.h"
#include "object/binary.h"
#include "object/build_id.h"
#include "object/dwarf/dwarf.h"
#include "object/jitdump.h"
#include "object/kallsyms.h"
#include "object/perf_map.h"
#include "process/symbolizer.h"

/** Why a module lacks names. It gets one warning, for the last of these that applies. */
enum sm_trouble {
	SM_TROUBLE_NONE,
	SM_TROUBLE_MISSING,   /* these share one warning */
	SM_TROUBLE_UNCHECKED, /* likewise: a file is here, but nothing shows that it is the recorded one */
	SM_TROUBLE_OTHER,     /* explained by the module's `warning` */
};

struct sm_module {
	struct sm_symbolizer *symbolizer;
	struct sm_module_id id;
	int32_t latest_pid; /* of those that mapped it, the likeliest to be still alive; under the symbolizer's lock */

	/* For sm_module_place(): a word for each function. Once this is set, the symbols may be read with no lock. */
	_Atomic uint32_t *_Atomic notes;

	pthread_mutex_t lock; /* for all below */
	bool is_loaded;
	bool has_late_symbols; /* with `only_finds_files`, read since an unwinder needed them */
	bool was_asked;	       /* for an address: only then do its troubles matter */
	enum sm_trouble trouble;
	char *warning;
	struct sm_error *failure; /* from a function that cannot return one; sm_symbolizer_warn() returns it */

	struct sm_binary binary;
	uint64_t binary_shift;	   /* kernel and its modules: an address at run time minus that in `binary` */
	struct sm_symbols *listed; /* their symbols in kallsyms, or NULL; under the lock of sm_kernel_listing */
	uint64_t listed_shift;	   /* an address at run time minus that in `listed` */
	bool has_tried_dwarf;
	struct sm_dwarf *dwarf;
	struct sm_perf_map perf_map;
	struct sm_jitdump jitdump;
	uint64_t jitdump_read_until; /* a later sample makes it worth looking for more */
	struct sm_map address_names; /* from the number of an unwind range to its function's name */
	const char *build;	     /* as in sm_resolution, once it is needed */
	struct sm_arena arena;
};

/** The kernel's list of symbols, which its modules share. */
struct sm_kernel_listing {
	pthread_mutex_t lock;
	bool is_loaded, is_running_kernel;
	struct sm_kallsyms kallsyms;
	struct sm_error *error;	     /* why it is empty, if a file was there */
	struct sm_symbols announced; /* kernel code that the recording itself names, such as BPF programs */
	bool announced_is_finished;
	struct sm_elf *core; /* the copy of its memory that `perf record --kcore` makes */
};

struct sm_jitdump_path {
	int32_t pid;
	char path[];
};

struct sm_symbolizer {
	struct sm_symbolizer_opts opts;
	const char *root;	       /* symfs, or "" */
	const char *bundle;	       /* or NULL */
	const char *recording_dir;     /* the folder that holds it, or NULL */
	sm_names caches;	       /* build-id caches, the bundle first */
	bool other_host, other_kernel; /* the recording says that it was not made on this one */
	_Atomic uint64_t snapshot_bytes;

	pthread_mutex_t lock; /* for all below but `kernel`; taken last */
	struct sm_arena arena;
	struct sm_intern keys; /* in the order of `modules` */
	SM_VEC(struct sm_module *) modules;
	struct sm_intern jitdumps; /* each a struct sm_jitdump_path */
	struct sm_map runtimes;	   /* by pid */
	struct sm_build_id kernel_id;

	struct sm_kernel_listing kernel;
};

/** Sets the module's warning, unless it has one. */
SM_PRINTF(2, 3) void sm_module_complain(struct sm_module *module, const char *format, ...);

/** Consumes @error and makes it the module's warning, but returns it if it is a lack of memory or descriptors. */
struct sm_error *sm_module_tolerate(struct sm_module *module, struct sm_error *error);

/** Whether the recording was made under the kernel that runs now, though perhaps before a reboot. */
bool sm_symbolizer_is_running_kernel(struct sm_symbolizer *symbolizer);
