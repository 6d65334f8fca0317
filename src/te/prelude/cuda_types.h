/* The start of all generated CUDA. NVRTC has no headers, and nvcc brings its own, so these are macros, which
 * cannot clash with a typedef. */

#define int8_t signed char
#define int16_t short
#define int32_t int
#define int64_t long long
#define uint8_t unsigned char
#define uint16_t unsigned short
#define uint32_t unsigned
#define uint64_t unsigned long long

#define ALWAYS_INLINE [[maybe_unused]] static __device__ __forceinline__
