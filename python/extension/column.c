/* Lends the library's arrays to Python with no copy. */
#include "module.h"

struct column {
	PyObject base;
	PyObject *owner;
	const void *items;
	Py_ssize_t count, item_size;
	const char *format;
};

static PyObject *column_type;

static int get_buffer(PyObject *object, Py_buffer *view, int flags)
{
	struct column *column = (struct column *)object;

	if (PyBuffer_FillInfo(view, object, (void *)column->items, column->count * column->item_size, 1, flags))
		return -1;
	view->itemsize = column->item_size;
	view->format = (char *)column->format;
	view->shape = &column->count;
	view->strides = &column->item_size;
	return 0;
}

static void deallocate(PyObject *object)
{
	Py_XDECREF(((struct column *)object)->owner);
	PyObject_Free(object);
	Py_DECREF(column_type);
}

PyObject *column_object(PyObject *owner, const void *items, size_t count, const char *format)
{
	Py_ssize_t item_size = *format == 'B' ? 1 : strchr("Ii", *format) ? 4 : 8;
	struct column *column = PyObject_New(struct column, (PyTypeObject *)column_type);

	if (!column)
		return NULL;
	*column = (struct column){ column->base, Py_NewRef(owner), items, (Py_ssize_t)count, item_size, format };

	PyObject *view = PyMemoryView_FromObject(&column->base);
	Py_DECREF(&column->base);
	return view;
}

int add_columns(PyObject *module)
{
	static PyType_Slot slots[] = { { Py_bf_getbuffer, get_buffer }, { Py_tp_dealloc, deallocate }, { 0 } };
	static PyType_Spec spec = { "stackmeter._native.Column", sizeof(struct column), 0,
				    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots };

	column_type = PyType_FromModuleAndSpec(module, &spec, NULL);
	return column_type ? 0 : -1;
}
