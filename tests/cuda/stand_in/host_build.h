/* Compiling a module's text for the host, and how that text travels from NVRTC to the driver. */
#ifndef STAND_IN_HOST_BUILD_H
#define STAND_IN_HOST_BUILD_H

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Gives the path of a shared object. Each text is compiled once, and kept in the build folder. */
bool build_for_host(const char *text, char library[PATH_MAX]);

/* An image is the real cubin, then this with the compute capability, and then the text. */
#define TEXT_HEADING "text for the CUDA stand-in, sm_%d\n"

/* The driver is not told an image's size. A cubin ends with one of ELF's two tables. */
static inline size_t cubin_size(const Elf64_Ehdr *elf) {
    size_t sections_end = elf->e_shoff + (size_t)elf->e_shnum * elf->e_shentsize;
    size_t segments_end = elf->e_phoff + (size_t)elf->e_phnum * elf->e_phentsize;
    return sections_end > segments_end ? sections_end : segments_end;
}

#endif
