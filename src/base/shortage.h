/* Telling a lack of memory from the other failures that it can look like. */
#ifndef RUSH_BASE_SHORTAGE_H
#define RUSH_BASE_SHORTAGE_H

#include "base/error.h"

/* As out_of_memory, and counts the failure. Arenas and the JSON parser report theirs so. */
rush_status note_shortage(void);

/* To a parser, a NULL may also mean that the file lacks something. So take the thread's count beforehand, and
 * let any shortage since then overrule the parser's status, even a success. */
unsigned shortage_count(void);
rush_status unless_short_since(unsigned count, rush_status status);

/* Sets the message "what: the errno's text". RUSH_OUT_OF_MEMORY for ENOMEM, and otherwise RUSH_IO_ERROR. */
rush_status system_error(int code, const char *what);

#endif
