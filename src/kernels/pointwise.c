#include "kernels/pointwise.h"

#define AS_NAME(name, operands, expression) #name,

const char *pointwise_name(pointwise_function function) {
    static const char *const names[FN_COUNT] = {POINTWISE_FUNCTIONS(AS_NAME)};
    return names[function];
}
