/* Defines, schedules, compiles and calls a kernel for the length of each row of a matrix:
 *
 *     cc row_norms.c $(pkg-config --cflags --libs rushlight) -o row_norms
 *     ./row_norms cpu        # or eval, which needs no C compiler
 */
#include <rushlight/rushlight.h>

#include <stdio.h>

static rush_status make_kernel(rush_te_context *c, const char *backend, rush_te_kernel **kernel) {
    const rush_te_expr *sizes[] = {rush_te_size_variable(c, "rows"), rush_te_size_variable(c, "columns")};
    const rush_te_expr *axes[] = {rush_te_axis(c, "i"), rush_te_axis(c, "k")};
    const rush_te_buffer *x = rush_te_placeholder(c, "x", RUSH_FLOAT32, sizes, 2);

    const rush_te_expr *element = rush_te_load(c, x, axes, 2);
    const rush_te_expr *square = rush_te_apply(c, "square", &element, 1);
    const rush_te_buffer *sums =
        rush_te_reduce(c, "sums", axes, sizes, 2, 1, rush_te_builtin_reducer(c, "sum"), square);
    const rush_te_expr *sum = rush_te_load(c, sums, axes, 1);
    const rush_te_buffer *norms =
        rush_te_compute(c, "norms", axes, sizes, 1, rush_te_apply(c, "sqrt", &sum, 1));

    /* Had any builder above failed, this call would report it. */
    rush_te_nest *nest = NULL;
    rush_te_loops loops;
    rush_status status = rush_te_nest_create(c, &norms, 1, &nest);
    if (status == RUSH_OK) status = rush_te_loops_for(nest, sums, &loops);
    if (status == RUSH_OK) status = rush_te_parallel(nest, loops.items[0]);
    if (status == RUSH_OK) status = rush_te_vectorize(nest, loops.items[1], 0);
    if (status == RUSH_OK) status = rush_te_compile(nest, &(rush_te_parameter){x}, 1, backend, kernel);
    return status;
}

int main(int argc, char **argv) {
    float data[2][3] = {{1, 2, 2}, {2, 3, 6}};
    rush_te_context *c = NULL;
    rush_te_kernel *kernel = NULL;
    rush_tensor *x = NULL, *norms = NULL;

    rush_status status = rush_te_context_create(&c);
    if (status == RUSH_OK) status = make_kernel(c, argc > 1 ? argv[1] : "cpu", &kernel);
    rush_te_context_destroy(c);
    if (status == RUSH_OK)
        status = rush_tensor_wrap(RUSH_FLOAT32, 2, (int64_t[]){2, 3}, NULL, &(rush_memory){data}, &x);
    if (status == RUSH_OK)
        status = rush_te_kernel_call(kernel, (rush_value[]){rush_value_tensor(x)}, 1, &norms, 1);

    if (status == RUSH_OK) {
        const float *values = rush_tensor_const_data(norms);
        printf("norms: %g %g\n", values[0], values[1]);
    } else {
        fprintf(stderr, "%s\n", rush_last_error());
    }
    rush_tensor_destroy(norms);
    rush_tensor_destroy(x);
    rush_te_kernel_destroy(kernel);
    return status != RUSH_OK;
}
