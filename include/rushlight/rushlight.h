/* Rushlight: runs torch.export models and ATen's operators with no Python and no libtorch.
 *
 * These rules hold for every function:
 * - Arguments are borrowed. Results belong to the caller, and are written only on success.
 * - A pointer may be NULL only where its function says so. Every destroy function accepts NULL.
 * - A call has finished its work when it returns, except for work on a GPU (see cuda.h).
 * - A failure is a status and a message (rush_last_error). The library never aborts, exits or prints.
 */
#ifndef RUSHLIGHT_RUSHLIGHT_H
#define RUSHLIGHT_RUSHLIGHT_H

#include <rushlight/aten.h>
#include <rushlight/cuda.h>
#include <rushlight/custom_operator.h>
#include <rushlight/embedding.h>
#include <rushlight/model.h>
#include <rushlight/operator.h>
#include <rushlight/runtime.h>
#include <rushlight/sharding.h>
#include <rushlight/sparse.h>
#include <rushlight/status.h>
#include <rushlight/te.h>
#include <rushlight/tensor.h>
#include <rushlight/tensor_file.h>
#include <rushlight/value.h>

#endif
