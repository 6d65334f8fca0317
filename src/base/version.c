#include <rushlight/runtime.h>

const char *rush_version(void) {
    return RUSH_VERSION;
}
