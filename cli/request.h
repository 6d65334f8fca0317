/* A loaded model, with the state, inputs and outputs of one caller. */
#ifndef RUSH_CLI_REQUEST_H
#define RUSH_CLI_REQUEST_H

#include "options.h"

#include <jansson.h>

typedef struct request {
    rush_model *model;
    json_t *description; /* rush_model_description, parsed */
    double load_seconds;
    rush_state *state;  /* NULL unless the model is stateful */
    rush_value *inputs; /* their tensors are owned, and their strings borrowed */
    rush_value *outputs;
    size_t input_count, output_count;
} request;

/* Loads the model. Every input starts as RUSH_KIND_DEFAULT. Call request_close even on failure. */
bool request_open(const options *given, request *call);
/* For another caller of the same model, with its own state and inputs. Likewise, close it even on failure. */
bool request_copy(const request *original, request *copy);
void request_close(request *call);

/* Replaces the outputs of the run before. */
bool request_run(request *call);

/* On a monotonic clock. */
double seconds_now(void);

#endif
