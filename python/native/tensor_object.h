/* The native base class of rushlight.Tensor. */
#ifndef RUSH_PYTHON_TENSOR_OBJECT_H
#define RUSH_PYTHON_TENSOR_OBJECT_H

#include "guard.h"

typedef struct tensor_object {
    PyObject ob_base;
    rush_tensor *handle; /* use it only under a claim on `guard` */
    guard *guard;
} tensor_object;

bool is_tensor(PyObject *object);

/* Takes ownership of `handle`, on failure too. `shared` is the guard of the tensors that it may share
 * storage with, or NULL if there are none. */
PyObject *tensor_object_create(rush_tensor *handle, guard *shared);

/* Keeps a pending exception safe from whatever deleter this sets off. Accepts NULL. */
void destroy_handle(rush_tensor *handle);

PyObject *device_to_python(rush_device device);

/* The method `tolist`. */
PyObject *tensor_tolist(PyObject *self, PyObject *unused);

#endif
