/* stackmeter/analysis.h. Handles are capsules; one of rows keeps its analysis alive. */
#include "module.h"

#define ANALYSIS "stackmeter.analysis"
#define ROWS "stackmeter.rows"

static void free_analysis(PyObject *capsule)
{
	sm_analysis_free(PyCapsule_GetPointer(capsule, ANALYSIS));
}

static void free_rows(PyObject *capsule)
{
	sm_rows_free(PyCapsule_GetPointer(capsule, ROWS));
	Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static int to_rows(PyObject *capsule, void *rows)
{
	return !!(*(struct sm_rows **)rows = PyCapsule_GetPointer(capsule, ROWS));
}

static PyObject *text_list(const char *const *texts, size_t count)
{
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && i < count; i++)
		append_or_clear(&list, text_object(texts[i]));
	return list;
}

static PyObject *analysis_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	ANALYSIS_OPTS opts = { 0 };
	struct sm_analysis *analysis;
	STRINGS paths = NULL;

	if (!PyArg_ParseTuple(arguments, "O&O&", to_strings, &paths, to_analysis_opts, &opts))
		return NULL;

	struct sm_error *error = WITHOUT_GIL(sm_analysis_open(paths, &opts, &analysis));
	if (error)
		return raise_error(error);

	PyObject *capsule = PyCapsule_New(analysis, ANALYSIS, free_analysis);
	if (!capsule)
		sm_analysis_free(analysis);
	return capsule;
}

static PyObject *analysis_description(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct sm_analysis *analysis = PyCapsule_GetPointer(capsule, ANALYSIS);

	return analysis ? text_object(sm_analysis_description(analysis)) : NULL;
}

static PyObject *analysis_warnings(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct sm_analysis *analysis = PyCapsule_GetPointer(capsule, ANALYSIS);
	PyObject *list = analysis ? PyList_New(0) : NULL;

	for (size_t i = 0; list && sm_analysis_warning(analysis, i); i++)
		append_or_clear(&list, text_object(sm_analysis_warning(analysis, i)));
	return list;
}

static PyObject *weigh_nodes(struct sm_analysis *analysis, size_t event, size_t nodes)
{
	PyObject *numbers = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(2 * nodes * sizeof(uint64_t)));

	if (!numbers)
		return NULL;

	uint64_t *values = (uint64_t *)PyBytes_AsString(numbers);
	struct sm_error *error = sm_analysis_weigh(analysis, event, values, values + nodes);
	PyObject *pair = error ? raise_error(error)
			       : Py_BuildValue("(NN)", column_object(numbers, values, nodes, "Q"),
					       column_object(numbers, values + nodes, nodes, "Q"));
	Py_DECREF(numbers);
	return pair;
}

static PyObject *analysis_tree(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct sm_analysis *analysis = PyCapsule_GetPointer(capsule, ANALYSIS);
	const struct sm_analysis_tree *tree;

	if (!analysis)
		return NULL;

	struct sm_error *error = sm_analysis_tree(analysis, &tree);
	if (error)
		return raise_error(error);

	PyObject *weights = PyList_New(0);
	for (size_t event = 0; weights && sm_analysis_event(analysis, event); event++)
		append_or_clear(&weights, weigh_nodes(analysis, event, tree->node_count));
	if (!weights)
		return NULL;
	return Py_BuildValue("(NNNNNN(NNNN))", text_list(tree->names, tree->frame_count),
			     text_list(tree->modules, tree->frame_count),
			     column_object(capsule, tree->flags, tree->frame_count, "B"),
			     column_object(capsule, tree->parents, tree->node_count, "I"),
			     column_object(capsule, tree->frames, tree->node_count, "I"), weights,
			     column_object(capsule, tree->move_nodes, tree->move_count, "I"),
			     column_object(capsule, tree->move_sources, tree->move_count, "I"),
			     column_object(capsule, tree->move_groups, tree->move_count, "I"),
			     column_object(capsule, tree->move_counts, tree->move_count, "Q"));
}

static PyObject *rows_new(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	ROWS_OPTS opts = { 0 };
	struct sm_analysis *analysis;
	struct sm_rows *rows;
	PyObject *owner;

	if (!PyArg_ParseTuple(arguments, "OO&", &owner, to_rows_opts, &opts) ||
	    !(analysis = PyCapsule_GetPointer(owner, ANALYSIS)))
		return NULL;

	struct sm_error *error = WITHOUT_GIL(sm_rows_new(analysis, &opts, &rows));
	if (error)
		return raise_error(error);

	PyObject *capsule = PyCapsule_New(rows, ROWS, free_rows);
	if (capsule)
		PyCapsule_SetContext(capsule, Py_NewRef(owner));
	else
		sm_rows_free(rows);
	return capsule;
}

static PyObject *rows_count(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct sm_rows *rows;

	return to_rows(capsule, &rows) ? PyLong_FromSize_t(sm_rows_count(rows)) : NULL;
}

static PyObject *rows_shows(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_rows *rows;
	Py_ssize_t event;

	if (!PyArg_ParseTuple(arguments, "O&n", to_rows, &rows, &event))
		return NULL;
	return PyBool_FromLong(sm_rows_shows(rows, (size_t)event));
}

static PyObject *rows_frames(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	const char *const *frames;
	struct sm_rows *rows;
	Py_ssize_t row;
	size_t count = 0;

	if (!PyArg_ParseTuple(arguments, "O&n", to_rows, &rows, &row))
		return NULL;

	struct sm_error *error = sm_rows_frames(rows, (size_t)row, &frames);
	if (error)
		return raise_error(error);
	while (frames[count])
		count++;
	return text_list(frames, count);
}

static PyObject *rows_metrics(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	const struct sm_rows_metric *metric;
	struct sm_rows *rows;
	PyObject *list = to_rows(capsule, &rows) ? PyList_New(0) : NULL;

	for (size_t i = 0; list && (metric = sm_rows_metric(rows, i)); i++)
		append_or_clear(&list, Py_BuildValue("(NNNNd)", text_object(metric->name), text_object(metric->expr),
						     text_object(metric->description), text_object(metric->unit),
						     metric->scale));
	return list;
}

static PyObject *rows_counts(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	const struct sm_rows_counts *counts;
	struct sm_rows *rows;
	Py_ssize_t event;
	int total;

	if (!PyArg_ParseTuple(arguments, "O&np", to_rows, &rows, &event, &total))
		return NULL;

	PyObject *owner = PyTuple_GetItem(arguments, 0);
	struct sm_error *error = WITHOUT_GIL(sm_rows_counts(rows, (size_t)event, total, &counts));
	if (error)
		return raise_error(error);
	return Py_BuildValue("(NN)", column_object(owner, counts->values, sm_rows_count(rows), "Q"),
			     column_object(owner, counts->samples, sm_rows_count(rows), "Q"));
}

static PyObject *rows_estimates(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	const struct sm_rows_estimates *estimates;
	struct sm_rows *rows;
	Py_ssize_t metric;
	int total;

	if (!PyArg_ParseTuple(arguments, "O&np", to_rows, &rows, &metric, &total))
		return NULL;

	PyObject *owner = PyTuple_GetItem(arguments, 0);
	size_t count = sm_rows_count(rows);
	struct sm_error *error = WITHOUT_GIL(sm_rows_estimates(rows, (size_t)metric, total, &estimates));
	if (error)
		return raise_error(error);
	return Py_BuildValue("(NNNN)", column_object(owner, estimates->values, count, "d"),
			     column_object(owner, estimates->low, count, "d"),
			     column_object(owner, estimates->high, count, "d"), text_list(estimates->trust, count));
}

static PyObject *rows_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	const char *format, *path;
	struct sm_rows *rows;

	if (!PyArg_ParseTuple(arguments, "O&zy", to_rows, &rows, &format, &path))
		return NULL;

	struct sm_error *error = WITHOUT_GIL(sm_rows_write(rows, format, path));
	return error ? raise_error(error) : Py_NewRef(Py_None);
}

int add_analysis(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "analysis_open", analysis_open, METH_VARARGS },
		{ "analysis_description", analysis_description, METH_O },
		{ "analysis_warnings", analysis_warnings, METH_O },
		{ "analysis_tree", analysis_tree, METH_O },
		{ "rows_new", rows_new, METH_VARARGS },
		{ "rows_count", rows_count, METH_O },
		{ "rows_shows", rows_shows, METH_VARARGS },
		{ "rows_frames", rows_frames, METH_VARARGS },
		{ "rows_metrics", rows_metrics, METH_O },
		{ "rows_counts", rows_counts, METH_VARARGS },
		{ "rows_estimates", rows_estimates, METH_VARARGS },
		{ "rows_write", rows_write, METH_VARARGS },
		{ 0 },
	};

	return PyModule_AddFunctions(module, functions);
}
