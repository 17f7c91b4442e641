/* Finds the binaries that a recording names, and names addresses in them. Every function is thread-safe. */
#pragma once

#include "base/build_id.h"
#include "base/cursor.h"
#include "base/warnings.h"
#include "object/identity.h"
#include "object/location.h"
#include "object/symbols.h"
#include "process/runtime.h"

struct sm_symbolizer;
/** One binary, the kernel, a kernel module, or the generated code of one process. Lives as long as its symbolizer. */
struct sm_module;
struct sm_module_id;

/** Strings are borrowed for the symbolizer's life, and may be NULL. */
struct sm_symbolizer_opts {
	const char *symfs;
	const char *kallsyms;
	const char *build_id_dir;   /* default: perf's, ~/.debug */
	const char *recording;	    /* its path: a directory may hold kcore_dir, and binaries may be bundled with it */
	const char *arch;	    /* of the recorded machine, as uname gives it */
	const char *hostname;	    /* likewise */
	const char *kernel_release; /* likewise */
	bool monotonic_clock;	    /* times are CLOCK_MONOTONIC, as in a jitdump */
	bool inlines, lines, demangle;
	bool variables;	       /* DWARF is asked for them too */
	bool only_finds_files; /* for an unwinder: no symbols are loaded, and no server is asked */
	/** Optional, and asked first, from any thread: a descriptor of that binary that outlives the symbolizer, or -1.
	 */
	int (*lend_binary)(void *lender, const struct sm_module_id *id);
	void *lender;
};

enum sm_module_kind {
	SM_MODULE_FILE,		 /* addresses are offsets in the file; also "[vdso]" */
	SM_MODULE_JIT,		 /* anonymous memory of `pid`; addresses are those at run time */
	SM_MODULE_KERNEL,	 /* addresses are those at run time */
	SM_MODULE_KERNEL_MODULE, /* likewise */
};

/** A mapping, as the recording describes it. */
struct sm_module_id {
	enum sm_module_kind kind;
	const char *path; /* may end in " (deleted)"; for the kernel "[kernel.kallsyms]"; for JIT code NULL */
	struct sm_build_id build_id;
	int32_t pid;		      /* a process that mapped it, to look in its mount namespace */
	struct sm_file_identity file; /* for want of a build id */
	uint64_t start;		      /* where it was loaded */
	const char *anchor_symbol;    /* kernel: "_text" or "_stext", or NULL */
	uint64_t anchor_address;      /* where that symbol was during the recording */
};

/** Its strings live as long as the symbolizer. */
struct sm_resolution {
	size_t count;		     /* 0: no symbol or unwind range covers the address */
	bool is_by_address;	     /* only a range does, so the one location is named as "app+0x1a2b0" */
	const char *build;	     /* by address, or in no function of a stripped binary: what tells builds apart */
	uint64_t symbol_offset;	     /* from the start of the real function */
	uint64_t from_time, to_time; /* the times, both included, that get this answer; all, unless code was replaced */
	struct sm_location locations[SM_MAX_INLINE_DEPTH]; /* the real function, then what was inlined into it */
};

struct sm_error *sm_symbolizer_new(const struct sm_symbolizer_opts *opts, struct sm_symbolizer **out);

/** Equal binaries give one module. Cheap: nothing is opened until an address is asked for. */
struct sm_error *sm_symbolizer_module(struct sm_symbolizer *symbolizer, const struct sm_module_id *id,
				      struct sm_module **out);

/** Notes that @pid mapped the jitdump file @path, which then names the code in its SM_MODULE_JIT. */
struct sm_error *sm_symbolizer_add_jitdump(struct sm_symbolizer *symbolizer, int32_t pid, const char *path);

/** Notes that @pid mapped a part of @runtime, for advice on its generated code. */
struct sm_error *sm_symbolizer_note_runtime(struct sm_symbolizer *symbolizer, int32_t pid, enum sm_runtime runtime);
enum sm_runtime sm_symbolizer_runtime(struct sm_symbolizer *symbolizer, int32_t pid);

/** Notes kernel code that the recording itself names, such as a BPF program. It belongs to SM_MODULE_KERNEL. */
struct sm_error *sm_symbolizer_add_kernel_symbol(struct sm_symbolizer *symbolizer, uint64_t address, uint64_t size,
						 const char *name);

/** Warns, in a fixed order, of modules that were asked for and are missing, mismatched or damaged. */
struct sm_error *sm_symbolizer_warn(struct sm_symbolizer *symbolizer, struct sm_warnings *warnings);

/** Each module in turn; NULL past the last. */
struct sm_module *sm_symbolizer_module_at(struct sm_symbolizer *symbolizer, size_t index);

void sm_symbolizer_free(struct sm_symbolizer *symbolizer);
SM_DEFINE_AUTO(sm_symbolizer)

/** As recorded; for JIT code "/tmp/perf-PID.map". */
const char *sm_module_path(const struct sm_module *module);
enum sm_module_kind sm_module_kind(const struct sm_module *module);

/** Loads the module if need be; different modules load in parallel. Only a lack of memory is an error. */
struct sm_error *sm_module_resolve(struct sm_module *module, uint64_t address, uint64_t time,
				   struct sm_resolution *out);

struct sm_symbol_place {
	_Atomic uint32_t
		*note; /* a word for the caller to cache a result in, 0 at first; addresses in no function share one */
	bool has_symbol;
	uint32_t offset;
};

/**
 * Finds the symbol at @address with no lock, so that what sm_module_resolve() gave can be cached by symbol: addresses
 * with the same `note` have the same locations at all times. False if the caller has to resolve the address: before the
 * module's first sm_module_resolve(), in the kernel, with DWARF or a jitdump, and where many perf map entries overlap.
 */
bool sm_module_place(const struct sm_module *module, uint64_t address, struct sm_symbol_place *place);

/** The local file that has the module's code and passed the build id check, or NULL. */
const char *sm_module_binary(struct sm_module *module);

/** Its separate debug file, or NULL. */
const char *sm_module_debug_file(struct sm_module *module);

/** What an unwinder needs to know of a function. All of it lives as long as the symbolizer. */
struct sm_function {
	struct sm_symbol symbol;     /* in the module's addresses */
	const uint8_t *bytes;	     /* only from a jitdump */
	struct sm_cursor frames;     /* likewise: its unwind rules, if any */
	uint64_t from_time, to_time; /* the times, both included, for which this answer may be kept */
};

/** The function that holds @address at @time. A jitdump may still be growing. */
struct sm_error *sm_module_function(struct sm_module *module, uint64_t address, uint64_t time, struct sm_function *out);

/** One symbol's machine code. All of it lives as long as the symbolizer. */
struct sm_code {
	const char *name;
	uint64_t start, size; /* in the module's addresses */
	uint64_t address;     /* of the start, as objdump would show it */
	uint64_t time;	      /* one at which this code was at that address, to pass to sm_module_resolve() */
	const uint8_t *bytes; /* NULL if only the symbol is known */
	uint16_t machine;     /* as ELF numbers them */
	struct sm_build_id build_id;
};

/** The code of the function called @name that holds @address. Its `name` is NULL if there is none. */
struct sm_error *sm_module_code(struct sm_module *module, uint64_t address, const char *name, struct sm_code *code);

struct sm_binary;
struct sm_dwarf;

/** What a module's files hold. Addresses are those that the linker gave. */
struct sm_module_files {
	struct sm_binary *binary;
	struct sm_dwarf *dwarf; /* NULL if it has none, or that was not wanted */
	uint64_t address;	/* the one that was asked about; 0 if the files do not have it */
};

/** Calls @examine with the module locked, if it has files. Their damage becomes the module's warning. */
struct sm_error *sm_module_examine(struct sm_module *module, uint64_t address, bool wants_dwarf,
				   struct sm_error *(*examine)(void *context, const struct sm_module_files *files),
				   void *context);
