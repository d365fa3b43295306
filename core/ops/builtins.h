/* The list of built-in ops, and the way from their typed functions to tenon_call. */
#ifndef TENON_CORE_OPS_BUILTINS_H
#define TENON_CORE_OPS_BUILTINS_H

#include "loader/schema.h"

/* In the order of tenon_op_at, then NULL. */
extern const tn_builtin *const tn_builtins[];

/* `places` holds the caller's pointers, one for each output. */
tenon_status tn_call_typed(tenon_runtime *runtime, size_t index, const tenon_value *in,
                           size_t count, void *const *places, const tenon_options *options);

#endif
