/* What the fuzzers share, and what libFuzzer gives and expects. */
#ifndef RUSH_TESTS_FUZZING_H
#define RUSH_TESTS_FUZZING_H

#include "tensor/tensor.h"

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Declares wrapped_NAME and real_NAME, for a function that CMakeLists.txt passes to --wrap. */
#define WRAP(name) \
    __typeof__(name) wrapped_##name __asm__("__wrap_" #name), real_##name __asm__("__real_" #name)

/* Gives a path that the library then opens as these bytes, which must last until it has let go of them. */
const char *as_file(const uint8_t *data, size_t size);

/* Aborts if a strided tensor has an element outside its storage. */
void check_inside_storage(const tensor *t);

#endif
