/* Values as a person reads them. */
#ifndef RUSH_CLI_PRINT_H
#define RUSH_CLI_PRINT_H

#include <rushlight/rushlight.h>

/* Prints a tensor's type, and its elements on the lines below; or any other value, on one line. */
bool print_value(const rush_value *value);

#endif
