/* stackmeter/samples.h. */
#include "module.h"

#define SAMPLES "stackmeter.samples"

enum { RECENT_STACKS = 4096 };

static void free_samples(PyObject *capsule)
{
	struct sm_samples *samples = PyCapsule_GetPointer(capsule, SAMPLES);
	/* The reader may be waiting for a pipe that another Python thread writes to. */
	PyThreadState *state = PyEval_SaveThread();

	sm_samples_free(samples);
	PyEval_RestoreThread(state);
}

static PyObject *samples_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	ANALYSIS_OPTS opts = { 0 };
	struct sm_samples *samples;
	const char *path;

	if (!PyArg_ParseTuple(arguments, "yO&", &path, to_analysis_opts, &opts))
		return NULL;

	struct sm_error *error = WITHOUT_GIL(sm_samples_open(path, &opts, &samples));
	if (error)
		return raise_error(error);

	PyObject *capsule = PyCapsule_New(samples, SAMPLES, free_samples);
	if (!capsule)
		sm_samples_free(samples);
	return capsule;
}

static bool add_new_names(PyObject *list, struct sm_sample_names names)
{
	for (size_t i = (size_t)PyList_Size(list); i < names.count; i++) {
		PyObject *name = text_object(names.texts[i]);
		bool failed = !name || PyList_Append(list, name);

		Py_XDECREF(name);
		if (failed)
			return false;
	}
	return true;
}

static PyObject *stack_tuple(const int32_t *frames, int32_t depth, PyObject *const *names)
{
	PyObject *tuple = PyTuple_New(depth);

	for (int32_t i = 0; tuple && i < depth; i++)
		PyTuple_SetItem(tuple, i, Py_NewRef(names[frames[i]]));
	/* Strings form no cycles, and the collector would take longer to find that out than we take to make them. */
	if (tuple && depth)
		PyObject_GC_UnTrack(tuple);
	return tuple;
}

/* Whole stacks repeat, so a sample shares the tuple of a recent one with the same stack. */
static PyObject *stack_list(const struct sm_sample_batch *batch, PyObject *name_list)
{
	PyObject **names = calloc(batch->frame_names.count + 1, sizeof(PyObject *));
	PyObject *list = names ? PyList_New((Py_ssize_t)batch->count) : PyErr_NoMemory();
	uint32_t recent[RECENT_STACKS] = { 0 };

	for (size_t i = 0; list && i < batch->frame_names.count; i++)
		names[i] = PyList_GetItem(name_list, (Py_ssize_t)i);
	for (uint32_t row = 0; list && row < batch->count; row++) {
		const int32_t *frames = batch->frames + batch->stacks[row];
		int32_t depth = batch->stacks[row + 1] - batch->stacks[row];
		uint32_t hash = 0;

		for (int32_t i = 0; i < depth; i++)
			hash += (uint32_t)frames[i] * (2 * (uint32_t)i + 1);

		uint32_t *slot = &recent[(hash * 0x9e3779b1U >> 16) % RECENT_STACKS], other = *slot;
		bool repeats = row && batch->stacks[other + 1] - batch->stacks[other] == depth &&
			       !memcmp(frames, batch->frames + batch->stacks[other], (size_t)depth * sizeof(*frames));
		PyObject *tuple = repeats ? Py_NewRef(PyList_GetItem(list, other)) : stack_tuple(frames, depth, names);
		*slot = row;
		if (!tuple || PyList_SetItem(list, row, tuple))
			Py_CLEAR(list);
	}
	free((void *)names);
	return list;
}

#define COPY(items, count) PyBytes_FromStringAndSize((const char *)(items), (Py_ssize_t)((count) * sizeof(*(items))))

static PyObject *samples_next(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	PyObject *capsule, *events, *comms, *frames;
	const struct sm_sample_batch *batch;
	struct sm_samples *samples;
	int as_tuples;

	if (!PyArg_ParseTuple(arguments, "OO!O!O!p", &capsule, &PyList_Type, &events, &PyList_Type, &comms,
			      &PyList_Type, &frames, &as_tuples) ||
	    !(samples = PyCapsule_GetPointer(capsule, SAMPLES)))
		return NULL;

	struct sm_error *error = WITHOUT_GIL(sm_samples_next(samples, &batch));
	if (error)
		return raise_error(error);
	if (!batch)
		Py_RETURN_NONE;
	if (!add_new_names(events, batch->event_names) || !add_new_names(comms, batch->comm_names) ||
	    !add_new_names(frames, batch->frame_names))
		return NULL;

	size_t count = batch->count;
	PyObject *stacks = as_tuples ? stack_list(batch, frames)
				     : Py_BuildValue("NN", COPY(batch->stacks, count + 1),
						     COPY(batch->frames, (size_t)batch->stacks[count]));
	return stacks ? Py_BuildValue("(NNNNNNN)N", COPY(batch->times, count), COPY(batch->pids, count),
				      COPY(batch->tids, count), COPY(batch->cpus, count), COPY(batch->comms, count),
				      COPY(batch->events, count), COPY(batch->periods, count), stacks)
		      : NULL;
}

static PyObject *samples_warnings(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct sm_samples *samples = PyCapsule_GetPointer(capsule, SAMPLES);
	PyObject *list = samples ? PyList_New(0) : NULL;

	for (size_t i = 0; list && sm_samples_warning(samples, i); i++)
		append_or_clear(&list, text_object(sm_samples_warning(samples, i)));
	return list;
}

int add_samples(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "samples_open", samples_open, METH_VARARGS },
		{ "samples_next", samples_next, METH_VARARGS },
		{ "samples_warnings", samples_warnings, METH_O },
		{ 0 },
	};

	return PyModule_AddFunctions(module, functions);
}
