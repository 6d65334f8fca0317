/* Random edits of a model's JSON. Most leave a file that gets far into the loader. */
#ifndef RUSH_TESTS_PT2_EDITS_H
#define RUSH_TESTS_PT2_EDITS_H

#include <jansson.h>
#include <stdint.h>

/* Both draw from random(). */
size_t below(size_t count);
int64_t awkward_number(int64_t old);

void edit_program(json_t *program);
void edit_weights(json_t *config);

#endif
