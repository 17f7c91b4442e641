#include "pt/trace.h"

#include "pt/itrace.h"

struct sm_error *sm_trace_open(struct sm_perf_file *file, const struct sm_machine *machine,
			       const struct sm_trace_opts *opts, struct sm_warnings *warnings, struct sm_trace **out)
{
	struct sm_itrace itrace;

	(void)file, (void)machine, (void)warnings;
	*out = NULL;
	return sm_itrace_parse(opts->itrace ? opts->itrace : "", &itrace);
}

struct sm_error *sm_trace_feed(struct sm_trace *trace, const struct sm_perf_record *record,
			       const struct sm_perf_stamp *stamp, const struct sm_perf_sample *sample,
			       struct sm_trace_sink sink)
{
	(void)trace, (void)record, (void)stamp;
	return sample ? sink.emit(sink.context, sample) : NULL;
}

struct sm_error *sm_trace_finish(struct sm_trace *trace, struct sm_trace_sink sink)
{
	(void)trace, (void)sink;
	return NULL;
}

void sm_trace_free(struct sm_trace *trace)
{
	free(trace);
}
