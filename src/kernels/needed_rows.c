#include "kernels/needed_rows.h"

#include <string.h>

int64_t first_row_of_rank(const int64_t *ranks, int64_t rows, int64_t rank) {
    int64_t low = 0;
    for (int64_t high = rows; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (ranks[middle] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void mark_line(const marking_parameters *p, uint8_t *restrict marks, const uint8_t *restrict mask) {
    const int64_t *along = p->nest.strides[0];
    int64_t count = p->nest.sizes[0];
    /* Attention's masks are the large ones, and this loop is vectorised. */
    if (mask && !p->is_inverted && p->mask_size == 1 && along[STEP_IN_ROWS] == 1 &&
        along[STEP_IN_ELEMENTS] == 1) {
        for (int64_t i = 0; i < count; i++)
            marks[i] |= mask[i];
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        bool is_set = !mask;
        for (int64_t byte = 0; mask && byte < p->mask_size; byte++)
            is_set |= mask[i * along[STEP_IN_ELEMENTS] * p->mask_size + byte] != 0;
        marks[i * along[STEP_IN_ROWS]] |= is_set != p->is_inverted;
    }
}

static rush_status mark_rows(const void *parameters, const kernel_io *io) {
    const marking_parameters *p = parameters;
    const uint8_t *mask = io->inputs[0];
    const int64_t *others = io->inputs[1];
    uint8_t *marks = memset(io->workspace, 0, (size_t)p->rows);
    for (int64_t line = 0; line < p->nest.count / p->nest.sizes[0]; line++) {
        int64_t at[MAX_NEST_OPERANDS] = {p->first_row};
        nest_locate(&p->nest, 1, line, at);
        mark_line(p, marks + at[STEP_IN_ROWS], mask ? mask + at[STEP_IN_ELEMENTS] * p->mask_size : NULL);
    }
    int64_t *ranks = io->outputs[0];
    ranks[0] = 0;
    for (int64_t row = 0; row < p->rows; row++)
        ranks[row + 1] = ranks[row] + (marks[row] || (others && is_row_needed(others, row)));
    return RUSH_OK;
}

const kernel marking_kernel = {"needed rows", mark_rows};
