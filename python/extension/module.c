#include "module.h"

#include <errno.h>

PyObject *text_object(const char *text)
{
	return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

static void raise_os_error(int errnum, const char *message)
{
	/* Given a number, OSError picks its subclass. */
	PyObject *arguments = Py_BuildValue("(iN)", errnum, text_object(message));

	if (arguments)
		PyErr_SetObject(PyExc_OSError, arguments);
	Py_XDECREF(arguments);
}

PyObject *raise_error(struct sm_error *error)
{
	const char *message = sm_error_message(error);

	switch (sm_error_kind(error)) {
	case SM_ERROR_MEMORY:
		PyErr_NoMemory();
		break;
	case SM_ERROR_SYSTEM:
		raise_os_error(sm_error_errno(error), message);
		break;
	case SM_ERROR_UNSUPPORTED:
		raise_os_error(EOPNOTSUPP, message);
		break;
	default:
		PyErr_Format(PyExc_ValueError, "%s", message);
	}
	sm_error_free(error);
	return NULL;
}

void append_or_clear(PyObject **list, PyObject *item)
{
	if (!item || !*list || PyList_Append(*list, item))
		Py_CLEAR(*list);
	Py_XDECREF(item);
}

int to_strings(PyObject *tuple, void *strings)
{
	Py_ssize_t count = PyTuple_Size(tuple);

	if (count < 0)
		return 0;

	const char **list = *(const char ***)strings = calloc((size_t)count + 1, sizeof(*list));
	if (!list) {
		PyErr_NoMemory();
		return 0;
	}
	for (Py_ssize_t i = 0; i < count; i++)
		if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), (char **)&list[i], NULL))
			return 0;
	return 1;
}

void free_strings(const char ***strings)
{
	free((void *)*strings);
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	static int (*const parts[])(PyObject *) = { add_columns, add_analysis, add_jobs, add_meter,
						    add_regions, add_samples,  add_sums };
	static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "stackmeter._native", .m_size = -1 };
	PyObject *module = PyModule_Create(&definition);

	if (module && PyModule_AddStringConstant(module, "version", sm_version()))
		Py_CLEAR(module);
	for (size_t i = 0; module && i < sizeof(parts) / sizeof(*parts); i++)
		if (parts[i](module))
			Py_CLEAR(module);
	return module;
}
