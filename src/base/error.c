#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The message is on the heap, since a list of unsupported operators has no length limit. */
static pthread_key_t message_key;
static pthread_once_t message_key_once = PTHREAD_ONCE_INIT;
static bool message_key_exists;
static _Thread_local const char *message = "";

static void create_message_key(void) {
    message_key_exists = pthread_key_create(&message_key, free) == 0;
}

void error_set_list(const char *format, va_list arguments) {
    pthread_once(&message_key_once, create_message_key);
    char *text = NULL;
    if (!message_key_exists || vasprintf(&text, format, arguments) < 0) text = NULL;
    void *previous = text ? pthread_getspecific(message_key) : NULL;
    if (text && pthread_setspecific(message_key, text) == 0) {
        free(previous);
        message = text;
    } else {
        free(text);
        message = "out of memory";
    }
}

void error_set(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_list(format, arguments);
    va_end(arguments);
}

const char *rush_last_error(void) {
    return message;
}
