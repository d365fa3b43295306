/* Puts the rooms together into a working runtime, and holds the calls that reach all of them. */
#ifndef TENON_CORE_DISPATCH_START_H
#define TENON_CORE_DISPATCH_START_H

#include "loader/schema.h"

/* `builtins` ends with NULL. */
tenon_status tn_runtime_start(const tenon_config *config, const tn_builtin *const *builtins,
                              tenon_runtime **out_runtime);

#endif
