#include "host_build.h"

#include <ctype.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

/* Besides ASan, the checks for what a GPU faults on, or computes otherwise than the host. */
static const char *const flags[] = {
    "-xc++",
    "-std=c++17",
    "-O0",
    "-g1",
    "-w",
    "-pipe",
    "-fPIC",
    "-shared",
    "-nostdlib",
    "-nostdinc",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fsanitize=address,alignment,signed-integer-overflow,shift-exponent,float-cast-overflow",
    "-fno-sanitize-recover=all",
#ifndef __clang__
    "-fsanitize-sections=stand_in_shared",
#endif
};
enum { FLAG_COUNT = sizeof flags / sizeof *flags };

static bool is_name_part(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static bool holds(const char *start, const char *end, const char *wanted) {
    return memmem(start, (size_t)(end - start), wanted, strlen(wanted)) != NULL;
}

/* The name that comes just before `end`, and its length. */
static const char *name_before(const char *end, int *length) {
    while (isspace((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (is_name_part(start[-1]))
        start--;
    *length = (int)(end - start);
    return start;
}

static void define_shared_variables(FILE *out, const char *text) {
    int number = 1;
    for (const char *line = text, *end; *line; line = *end ? end + 1 : end, number++) {
        end = strchrnul(line, '\n');
        const char *keyword = memmem(line, (size_t)(end - line), "__shared__", strlen("__shared__"));
        if (!keyword) continue;
        const char *bracket = memchr(keyword, '[', (size_t)(end - keyword));
        bool is_dynamic = bracket && holds(line, keyword, "extern");
        fprintf(out, "#define STAND_IN_SHARED_AT_%d %s\n", number,
                is_dynamic                       ? "STAND_IN_DYNAMIC"
                : holds(line, keyword, "static") ? "STAND_IN_STATIC"
                                                 : "static STAND_IN_STATIC");
        if (!is_dynamic) continue;
        int length = 0;
        const char *name = name_before(bracket, &length);
        fprintf(out, "STAND_IN_DYNAMIC_ARRAY(%.*s)\n", length, name);
    }
}

static void export_kernels(FILE *out, const char *text) {
    static const char opening[] = "extern \"C\" __global__";
    for (const char *at = strstr(text, opening); at; at = strstr(at + 1, opening)) {
        long max_threads = 0;
        for (const char *open = strchr(at, '('); open; open = strchr(open + 1, '(')) {
            int length = 0;
            const char *name = name_before(open, &length);
            if (holds(name, name + length, "__launch_bounds__")) {
                max_threads = strtol(open + 1, NULL, 0);
                continue;
            }
            fprintf(out, "STAND_IN_KERNEL(%.*s, %ld)\n", length, name, max_threads);
            break;
        }
    }
}

static bool write_unit(const char *path, const char *text, const char *text_path) {
    FILE *out = fopen(path, "we");
    if (!out) return false;
    fprintf(out, "#include \"%s/builtins.h\"\n", STAND_IN_SOURCE);
    define_shared_variables(out, text);
    fprintf(out, "#line 1 \"%s\"\n%s\n", text_path, text);
    export_kernels(out, text);
    return fclose(out) == 0;
}

/* For whoever reads a report, whose line numbers are this file's. */
static void keep_text(const char *path, const char *text) {
    FILE *out = fopen(path, "wxe");
    if (!out) return;
    fputs(text, out);
    fclose(out);
}

static void run_compiler(const char *unit, const char *output) {
    const char *arguments[FLAG_COUNT + 5] = {STAND_IN_COMPILER, "-o", output};
    memcpy(arguments + 3, flags, sizeof flags);
    arguments[3 + FLAG_COUNT] = unit;
    char *environment[] = {"PATH=" STAND_IN_PATH, NULL};
    pid_t compiler = 0;
    if (posix_spawn(&compiler, arguments[0], NULL, NULL, (char *const *)arguments, environment) != 0) return;
    while (waitpid(compiler, NULL, 0) < 0 && errno == EINTR) {
    }
}

static unsigned long long key_of(const char *text) {
    XXH64_hash_t key = XXH3_64bits(text, strlen(text));
    const char *const inputs[] = {STAND_IN_SOURCE "/builtins.h", STAND_IN_SOURCE "/kernel_abi.h",
                                  STAND_IN_SOURCE "/host_build.c", STAND_IN_COMPILER};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        struct stat file;
        if (stat(inputs[i], &file) == 0) key = XXH3_64bits_withSeed(&file.st_mtim, sizeof file.st_mtim, key);
    }
    return key;
}

bool build_for_host(const char *text, char library[PATH_MAX]) {
    static const char folder[] = STAND_IN_BUILD "/host-modules";
    unsigned long long key = key_of(text);
    snprintf(library, PATH_MAX, "%s/%016llx.so", folder, key);
    if (access(library, R_OK) == 0) return true;

    char text_path[PATH_MAX], unit[PATH_MAX], partial[PATH_MAX];
    snprintf(text_path, sizeof text_path, "%s/%016llx.cu", folder, key);
    snprintf(unit, sizeof unit, "%s/%016llx.%d.cc", folder, key, (int)gettid());
    snprintf(partial, sizeof partial, "%s/%016llx.%d.part", folder, key, (int)gettid());
    mkdir(folder, 0777);
    keep_text(text_path, text);
    if (write_unit(unit, text, text_path)) run_compiler(unit, partial);
    unlink(unit);
    return rename(partial, library) == 0;
}
