#include "te/cuda/cuda_printer.h"

#include "base/arithmetic.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Every GPU gives a block 48 KB. The rest is for combining partials. */
    MAX_SHARED_BYTES = 40 << 10,
    /* The driver reserves this for every thread that the GPU could hold. */
    MAX_PRIVATE_BYTES = 4 << 10,
    SHARED_ALIGNMENT = 8,
    ALL_AXES = (1 << GPU_AXES) - 1,
};

/* The text of the headers in prelude/. */
extern const char te_cuda_types_prelude[], te_cuda_prelude[];

static const te_dialect cuda_dialect = {.wraps = false};
static const char axis_names[GPU_AXES] = {'x', 'y', 'z'};

typedef struct kernel_printer {
    te_printer *p;
    te_cuda_kernel made;
    int64_t shared_bytes, private_bytes;
    int64_t slot_count; /* of the shared array through which warps combine their partials */
} kernel_printer;

/* The threads that are at a statement. */
typedef struct team {
    unsigned taken_axes; /* by the thread loops round it; the team spans the others */
    const char *active;  /* a bool, if some teams are here only to keep the block together */
    bool is_leader;      /* the rest of the team has been left out */
} team;

static void print_statement(kernel_printer *k, const te_stmt *s, team here);

static const te_placement *placement_of(const kernel_printer *k, const te_stmt *s) {
    return te_placement_of(&k->made.mapping, s);
}

static int64_t threads_on(const kernel_printer *k, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis < GPU_AXES; axis++)
        if (axes >> axis & 1) count *= k->made.mapping.threads[axis];
    return count;
}

/* The thread's place among those that differ from it on these axes alone. */
static const char *place_on(kernel_printer *k, unsigned axes) {
    const char *place = NULL;
    for (int axis = 0; axis < GPU_AXES; axis++) {
        if (!(axes >> axis & 1) || k->made.mapping.threads[axis] == 1) continue;
        long long step = threads_on(k, axes & ((1U << axis) - 1));
        place = place ? te_format(k->p, "(%s + %lld * threadIdx.%c)", place, step, axis_names[axis])
                      : te_format(k->p, "threadIdx.%c", axis_names[axis]);
    }
    return place ? place : "0";
}

/* NULL stands for true. */
static const char *conjunction(kernel_printer *k, const char *a, const char *b) {
    return a && b ? te_format(k->p, "%s && %s", a, b) : a ? a : b;
}

static const char *leader_test(kernel_printer *k, team here) {
    unsigned spanned = ALL_AXES & ~here.taken_axes;
    if (here.is_leader || threads_on(k, spanned) == 1) return NULL;
    return te_format(k->p, "%s == 0", place_on(k, spanned));
}

static void open_if(kernel_printer *k, const char *condition) {
    if (condition) te_open(k->p, "if (%s)", condition);
}

static void close_if(kernel_printer *k, const char *condition) {
    if (condition) te_close(k->p);
}

static void print_barrier(kernel_printer *k) {
    te_line(k->p, "__syncthreads();");
    te_forget_reads(k->p, UINT64_MAX);
}

/* Gives the name of a new array for the buffer. */
static const char *print_array(kernel_printer *k, const te_buffer *buffer, const char *prefix,
                               int64_t length) {
    const char *name = te_fresh_name(k->p, prefix);
    te_line(k->p, "%s %s[%lld];", te_stored_type(buffer->dtype), name, (long long)length);
    te_bind_buffer(k->p, buffer, name);
    return name;
}

static void print_scratch(kernel_printer *k, const te_buffer *buffer, team here) {
    te_printer *p = k->p;
    te_scratch *longer =
        arena_extend(&p->context->memory, k->made.scratch, k->made.scratch_count, sizeof *longer);
    if (!longer) {
        te_fail_for_memory(p->context);
        return;
    }
    te_scratch added = {buffer->dtype, te_span(p->context, buffer), threads_on(k, here.taken_axes),
                        te_copy_name(p->context, te_fresh_name(p, "scratch"))};
    k->made.scratch = longer;
    longer[k->made.scratch_count++] = added;
    const char *span = te_print_scalar(p, added.span);
    const char *name = te_fresh_name(p, "temporary");
    te_line(p, "%s *const %s = %s + (block_number() * %lld + %s) * %s;", te_stored_type(buffer->dtype), name,
            added.name, (long long)added.copies_in_block, place_on(k, here.taken_axes), span);
    te_bind_buffer(p, buffer, name);
}

static void print_declaration(kernel_printer *k, const te_stmt *s, team here) {
    te_printer *p = k->p;
    const te_expr *span = te_span(p->context, s->buffer);
    bool is_small = span->kind == TE_CONSTANT && span->value.integer <= MAX_SHARED_BYTES;
    int64_t length = is_small ? max64(span->value.integer, 1) : 0;
    int64_t bytes = length * dtype_size(s->buffer->dtype);
    int64_t teams = threads_on(k, here.taken_axes);
    if (is_small && placement_of(k, s)->is_shared && k->shared_bytes + teams * bytes <= MAX_SHARED_BYTES) {
        k->shared_bytes += round_up(teams * bytes, SHARED_ALIGNMENT);
        const char *name = te_fresh_name(p, "shared");
        const char *copies = teams > 1 ? te_format(p, "[%lld]", (long long)teams) : "";
        te_line(p, "__shared__ %s %s%s[%lld];", te_stored_type(s->buffer->dtype), name, copies,
                (long long)length);
        te_bind_buffer(p, s->buffer,
                       teams > 1 ? te_format(p, "%s[%s]", name, place_on(k, here.taken_axes)) : name);
    } else if (is_small && !placement_of(k, s)->is_shared && k->private_bytes + bytes <= MAX_PRIVATE_BYTES) {
        k->private_bytes += bytes;
        print_array(k, s->buffer, "own", length);
    } else {
        print_scratch(k, s->buffer, here);
    }
}

static void print_store_to(kernel_printer *k, const te_buffer *scalar, const te_expr *value,
                           const te_reducer *reducer) {
    te_print_store(k->p, &(te_stmt){TE_STORE, .buffer = scalar, .value = value, .reducer = reducer});
}

static void print_store(kernel_printer *k, const te_stmt *s) {
    const te_partial *partial = placement_of(k, s)->own;
    if (!partial) {
        te_print_store(k->p, s);
        return;
    }
    print_store_to(k, partial->total, s->value, s->reducer);
    if (partial->found) te_line(k->p, "%s[0] = 1;", te_buffer_name(k->p, partial->found));
}

static void start_partial(kernel_printer *k, const te_partial *partial) {
    print_array(k, partial->total, "total", 1);
    print_store_to(k, partial->total, partial->store->reducer->identity, NULL);
    if (partial->found) te_line(k->p, "%s[0] = 0;", print_array(k, partial->found, "found", 1));
}

/* Combines the thread's partial with another's, whose parts these two expressions fetch. */
static void merge_partial(kernel_printer *k, const te_partial *partial, const char *total,
                          const char *found) {
    te_context *c = k->p->context;
    const te_buffer *other = te_new_buffer(c, "other", partial->total->dtype, 0, NULL, NULL, NULL);
    if (!other) return;
    te_line(k->p, "%s[0] = %s;", print_array(k, other, "other", 1), total);
    print_store_to(k, partial->total, te_load(c, other, NULL, false), partial->store->reducer);
    if (partial->found) te_line(k->p, "%s[0] |= %s;", te_buffer_name(k->p, partial->found), found);
}

/* The bits of a thread's number in which the members of its team differ. */
static unsigned team_bits(const kernel_printer *k, team here) {
    unsigned bits = 0;
    for (int axis = 0; axis < GPU_AXES; axis++) {
        if (here.taken_axes >> axis & 1) continue;
        bits |= (unsigned)((k->made.mapping.threads[axis] - 1) * threads_on(k, (1U << axis) - 1));
    }
    return bits;
}

static void combine_in_warps(kernel_printer *k, const te_partial *partial, unsigned lane_bits) {
    te_printer *p = k->p;
    unsigned lanes = UINT32_MAX >> (GPU_WARP - min64(threads_on(k, ALL_AXES), GPU_WARP));
    te_line(p, "#pragma unroll");
    te_open(p, "for (int bit = 1; bit < %d; bit *= 2)", GPU_WARP);
    te_line(p, "if (!(bit & %#x)) continue;", lane_bits);
    const char *found = partial->found ? te_buffer_name(p, partial->found) : "";
    merge_partial(k, partial,
                  te_format(p, "exchange(%#xU, %s[0], bit)", lanes, te_buffer_name(p, partial->total)),
                  te_format(p, "exchange(%#xU, %s[0], bit)", lanes, found));
    te_close(p);
}

/* The first of a team's threads in each warp hands its partial to the leader, through shared memory. */
static void combine_across_warps(kernel_printer *k, const te_partial *partial, unsigned bits) {
    te_printer *p = k->p;
    unsigned lane_bits = bits % GPU_WARP, warp_bits = bits - lane_bits;
    int shift = __builtin_ctz(~lane_bits);
    k->slot_count = max64(k->slot_count, threads_on(k, ALL_AXES) >> shift);
    const char *number = place_on(k, ALL_AXES), *type = te_stored_type(partial->total->dtype);
    const char *slot = te_format(p, "slots[%s >> %d]", number, shift);
    /* A leader may still be reading the slots' last contents. */
    print_barrier(k);
    te_open(p, "if ((%s & %#x) == 0)", number, lane_bits);
    te_line(p, "%s.put(%s[0], %s);", slot, te_buffer_name(p, partial->total),
            partial->found ? te_format(p, "%s[0]", te_buffer_name(p, partial->found)) : "1");
    te_close(p);
    print_barrier(k);
    te_open(p, "if ((%s & %#x) == 0)", number, bits);
    /* Counts up through the subsets of the bits. */
    te_open(p, "for (unsigned warp = %#x; warp != 0; warp = (warp - %#x) & %#x)", warp_bits & -warp_bits,
            warp_bits, warp_bits);
    slot = te_format(p, "slots[(%s | warp) >> %d]", number, shift);
    merge_partial(k, partial, te_format(p, "%s.total<%s>()", slot, type), te_format(p, "%s.found", slot));
    te_close(p);
    te_close(p);
}

static void finish_partial(kernel_printer *k, const te_partial *partial, team here) {
    te_printer *p = k->p;
    unsigned bits = team_bits(k, here);
    if (bits % GPU_WARP) combine_in_warps(k, partial, bits % GPU_WARP);
    if (bits / GPU_WARP) combine_across_warps(k, partial, bits);
    const char *ran = partial->found ? te_format(p, "%s[0]", te_buffer_name(p, partial->found)) : here.active;
    const char *condition = conjunction(k, ran, leader_test(k, here));
    te_stmt store = *partial->store;
    store.value = te_load(p->context, partial->total, NULL, false);
    open_if(k, condition);
    te_print_store(p, &store);
    close_if(k, condition);
}

static void print_body(kernel_printer *k, const te_stmt *s, team here) {
    te_printer *p = k->p;
    te_facts inside = te_facts_of(s, p->facts);
    p->facts = &inside;
    for (size_t i = 0; i < s->body.count; i++)
        print_statement(k, s->body.items[i], here);
    p->facts = inside.outer;
    if (placement_of(k, s)->barrier_ends_body) print_barrier(k);
}

/* A thread's first value of a loop's variable, and the step between its values. */
typedef struct stride {
    const char *first, *step;
} stride;

static stride stride_of(kernel_printer *k, const te_stmt *loop, const char *start) {
    if (!placement_of(k, loop)->is_spread) return (stride){start, "1"};
    te_printer *p = k->p;
    bool over_blocks = loop->mode == TE_GPU_BLOCK;
    char axis = axis_names[loop->factor];
    const char *index = te_format(p, "%s.%c", over_blocks ? "blockIdx" : "threadIdx", axis);
    return (stride){te_is_int(loop->start, 0) ? index : te_format(p, "%s + (int64_t)%s", start, index),
                    over_blocks ? te_format(p, "gridDim.%c", axis)
                                : te_format(p, "%lld", (long long)k->made.mapping.threads[loop->factor])};
}

/* Whether the threads of a block may disagree on when the loop ends, and yet must all stay in it. */
static bool needs_vote(const kernel_printer *k, const te_stmt *loop, team here) {
    const te_placement *placed = placement_of(k, loop);
    return placed->is_collective && (here.taken_axes || (placed->is_spread && loop->mode == TE_GPU_THREAD));
}

/* Gives a variable that holds `e`, or 0 in the teams that are not active, for which `e` may mean nothing. */
static const char *print_if_active(kernel_printer *k, const te_expr *e, team here) {
    te_printer *p = k->p;
    if (!here.active) return te_print_scalar(p, e);
    const char *name = te_fresh_name(p, "control");
    te_line(p, "int64_t %s = 0;", name);
    open_if(k, here.active);
    te_line(p, "%s = %s;", name, te_print_scalar(p, e));
    close_if(k, here.active);
    return name;
}

static void print_loop(kernel_printer *k, const te_stmt *loop, team here) {
    te_printer *p = k->p;
    const te_placement *placed = placement_of(k, loop);
    stride walk = stride_of(k, loop, print_if_active(k, loop->start, here));
    const char *stop = print_if_active(k, loop->stop, here);
    const char *name = te_fresh_name(p, "i");
    const char *within = te_format(p, "%s < %s", name, stop);
    bool votes = needs_vote(k, loop, here);

    te_forget_reads(p, te_written_by(p, loop));
    if (placed->why_in_order)
        te_line(p, "/* This loop is bound, but runs in order: %s. */", placed->why_in_order);
    if (loop->mode == TE_UNROLLED && loop->factor > 0) te_line(p, "#pragma unroll %d", loop->factor);
    te_open(p, "for (int64_t %s = %s; %s; %s += %s)", name, walk.first,
            votes ? te_format(p, "__syncthreads_or(%s)", within) : within, name, walk.step);
    te_bind(p, loop->variable, name);
    if (votes) here.active = within;
    if (placed->is_spread && loop->mode == TE_GPU_THREAD) here.taken_axes |= 1U << loop->factor;
    print_body(k, loop, here);
    te_close(p);
}

static void print_if(kernel_printer *k, const te_stmt *s, team here) {
    const char *condition = print_if_active(k, s->condition, here);
    if (placement_of(k, s)->is_collective && here.taken_axes) {
        here.active = condition;
        condition = "true";
    }
    open_if(k, condition);
    print_body(k, s, here);
    close_if(k, condition);
}

static void print_statement(kernel_printer *k, const te_stmt *s, team here) {
    const te_placement *placed = placement_of(k, s);
    if (k->p->context->status != RUSH_OK) return;
    if (placed->barrier_before) print_barrier(k);
    if (s->kind == TE_DECLARE) {
        print_declaration(k, s, here);
        return;
    }
    for (const te_partial *partial = placed->partials; partial; partial = partial->next)
        start_partial(k, partial);

    team inside = here;
    const char *guard = NULL;
    if (!placed->is_collective) {
        guard = conjunction(k, here.active, placed->has_threads ? NULL : leader_test(k, here));
        inside = (team){here.taken_axes, .is_leader = !placed->has_threads};
    }
    open_if(k, guard);
    if (s->kind == TE_STORE) print_store(k, s);
    if (s->kind == TE_LOOP) print_loop(k, s, inside);
    if (s->kind == TE_IF) print_if(k, s, inside);
    close_if(k, guard);

    for (const te_partial *partial = placed->partials; partial; partial = partial->next)
        finish_partial(k, partial, here);
}

static const char *with_parameter(te_printer *p, const char *list, const char *parameter) {
    return te_format(p, "%s%s\n        %s", list, *list ? "," : "", parameter);
}

/* A written buffer is not __restrict__, which would let the compiler keep its values across a barrier. */
static const char *bind_buffers(kernel_printer *k) {
    te_printer *p = k->p;
    const char *list = "";
    for (size_t i = 0; i < k->made.mapping.buffer_count; i++) {
        te_kernel_buffer used = k->made.mapping.buffers[i];
        const char *name = te_fresh_name(p, used.is_written ? "out" : "in"),
                   *type = te_stored_type(used.buffer->dtype);
        te_bind_buffer(p, used.buffer, name);
        list = with_parameter(p, list,
                              used.is_written ? te_format(p, "%s *%s", type, name)
                                              : te_format(p, "const %s *__restrict__ %s", type, name));
    }
    return list;
}

static void print_signature(kernel_printer *k, const char *list, const te_expr *const *scalars) {
    te_printer *p = k->p;
    for (size_t i = 0; i < k->made.scratch_count; i++) {
        const te_scratch *scratch = &k->made.scratch[i];
        list = with_parameter(p, list, te_format(p, "%s *%s", te_stored_type(scratch->dtype), scratch->name));
    }
    for (size_t i = 0; i < k->made.scalar_count; i++) {
        const char *type = dtype_is_float(scalars[i]->dtype) ? "double" : "long long";
        list = with_parameter(p, list, te_format(p, "%s argument%zu", type, i));
    }
    if (k->made.can_fault) list = with_parameter(p, list, "int *faults");
    te_open(p, "\nextern \"C\" __global__ void __launch_bounds__(%lld) %s(%s)",
            (long long)threads_on(k, ALL_AXES), k->made.name, list);
    if (k->slot_count) te_line(p, "__shared__ slot slots[%lld];", (long long)k->slot_count);
    if (k->made.can_fault) te_line(p, "int fault = 0;");
}

static bool has_room_for_parameters(kernel_printer *k) {
    size_t count = k->made.mapping.buffer_count + k->made.scratch_count + k->made.scalar_count;
    if (count < GPU_MAX_PARAMETERS) return true;
    te_fail(k->p->context, RUSH_UNSUPPORTED,
            "a CUDA kernel would take %zu tensors and scalars, and the limit is %d", count,
            GPU_MAX_PARAMETERS - 1);
    return false;
}

/* The body is printed first, since it decides some of the parameters. */
static void print_kernel(kernel_printer *k, te_text *out, const te_expr *const *scalars) {
    te_printer *p = k->p;
    te_text body = {0};
    const char *buffers = bind_buffers(k);
    p->out = &body;
    p->depth = 1;
    for (size_t i = 0; i < k->made.scalar_count; i++) {
        bool is_single = dtype_computed_as(scalars[i]->dtype) == RUSH_FLOAT32;
        te_bind(p, scalars[i], te_format(p, is_single ? "((float)argument%zu)" : "argument%zu", i));
    }
    print_statement(k, k->made.mapping.root, (team){0});
    p->out = out;
    p->depth = 0;
    if (body.data && has_room_for_parameters(k)) {
        k->made.can_fault = strstr(body.data, "fault |=") != NULL;
        print_signature(k, buffers, scalars);
        te_write(p, out, body.data);
        if (k->made.can_fault) te_line(p, "if (fault) atomicOr(faults, fault);");
        te_close(p);
    }
    free(body.data);
}

void te_print_cuda_prelude(te_context *c, te_text *out) {
    const char *const parts[] = {te_cuda_types_prelude, te_scalar_prelude, te_half_prelude, te_cuda_prelude};
    te_printer p = {c, &cuda_dialect, out};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        te_write(&p, out, parts[i]);
    te_printer_free(&p);
}

te_cuda_kernel te_print_cuda_kernel(te_context *c, te_text *out, size_t number, const te_stmt *root,
                                    const te_expr *const *scalars, size_t scalar_count) {
    te_printer p = {c, &cuda_dialect, out};
    kernel_printer k = {&p, {te_map_kernel(c, root), .scalar_count = scalar_count}};
    k.made.name = te_copy_name(c, te_format(&p, "kernel%zu", number));
    if (c->status == RUSH_OK && has_room_for_parameters(&k)) print_kernel(&k, out, scalars);
    te_map_free(&k.made.mapping.placements);
    te_printer_free(&p);
    return k.made;
}
