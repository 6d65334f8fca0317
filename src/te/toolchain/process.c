#include "te/toolchain/process.h"

#include "base/arena.h"
#include "base/arithmetic.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MICROSECONDS = 1000000 };

/* NULL when memory runs out. */
static char **environment_for(arena *memory, const te_command *command) {
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **variables = ARENA_NEW(memory, char *, count + 2);
    if (!variables) return NULL;
    for (size_t i = 0; i < count; i++)
        if (!has_prefix(environ[i], "TMPDIR=")) variables[kept++] = environ[i];
    variables[kept] = arena_format(memory, "TMPDIR=%s", command->temporary_folder);
    return variables[kept] ? variables : NULL;
}

/* The child opens its own standard streams, so it does not matter which of the host's are closed. */
static int redirect(posix_spawn_file_actions_t *actions, const char *log) {
    int error = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error) {
        error = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT,
                                                 S_IRUSR | S_IWUSR);
    }
    if (!error) error = posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    if (!error) error = posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#endif
    return error;
}

/* The child leads a process group of its own, with every signal as a new program expects. Gives an errno. */
static int start(const te_command *command, char **environment, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    if (posix_spawn_file_actions_init(&actions) != 0) return ENOMEM;
    int error = posix_spawnattr_init(&attributes);
    if (!error) {
        sigset_t none, all;
        sigemptyset(&none);
        sigfillset(&all);
        posix_spawnattr_setsigmask(&attributes, &none);
        posix_spawnattr_setsigdefault(&attributes, &all);
        posix_spawnattr_setflags(&attributes,
                                 POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
        error = redirect(&actions, command->log);
        char *const *arguments = (char *const *)command->arguments;
        if (!error) error = posix_spawn(child, arguments[0], &actions, &attributes, arguments, environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int64_t microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * MICROSECONDS + now.tv_nsec / 1000;
}

/* False if time ran out. It polls, since a library may not take SIGCHLD or an alarm from its host. */
static bool await_child(pid_t child, int64_t seconds, int *ending) {
    int64_t began = microseconds_now();
    *ending = 0;
    while (waitpid(child, ending, WNOHANG) == 0) {
        int64_t elapsed = microseconds_now() - began;
        if (elapsed > seconds * MICROSECONDS) {
            kill(-child, SIGKILL);
            while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
            }
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000 * clamp64(elapsed / 100, 500, 20000)}, NULL);
    }
    return true;
}

rush_status te_run_command(const te_command *command, int *ending) {
    arena memory = {0};
    char **environment = environment_for(&memory, command);
    pid_t child = 0;
    int error = environment ? start(command, environment, &child) : ENOMEM;
    arena_free(&memory);
    if (error == ENOMEM) return out_of_memory();
    if (error) return FAIL(RUSH_IO_ERROR, "cannot start %s: %s", command->arguments[0], strerror(error));
    if (await_child(child, command->seconds, ending)) return RUSH_OK;
    return FAIL(RUSH_IO_ERROR, "%s was stopped at its time limit of %lld s (RUSHLIGHT_CC_SECONDS)",
                command->arguments[0], (long long)command->seconds);
}
