/* What the bindings of whole and of sharded embedding tables share. */
#ifndef RUSH_PYTHON_EMBEDDINGS_H
#define RUSH_PYTHON_EMBEDDINGS_H

#include "frame.h"
#include "tensor_object.h"

/* Zeroed. Free it with PyMem_Free. */
void *allocate_items(size_t count, size_t size);

bool add_named_tensor(frame *f, const char *name, PyObject *object, rush_tensor **handle);

/* From the indices, the offsets, and the weights or None. */
bool add_bags(frame *f, PyObject *const objects[3], rush_bags *bags);

/* From a tuple with each feature's table. The caller frees `feature_tables`, even on failure. */
bool read_features(PyObject *features, rush_embeddings_options *options);

/* A DLPack capsule is the quickest way into PyTorch. */
PyObject *capsule_or_none(rush_tensor *handle);

#endif
