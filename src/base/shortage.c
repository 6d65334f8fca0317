#include "base/shortage.h"

#include <errno.h>
#include <string.h>

static _Thread_local unsigned shortages;

rush_status note_shortage(void) {
    shortages++;
    return out_of_memory();
}

unsigned shortage_count(void) {
    return shortages;
}

rush_status unless_short_since(unsigned count, rush_status status) {
    return shortages == count ? status : out_of_memory();
}

rush_status system_error(int code, const char *what) {
    return error_in(code == ENOMEM ? out_of_memory() : FAIL(RUSH_IO_ERROR, "%s", strerror(code)), what);
}
