/* stackmeter/sum.h. A sum is a capsule. */
#include "module.h"

#define SUM "stackmeter.sum"

static void free_sum(PyObject *capsule)
{
	sm_sum_free(PyCapsule_GetPointer(capsule, SUM));
}

static int to_sum(PyObject *capsule, void *sum)
{
	return !!(*(struct sm_sum **)sum = PyCapsule_GetPointer(capsule, SUM));
}

static PyObject *none_or_raise(struct sm_error *error)
{
	return error ? raise_error(error) : Py_NewRef(Py_None);
}

static PyObject *sum_new(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
	struct sm_sum *sum;
	struct sm_error *error = sm_sum_new(&sum);

	if (error)
		return raise_error(error);

	PyObject *capsule = PyCapsule_New(sum, SUM, free_sum);
	if (!capsule)
		sm_sum_free(sum);
	return capsule;
}

/* The numbers in a bytes object, which must hold *@count of them unless that is still SIZE_MAX. NULL once one failed.
 */
static const void *numbers(PyObject *columns, Py_ssize_t index, size_t item_size, size_t *count)
{
	PyObject *column = PyErr_Occurred() ? NULL : PyTuple_GetItem(columns, index);
	Py_ssize_t size;
	char *bytes;

	if (!column || PyBytes_AsStringAndSize(column, &bytes, &size))
		return NULL;
	if (*count == SIZE_MAX)
		*count = (size_t)size / item_size;
	if (*count * item_size != (size_t)size)
		return PyErr_Format(PyExc_ValueError, "the table's columns differ in length");
	return bytes;
}

static bool take_columns(PyObject *frames, PyObject *rows, PyObject *moves, struct sm_sum_table *table)
{
	table->frame_count = table->row_count = table->transition_count = SIZE_MAX;
	table->frame_names = numbers(frames, 0, sizeof(uint32_t), &table->frame_count);
	table->frame_modules = numbers(frames, 1, sizeof(uint32_t), &table->frame_count);
	table->frame_flags = numbers(frames, 2, sizeof(uint8_t), &table->frame_count);
	table->row_depths = numbers(rows, 0, sizeof(uint32_t), &table->row_count);
	table->row_events = numbers(rows, 1, sizeof(uint32_t), &table->row_count);
	table->row_values = numbers(rows, 2, sizeof(uint64_t), &table->row_count);
	table->row_samples = numbers(rows, 3, sizeof(uint64_t), &table->row_count);
	table->transition_rows = numbers(moves, 0, sizeof(uint32_t), &table->transition_count);
	table->transition_sources = numbers(moves, 1, sizeof(uint32_t), &table->transition_count);
	table->transition_counts = numbers(moves, 2, sizeof(uint64_t), &table->transition_count);
	return !PyErr_Occurred();
}

static PyObject *sum_add_table(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_sum_table table = { .size = sizeof(table) };
	PyObject *frames, *rows, *moves;
	struct sm_sum *sum;
	long long block;
	STRINGS names = NULL;
	STRINGS modules = NULL;
	STRINGS threads = NULL;

	if (!PyArg_ParseTuple(arguments, "O&yszLO&O&O&OOO", to_sum, &sum, &table.name, &table.description, &table.root,
			      &block, to_strings, &names, to_strings, &modules, to_strings, &threads, &frames, &rows,
			      &moves) ||
	    !take_columns(frames, rows, moves, &table))
		return NULL;
	table.block = (uint64_t)block;
	table.names = names;
	table.modules = modules;
	table.threads = threads;
	return none_or_raise(WITHOUT_GIL(sm_sum_add_table(sum, &table)));
}

static PyObject *sum_add_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_sum *sum;
	const char *path;

	if (!PyArg_ParseTuple(arguments, "O&y", to_sum, &sum, &path))
		return NULL;
	return none_or_raise(WITHOUT_GIL(sm_sum_add_file(sum, path)));
}

static PyObject *sum_divide(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_sum *sum;
	long long count;

	if (!PyArg_ParseTuple(arguments, "O&L", to_sum, &sum, &count))
		return NULL;
	return none_or_raise(WITHOUT_GIL(sm_sum_divide(sum, count < 0 ? 0 : (uint64_t)count)));
}

static PyObject *sum_warn(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_sum *sum;
	const char *text;

	return PyArg_ParseTuple(arguments, "O&y", to_sum, &sum, &text) ? none_or_raise(sm_sum_warn(sum, text)) : NULL;
}

static PyObject *sum_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_sum *sum;
	int fd;

	if (!PyArg_ParseTuple(arguments, "O&i", to_sum, &sum, &fd))
		return NULL;
	return none_or_raise(WITHOUT_GIL(sm_sum_write(sum, fd)));
}

int add_sums(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "sum_new", sum_new, METH_NOARGS },
		{ "sum_add_table", sum_add_table, METH_VARARGS },
		{ "sum_add_file", sum_add_file, METH_VARARGS },
		{ "sum_divide", sum_divide, METH_VARARGS },
		{ "sum_warn", sum_warn, METH_VARARGS },
		{ "sum_write", sum_write, METH_VARARGS },
		{ 0 },
	};

	return PyModule_AddFunctions(module, functions);
}
