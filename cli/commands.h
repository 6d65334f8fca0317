/* Each command is given a request whose model is loaded, and whose inputs are yet to be filled. */
#ifndef RUSH_CLI_COMMANDS_H
#define RUSH_CLI_COMMANDS_H

#include "request.h"

bool run_command(const options *given, request *call);
bool bench_command(const options *given, request *call);
bool inspect_command(const options *given, request *call);

#endif
