/* Running another program, with no shell, and whatever state the host program is in. */
#ifndef RUSH_TE_TOOLCHAIN_PROCESS_H
#define RUSH_TE_TOOLCHAIN_PROCESS_H

#include <rushlight/status.h>

#include <stdint.h>

typedef struct te_command {
    const char *const *arguments; /* the program's path first, and NULL last */
    const char *temporary_folder; /* its TMPDIR */
    const char *log;              /* a new file for all that it prints */
    int64_t seconds;              /* after which it is killed, with its children */
} te_command;

/* `ending` is as from waitpid. It is 0, as for success, if the host program took it first or ignores SIGCHLD,
 * so the caller must also check what the program made. */
RUSH_MUST_USE rush_status te_run_command(const te_command *command, int *ending);

#endif
