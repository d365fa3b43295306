/* full, and its two forms that make a SelectedRows. */
#include "ops/rules.h"

static tenon_status infer_full(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  return tn_read_shape(ctx, in[TENON_FULL_SHAPE].as.ints, 0, out[0]);
}

static tenon_status infer_full_sr(tenon_context *ctx, tenon_arg *in,
                                  tenon_output_shape *const *out) {
  return tn_read_shape(ctx, in[TENON_FULL_SHAPE].as.ints, 1, out[0]);
}

static tenon_status infer_with_tensor(tenon_context *ctx, tenon_arg *in,
                                      tenon_output_shape *const *out) {
  return tn_read_shape(ctx, in[TENON_FULL_WITH_TENSOR_SHAPE].as.ints, 1, out[0]);
}

DERIVATION(full_sr) { FILL(OUT(0), VALUE(FULL_VALUE)); }
DERIVATION(with_tensor) { FILL(OUT(0), VALUE(FULL_WITH_TENSOR_VALUE)); }

/* With `cast` among the needs, a plugin of ABI 1.0 derives nothing from its `full`. */
#define FROM_FULL(name) .derive = derive_##name, .needs = "full cast", .keeps_dtype = true

#define SHAPE TN_PARAM(INT_LIST, "shape", "the extents, none negative")
#define FILL_VALUE                                                                                 \
  TN_PARAM(SCALAR, "value", "what every element becomes", .flags = TENON_PARAM_CAST)
#define DTYPE                                                                                      \
  TN_PARAM(DTYPE, "dtype", "of the elements", .flags = TENON_PARAM_KEY, .default_text = "float32")
#define ROWS_OUT                                                                                   \
  .outputs = {TN_PARAM(SELECTED_ROWS, "out", "its value has this shape and is filled")}
#define ROWS_RULES                                                                                 \
  "The shape has rank 1 or more. A new output has no rows and the height shape[0]; one\n"          \
  "that the caller supplies keeps its rows and height. value is converted as in full."

const tn_builtin tn_full_ops[] = {
    {"full", infer_full, .primitive = TN_FILL, .keeps_dtype = true,
     .doc =
         "Makes a tensor whose elements all have one value.\n"
         "For an integer dtype the value is cut toward zero and must fit. For a float it is\n"
         "rounded once, to nearest even. For bool it is \"not zero\". For any other real dtype,\n"
         "a complex value gives its real part.",
     .arguments = {SHAPE, FILL_VALUE, DTYPE},
     .outputs = {TN_PARAM(TENSOR, "out", "the filled tensor")},
     .for_kernels =
         "`value` is one element of the key dtype. Of a SelectedRows, the kernel fills the value."},
    {"full_sr", infer_full_sr, FROM_FULL(full_sr),
     .doc = "Fills the value of a SelectedRows.\n" ROWS_RULES,
     .arguments = {SHAPE, FILL_VALUE, DTYPE}, ROWS_OUT, .family = "full"},
    {"full_with_tensor_sr", infer_with_tensor, FROM_FULL(with_tensor),
     .doc = "Fills the value of a SelectedRows from a tensor of one element.\n" ROWS_RULES,
     .arguments = {TN_PARAM(TENSOR, "value", "one element of any dtype, read on the host",
                            .flags = TENON_PARAM_ONE_ELEMENT | TENON_PARAM_CAST),
                   SHAPE, DTYPE},
     ROWS_OUT, .family = "full_with_tensor",
     .for_kernels = "`value` arrives as a scalar, as in full_sr."},
};
