/* Reading and printing the library's JSON reports, which docs/c-api.md lays out. */
#ifndef RUSH_CLI_REPORT_H
#define RUSH_CLI_REPORT_H

#include <rushlight/rushlight.h>

#include <jansson.h>

bool parse_report(const char *text, json_t **report);

/* Makes a report from rush_model_plan or rush_model_profile a member of `object`, and clears it. */
bool attach_report(json_t *object, const char *key, rush_value *report);

/* "" and 0 stand for a member that is absent or null. */
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);

/* The width of the longest text at `key` in an array of objects. */
int column_width(const json_t *rows, const char *key);

typedef struct size_text {
    char text[32];
} size_text;

size_text format_bytes(double bytes); /* "1.5 MB" */

void print_json(const json_t *report);
void print_plan(const json_t *plan);
bool print_profile(const json_t *profile);

#endif
