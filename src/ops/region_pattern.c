#include "ops/region_pattern.h"

#include "base/text_stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_node(FILE *out, const region_node *node) {
    static const char *const kinds[] = {
        [REGION_NUMBER] = "number", [REGION_POSITION] = "position", [REGION_LOAD] = "load",
        [REGION_APPLY] = "apply",   [REGION_CAST] = "cast",         [REGION_CHECK] = "check",
        [REGION_REDUCE] = "reduce", [REGION_STORE] = "store",
    };
    fprintf(out, "%s %s", rush_dtype_name(node->dtype), kinds[node->kind]);
    if (node->kind == REGION_APPLY || node->kind == REGION_REDUCE)
        fprintf(out, " %s", pointwise_name(node->function));
    for (int k = 0; k < node->operand_count; k++)
        fprintf(out, " %d", node->operands[k]);
    for (int k = 0; k < node->place.lookup_count; k++)
        fprintf(out, " %d", node->place.lookups[k].node);
    fputc(';', out);
}

static const char *form_of(arena *memory, const region *r) {
    text_stream out;
    if (text_stream_open(&out) != RUSH_OK) return NULL;
    for (int i = 0; i < r->node_count; i++)
        print_node(out.file, &r->nodes[i]);
    return text_stream_close_into(&out, memory);
}

rush_status pattern_of(arena *memory, const region *r, region_pattern *p) {
    const region_node *end = r->nodes + r->node_count;
    *p = (region_pattern){form_of(memory, r), .per_axis = FIRST_AXIS_STEP, .rank = r->rank};
    for (const region_node *node = r->nodes; node < end; node++) {
        p->loose_count += loose_numbers_of(node);
        p->per_axis += has_place(node);
    }
    pattern_number *next = p->numbers = ARENA_NEW(memory, pattern_number, (size_t)pattern_size(p));
    if (!p->form || !next) return out_of_memory();
    for (const region_node *node = r->nodes; node < end; node++) {
        if (node->kind == REGION_NUMBER) *next++ = (pattern_number){node->bits, FIXED};
        for (int k = 0; k < node->place.lookup_count; k++)
            *next++ = (pattern_number){node->place.lookups[k].step, FIXED};
        if (node->kind == REGION_POSITION) *next++ = (pattern_number){node->place.offset, FIXED};
    }
    for (int axis = 0; axis < r->rank; axis++) {
        *next++ = (pattern_number){r->reduced >> axis & 1, FIXED};
        *next++ = (pattern_number){r->extents[axis], FIXED};
        for (const region_node *node = r->nodes; node < end; node++) {
            if (has_place(node)) *next++ = (pattern_number){node->place.steps[axis], FIXED};
        }
    }
    return RUSH_OK;
}

static bool same_form(const region_pattern *a, const region_pattern *b) {
    return a->loose_count == b->loose_count && a->per_axis == b->per_axis && strcmp(a->form, b->form) == 0;
}

static bool same_number(pattern_number a, pattern_number b) {
    return a.argument == b.argument && (a.argument != FIXED || a.value == b.value);
}

bool pattern_absorb(region_pattern *p, const region_pattern *other) {
    if (p->rank != other->rank || !same_form(p, other)) return false;
    int count = p->argument_count;
    for (int i = 0; i < pattern_size(p); i++) {
        pattern_number own = p->numbers[i];
        if (same_number(own, other->numbers[i])) continue;
        /* An argument past the other's was freed here, for this number alone. */
        if (i >= p->loose_count || other->numbers[i].argument != FIXED ||
            (own.argument != FIXED && own.argument < other->argument_count))
            return false;
        count += own.argument == FIXED;
    }
    if (count > MAX_PATTERN_ARGUMENTS) return false;
    for (int i = 0; i < p->loose_count; i++) {
        if (p->numbers[i].argument == FIXED && !same_number(p->numbers[i], other->numbers[i]))
            p->numbers[i].argument = p->argument_count++;
    }
    return true;
}

int64_t pattern_inner_extent(const region_pattern *p, const te_scalar *arguments) {
    int argument = p->rank > 1 ? p->numbers[pattern_size(p) - p->per_axis + AXIS_EXTENT].argument : FIXED;
    return argument == FIXED ? INT64_MAX : arguments[argument].integer;
}

/* Numbers that have always been equal share an argument. Each argument is known by its first use. */
typedef struct sharing {
    int count;
    pattern_number old[MAX_PATTERN_ARGUMENTS];
    int64_t values[MAX_PATTERN_ARGUMENTS];
} sharing;

static int argument_for(sharing *s, pattern_number old, int64_t value) {
    if (old.argument == FIXED && old.value == value) return FIXED;
    for (int a = 0; a < s->count; a++) {
        if (same_number(s->old[a], old) && s->values[a] == value) return a;
    }
    if (s->count == MAX_PATTERN_ARGUMENTS) return MAX_PATTERN_ARGUMENTS;
    s->old[s->count] = old;
    s->values[s->count] = value;
    return s->count++;
}

bool pattern_widen(region_pattern *p, const region_pattern *exact) {
    if (p->rank != exact->rank || !same_form(p, exact)) return false;
    sharing s = {0};
    for (int i = 0; i < pattern_size(p); i++) {
        int64_t value = exact->numbers[i].value;
        if (i >= p->loose_count && value != p->numbers[i].value && min64(value, p->numbers[i].value) <= 0)
            return false;
        if (argument_for(&s, p->numbers[i], value) == MAX_PATTERN_ARGUMENTS) return false;
    }
    for (int i = 0; i < pattern_size(p); i++)
        p->numbers[i].argument = argument_for(&s, p->numbers[i], exact->numbers[i].value);
    p->argument_count = s.count;
    return true;
}

void pattern_free_numbers(region_pattern *p) {
    for (int i = 0; i < pattern_size(p) && p->argument_count < MAX_PATTERN_ARGUMENTS; i++) {
        if (i < p->loose_count || p->numbers[i].value > 1) p->numbers[i].argument = p->argument_count++;
    }
}

typedef struct binding {
    uint64_t known; /* a bit for each argument */
    int64_t values[MAX_PATTERN_ARGUMENTS];
} binding;

static bool bind(binding *b, pattern_number number, int64_t value) {
    if (number.argument == FIXED) return number.value == value;
    if (b->known >> number.argument & 1) return b->values[number.argument] == value;
    b->known |= UINT64_C(1) << number.argument;
    b->values[number.argument] = value;
    return true;
}

/* Matches the axes of `p` from `axis` on with those of `exact` from `given` on. */
static bool match_axes(const region_pattern *p, const region_pattern *exact, int axis, int given,
                       binding *b) {
    if (axis == p->rank) return given == exact->rank;
    const pattern_number *wanted = &p->numbers[p->loose_count + axis * p->per_axis];
    uint64_t known = b->known;
    bool fits = given < exact->rank;
    for (int i = 0; fits && i < p->per_axis; i++) {
        int64_t value = exact->numbers[p->loose_count + given * p->per_axis + i].value;
        fits = (value > 0 || wanted[i].argument == FIXED) && bind(b, wanted[i], value);
    }
    if (fits && match_axes(p, exact, axis + 1, given + 1, b)) return true;
    b->known = known;
    return p->rank - axis > exact->rank - given && bind(b, wanted[AXIS_EXTENT], 1) &&
           match_axes(p, exact, axis + 1, given, b);
}

bool pattern_matches(const region_pattern *p, const region_pattern *exact, te_scalar *arguments) {
    binding b = {0};
    bool fits = exact->rank <= p->rank && same_form(p, exact);
    for (int i = 0; fits && i < p->loose_count; i++)
        fits = bind(&b, p->numbers[i], exact->numbers[i].value);
    if (!fits || !match_axes(p, exact, 0, 0, &b)) return false;
    /* An argument that is still unknown is a step along an axis of extent 1. */
    for (int a = 0; a < p->argument_count; a++)
        arguments[a].integer = b.known >> a & 1 ? b.values[a] : 1;
    return true;
}

int region_operands(const region *r, const region_node *operands[MAX_REGION_NODES]) {
    int count = 0;
    for (int stores = 0; stores < 2; stores++) {
        for (const region_node *node = r->nodes; node < r->nodes + r->node_count; node++) {
            if (node->kind == (stores ? REGION_STORE : REGION_LOAD)) operands[count++] = node;
        }
    }
    return count;
}
