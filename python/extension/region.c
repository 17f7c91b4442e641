/* Regions. Entering and leaving one is written in C, as whatever they run is
 * counted. All of it holds the GIL. */
#include "module.h"

#include <stdbool.h>

#include <stackmeter/region.h>

/* A process records into one place at a time. */
static struct sm_regions *regions;
static bool opened_before;
static bool flushes_early; /* in a worker process, which ends without exit() */
static _Thread_local unsigned depth;

struct region {
	PyObject base;
	PyObject *owner;      /* of the strings */
	const char **strings; /* the label, then the arguments */
};

static int region_init(PyObject *self, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
	struct region *region = (struct region *)self;
	STRINGS strings = NULL;

	if (!to_strings(arguments, (void *)&strings))
		return -1;
	free((void *)region->strings);
	Py_XDECREF(region->owner);
	region->owner = Py_NewRef(arguments);
	region->strings = strings;
	strings = NULL;
	return 0;
}

static void region_dealloc(PyObject *self)
{
	struct region *region = (struct region *)self;
	PyTypeObject *type = Py_TYPE(self);

	free((void *)region->strings);
	Py_XDECREF(region->owner);
	((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
	Py_DECREF(type);
}

static PyObject *region_enter(PyObject *self, PyObject *Py_UNUSED(nothing))
{
	const char **strings = ((struct region *)self)->strings;

	if (!strings || !strings[0])
		return PyErr_Format(PyExc_TypeError, "a region needs a label");
	if (!opened_before) {
		PyObject *result = PyObject_CallMethod(self, "_open_from_environment", NULL);

		if (!result)
			return NULL;
		Py_DECREF(result);
	}
	depth++;
	sm_region_begin_with(regions, strings[0], strings[1] ? strings + 1 : NULL);
	Py_RETURN_NONE;
}

static PyObject *region_exit(PyObject *Py_UNUSED(self), PyObject *const *Py_UNUSED(arguments),
			     Py_ssize_t Py_UNUSED(count))
{
	sm_region_end(regions);
	depth -= depth > 0;
	/* What goes wrong is also noted in the files, and is no reason to fail the
	 * worker's job. */
	if (flushes_early && !depth)
		sm_error_free(sm_regions_flush(regions));
	Py_RETURN_NONE;
}

static PyObject *none_or_raise(struct sm_error *error)
{
	return error ? raise_error(error) : Py_NewRef(Py_None);
}

static PyObject *regions_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_regions_opts opts = { .size = sizeof(opts) };
	int subtract;

	if (!PyArg_ParseTuple(arguments, "ysyp", &opts.directory, &opts.counters, &opts.name, &subtract))
		return NULL;
	if (regions)
		return PyErr_Format(PyExc_RuntimeError, "regions are being recorded already");
	opts.flags = subtract ? SM_REGIONS_SUBTRACT_OVERHEAD : 0;
	opened_before = true;

	struct sm_error *error = sm_regions_open(&opts, &regions);
	return error ? raise_error(error) : PyBool_FromLong(regions != NULL);
}

static PyObject *regions_flush(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
	return none_or_raise(sm_regions_flush(regions));
}

static PyObject *regions_close(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
	struct sm_error *error = sm_regions_close(regions);

	regions = NULL;
	return none_or_raise(error);
}

static PyObject *regions_in_worker(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
	flushes_early = true;
	depth = 0;
	Py_RETURN_NONE;
}

int add_regions(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "regions_open", regions_open, METH_VARARGS },
		{ "regions_flush", regions_flush, METH_NOARGS },
		{ "regions_close", regions_close, METH_NOARGS },
		{ "regions_in_worker", regions_in_worker, METH_NOARGS },
		{ NULL },
	};
	static PyMethodDef methods[] = {
		{ "__enter__", region_enter, METH_NOARGS },
		{ "__exit__", (PyCFunction)(void (*)(void))region_exit, METH_FASTCALL },
		{ NULL },
	};
	static PyType_Slot slots[] = {
		{ Py_tp_init, region_init },
		{ Py_tp_dealloc, region_dealloc },
		{ Py_tp_methods, methods },
		{ 0 },
	};
	static PyType_Spec spec = { "stackmeter._native.Region", sizeof(struct region), 0,
				    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots };
	PyObject *type = PyType_FromSpec(&spec);
	int status = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;

	Py_XDECREF(type);
	return status ? status : PyModule_AddFunctions(module, functions);
}
