#include "commands.h"
#include "failure.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static bool with_model(const options *given, bool (*action)(const options *, request *)) {
    request call;
    bool done = request_open(given, &call) && action(given, &call);
    request_close(&call);
    return done;
}

static bool compile_command(const options *given, request *call) {
    return succeeded(rush_model_save_kernels(call->model, given->output, given->isas, given->isa_count));
}

static bool dispatch(const options *given) {
    switch (given->command) {
    case COMMAND_RUN: return with_model(given, run_command);
    case COMMAND_BENCH: return with_model(given, bench_command);
    case COMMAND_INSPECT: return with_model(given, inspect_command);
    case COMMAND_COMPILE: return with_model(given, compile_command);
    case COMMAND_HELP: print_help(); break;
    case COMMAND_VERSION: printf("rushlight %s\n", rush_version()); break;
    }
    return true;
}

/* A stream remembers a failed write, so this one check covers all that was printed. */
static bool flush_stdout(void) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    return FAIL("cannot write to standard output: %s", strerror(errno));
}

int main(int argc, char **argv) {
    /* A closed pipe or a limit on file size then fails the write, and no temporary file is left behind. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    options given;
    int exit_status = EXIT_USAGE;
    if (options_parse(argc, argv, &given))
        exit_status = dispatch(&given) && flush_stdout() ? EXIT_SUCCESS : EXIT_FAILURE;
    options_clear(&given);
    return exit_status;
}
