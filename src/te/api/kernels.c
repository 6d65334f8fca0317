/* Compiling a nest into a kernel. Calling one may copy tensors, so that is in
 * ops/te_call.c. */
#include "te/api/api.h"
#include "te/index/index.h"
#include "te/toolchain/toolchain.h"

#include <stdlib.h>
#include <string.h>

typedef struct signature {
    te_context *context;
    const te_buffer **inputs;
    const te_expr **scalars;
    size_t input_count, scalar_count;
    const te_expr *unknown; /* a variable that a walk met, and that is not among
                               the scalars */
    int unknown_count;
} signature;

static void note_unknown(const te_expr *e, void *state) {
    signature *s = state;
    if (e->kind != TE_VARIABLE) return;
    for (size_t i = 0; i < s->scalar_count; i++) {
        if (s->scalars[i] == e) return;
    }
    s->unknown = e;
    s->unknown_count++;
}

static int count_unknowns(signature *s, const te_expr *size) {
    s->unknown_count = 0;
    te_visit(s->context, size, note_unknown, s);
    return s->unknown_count;
}

/* Solves for the first variable that it can. A size that is just a variable
 * gives the clearest messages. */
static bool infer_one(signature *s, rush_te_kernel *k, bool only_plain) {
    te_context *c = s->context;
    for (size_t input = 0; input < s->input_count; input++) {
        for (int d = 0; d < s->inputs[input]->rank; d++) {
            const te_expr *size = s->inputs[input]->sizes[d];
            if ((only_plain && size->kind != TE_VARIABLE) || count_unknowns(s, size) != 1) continue;
            const te_expr *step = te_coefficient(c, size, s->unknown);
            const te_expr *zero = te_int(c, 0);
            if (!step || step == zero || c->status != RUSH_OK) continue;
            const te_expr *offset = te_substitute(c, size, &s->unknown, &zero, 1);
            k->inferences[k->inference_count++] = (te_inference){input, d, offset, step};
            s->scalars[s->scalar_count++] = s->unknown;
            return true;
        }
    }
    return false;
}

static void require_size(signature *s, const te_buffer *b, const te_expr *size) {
    if (count_unknowns(s, size) > 0)
        te_fail(s->context, RUSH_INVALID_ARGUMENT,
                "%s, which %s needs, does not follow from the inputs' shapes; list it among the arguments",
                s->unknown->name, b->name);
}

static void require_known(signature *s, const te_buffer *b) {
    const te_definition *d = b->definition;
    for (int i = 0; i < (d ? d->axis_count : b->rank); i++)
        require_size(s, b, d ? d->extents[i] : b->sizes[i]);
    for (size_t i = 0; d && i < d->must_fit.count; i++)
        require_size(s, b, d->must_fit.items[i]);
}

static void require_listed(const te_expr *e, void *state) {
    const signature *s = state;
    if (e->kind != TE_LOAD || !e->buffer->is_placeholder) return;
    for (size_t i = 0; i < s->input_count; i++) {
        if (s->inputs[i] == e->buffer) return;
    }
    te_fail(s->context, RUSH_INVALID_ARGUMENT, "the nest reads %s, which is not among the arguments",
            e->buffer->name);
}

static void take_parameter(signature *s, rush_te_parameter p, size_t position) {
    te_context *c = s->context;
    if (!p.placeholder == !p.variable) {
        te_fail(c, RUSH_INVALID_ARGUMENT, "parameter %zu must be either a placeholder or a variable",
                position);
    } else if (p.placeholder && te_accepts_buffer(c, p.placeholder)) {
        if (!p.placeholder->is_placeholder)
            te_fail(c, RUSH_INVALID_ARGUMENT, "%s is not a placeholder, so it cannot be an argument",
                    p.placeholder->name);
        s->inputs[s->input_count++] = p.placeholder;
    } else if (p.variable && te_accepts_expr(c, p.variable)) {
        if (p.variable->kind != TE_VARIABLE || p.variable->is_index)
            te_fail(c, RUSH_INVALID_ARGUMENT, "%s is not a variable, so it cannot be an argument",
                    te_expr_text(c, p.variable));
        s->scalars[s->scalar_count++] = p.variable;
    }
}

static rush_status make_function(te_nest *nest, const rush_te_parameter *parameters, size_t count,
                                 rush_te_kernel *k) {
    te_context *c = nest->context;
    k->parameters = TE_NEW(c, rush_te_parameter, count);
    size_t most_scalars = k->parameters ? count * RUSH_MAX_RANK : 0;
    k->inferences = TE_NEW(c, te_inference, most_scalars);
    signature s = {c, TE_NEW(c, const te_buffer *, count), TE_NEW(c, const te_expr *, most_scalars)};
    if (!k->parameters || !k->inferences || !s.inputs || !s.scalars) return te_take_status(c);
    for (size_t i = 0; i < count; i++) {
        k->parameters[k->parameter_count++] = parameters[i];
        take_parameter(&s, parameters[i], i);
    }
    while (infer_one(&s, k, true) || infer_one(&s, k, false))
        continue;
    k->tensors = nest->tensors;
    k->tensor_count = nest->tensor_count;
    /* A placeholder that is left out takes its sizes with it, so it is reported
     * first. */
    for (size_t i = 0; i < nest->body.count; i++)
        te_visit_stmt(c, nest->body.items[i], require_listed, &s);
    for (size_t i = 0; i < s.input_count; i++)
        require_known(&s, s.inputs[i]);
    for (size_t i = 0; i < k->tensor_count; i++)
        require_known(&s, k->tensors[i]);
    TRY(te_take_status(c));
    return te_function_create(nest, s.inputs, s.input_count, s.scalars, s.scalar_count, &k->function);
}

static rush_status build_for_cpu(rush_te_kernel *k) {
    isa target = ISA_BASELINE;
    te_image image;
    TRY(isa_chosen(&target));
    TRY(te_print_c(&k->function, 1, target, &k->source));
    TRY(te_compile_c(k->source, target, &image));
    rush_status status = te_cpu_load(image.data, image.size, &k->library);
    free(image.data);
    return status;
}

static rush_status build(rush_te_kernel *k) {
    if (k->backend == TE_ON_CPU) return build_for_cpu(k);
    if (k->backend == TE_ON_CUDA) return te_cuda_create(&k->function, &k->program);
    const char *text = te_body_text(k->function.context, k->function.body);
    if (!text) return te_take_status(k->function.context);
    k->source = strdup(text);
    return k->source ? RUSH_OK : out_of_memory();
}

rush_status rush_te_compile(rush_te_nest *nest, const rush_te_parameter *parameters, size_t count,
                            const char *backend, rush_te_kernel **compiled) {
    rush_te_kernel described = {0};
    TRY(te_take_status(nest->context));
    TRY(te_backend_named(backend, &described.backend));
    TRY(make_function(nest, parameters, count, &described));
    rush_te_kernel *k = malloc(sizeof *k);
    if (!k) return out_of_memory();
    *k = described;
    te_context_retain(nest->context);
    rush_status status = build(k);
    if (status == RUSH_OK)
        *compiled = k;
    else
        rush_te_kernel_destroy(k);
    return status;
}

void rush_te_kernel_destroy(rush_te_kernel *k) {
    if (!k) return;
    te_cuda_destroy(k->program);
    te_cpu_unload(k->library);
    free(k->source);
    rush_te_context_destroy(k->function.context);
    free(k);
}

const char *rush_te_kernel_source(const rush_te_kernel *k) {
    return k->program ? te_cuda_source(k->program) : k->source;
}

size_t rush_te_kernel_output_count(const rush_te_kernel *k) {
    return k->function.buffer_count - k->function.input_count;
}
