/* stackmeter/record.h, diff.h and annotate.h. A diff or a listing is a capsule. */
#include "module.h"

#define DIFF "stackmeter.diff"
#define LISTING "stackmeter.listing"

/* Runs Python's signal handlers too, so that Ctrl-C ends the recording. What is raised stays pending. */
static bool should_stop(void *until)
{
	PyGILState_STATE state = PyGILState_Ensure();
	PyObject *answer = PyErr_CheckSignals() ? NULL : PyObject_CallNoArgs(until);
	bool stops = !answer || PyObject_IsTrue(answer);

	Py_XDECREF(answer);
	PyGILState_Release(state);
	return stops;
}

static PyObject *describe_recording(const struct sm_recording *recording)
{
	PyObject *warnings = PyList_New(0);

	for (const char *const *text = recording->warnings; *text; text++)
		append_or_clear(&warnings, text_object(*text));
	return Py_BuildValue("(iKNs)", recording->status, (unsigned long long)recording->samples, warnings,
			     recording->setup);
}

static PyObject *record(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_recording_opts opts = { .size = sizeof(opts), .until = should_stop };
	struct sm_recording *recording = NULL;
	const char *path;
	STRINGS argv = NULL;
	STRINGS events = NULL;
	STRINGS formulas = NULL;
	STRINGS metrics = NULL;
	STRINGS metric_paths = NULL;

	if (!PyArg_ParseTuple(arguments, "O&yO&O&O&O&KKzzzzzzzO&dIIIIO", to_strings, &argv, &path, to_strings, &events,
			      to_strings, &formulas, to_strings, &metrics, to_strings, &metric_paths, &opts.frequency,
			      &opts.period, &opts.sampling, &opts.call_graph, &opts.branch_filter, &opts.mmap_pages,
			      &opts.pid, &opts.tid, &opts.cpu, to_optional_bytes, &opts.cgroup, &opts.duration,
			      &opts.delay_ms, &opts.aux_sample, &opts.compression_level, &opts.flags, &opts.context))
		return NULL;
	opts.events = events;
	opts.formulas = formulas;
	opts.metrics = metrics;
	opts.metric_paths = metric_paths;

	struct sm_error *error = WITHOUT_GIL(sm_record(argv, path, &opts, &recording));
	PyObject *result = NULL;
	if (PyErr_Occurred())
		sm_error_free(error);
	else
		result = error ? raise_error(error) : describe_recording(recording);
	sm_recording_free(recording);
	return result;
}

static void free_diff(PyObject *capsule)
{
	sm_diff_free(PyCapsule_GetPointer(capsule, DIFF));
}

static PyObject *diff_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	ANALYSIS_OPTS reading = { 0 };
	ROWS_OPTS rows = { 0 };
	struct sm_diff_opts opts = { sizeof(opts), &reading, &rows };
	const struct sm_diff_gate *gate;
	struct sm_diff *diff;
	STRINGS base = NULL;
	STRINGS new = NULL;
	STRINGS fail_on = NULL;

	if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&K", to_strings, &base, to_strings, &new, to_analysis_opts, &reading,
			      to_rows_opts, &rows, to_strings, &fail_on, &opts.flags))
		return NULL;
	opts.fail_on = fail_on;

	struct sm_error *error = WITHOUT_GIL(sm_diff_open(base, new, &opts, &diff));
	if (error)
		return raise_error(error);

	PyObject *capsule = PyCapsule_New(diff, DIFF, free_diff);
	if (!capsule) {
		sm_diff_free(diff);
		return NULL;
	}

	PyObject *warnings = PyList_New(0), *gates = PyList_New(0);
	for (size_t i = 0; warnings && sm_diff_warning(diff, i); i++)
		append_or_clear(&warnings, text_object(sm_diff_warning(diff, i)));
	for (size_t i = 0; gates && (gate = sm_diff_gate(diff, i)); i++)
		append_or_clear(&gates,
				Py_BuildValue("(NszNdddddds)", text_object(gate->limit), gate->outcome, gate->reason,
					      text_object(gate->change->name), gate->change->base_mean,
					      gate->change->new_mean, gate->change->change, gate->change->low,
					      gate->change->high, gate->change->relative, gate->change->verdict));
	return Py_BuildValue("(NNNN)", capsule, warnings, gates, PyBool_FromLong(sm_diff_failed(diff)));
}

static PyObject *diff_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	const char *format, *path;
	struct sm_diff *diff;
	PyObject *capsule;

	if (!PyArg_ParseTuple(arguments, "Ozy", &capsule, &format, &path) ||
	    !(diff = PyCapsule_GetPointer(capsule, DIFF)))
		return NULL;

	struct sm_error *error = WITHOUT_GIL(sm_diff_write(diff, format, path));
	return error ? raise_error(error) : Py_NewRef(Py_None);
}

static void free_listing(PyObject *capsule)
{
	sm_listing_free(PyCapsule_GetPointer(capsule, LISTING));
}

static PyObject *listing_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	ANALYSIS_OPTS reading = { 0 };
	ROWS_OPTS rows = { 0 };
	struct sm_listing *listing;
	const char *function;
	unsigned flags;
	STRINGS paths = NULL;

	if (!PyArg_ParseTuple(arguments, "yO&O&O&I", &function, to_strings, &paths, to_analysis_opts, &reading,
			      to_rows_opts, &rows, &flags))
		return NULL;

	struct sm_listing_opts opts = { sizeof(opts),	   &reading,  rows.formulas, rows.metrics,
					rows.metric_paths, rows.show, flags };
	struct sm_error *error = WITHOUT_GIL(sm_listing_open(function, paths, &opts, &listing));
	if (error)
		return raise_error(error);

	PyObject *capsule = PyCapsule_New(listing, LISTING, free_listing);
	if (!capsule) {
		sm_listing_free(listing);
		return NULL;
	}

	PyObject *warnings = PyList_New(0);
	for (size_t i = 0; warnings && sm_listing_warning(listing, i); i++)
		append_or_clear(&warnings, text_object(sm_listing_warning(listing, i)));
	return Py_BuildValue("(NN)", capsule, warnings);
}

static PyObject *listing_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	const char *format, *path;
	struct sm_listing *listing;
	PyObject *capsule;

	if (!PyArg_ParseTuple(arguments, "Ozy", &capsule, &format, &path) ||
	    !(listing = PyCapsule_GetPointer(capsule, LISTING)))
		return NULL;

	struct sm_error *error = WITHOUT_GIL(sm_listing_write(listing, format, path));
	return error ? raise_error(error) : Py_NewRef(Py_None);
}

int add_jobs(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "record", record, METH_VARARGS },
		{ "diff_open", diff_open, METH_VARARGS },
		{ "diff_write", diff_write, METH_VARARGS },
		{ "listing_open", listing_open, METH_VARARGS },
		{ "listing_write", listing_write, METH_VARARGS },
		{ 0 },
	};

	return PyModule_AddFunctions(module, functions);
}
