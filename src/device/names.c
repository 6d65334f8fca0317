/* Devices as text. */
#include "base/arithmetic.h"
#include "base/error.h"
#include "device/memory.h"

#include <rushlight/tensor.h>

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const type_names[] = {"cpu", "meta", "cuda"};

const char *rush_device_type_name(rush_device_type type) {
    return (size_t)type < COUNT_OF(type_names) ? type_names[type] : NULL;
}

device_name device_text(rush_device device) {
    device_name name;
    const char *type = rush_device_type_name(device.type);
    if (device.type == RUSH_DEVICE_CUDA)
        (void)snprintf(name.text, sizeof name.text, "cuda:%d", (int)device.index);
    else
        (void)snprintf(name.text, sizeof name.text, "%s", type ? type : "an unknown device");
    return name;
}

rush_status rush_device_parse(const char *text, rush_device *device) {
    for (size_t type = 0; type < COUNT_OF(type_names); type++) {
        size_t length = strlen(type_names[type]);
        if (strncmp(text, type_names[type], length) != 0) continue;
        char *rest = (char *)text + length;
        long index = rest[0] == ':' && isdigit((unsigned char)rest[1]) ? strtol(rest + 1, &rest, 10) : 0;
        if (*rest || index > INT32_MAX) break;
        *device = (rush_device){(rush_device_type)type, (int32_t)index};
        return RUSH_OK;
    }
    return FAIL(RUSH_INVALID_ARGUMENT, "unknown device \"%s\"; expected \"cpu\", \"cuda\" or \"cuda:N\"",
                text);
}
