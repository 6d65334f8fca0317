/* Tensors in safetensors and .npy files. */
#ifndef RUSHLIGHT_TENSOR_FILE_H
#define RUSHLIGHT_TENSOR_FILE_H

#include <rushlight/tensor.h>

RUSH_BEGIN_DECLARATIONS

typedef struct rush_safetensors rush_safetensors;

RUSH_API RUSH_MUST_USE rush_status rush_safetensors_open(const char *path, rush_safetensors **file);
RUSH_API void rush_safetensors_destroy(rush_safetensors *file);

/* The tensors' names, in the file's order; NULL past the last. */
RUSH_API const char *rush_safetensors_name(const rush_safetensors *file, size_t index);

/* The tensor maps the file copy-on-write, and may outlive `file`. An absent name is RUSH_NOT_FOUND. */
RUSH_API RUSH_MUST_USE rush_status rush_safetensors_get(const rush_safetensors *file, const char *name,
                                                        rush_tensor **tensor);

/* Takes tensors of any strides. The file appears whole or not at all. */
RUSH_API RUSH_MUST_USE rush_status rush_safetensors_save(const char *path, const char *const *names,
                                                         const rush_tensor *const *tensors, size_t count);

/* Reads what numpy.save writes, in either memory order and either byte order. */
RUSH_API RUSH_MUST_USE rush_status rush_npy_load(const char *path, rush_tensor **tensor);

RUSH_END_DECLARATIONS

#endif
