/* The driver's end of the connection to the GPU's process. */
#include "driver.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int connection = -1;
static pid_t process;
static bool faulted;

static void report(const char *format, va_list values) {
    fputs("CUDA stand-in: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
}

CUresult misuse(CUresult result, const char *format, ...) {
    va_list values;
    va_start(values, format);
    report(format, values);
    va_end(values);
    totals.misuses++;
    return result;
}

void fault(const char *format, ...) {
    if (faulted) return;
    va_list values;
    va_start(values, format);
    report(format, values);
    va_end(values);
    faulted = true;
}

CUresult gpu_health(void) {
    return faulted ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

static void start_gpu(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], GPU_SOCKET);
    char *arguments[] = {STAND_IN_BUILD "/stand_in_gpu", NULL};
    char *environment[] = {NULL};
    if (posix_spawn(&process, arguments[0], &actions, NULL, arguments, environment) != 0) process = 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    connection = ends[0];
}

void gpu_send(const void *data, size_t bytes) {
    if (connection < 0) start_gpu();
    if (!faulted && !send_all(connection, data, bytes))
        fault("the GPU has stopped, or the host memory to copy is not there");
}

void gpu_receive(void *data, size_t bytes) {
    if (!faulted && !receive_all(connection, data, bytes)) fault("the GPU has stopped");
}

word gpu_reply(void) {
    word reply = 0;
    gpu_receive(&reply, sizeof reply);
    return reply;
}

void gpu_restart(void) {
    if (connection >= 0) {
        shutdown(connection, SHUT_RDWR);
        close(connection);
    }
    if (process) waitpid(process, NULL, 0);
    connection = -1;
    process = 0;
    faulted = false;
}
