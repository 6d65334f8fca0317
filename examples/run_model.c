/* Runs a model on arrays that the program owns:
 *
 *     cc run_model.c $(pkg-config --cflags --libs rushlight) -o run_model
 *     ./run_model recommender/model.pt2
 */
#include <rushlight/rushlight.h>

#include <stdio.h>

static rush_status wrap_vector(void *data, int64_t length, rush_tensor **tensor) {
    rush_memory memory = {.data = data};
    return rush_tensor_wrap(RUSH_INT64, 1, &length, NULL, &memory, tensor);
}

static void print_best_of_each_row(const rush_tensor *probabilities) {
    const int64_t *sizes = rush_tensor_sizes(probabilities);
    const float *row = rush_tensor_const_data(probabilities);
    for (int64_t i = 0; i < sizes[0]; i++, row += sizes[1]) {
        int best = 0;
        for (int j = 1; j < sizes[1]; j++)
            if (row[j] > row[best]) best = j;
        printf("destination %d, probability %.3f\n", best, row[best]);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s MODEL.pt2\n", argv[0]);
        return 2;
    }
    /* Two aircraft: one flew to Atlanta and Detroit, the other to Los Angeles, Miami and Dallas. */
    int64_t visited_data[] = {4, 32, 49, 57, 30};
    int64_t offsets_data[] = {0, 2};

    rush_model *model = NULL;
    rush_tensor *visited = NULL, *offsets = NULL;
    rush_value output = rush_value_none();

    rush_status status = rush_model_load(argv[1], NULL, &model);
    if (status == RUSH_OK) status = wrap_vector(visited_data, 5, &visited);
    if (status == RUSH_OK) status = wrap_vector(offsets_data, 2, &offsets);
    if (status == RUSH_OK) {
        rush_value inputs[] = {rush_value_tensor(visited), rush_value_tensor(offsets)};
        status = rush_model_run(model, NULL, inputs, 2, &output, 1);
    }
    if (status == RUSH_OK)
        print_best_of_each_row(output.tensor);
    else
        fprintf(stderr, "%s\n", rush_last_error());

    rush_value_clear(&output);
    rush_tensor_destroy(offsets);
    rush_tensor_destroy(visited);
    rush_model_destroy(model);
    return status == RUSH_OK ? 0 : 1;
}
