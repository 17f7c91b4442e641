/* The library's options, from the tuples that stackmeter/_arguments.py makes. */
#include "module.h"

int to_optional_bytes(PyObject *object, void *text)
{
	return object == Py_None || !PyBytes_AsStringAndSize(object, text, NULL);
}

int to_analysis_opts(PyObject *tuple, void *out)
{
	struct sm_analysis_opts *opts = out;

	opts->size = sizeof(*opts);
	return PyArg_ParseTuple(tuple, "O&O&O&zO&IIzzzO&zzO&", to_optional_bytes, &opts->symfs, to_optional_bytes,
				&opts->kallsyms, to_optional_bytes, &opts->build_id_dir, &opts->itrace, to_strings,
				&opts->columns, &opts->flags, &opts->threads, &opts->pid, &opts->tid, &opts->cpu,
				to_strings, &opts->comms, &opts->time, &opts->memory, to_strings, &opts->touching);
}

void free_analysis_opts(struct sm_analysis_opts *opts)
{
	free((void *)opts->columns);
	free((void *)opts->comms);
	free((void *)opts->touching);
}

int to_rows_opts(PyObject *tuple, void *out)
{
	struct sm_rows_opts *opts = out;

	opts->size = sizeof(*opts);
	return PyArg_ParseTuple(tuple, "zO&O&O&O&O&zIIzO&dO&O&", &opts->by, to_strings, &opts->formulas, to_strings,
				&opts->metrics, to_strings, &opts->metric_paths, to_strings, &opts->focus, to_strings,
				&opts->ignore, &opts->sort, &opts->top, &opts->flags, &opts->callers, to_strings,
				&opts->show, &opts->percent_limit, to_strings, &opts->hide, to_strings, &opts->only);
}

void free_rows_opts(struct sm_rows_opts *opts)
{
	free((void *)opts->formulas);
	free((void *)opts->metrics);
	free((void *)opts->metric_paths);
	free((void *)opts->focus);
	free((void *)opts->ignore);
	free((void *)opts->show);
	free((void *)opts->hide);
	free((void *)opts->only);
}
