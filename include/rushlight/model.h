/* Models saved by torch.export.save. A model is immutable: any number of threads may run it at once. */
#ifndef RUSHLIGHT_MODEL_H
#define RUSHLIGHT_MODEL_H

#include <rushlight/value.h>

RUSH_BEGIN_DECLARATIONS

typedef struct rush_model rush_model;

/* The buffers that a model writes, such as a counter or a KV cache. One caller uses a state at a time. */
typedef struct rush_state rush_state;

/* Start from RUSH_LOAD_OPTIONS_INIT. Later releases add fields at the end, and zero is each one's default. */
typedef struct rush_load_options {
    size_t struct_size;
    rush_device device;
    int32_t threads;     /* 0 for rush_threads() */
    int32_t no_fuse;     /* if set, no step is merged or skips rows, and no C compiler starts */
    const char *kernels; /* a file from rush_model_save_kernels, to use in place of the compiler; or NULL */
    int64_t embedding_bits; /* 8 or 4 quantises the float tables of embedding bags; 0 leaves them */
    int32_t allow_tf32;     /* if set, a GPU may round the factors of float32 products to TF32 */
    int32_t plan_only; /* if set, it can be described and planned but not run, so its GPU need not be there */
    /* The most bytes of scratch memory for one request, or 0 for no limit. One that needs more is refused,
     * with RUSH_INVALID_ARGUMENT. */
    int64_t scratch_limit;
} rush_load_options;

#define RUSH_LOAD_OPTIONS_INIT \
    { sizeof(rush_load_options), {RUSH_DEVICE_CPU, 0}, 0, 0, NULL, 0, 0, 0, 0 }

/* `options` may be NULL. The file stays mapped: replace it by renaming, never by writing into it. Loading may
 * start the C compiler, which running never does; with none, the model uses the built-in kernels. */
RUSH_API RUSH_MUST_USE rush_status rush_model_load(const char *path, const rush_load_options *options,
                                                   rush_model **model);

/* The same from a file's bytes. What the model needs is copied, so they may go once this returns. */
RUSH_API RUSH_MUST_USE rush_status rush_model_load_buffer(const void *data, size_t size,
                                                          const rush_load_options *options,
                                                          rush_model **model);

/* A model is freed with its last reference. Loading gives one, and so does rush_model_retain, which returns
 * its argument; rush_model_destroy gives one up. A state holds one too, and results need none. Any thread may
 * call these two. */
RUSH_API rush_model *rush_model_retain(rush_model *model);
RUSH_API void rush_model_destroy(rush_model *model);

/* Frees the scratch memory and the plans that no request is using. Requests may be running. */
RUSH_API void rush_model_release_scratch(const rush_model *model);

/* Inputs and outputs are forward()'s arguments and results, flattened. An input inside a container is
 * named by its path, as in "batch.ids.0". Functions that take an index give NULL past the last. */
RUSH_API size_t rush_model_input_count(const rush_model *model);
RUSH_API size_t rush_model_output_count(const rush_model *model);
RUSH_API const char *rush_model_input_name(const rush_model *model, size_t index);

/* What the model was exported with: a tensor on the meta device, or the value of any other input. The
 * model owns it. */
RUSH_API const rush_value *rush_model_input_example(const rush_model *model, size_t index);

/* Whether the model writes buffers, and so needs a state to run. */
RUSH_API bool rush_model_is_stateful(const rush_model *model);

/* Starts from the buffers' values in the file. */
RUSH_API RUSH_MUST_USE rush_status rush_state_create(const rush_model *model, rush_state **state);
RUSH_API void rush_state_destroy(rush_state *state);

/* `state` may be NULL unless the model is stateful. An input that export fixed to one value may be of
 * RUSH_KIND_DEFAULT. An input tensor changes only if forward() writes it in place. Strided outputs are
 * contiguous and share no memory; free each output with rush_value_clear.
 *
 * A model on a GPU takes tensors from there or from the CPU. If any is on the GPU, the work is queued on the
 * current stream and the outputs stay there. Otherwise they are on the CPU, and ready on return. */
RUSH_API RUSH_MUST_USE rush_status rush_model_run(const rush_model *model, rush_state *state,
                                                  const rush_value *inputs, size_t input_count,
                                                  rush_value *outputs, size_t output_count);

/* Compiles the model's fused kernels into a file, for hosts with no compiler. The file serves every model
 * with the same operators and shapes, whatever its weights. `isas` has names as rush_isa gives them; with a
 * count of 0, the file has every set of this architecture. It holds machine code: trust it as you would a
 * library. */
RUSH_API RUSH_MUST_USE rush_status rush_model_save_kernels(const rush_model *model, const char *path,
                                                           const char *const *isas, size_t isa_count);

/* The C of the generated kernels, without their common prelude: a string, to be freed with rush_value_clear.
 */
RUSH_API RUSH_MUST_USE rush_status rush_model_generated_source(const rush_model *model, rush_value *source);

/* Reports are JSON text, laid out in docs/c-api.md. Later releases may add keys. */

/* The signature, weights and operators. The model owns the text. */
RUSH_API const char *rush_model_description(const rush_model *model);

/* The steps that inputs of these shapes would run; meta tensors will do. It stops where a size or a branch
 * depends on data. `report` becomes a string, to be freed with rush_value_clear. */
RUSH_API RUSH_MUST_USE rush_status rush_model_plan(const rush_model *model, const rush_value *inputs,
                                                   size_t input_count, rush_value *report);

/* As rush_model_plan, but for whole requests, with each step's mean time over `runs` runs. */
RUSH_API RUSH_MUST_USE rush_status rush_model_profile(const rush_model *model, rush_state *state,
                                                      const rush_value *inputs, size_t input_count, int runs,
                                                      rush_value *report);

RUSH_END_DECLARATIONS

#endif
