/*
 * Recording a command, a process or the system into a perf.data. Options are as in analysis.h.
 *
 * The caller's signal handlers, signal mask, limits and standard streams stay as they are. The command is a child of
 * the caller, and starts with no signal blocked and with the default handling of SIGPIPE and SIGXFSZ.
 */
#ifndef STACKMETER_RECORD_H
#define STACKMETER_RECORD_H

#include <stackmeter/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

enum sm_recording_flag {
	SM_RECORDING_ALL_CPUS = 1,	     /**< The whole system. */
	SM_RECORDING_NO_INHERIT = 2,	     /**< Leave out new threads and children. */
	SM_RECORDING_ALL_USER = 4,	     /**< Leave out the kernel. */
	SM_RECORDING_SNAPSHOT = 8,	     /**< Of a processor trace, keep only what is newest at the end. */
	SM_RECORDING_KCORE = 16,	     /**< Write a directory that also holds the kernel's code. */
	SM_RECORDING_NO_BUILD_ID_CACHE = 32, /**< Copy no binaries to ~/.debug. */
	SM_RECORDING_BUNDLE = 64,	     /**< Copy the binaries beside the recording. */
	SM_RECORDING_DISCARD_OUTPUT = 128,   /**< The command's standard input and output are /dev/null. */
	SM_RECORDING_NO_RUNTIME_SETUP = 256, /**< Do not switch on the perf maps of node, Java, .NET and Python. */
	SM_RECORDING_OFF_CPU = 512,	     /**< Record waiting even though `events` are named. */
	SM_RECORDING_NO_OFF_CPU = 1024,	     /**< Do not record waiting. */
	SM_RECORDING_MEMORY = 2048,	     /**< Sample loads and stores with their data, as `--mem` does. */
};

/** Named after the options of `stackmeter record`, and text is as they take it. */
struct sm_recording_opts {
	size_t size;
	const char *const *events; /**< In perf's syntax. By default those for IPC and miss rates. */
	const char *const *formulas, *const *metrics, *const *metric_paths; /**< What these need is recorded too. */
	uint64_t frequency;	   /**< Samples a second of each event; UINT64_MAX is the kernel's limit. */
	uint64_t period;	   /**< Sample every Nth event instead. */
	const char *sampling;	   /**< "auto", "independent" or "leader". */
	const char *call_graph;	   /**< "auto[,BYTES]", "fp[,DEPTH]", "dwarf[,BYTES]", "lbr" or "none". */
	const char *branch_filter; /**< Record branches too, such as "any" or "any_call,u". */
	const char *mmap_pages;	   /**< Each CPU's buffer, in pages or as in "8M"; after a comma, that of a trace. */
	const char *pid, *tid;	  /**< What runs already, such as "812,813" or "nginx". A command only sets how long. */
	const char *cpu, *cgroup; /**< All that runs there. */
	double duration;	  /**< Seconds, after which the command is ended. */
	uint32_t delay_ms;
	uint32_t aux_sample;	    /**< Bytes of a processor trace to put into each sample. */
	uint32_t compression_level; /**< zstd's. */
	uint32_t flags;		    /**< enum sm_recording_flag */
	/** Asked at least ten times a second. Once it says true, the recording ends whole and the command gets SIGTERM.
	 */
	bool (*until)(void *context);
	void *context;
};

/** How a recording went. */
struct sm_recording {
	/** The command's exit status, or 128 + N after signal N; -1 if the caller reaped it or ignores SIGCHLD. */
	int status;
	uint64_t samples, bytes;
	const char *const *warnings; /**< Fallbacks, and what was lost. */
	const char *setup;	     /**< A line on the runtimes whose perf maps were switched on, or "". */
};

/**
 * Records until @argv ends, or without one until the target does. An existing @path is kept as PATH.old. A command that
 * cannot be started is an error; one that fails is not. @opts may be NULL.
 */
SM_API struct sm_error *sm_record(const char *const *argv, const char *path, const struct sm_recording_opts *opts,
				  struct sm_recording **out);

/** Accepts NULL. The file stays. */
SM_API void sm_recording_free(struct sm_recording *recording);

#ifdef __cplusplus
}
#endif
#endif
