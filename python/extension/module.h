/* stackmeter._native: the public C library, function by function. The package gives it its Python shape. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stackmeter/stackmeter.h>
#include <stdlib.h>
#include <string.h>

/** Raises @error, frees it, and returns NULL. */
PyObject *raise_error(struct sm_error *error);

/** Names from a profile may hold any bytes; bad ones become U+FFFD. NULL gives None. */
PyObject *text_object(const char *text);

/** Appends @item and gives up the reference to it. If either is NULL or that fails, clears *@list. */
void append_or_clear(PyObject **list, PyObject *item);

/** An "O&" converter from a tuple of bytes to a NULL-terminated list, which borrows the bytes. */
int to_strings(PyObject *tuple, void *strings);

void free_strings(const char ***strings);
#define STRINGS __attribute__((cleanup(free_strings))) const char **

/** An "O&" converter from bytes or None. */
int to_optional_bytes(PyObject *object, void *text);

/** "O&" converters from what analysis_opts() and rows_opts() of _arguments.py give, into zeroed variables. */
int to_analysis_opts(PyObject *tuple, void *out);
int to_rows_opts(PyObject *tuple, void *out);

void free_analysis_opts(struct sm_analysis_opts *opts);
void free_rows_opts(struct sm_rows_opts *opts);
#define ANALYSIS_OPTS __attribute__((cleanup(free_analysis_opts))) struct sm_analysis_opts
#define ROWS_OPTS __attribute__((cleanup(free_rows_opts))) struct sm_rows_opts

/** Lets other Python threads run during a call that returns an error. */
#define WITHOUT_GIL(call)                                    \
	({                                                   \
		PyThreadState *state_ = PyEval_SaveThread(); \
		struct sm_error *error_ = (call);            \
		PyEval_RestoreThread(state_);                \
		error_;                                      \
	})

/** A read-only memoryview of @count numbers of the struct module's @format, which keeps @owner alive. */
PyObject *column_object(PyObject *owner, const void *items, size_t count, const char *format);

/* The parts of the module. Each returns 0, or -1 with an exception. */
int add_columns(PyObject *module);
int add_analysis(PyObject *module);
int add_jobs(PyObject *module);
int add_meter(PyObject *module);
int add_regions(PyObject *module);
int add_samples(PyObject *module);
int add_sums(PyObject *module);
