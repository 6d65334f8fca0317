/* Settings from the environment. A set-user-ID program sees none. */
#ifndef RUSH_BASE_SETTING_H
#define RUSH_BASE_SETTING_H

#include "base/error.h"

#include <stdint.h>
#include <stdlib.h>

/* NULL if it is unset or empty. */
static inline const char *text_setting(const char *name) {
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

/* Leaves `*value` as it is if the variable is unset or empty. */
RUSH_MUST_USE static inline rush_status number_setting(const char *name, int64_t least, int64_t most,
                                                       int64_t *value) {
    const char *text = text_setting(name);
    if (!text) return RUSH_OK;
    char *end = NULL;
    long long number = strtoll(text, &end, 10);
    if (*end || number < least || number > most) {
        return FAIL(RUSH_INVALID_ARGUMENT, "%s is \"%.32s\", but must be a whole number from %lld to %lld",
                    name, text, (long long)least, (long long)most);
    }
    *value = number;
    return RUSH_OK;
}

#endif
