/* Which stages share loops, and in which pass over the row each is computed. Readers are placed before what
 * they read, so a stage's loads say how its axes lie in their group. */
#include "te/auto_schedule/auto_schedule.h"

/* How a stage would lie in a group. */
typedef struct placement {
    int axis_of[TE_MAX_RANK]; /* for each of the stage's axes, or -1 if its extent is 1 */
    int axis_count;           /* of the group, which may grow */
    unsigned data_axes, axes, inner_axes;
} placement;

int auto_member_loaded(const auto_group *group, const te_expr *e) {
    if (e->kind != TE_LOAD || e->buffer->definition == NULL) return -1;
    for (int i = 0; i < group->member_count; i++)
        if (group->members[i]->tensor == e->buffer) return i;
    return -1;
}

static unsigned first_axes(int count) {
    return (1U << count) - 1;
}

/* Gives the stage's axes from `first` to `last` the group's axes that are still free, in order, and then new
 * ones. */
static bool place_in_order(const auto_group *group, const auto_stage *stage, int first, int last,
                           placement *p) {
    for (int i = first; i < last; i++) {
        p->axis_of[i] = -1;
        if (te_is_int(stage->extents[i], 1)) continue;
        int axis = __builtin_ctz(~p->axes);
        if (axis >= group->axis_count)
            p->axis_count = axis + 1;
        else if (group->extents[axis] != stage->extents[i])
            return false;
        p->axis_of[i] = axis;
        p->axes |= 1U << axis;
    }
    return true;
}

typedef struct load_search {
    const te_buffer *tensor;
    const te_expr *load;
    bool has_several;
} load_search;

static void find_load(const te_expr *e, void *state) {
    load_search *search = state;
    if (e->kind != TE_LOAD || e->buffer != search->tensor) return;
    search->has_several |= search->load != NULL && search->load != e;
    search->load = e;
}

/* The group must read the stage at one place, with an axis of its own for each index. */
static bool place_as_read(te_context *c, const auto_group *group, const auto_stage *stage, placement *p) {
    load_search search = {.tensor = stage->tensor};
    for (size_t i = 0; i < stage->reader_count; i++)
        if (stage->readers[i]->group == group) te_visit(c, stage->readers[i]->value, find_load, &search);
    if (search.load == NULL || search.has_several || search.load->checked) return false;
    for (int i = 0; i < stage->tensor->rank; i++) {
        p->axis_of[i] = -1;
        if (te_is_int(stage->extents[i], 1)) continue;
        int axis = 0;
        while (axis < group->axis_count && group->variables[axis] != search.load->operands[i])
            axis++;
        if (axis == group->axis_count || group->extents[axis] != stage->extents[i] || p->axes >> axis & 1)
            return false;
        p->axis_of[i] = axis;
        p->axes |= 1U << axis;
    }
    return true;
}

/* Places the reduced axes, and checks that the group still has one kind of row. */
static bool place_row(const auto_group *group, const auto_stage *stage, placement *p) {
    p->data_axes = p->axes;
    if (!place_in_order(group, stage, stage->tensor->rank, stage->tensor->definition->axis_count, p))
        return false;
    unsigned all = first_axes(p->axis_count), added = all & ~first_axes(group->axis_count);
    bool reduces = auto_reducer(stage) != NULL, is_first = group->member_count == 0;
    if (reduces && p->axes != all) return false;
    unsigned row = all & ~p->data_axes;
    p->inner_axes = group->inner_axes;
    if (!is_first && added != 0) {
        /* The present members get one value for each row. */
        for (int i = 0; i < group->member_count; i++)
            if (auto_reducer(group->members[i]) != NULL) return false;
        p->inner_axes = added;
        return group->inner_axes == 0 && stage->follows_reduction && (row == added || (!reduces && row == 0));
    }
    if (row == 0 && !reduces) return true;
    if (group->inner_axes != 0) return row == group->inner_axes;
    for (int i = 0; row != 0 && i < group->member_count; i++)
        if (auto_reducer(group->members[i]) != NULL) return false;
    /* Without a reduction, a smaller stage is better computed first than allowed to dictate the loop order.
     */
    p->inner_axes = row;
    return stage->follows_reduction;
}

static void join(te_context *c, auto_group *group, auto_stage *stage, const placement *p) {
    const te_definition *definition = stage->tensor->definition;
    for (int i = 0; i < definition->axis_count; i++) {
        int axis = p->axis_of[i];
        if (axis >= group->axis_count) {
            group->variables[axis] = te_variable(c, definition->axes[i]->name, RUSH_INT64);
            te_mark_index(group->variables[axis]);
            group->extents[axis] = stage->extents[i];
        }
        stage->indices[i] = axis < 0 ? te_int(c, 0) : group->variables[axis];
    }
    group->axis_count = p->axis_count;
    group->inner_axes = p->inner_axes;
    group->members[group->member_count++] = stage;
    stage->group = group;
    stage->axes = p->axes;
    stage->value =
        te_substitute(c, stage->value, definition->axes, stage->indices, (size_t)definition->axis_count);
    for (size_t i = 0; i < stage->reader_count; i++)
        stage->is_stored |= stage->readers[i]->group != group;
}

static bool try_to_join(te_context *c, auto_group *group, auto_stage *stage, bool is_read_there) {
    if (group == NULL || group->member_count == AUTO_MAX_MEMBERS) return false;
    placement p = {.axis_count = group->axis_count};
    bool fits = is_read_there ? place_as_read(c, group, stage, &p)
                              : place_in_order(group, stage, 0, stage->tensor->rank, &p);
    if (!fits || !place_row(group, stage, &p)) return false;
    join(c, group, stage, &p);
    return true;
}

static void order_passes(auto_group *group) {
    for (int i = 0; i < group->member_count; i++) {
        const auto_stage *stage = group->members[i];
        int ready = stage->pass + (auto_reducer(stage) != NULL);
        for (size_t r = 0; r < stage->reader_count; r++) {
            auto_stage *reader = stage->readers[r];
            if (reader->group == group && reader->pass < ready) reader->pass = ready;
        }
        if (group->pass_count <= ready) group->pass_count = ready + 1;
    }
    /* An element that waits for its first reader need not be kept for it. */
    for (int i = group->member_count - 1; i >= 0; i--) {
        auto_stage *stage = group->members[i];
        int first_read = group->pass_count;
        for (size_t r = 0; r < stage->reader_count; r++) {
            const auto_stage *reader = stage->readers[r];
            if (reader->group != group) continue;
            if (reader->pass < first_read) first_read = reader->pass;
            if (reader->pass > stage->last_pass) stage->last_pass = reader->pass;
        }
        bool can_wait = auto_reducer(stage) == NULL && auto_spans_row(stage) && !stage->is_stored;
        if (can_wait && first_read < group->pass_count) stage->pass = first_read;
        stage->is_read_in_its_pass = stage->pass == first_read;
    }
}

static void put_producers_first(auto_group *group) {
    for (int low = 0, high = group->member_count - 1; low < high; low++, high--) {
        auto_stage *reader = group->members[low];
        group->members[low] = group->members[high];
        group->members[high] = reader;
    }
}

auto_group *auto_form_groups(te_context *c, auto_stage *const *stages, size_t count) {
    auto_group *first = NULL;
    while (count > 0 && c->status == RUSH_OK) {
        auto_stage *stage = stages[--count];
        auto_group *needing = NULL;
        for (size_t i = 0; i < stage->reader_count; i++) {
            auto_group *group = stage->readers[i]->group;
            if (needing == NULL || group->later_count > needing->later_count) needing = group;
        }
        if (try_to_join(c, needing, stage, true) || (first != needing && try_to_join(c, first, stage, false)))
            continue;
        auto_group *group = TE_NEW(c, auto_group, 1);
        if (group == NULL) return NULL;
        group->next = first;
        group->later_count = first != NULL ? first->later_count + 1 : 0;
        first = group;
        try_to_join(c, group, stage, false);
    }
    for (auto_group *group = first; group != NULL; group = group->next) {
        put_producers_first(group);
        order_passes(group);
    }
    return first;
}
