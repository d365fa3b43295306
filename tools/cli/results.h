/* The outputs of a call, on the terminal or in files. */
#ifndef TENON_CLI_RESULTS_H
#define TENON_CLI_RESULTS_H

#include "command.h"

bool results_print(const tenon_schema *schema, const tenon_value *outputs, problem *why);
/* Writes them all or none, then lists what it wrote. */
bool results_save(const tenon_schema *schema, const tenon_value *outputs, const char *folder,
                  problem *why);

#endif
