#include "base/isa.h"

#include "base/error.h"

#include <rushlight/runtime.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const isa_names[ISA_COUNT] = {"avx512", "avx2", "neon", "baseline"};

static pthread_once_t choice_once = PTHREAD_ONCE_INIT;
static isa choice = ISA_COUNT;
static char refusal[160];

const char *isa_name(isa set) {
    return isa_names[set];
}

rush_status isa_from_name(const char *name, isa *named) {
    for (isa set = 0; set < ISA_COUNT; set++) {
        if (strcmp(name, isa_names[set]) != 0) continue;
        *named = set;
        return RUSH_OK;
    }
    return FAIL(RUSH_INVALID_ARGUMENT,
                "\"%.32s\" is not an instruction set; they are avx512, avx2, neon and baseline", name);
}

const char *isa_architecture(void) {
#if defined(__x86_64__)
    return "x86_64";
#elif defined(__aarch64__)
    return "aarch64";
#else
    return "other";
#endif
}

bool isa_fits_architecture(isa set) {
    return set == ISA_BASELINE || strcmp(isa_architecture(), set == ISA_NEON ? "aarch64" : "x86_64") == 0;
}

bool isa_runs_here(isa set) {
#if defined(__x86_64__)
    /* Every CPU with AVX2 and FMA also has F16C, which clang 14 cannot ask about. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (set == ISA_AVX2) return avx2;
#ifdef RUSHLIGHT_EMULATE_AVX512
    if (set == ISA_AVX512) return true;
#else
    if (set == ISA_AVX512) {
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    }
#endif
#elif defined(__aarch64__)
    if (set == ISA_NEON) return true;
#endif
    return set == ISA_BASELINE;
}

static void choose(void) {
    const char *forced = getenv("RUSHLIGHT_ISA");
    if (forced && !*forced) forced = NULL;
    int length = snprintf(refusal, sizeof refusal,
                          "RUSHLIGHT_ISA is \"%.32s\", but this CPU runs only:", forced ? forced : "");
    for (isa candidate = 0; candidate < ISA_COUNT && choice == ISA_COUNT; candidate++) {
        if (!isa_runs_here(candidate)) continue;
        if (!forced || strcmp(forced, isa_names[candidate]) == 0) choice = candidate;
        length += snprintf(refusal + length, sizeof refusal - (size_t)length, " %s", isa_names[candidate]);
    }
}

rush_status isa_chosen(isa *chosen) {
    pthread_once(&choice_once, choose);
    if (choice == ISA_COUNT) return FAIL(RUSH_UNSUPPORTED, "%s", refusal);
    *chosen = choice;
    return RUSH_OK;
}

rush_status rush_isa(const char **name) {
    isa chosen = ISA_BASELINE;
    TRY(isa_chosen(&chosen));
    *name = isa_names[chosen];
    return RUSH_OK;
}
