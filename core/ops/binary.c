/* Elementwise ops of two operands. */
#include "ops/rules.h"

static tenon_status infer_same(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  (void)ctx, (void)in, (void)out;
  return TENON_OK;
}

#define OPERAND (TENON_PARAM_BROADCAST | TENON_PARAM_OR_NUMBER)

const tn_builtin tn_binary_ops[] = {
    {"add", infer_same, .doc = "x + y. Integers wrap, and a float is rounded once.",
     .dtypes = TENON_NUMBERS "," TENON_WIDE_UNSIGNED,
     .arguments = {TN_PARAM(TENSOR, "x", "a tensor or a number",
                            .flags = OPERAND | TENON_PARAM_KEY),
                   TN_PARAM(TENSOR, "y", "likewise, in the same dtype", .flags = OPERAND)},
     .outputs = {TN_PARAM(TENSOR, "out", "in their common shape", .in_place = "x")}, .since = 1,
     .family = "binary"},
};
