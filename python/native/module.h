/* What every file of the extension shares. Unless it says otherwise, a function needs the GIL, and fails
 * by returning NULL or false with a Python exception set. */
#ifndef RUSH_PYTHON_MODULE_H
#define RUSH_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <rushlight/rushlight.h>

/* The classes that are written in Python, handed over when the package is imported. */
typedef struct python_classes {
    PyObject *error;
    PyTypeObject *tensor;
    PyObject *dtypes, *layouts, *memory_formats; /* tuples, indexed by the C API's enums */
    PyObject *import_if_sparse; /* gives a Tensor for another library's sparse one, and otherwise None */
} python_classes;

extern python_classes classes;

/* Raises rushlight.Error with the library's last message, unless `status` is RUSH_OK. */
bool succeeded(rush_status status);

/* For a callback: turns a pending exception, if any, into the library's kind of failure. `succeeded` then
 * gives it as the cause, or raises it again if it is no Exception, such as an interrupt. */
rush_status status_of_exception(void);

/* Raises rushlight.Error. The format is PyUnicode_FromFormat's. Returns false. */
bool fail(const char *format, ...);

/* Raises rushlight.Error with "expected <expected>, found <the object's type>". Returns false. */
bool fail_on_type(const char *expected, PyObject *found);

/* Turns the pending exception into a rushlight.Error whose message starts with a place. Returns false. */
bool fail_at(const char *format, ...);

/* Another library's deleter may run Python code, which must not see or clear a pending exception. */
typedef struct saved_exception {
    PyObject *type, *value, *traceback;
} saved_exception;

saved_exception exception_save(void);
void exception_restore(saved_exception saved);

/* Creates a type and adds it to the module. */
PyTypeObject *add_type(PyObject *module, PyType_Spec *spec);

/* The last step of every tp_dealloc. */
void free_instance(PyObject *self);

/* A rushlight.ops.Overload. NULL stands for a lack of memory. */
PyObject *overload_create(const rush_op *op);

/* Each adds one file's types and functions to the module. */
bool add_tensor(PyObject *module);
bool add_operators(PyObject *module);
bool add_custom_operators(PyObject *module);
bool add_model(PyObject *module);
bool add_cuda(PyObject *module);
bool add_embeddings(PyObject *module);
bool add_sharding(PyObject *module);
bool add_te(PyObject *module);

/* Method tables hold every function as a PyCFunction, whatever its flags say that it takes. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#endif
