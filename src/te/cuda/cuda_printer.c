#include "te/cuda/cuda_printer.h"

#include "base/arithmetic.h"
#include "te/cuda/cuda_packs.h"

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

static const te_dialect cuda_dialect = {.narrows_indices = true};
static const char axis_names[GPU_AXES] = {'x', 'y', 'z'};

typedef struct kernel_printer {
    te_printer *p;
    te_cuda_kernel made;
    int64_t shared_bytes, private_bytes;
    int64_t slot_count;     /* of the shared array through which warps combine their partials */
    te_packed_loop *packed; /* while its body is printed */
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
    if (placement_of(k, s)->is_in_registers) {
        te_bind_per_thread(p, s->buffer,
                           print_array(k, s->buffer, "held", s->buffer->sizes[1]->value.integer));
    } else if (is_small && placement_of(k, s)->is_shared &&
               k->shared_bytes + teams * bytes <= MAX_SHARED_BYTES) {
        k->shared_bytes += round_up(teams * bytes, SHARED_ALIGNMENT);
        const char *name = te_fresh_name(p, "shared");
        const char *copies = teams > 1 ? te_format(p, "[%lld]", (long long)teams) : "";
        te_line(p, "__shared__ %s %s%s[%lld];", te_stored_type(s->buffer->dtype), name, copies,
                (long long)length);
        te_bind_buffer(p, s->buffer,
                       teams > 1 ? te_format(p, "%s[%s]", name, place_on(k, here.taken_axes)) : name);
    } else if (is_small && !placement_of(k, s)->is_shared && k->private_bytes + bytes <= MAX_PRIVATE_BYTES) {
        k->private_bytes += bytes;
        if (length > 1) te_line(p, "/* The schedule asks for an array, which may take local memory. */");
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
        if (!k->packed || !te_print_packed_store(k->packed, s)) te_print_store(k->p, s);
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

static void print_packed_loop(kernel_printer *k, const te_stmt *loop, team here) {
    k->packed = ARENA_NEW(&k->p->memory, te_packed_loop, 1);
    if (!k->packed) {
        te_fail_for_memory(k->p->context);
        return;
    }
    *k->packed = (te_packed_loop){k->p, &k->made.mapping, loop};
    te_open_packed(k->packed);
    for (int lane = 0; lane < loop->factor; lane++) {
        te_open_lane(k->packed, lane);
        print_body(k, loop, here);
        te_close(k->p);
    }
    te_close_packed(k->packed);
    k->packed = NULL;
}

static bool is_in_scope(te_printer *p, const te_expr *e) {
    if (e->kind == TE_VARIABLE || te_note_of(p, e)->name) return te_note_of(p, e)->name != NULL;
    for (int i = 0; i < e->operand_count; i++)
        if (!te_note_of(p, e->operands[i])->is_in_scope) return false;
    return true;
}

/* A division has branches, so the compiler would leave it in a loop that it does not depend on. */
static void hoist_division(const te_expr *e, void *state) {
    te_printer *p = state;
    bool can_hoist = te_note_of(p, e)->is_in_scope = !e->reads && is_in_scope(p, e);
    if (can_hoist && (te_is_call(e, FN_div_floor) || te_is_call(e, FN_remainder))) te_scalar_name(p, e);
}

/* Registers need constant indices, and `#pragma unroll` is only a hint. */
static bool print_unrolled(kernel_printer *k, const te_stmt *loop, team here) {
    if (!k->made.mapping.has_registers || loop->mode != TE_UNROLLED || !te_is_int(loop->start, 0) ||
        !te_is_int(loop->stop, loop->factor))
        return false;
    for (int step = 0; step < loop->factor; step++) {
        te_open(k->p, "%s", "");
        te_bind(k->p, loop->variable, te_format(k->p, "%dLL", step));
        print_body(k, loop, here);
        te_close(k->p);
    }
    return true;
}

/* Whether the block has a thread for each iteration. */
static bool runs_once(kernel_printer *k, const te_stmt *loop) {
    te_context *c = k->p->context;
    return placement_of(k, loop)->is_spread && loop->mode == TE_GPU_THREAD && te_is_int(loop->start, 0) &&
           te_proves_at_most(c, k->p->facts, loop->stop, te_int(c, k->made.mapping.threads[loop->factor]));
}

static void print_loop(kernel_printer *k, const te_stmt *loop, team here) {
    if (print_unrolled(k, loop, here)) return;
    te_printer *p = k->p;
    const te_placement *placed = placement_of(k, loop);
    stride walk = stride_of(k, loop, print_if_active(k, loop->start, here));
    const char *stop = print_if_active(k, loop->stop, here);
    const char *name = te_fresh_name(p, "i");
    const char *within = te_format(p, "%s < %s", name, stop);
    bool votes = needs_vote(k, loop, here);

    te_forget_reads(p, te_written_by(p, loop));
    if (!placed->is_spread) te_visit_stmt(p->context, loop, hoist_division, p);
    if (placed->why_in_order)
        te_line(p, "/* This loop is bound, but runs in order: %s. */", placed->why_in_order);
    if (loop->mode == TE_UNROLLED && loop->factor > 0) te_line(p, "#pragma unroll %d", loop->factor);
    /* A step is below 2^31, so the last one cannot wrap round. */
    bool is_narrow = !votes && te_is_int(loop->start, 0) && te_index_fits(p, loop->stop, 0, INT32_MAX);
    const char *start = te_format(p, "%s %s = %s", is_narrow ? "uint32_t" : "int64_t", name, walk.first);
    if (!votes && runs_once(k, loop))
        te_open(p, "if (%s; %s)", start, within);
    else
        te_open(p, "for (%s; %s; %s += %s)", start,
                votes ? te_format(p, "__syncthreads_or(%s)", within) : within, name, walk.step);
    te_bind(p, loop->variable, is_narrow ? te_format(p, "((int64_t)%s)", name) : name);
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
    if (s->kind == TE_LOOP) (te_can_pack(k->p, s) ? print_packed_loop : print_loop)(k, s, inside);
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

/* Unless it is told that one block at a time will do, the assembler may spill a register to fit more. Only a
 * kernel that just moves data needs them all. */
static bool only_moves_packs(const te_stmt *s) {
    if (s->kind == TE_STORE)
        return s->value->kind == TE_LOAD && s->parent && s->parent->mode == TE_VECTORIZED;
    for (size_t i = 0; i < s->body.count; i++)
        if (!only_moves_packs(s->body.items[i])) return false;
    return true;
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
    te_open(p, "\nextern \"C\" __global__ void __launch_bounds__(%lld%s) %s(%s)",
            (long long)threads_on(k, ALL_AXES), only_moves_packs(k->made.mapping.root) ? "" : ", 1",
            k->made.name, list);
    /* So that the test of a thread loop which covers the block folds away. */
    for (int axis = 0; axis < GPU_AXES; axis++) {
        long long threads = k->made.mapping.threads[axis];
        if (threads > 1) te_line(p, "__builtin_assume(threadIdx.%c < %lld);", axis_names[axis], threads);
    }
    te_line(p, "__builtin_assume(gridDim.x > 0);");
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
    kernel_printer k = {&p, {address_map_kernel(c, root), .scalar_count = scalar_count}};
    k.made.name = te_copy_name(c, te_format(&p, "kernel%zu", number));
    if (c->status == RUSH_OK && has_room_for_parameters(&k)) print_kernel(&k, out, scalars);
    address_map_free(&k.made.mapping.placements);
    te_printer_free(&p);
    return k.made;
}
