/* Conversions that the commands share. */
#ifndef RUSH_CLI_VALUES_H
#define RUSH_CLI_VALUES_H

#include <rushlight/rushlight.h>

bool is_floating(rush_dtype dtype);

/* A row-major tensor on the CPU, and its undefined contents. */
bool new_tensor(rush_dtype dtype, int rank, const int64_t *sizes, rush_tensor **tensor, void **data);

/* The result keeps the source's memory order, and may share its memory. */
bool convert_tensor(rush_tensor *source, rush_dtype dtype, rush_tensor **converted);

/* Converts to float64 or int64, so that two types are enough to read any tensor. */
bool widen_tensor(rush_tensor *source, rush_tensor **wide);

/* The element that lies `offset` elements into `wide`, as the number that it was in `original_dtype`. */
rush_value element_at(const rush_tensor *wide, rush_dtype original_dtype, int64_t offset);

#endif
