/* Finding the kernels that a model needs, by drafting plans for a few shapes. Whatever number of a group
 * differs between them becomes an argument. A probe only decides what is fast: no result depends on it. */
#include "gpu/products.h"
#include "graph/draft.h"
#include "graph/generated.h"
#include "graph/input_check.h"
#include "graph/made_up_data.h"
#include "tensor/coo.h"

/* A size of 1 changes what broadcasts, so it may need kernels of its own. These many symbols are tried at 1.
 */
#define MAX_SYMBOLS_AT_ONE 4
#define MAX_PROBED_SEGMENTS 256
/* Checking a shape takes time for each input, so any symbols after these are varied together. */
#define MAX_SYMBOLS_VARIED_ALONE 32
/* How many candidates of one list a region is compared with, which keeps loading linear. */
#define MAX_COMPARED 256

/* At FAR_LARGER, a group that takes another form gets no kernel for it. */
typedef enum probe_round { AT_EXAMPLE, LARGER, SMALLER, FAR_LARGER, ROUND_COUNT } probe_round;

typedef struct candidate {
    region_pattern pattern;
    const region *region;
    unsigned ones; /* a bit for each symbol that was 1 */
    int last_probe;
    struct candidate *next_at_site;
} candidate;

/* The candidates whose groups end at one node, oldest first. */
typedef struct site {
    candidate *first, *last;
    candidate *first_open; /* as of `last_probe` */
    int last_probe;
} site;

typedef struct prober {
    const graph *graph;
    arena memory;
    rush_value *examples; /* of the symbols */
    data_maker maker;
    site *sites; /* by position; the last is for the copies into outputs */
    candidate **candidates;
    size_t candidate_count;
    int probe_count;
    unsigned ones;
    probe_round round;
    bool depends_on_data;
    json_t *gpu_gaps; /* NULL for the CPU */
    unsigned gpu_libraries;
} prober;

static rush_status resize_input(arena *memory, const graph_input *input, const rush_value *symbols,
                                rush_value *made) {
    bool is_tensor = input->example.kind == RUSH_KIND_TENSOR;
    int64_t sizes[RUSH_MAX_RANK] = {0};
    for (int d = 0; d < input_size_count(input); d++) {
        rush_value size;
        TRY(expression_evaluate(input->sizes[d], symbols, NULL, &size));
        sizes[d] = number_as_int(&size);
    }
    *made = input->value && !is_tensor ? rush_value_int(sizes[0]) : input->example;
    if (!is_tensor || !input->value) return RUSH_OK;
    const tensor *example = input->example.tensor;
    tensor t;
    if (is_sparse(example)) {
        TRY(coo_describe(example->dtype, example->rank, sizes, example->sparse_rank, &t));
    } else {
        TRY(tensor_describe(example->dtype, example->rank, sizes, NULL, &t));
        set_strides(&t, stride_order(example, 1));
    }
    made->tensor = arena_copy(memory, &t, sizeof t);
    return made->tensor ? RUSH_OK : RUSH_OUT_OF_MEMORY;
}

/* Fails if the model does not take these sizes. */
static rush_status make_inputs(const graph *g, const rush_value *symbols, arena *memory,
                               rush_value **inputs) {
    *inputs = ARENA_NEW(memory, rush_value, g->input_count);
    if (!*inputs) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < g->input_count; i++)
        TRY(resize_input(memory, &g->inputs[i], symbols, &(*inputs)[i]));
    return check_input_sizes(g, *inputs, memory, NULL);
}

/* Whether it is of this family, and this probe has yet to meet it. */
static bool is_open(const prober *p, const candidate *c) {
    return c->ones == p->ones && c->last_probe != p->probe_count;
}

static bool widen_candidate(const prober *p, site *s, const region_pattern *exact) {
    if (s->last_probe != p->probe_count) s->first_open = s->first;
    s->last_probe = p->probe_count;
    while (s->first_open && !is_open(p, s->first_open))
        s->first_open = s->first_open->next_at_site;
    candidate *c = s->first_open;
    for (int i = 0; c && i < MAX_COMPARED; i++, c = c->next_at_site) {
        if (!is_open(p, c) || !pattern_widen(&c->pattern, exact)) continue;
        c->last_probe = p->probe_count;
        return true;
    }
    return false;
}

static bool serves(const prober *p, const candidate *c, const region_pattern *exact) {
    te_scalar arguments[MAX_PATTERN_ARGUMENTS];
    return c->ones != p->ones && pattern_matches(&c->pattern, exact, arguments) &&
           pattern_inner_extent(&c->pattern, arguments) > 1;
}

static bool is_served_by_other_family(const prober *p, const site *s, const region_pattern *exact) {
    const candidate *c = s->first;
    for (int i = 0; c && i < MAX_COMPARED; i++, c = c->next_at_site) {
        if (serves(p, c, exact)) return true;
    }
    for (size_t i = 0; i < p->candidate_count && i < MAX_COMPARED; i++) {
        if (serves(p, p->candidates[i], exact)) return true;
    }
    return false;
}

static rush_status note_region(prober *p, const region *r, const graph_node *node) {
    site *s = &p->sites[node ? (size_t)(node - p->graph->nodes) : p->graph->node_count];
    region_pattern exact;
    TRY(pattern_of(&p->memory, r, &exact));
    if (widen_candidate(p, s, &exact) || p->round == FAR_LARGER || is_served_by_other_family(p, s, &exact))
        return RUSH_OK;
    const region *kept = region_copy(&p->memory, r);
    candidate *c = ARENA_NEW(&p->memory, candidate, 1);
    candidate **list = arena_extend(&p->memory, p->candidates, p->candidate_count, sizeof(candidate *));
    if (!kept || !c || !list) return RUSH_OUT_OF_MEMORY;
    *c = (candidate){exact, kept, p->ones, p->probe_count};
    *(s->last ? &s->last->next_at_site : &s->first) = c;
    s->last = list[p->candidate_count++] = c;
    p->candidates = list;
    return RUSH_OK;
}

static rush_status probe_segment(prober *p, draft *d, const segment_start *start) {
    *d = (draft){.has_generated_kernels = true, .is_probe = true, .gpu_gaps = p->gpu_gaps};
    TRY(draft_prepare(d, p->graph, start, 1, true));
    TRY(draft_group(d));
    for (size_t i = 0; i < d->step_count; i++) {
        const draft_step *step = d->steps[i];
        p->gpu_libraries |= gpu_libraries_of(step->kernel, step_dtype(step));
        for (int k = 0; k < step->region_count && leads_group(d, step); k++)
            TRY(note_region(p, step->regions[k], step->node));
    }
    return RUSH_OK;
}

/* Rounds differ in how much of a mask is set, and so in which way a branch goes. A loop's second test fails.
 */
static rush_status pass_to_next(prober *p, draft *d, op_context *eager, bool *was_met,
                                rush_value *environment, segment_start *start) {
    static const made_up_data rounds[ROUND_COUNT] = {{1, 3}, {0.75, 5}, {1, 2}, {0.5, 7}};
    for (size_t i = 0; i < start->id_count; i++)
        environment[start->ids[i]] = (rush_value){0};
    for (size_t i = 0; i < d->end.count; i++)
        environment[d->end.ids[i]] = d->end.values[i];
    made_up_data data = was_met[d->end.next_position] ? (made_up_data){0} : rounds[p->round];
    was_met[d->end.next_position] = true;
    p->depends_on_data |= d->end.eager->result_count > 0;
    for (size_t n = 0; n < d->end.eager_count; n++)
        TRY(make_up_results(&p->maker, eager, &d->end.eager[n], data, environment));
    return segment_after(&d->end, environment, &d->context.memory, start);
}

/* A shape that the model refuses is no failure here: a request with it will report that. */
static rush_status probe(prober *p, const rush_value *symbols) {
    const graph *g = p->graph;
    arena scratch = {0};
    rush_value *inputs = NULL;
    bool *was_met = ARENA_NEW(&scratch, bool, g->node_count + 1);
    rush_value *environment = ARENA_NEW(&scratch, rush_value, g->value_count);
    p->probe_count++;
    rush_status status =
        was_met && environment ? make_inputs(g, symbols, &scratch, &inputs) : RUSH_OUT_OF_MEMORY;
    segment_start start = {inputs};
    /* A segment starts from what the one before it holds. */
    draft drafts[2] = {0};
    op_context contexts[2] = {0};
    for (int i = 0; i < MAX_PROBED_SEGMENTS && status == RUSH_OK; i++) {
        draft *d = &drafts[i % 2];
        draft_free(d);
        context_free(&contexts[i % 2]);
        contexts[i % 2] = (op_context){.threads = 1};
        status = probe_segment(p, d, &start);
        if (status != RUSH_OK || !d->end.eager) break;
        status = pass_to_next(p, d, &contexts[i % 2], was_met, environment, &start);
    }
    for (int i = 0; i < 2; i++) {
        draft_free(&drafts[i]);
        context_free(&contexts[i]);
    }
    arena_free(&scratch);
    return status == RUSH_OUT_OF_MEMORY ? status : RUSH_OK;
}

static bool takes(const graph *g, const rush_value *symbols) {
    arena scratch = {0};
    rush_value *inputs = NULL;
    rush_status status = make_inputs(g, symbols, &scratch, &inputs);
    arena_free(&scratch);
    return status == RUSH_OK;
}

static bool allows(const prober *p, rush_value *symbols, size_t index, int64_t value) {
    const size_symbol *range = &p->graph->symbols[index];
    symbols[index].integer = value;
    if (value <= 1) return false;
    return index < MAX_SYMBOLS_VARIED_ALONE ? takes(p->graph, symbols)
                                            : value >= range->min && value <= range->max;
}

/* Moves a symbol to a value that the model's ranges and guards allow. The values differ from symbol to symbol
 * and from round to round, so that numbers do not stay equal by chance. */
static void vary(const prober *p, rush_value *symbols, size_t index, probe_round when) {
    int64_t example = symbols[index].integer;
    if (symbols[index].kind != RUSH_KIND_INT || example < 0 || example > INT32_MAX) return;
    int64_t apart = 1 + (int64_t)(index % 16);
    const int64_t tries[ROUND_COUNT][3] = {
        [LARGER] = {example + example / 2 + apart, example * (1 + apart), 2 * example},
        [SMALLER] = {example - example / 4 - apart, example / 2, 3 * example},
        [FAR_LARGER] = {8 * example + 67 * apart, 8 * example,
                        min64(p->graph->symbols[index].max, 8 * example)},
    };
    for (size_t i = 0; i < COUNT_OF(tries[when]); i++) {
        if (tries[when][i] != example && allows(p, symbols, index, tries[when][i])) return;
    }
    /* A narrow range, or a guard that asks for a multiple. */
    for (int64_t step = example & -example; step > 0; step /= 2) {
        if (allows(p, symbols, index, when == SMALLER ? example - step : example + step)) return;
    }
    symbols[index].integer = example;
}

static bool is_at_one(const prober *p, size_t symbol) {
    return symbol < MAX_SYMBOLS_AT_ONE && (p->ones >> symbol & 1);
}

static void choose_sizes(const prober *p, rush_value *symbols) {
    size_t count = p->graph->symbol_count;
    for (size_t s = 0; s < count; s++)
        symbols[s] = is_at_one(p, s) ? rush_value_int(1) : p->examples[s];
    for (size_t s = 0; s < count && p->round != AT_EXAMPLE; s++) {
        if (!is_at_one(p, s)) vary(p, symbols, s, p->round);
    }
    if (count <= MAX_SYMBOLS_VARIED_ALONE || takes(p->graph, symbols)) return;
    for (size_t s = MAX_SYMBOLS_VARIED_ALONE; s < count; s++)
        symbols[s] = p->examples[s];
}

/* Probes the example and a few other shapes, with the symbols in `ones` held at 1. */
static rush_status probe_family(prober *p, unsigned ones) {
    size_t count = p->graph->symbol_count;
    size_t known = p->candidate_count;
    p->ones = ones;
    rush_value *symbols = ARENA_NEW(&p->memory, rush_value, count);
    if (!symbols) return RUSH_OUT_OF_MEMORY;
    for (probe_round when = AT_EXAMPLE; when < ROUND_COUNT; when++) {
        p->round = when;
        choose_sizes(p, symbols);
        TRY(probe(p, symbols));
        bool is_settled = p->candidate_count == known || count == (size_t)__builtin_popcount(ones);
        if (is_settled && !p->depends_on_data) break;
    }
    return RUSH_OK;
}

static rush_status keep_distinct(const prober *p, generated_kernels *kernels) {
    arena *memory = &kernels->memory;
    size_t room = p->candidate_count < MAX_GENERATED_KERNELS ? p->candidate_count : MAX_GENERATED_KERNELS;
    kernels->patterns = ARENA_NEW(memory, region_pattern, room);
    kernels->regions = ARENA_NEW(memory, const region *, room);
    if (!kernels->patterns || !kernels->regions) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < p->candidate_count && kernels->count < room; i++) {
        region_pattern kept = p->candidates[i]->pattern;
        size_t twin = 0;
        while (twin < kernels->count && !pattern_absorb(&kernels->patterns[twin], &kept))
            twin++;
        if (twin < kernels->count) continue;
        kept.form = arena_format(memory, "%s", kept.form);
        kept.numbers = arena_copy(memory, kept.numbers, (size_t)pattern_size(&kept) * sizeof *kept.numbers);
        kernels->patterns[twin] = kept;
        kernels->regions[twin] = region_copy(memory, p->candidates[i]->region);
        if (!kept.form || !kept.numbers || !kernels->regions[twin]) return RUSH_OUT_OF_MEMORY;
        kernels->count++;
    }
    return RUSH_OK;
}

static rush_status find(prober *p, generated_kernels *kernels) {
    const graph *g = p->graph;
    rush_value *inputs = ARENA_NEW(&p->memory, rush_value, g->input_count);
    p->sites = ARENA_NEW(&p->memory, site, g->node_count + 1);
    if (!inputs || !p->sites) return RUSH_OUT_OF_MEMORY;
    TRY(data_maker_init(&p->maker, g, &p->memory));
    for (size_t i = 0; i < g->input_count; i++)
        inputs[i] = g->inputs[i].example;
    rush_status status = check_input_sizes(g, inputs, &p->memory, &p->examples);
    if (status != RUSH_OK) return status == RUSH_OUT_OF_MEMORY ? status : RUSH_OK;
    size_t at_one = g->symbol_count < MAX_SYMBOLS_AT_ONE ? g->symbol_count : MAX_SYMBOLS_AT_ONE;
    for (unsigned ones = 0; ones < 1U << at_one; ones++) {
        if (at_one <= 2 || __builtin_popcount(ones) <= 1) TRY(probe_family(p, ones));
    }
    return keep_distinct(p, kernels);
}

rush_status note_gpu_gap(json_t *gaps, const graph_node *node) {
    const char *name = rush_op_name(node->exported_op);
    if (json_object_get(gaps, name)) return RUSH_OK;
    return json_object_set_new(gaps, name, json_string_nocheck(rush_last_error())) == 0 ? RUSH_OK
                                                                                        : out_of_memory();
}

static rush_status refuse_gaps(json_t *gaps) {
    size_t count = json_object_size(gaps);
    if (count == 0) return RUSH_OK;
    error_set("%zu operator%s no GPU path; load the model on the CPU, or export it without:", count,
              count == 1 ? " has" : "s have");
    for (void *at = json_object_iter(gaps); at; at = json_object_iter_next(gaps, at))
        error_set("%s\n  %s", rush_last_error(), json_string_value(json_object_iter_value(at)));
    return RUSH_UNSUPPORTED;
}

rush_status generated_find(generated_kernels *kernels, const graph *g) {
    prober p = {g};
    if (is_for_gpu(g) && !(p.gpu_gaps = json_object())) return out_of_memory();
    rush_status status = find(&p, kernels);
    if (status == RUSH_OK) status = refuse_gaps(p.gpu_gaps);
    kernels->gpu_libraries = p.gpu_libraries;
    json_decref(p.gpu_gaps);
    arena_free(&p.memory);
    return status;
}
