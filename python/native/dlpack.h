/* The Python side of DLPack: capsules, and the objects that produce them. */
#ifndef RUSH_PYTHON_DLPACK_H
#define RUSH_PYTHON_DLPACK_H

#include "module.h"

bool dlpack_initialize(void);

typedef struct imported_tensor {
    rush_tensor *handle;
    bool read_only;          /* a write would not reach the object's own memory */
    bool names_stream;       /* whether the producer of a CUDA tensor has said which stream it works on */
    rush_cuda_stream stream; /* that stream */
} imported_tensor;

bool dlpack_is_producer(PyObject *object);

/* Each gives a handle, which the caller owns, on the same memory. For a producer's CUDA tensor, the current
 * stream waits for the work that the producer has queued. */
bool dlpack_import(PyObject *producer, imported_tensor *imported);
bool dlpack_import_capsule(PyObject *capsule, imported_tensor *imported);

/* Makes the producer's stream, if known, wait for the current one, so that it sees what a call wrote. */
void dlpack_hand_back(const imported_tensor *imported);

/* A mutable access. `copied` tells the consumer that nobody else sees this memory. */
PyObject *dlpack_export(rush_tensor *handle, bool versioned, bool copied);

#endif
