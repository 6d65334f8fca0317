#ifndef RUSH_BASE_JSON_H
#define RUSH_BASE_JSON_H

#include <jansson.h>

/* json_loadb, made safe for when memory runs out. That gives NULL too, and is noted as a shortage. */
json_t *parse_json(const char *text, size_t length, size_t flags, json_error_t *problem);

/* json_unpack, which also notes a shortage. */
int unpack_json(json_t *root, const char *format, ...);

#endif
