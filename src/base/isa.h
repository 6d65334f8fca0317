/* Choosing the instruction set. */
#ifndef RUSH_BASE_ISA_H
#define RUSH_BASE_ISA_H

#include <rushlight/status.h>

/* Best first. */
typedef enum isa { ISA_AVX512, ISA_AVX2, ISA_NEON, ISA_BASELINE, ISA_COUNT } isa;

/* Chosen once. Fails, every time, if RUSHLIGHT_ISA names a set that this CPU lacks. */
RUSH_MUST_USE rush_status isa_chosen(isa *chosen);

#endif
