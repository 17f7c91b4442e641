/* What to record, and how. Zero is the default of everything, and everything is borrowed. */
#pragma once

#include "base/vec.h"

enum sm_sampling { SM_SAMPLING_AUTO, SM_SAMPLING_INDEPENDENT, SM_SAMPLING_LEADER };

/** By default waiting is recorded unless events are named, or memory is sampled. */
enum sm_off_cpu { SM_OFF_CPU_DEFAULT, SM_OFF_CPU_ON, SM_OFF_CPU_OFF, SM_OFF_CPU_IF_POSSIBLE };

enum sm_call_graph { SM_CALL_GRAPH_AUTO, SM_CALL_GRAPH_FP, SM_CALL_GRAPH_DWARF, SM_CALL_GRAPH_LBR, SM_CALL_GRAPH_NONE };

enum { SM_LARGEST_STACK_COPY = 65528 };
enum { SM_USUAL_AUX_SAMPLE = 4 << 10, SM_LARGEST_AUX_SAMPLE = 60 << 10 };

struct sm_stack_opts {
	enum sm_call_graph kind;
	uint32_t size; /* Auto and DWARF: bytes to copy. Frame pointers: most frames. */
	bool is_given; /* and not just the default */
};

struct sm_record_opts {
	sm_names events; /* in perf's syntax */
	enum sm_sampling sampling;
	uint64_t frequency; /* samples a second, of each event in each running thread; UINT64_MAX: the kernel's limit */
	uint64_t period;    /* a fixed one instead */
	struct sm_stack_opts stacks;
	uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_* */
	enum sm_off_cpu off_cpu;
	bool memory;   /* sample loads and stores with their addresses, in the best way that the machine has */
	bool is_light; /* it runs for long, and is watched live: cost counts for more than precision */
	bool user_only;
	uint64_t buffer_size;	  /* bytes for each CPU */
	uint64_t aux_size;	  /* likewise, for a hardware trace */
	uint64_t aux_sample_size; /* bytes of it to put into each sample, instead of keeping it all */
	bool snapshot;		  /* keep only the newest, whenever asked to */
	bool snapshot_at_end;
	uint64_t snapshot_size; /* bytes for each CPU; 0: all that its buffer holds */
	bool kcore;		/* the recording is a directory, with a copy of the kernel's code */
	int zstd_level;
	bool no_cache;	       /* leave the build-id cache alone */
	bool is_temporary;     /* it is read at once and removed, so only deleted binaries need caching */
	bool is_reported;      /* a report follows, and will say what the recording lacks */
	bool bundle;	       /* put the binaries beside the recording */
	sm_names command_line; /* to store in the recording; by default that of this process */
};

/** Parses "auto", "auto,BYTES", "fp", "fp,DEPTH", "dwarf", "dwarf,BYTES", "lbr" or "none". */
struct sm_error *sm_stack_opts_parse(const char *text, struct sm_stack_opts *stacks);

/** Parses perf's branch filters, such as "any_call,u", into PERF_SAMPLE_BRANCH_* bits. */
struct sm_error *sm_branch_filter_parse(const char *text, uint64_t *filter);
