/* The ways to fill a request's inputs. */
#ifndef RUSH_CLI_INPUTS_H
#define RUSH_CLI_INPUTS_H

#include "request.h"

/* From the --input options. Every input must be among them, but for those that export fixed. */
bool read_inputs(const options *given, request *call);

/* From the shapes and values that the model was exported with. Says so on stderr. */
bool make_up_inputs(request *call);

#endif
