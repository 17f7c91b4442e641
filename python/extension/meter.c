/* stackmeter/meter.h. These calls are short and keep the GIL, which also keeps threads from sharing a meter. */
#include "module.h"

#define METER "stackmeter.meter"

static void free_meter(PyObject *capsule)
{
	sm_meter_free(PyCapsule_GetPointer(capsule, METER));
}

static int to_meter(PyObject *capsule, void *meter)
{
	return !!(*(struct sm_meter **)meter = PyCapsule_GetPointer(capsule, METER));
}

/* As in perf's module, an unknown metric, CPU or thread is a TypeError. */
static PyObject *raise_lookup_error(struct sm_error *error)
{
	if (sm_error_kind(error) != SM_ERROR_NOT_FOUND)
		return raise_error(error);
	PyErr_Format(PyExc_TypeError, "%s", sm_error_message(error));
	sm_error_free(error);
	return NULL;
}

static PyObject *meter_new(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_meter_opts opts = { .size = sizeof(opts) };
	struct sm_meter *meter;
	Py_ssize_t thread_bytes;
	STRINGS events = NULL;
	STRINGS metrics = NULL;
	STRINGS formulas = NULL;
	STRINGS metric_paths = NULL;

	if (!PyArg_ParseTuple(arguments, "O&O&O&O&zy#zK", to_strings, &events, to_strings, &metrics, to_strings,
			      &formulas, to_strings, &metric_paths, &opts.pmu, &opts.threads, &thread_bytes, &opts.cpus,
			      &opts.flags))
		return NULL;
	opts.events = events;
	opts.metrics = metrics;
	opts.formulas = formulas;
	opts.metric_paths = metric_paths;
	opts.thread_count = (size_t)thread_bytes / sizeof(int);

	struct sm_error *error = sm_meter_new(&opts, &meter);
	if (error)
		return raise_error(error);

	PyObject *capsule = PyCapsule_New(meter, METER, free_meter);
	if (!capsule)
		sm_meter_free(meter);
	return capsule;
}

static PyObject *meter_describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	const struct sm_meter_event *event;
	struct sm_meter *meter;

	if (!to_meter(capsule, &meter))
		return NULL;

	PyObject *events = PyList_New(0), *metrics = PyList_New(0), *warnings = PyList_New(0);
	for (size_t i = 0; events && (event = sm_meter_event(meter, i)); i++)
		append_or_clear(&events, Py_BuildValue("(NN)", text_object(event->name),
						       column_object(capsule, event->cpus, event->cpu_count, "i")));
	for (size_t i = 0; metrics && sm_meter_metric_name(meter, i); i++)
		append_or_clear(&metrics, text_object(sm_meter_metric_name(meter, i)));
	for (size_t i = 0; warnings && sm_meter_warning(meter, i); i++)
		append_or_clear(&warnings, text_object(sm_meter_warning(meter, i)));
	return Py_BuildValue("(NNN)", events, metrics, warnings);
}

#define METER_STEP(name)                                                              \
	static PyObject *meter_##name(PyObject *Py_UNUSED(module), PyObject *capsule) \
	{                                                                             \
		return take_step(capsule, sm_meter_##name);                           \
	}

static PyObject *take_step(PyObject *capsule, struct sm_error *(*step)(struct sm_meter *meter))
{
	struct sm_meter *meter;

	if (!to_meter(capsule, &meter))
		return NULL;

	struct sm_error *error = step(meter);
	return error ? raise_error(error) : Py_NewRef(Py_None);
}

METER_STEP(open)
METER_STEP(enable)
METER_STEP(update)
METER_STEP(disable)

static PyObject *meter_close(PyObject *Py_UNUSED(module), PyObject *capsule)
{
	struct sm_meter *meter;

	if (!to_meter(capsule, &meter))
		return NULL;
	sm_meter_close(meter);
	return Py_NewRef(Py_None);
}

static PyObject *meter_count(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_meter *meter;
	int event, cpu, thread;
	double value;

	if (!PyArg_ParseTuple(arguments, "O&iii", to_meter, &meter, &event, &cpu, &thread))
		return NULL;

	struct sm_error *error = sm_meter_count(meter, (size_t)event, cpu, thread, &value);
	return error ? raise_lookup_error(error) : PyFloat_FromDouble(value);
}

static PyObject *meter_metric(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_meter *meter;
	const char *name;
	int cpu, thread;
	double value;

	if (!PyArg_ParseTuple(arguments, "O&sii", to_meter, &meter, &name, &cpu, &thread))
		return NULL;

	struct sm_error *error = sm_meter_metric(meter, name, cpu, thread, &value);
	return error ? raise_lookup_error(error) : PyFloat_FromDouble(value);
}

static PyObject *meter_read(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct sm_meter_reading reading;
	struct sm_meter *meter;
	int event, cpu, thread;

	if (!PyArg_ParseTuple(arguments, "O&iii", to_meter, &meter, &event, &cpu, &thread))
		return NULL;

	struct sm_error *error = sm_meter_read(meter, (size_t)event, cpu, thread, &reading);
	return error ? raise_lookup_error(error)
		     : Py_BuildValue("(KKK)", reading.value, reading.enabled, reading.running);
}

static PyObject *meter_catalog(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	STRINGS paths = NULL;
	char *json;

	if (!PyArg_ParseTuple(arguments, "O&", to_strings, &paths))
		return NULL;

	struct sm_error *error = WITHOUT_GIL(sm_meter_catalog(paths, &json));
	if (error)
		return raise_error(error);

	PyObject *text = text_object(json);
	free(json);
	return text;
}

/* Empty if there is no such process. */
static PyObject *meter_threads(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	int pid, *threads = NULL;
	size_t count = 0;

	if (!PyArg_ParseTuple(arguments, "i", &pid))
		return NULL;

	struct sm_error *error = sm_meter_threads(pid, &threads, &count);
	if (error && sm_error_kind(error) != SM_ERROR_NOT_FOUND)
		return raise_error(error);
	sm_error_free(error);

	PyObject *list = PyList_New(0);
	for (size_t i = 0; list && i < count; i++)
		append_or_clear(&list, PyLong_FromLong(threads[i]));
	free(threads);
	return list;
}

int add_meter(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "meter_new", meter_new, METH_VARARGS },
		{ "meter_describe", meter_describe, METH_O },
		{ "meter_open", meter_open, METH_O },
		{ "meter_enable", meter_enable, METH_O },
		{ "meter_update", meter_update, METH_O },
		{ "meter_disable", meter_disable, METH_O },
		{ "meter_close", meter_close, METH_O },
		{ "meter_count", meter_count, METH_VARARGS },
		{ "meter_metric", meter_metric, METH_VARARGS },
		{ "meter_read", meter_read, METH_VARARGS },
		{ "meter_threads", meter_threads, METH_VARARGS },
		{ "meter_catalog", meter_catalog, METH_VARARGS },
		{ 0 },
	};

	return PyModule_AddFunctions(module, functions);
}
