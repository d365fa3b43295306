/* From the name=value words of `tenon run` to the arguments of a call. */
#ifndef TENON_CLI_ARGUMENTS_H
#define TENON_CLI_ARGUMENTS_H

#include "command.h"

typedef struct arguments {
  const tenon_op *op;
  tenon_value values[TENON_MAX_ARGUMENTS];
} arguments;

static inline bool argument_is_required(const tenon_param *param) {
  return !param->default_text && !(param->flags & TENON_PARAM_OPTIONAL);
}

/* Checks the names and reads the attributes. It touches no file, so a slip shows at once. Start
 * from an `arguments` that holds only the op, and release it whatever happens. */
bool arguments_parse(arguments *parsed, char *const *words, int word_count, problem *why);
/* Then reads the files that the same words name. */
bool arguments_load(arguments *parsed, tenon_runtime *runtime, char *const *words, int word_count,
                    problem *why);
void arguments_release(arguments *parsed);

#endif
