/* Runs the recommender on the bundled aircraft, and prints the destinations that it ranks highest. */
#include <rushlight/rushlight.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DESTINATIONS = 104, NAME_SIZE = 64, SUGGESTIONS = 5 };

typedef struct destination_names {
    char of[DESTINATIONS][NAME_SIZE];
} destination_names;

typedef struct aircraft_batch {
    rush_tensor *visited; /* every aircraft's destinations, end to end */
    rush_tensor *offsets; /* where each aircraft's start */
    rush_tensor *next;    /* where each really went next; the model never sees this */
} aircraft_batch;

static bool read_names(const char *path, destination_names *names) {
    FILE *file = fopen(path, "r");
    if (!file) return false;
    int count = 0;
    for (; count < DESTINATIONS && fgets(names->of[count], NAME_SIZE, file); count++)
        names->of[count][strcspn(names->of[count], "\n")] = '\0';
    fclose(file);
    return count == DESTINATIONS;
}

static rush_status read_batch(const char *path, aircraft_batch *batch) {
    rush_safetensors *file = NULL;
    rush_status status = rush_safetensors_open(path, &file);
    if (status == RUSH_OK) status = rush_safetensors_get(file, "visited", &batch->visited);
    if (status == RUSH_OK) status = rush_safetensors_get(file, "offsets", &batch->offsets);
    if (status == RUSH_OK) status = rush_safetensors_get(file, "next", &batch->next);
    if (status != RUSH_OK) fprintf(stderr, "%s\n", rush_last_error());
    rush_safetensors_destroy(file);
    return status;
}

static void print_suggestions(const float *probabilities, int64_t next, const destination_names *names) {
    float remaining[DESTINATIONS];
    memcpy(remaining, probabilities, sizeof remaining);
    for (int rank = 0; rank < SUGGESTIONS; rank++) {
        int best = 0;
        for (int destination = 1; destination < DESTINATIONS; destination++)
            if (remaining[destination] > remaining[best]) best = destination;
        printf("  %5.1f%%  %s%s\n", 100 * remaining[best], names->of[best],
               best == next ? "  <- where it went" : "");
        remaining[best] = -1;
    }
}

static void print_batch(const aircraft_batch *batch, const float *probabilities,
                        const destination_names *names) {
    const int64_t *visited = rush_tensor_const_data(batch->visited);
    const int64_t *offsets = rush_tensor_const_data(batch->offsets);
    const int64_t *next = rush_tensor_const_data(batch->next);
    int64_t count = rush_tensor_numel(batch->offsets);

    puts("\nWhich new destination will an aircraft fly to from New York?");
    for (int64_t aircraft = 0; aircraft < count; aircraft++) {
        int64_t end = aircraft + 1 < count ? offsets[aircraft + 1] : rush_tensor_numel(batch->visited);
        printf("\nAfter ");
        for (int64_t visit = offsets[aircraft]; visit < end; visit++)
            printf("%s%s", names->of[visited[visit]], visit + 1 < end ? ", " : ":\n");
        print_suggestions(probabilities + aircraft * DESTINATIONS, next[aircraft], names);
    }
}

static rush_status recommend(const char *path, const aircraft_batch *batch, const destination_names *names) {
    rush_model *model = NULL;
    rush_value inputs[] = {rush_value_tensor(batch->visited), rush_value_tensor(batch->offsets)};
    rush_value output = rush_value_none();
    rush_status status = rush_model_load(path, NULL, &model);
    if (status == RUSH_OK) status = rush_model_run(model, NULL, inputs, 2, &output, 1);
    if (status == RUSH_OK)
        print_batch(batch, rush_tensor_const_data(output.tensor), names);
    else
        fprintf(stderr, "%s\n", rush_last_error());
    rush_value_clear(&output);
    rush_model_destroy(model);
    return status;
}

int main(int argc, char **argv) {
    destination_names names;
    if (argc != 2 || chdir(argv[1]) != 0 || !read_names("destinations.txt", &names)) {
        fprintf(stderr, "usage: %s PATH/TO/examples/recommender\n", argv[0]);
        return 2;
    }
    aircraft_batch batch = {NULL};
    rush_status status = read_batch("input.safetensors", &batch);
    if (status == RUSH_OK) status = recommend("model.pt2", &batch, &names);
    rush_tensor_destroy(batch.visited);
    rush_tensor_destroy(batch.offsets);
    rush_tensor_destroy(batch.next);
    return status == RUSH_OK ? 0 : 1;
}
