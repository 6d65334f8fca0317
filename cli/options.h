/* The command line. */
#ifndef RUSH_CLI_OPTIONS_H
#define RUSH_CLI_OPTIONS_H

#include <rushlight/rushlight.h>

#define MAX_RUNS 1000000
#define MAX_CALLERS 1024

typedef enum command {
    COMMAND_RUN,
    COMMAND_BENCH,
    COMMAND_INSPECT,
    COMMAND_COMPILE,
    COMMAND_HELP,
    COMMAND_VERSION
} command;

/* The strings belong to argv. A number that was not given is 0. */
typedef struct options {
    command command;
    const char *model;
    const char **inputs;
    size_t input_count;
    const char **isas;
    size_t isa_count;
    const char *output, *kernels;
    rush_device device;
    int threads;
    int runs, callers;
    int64_t scratch_limit;
    int embedding_bits; /* 0 if not given */
    bool no_fuse, allow_tf32, json, profile, plan, source;
} options;

/* Gives false for wrong usage. Call options_clear either way. */
bool options_parse(int argc, char **argv, options *parsed);
void options_clear(options *parsed);

void print_help(void);

#endif
