/* Tensors, lists and SelectedRows from the files that `tenon run` is given. */
#ifndef TENON_CLI_INPUTS_H
#define TENON_CLI_INPUTS_H

#include "command.h"

/* Sets `value`, or adds to it if it is a list already. */
bool input_read(tenon_runtime *runtime, const tenon_param *param, const char *text,
                tenon_value *value, problem *why);
/* For a list, in place of tenon_value_release; also after a failure. */
void input_list_release(tenon_list *list);

/* Whether a file's name is that of a list's entry, such as 12.npy. */
bool is_list_entry(const char *name);

#endif
