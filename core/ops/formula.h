/* The words in which derivations are written. `d` is the derivation, and `in` and `out` are as a
 * kernel has them. The functions make views, and copy nothing unless they say so. */
#ifndef TENON_CORE_OPS_FORMULA_H
#define TENON_CORE_OPS_FORMULA_H

#include <math.h>

#include "dispatch/derive.h"
#include "ops/generated.h"

typedef tenon_tensor *tensor;

#define DERIVATION(name)                                                                           \
  static void derive_##name(tn_derivation *d, const tenon_arg *in, const tenon_arg *out)

#define IN(place) tn_tensor_of(&in[TENON_##place])
#define VALUE(place) tn_value_of(&in[TENON_##place]) /* a tensor or a number, say */
#define INT(place) in[TENON_##place].as.integer
#define REAL(place) in[TENON_##place].as.scalar.as.float64 /* see tn_read_real */
#define OUT(index) tn_tensor_of(&out[index])
#define INTS(...)                                                                                  \
  ((tenon_ints){(const int64_t[]){__VA_ARGS__}, TN_COUNT(((const int64_t[]){__VA_ARGS__}))})

/* OP(add, x, 1) gives a new tensor, and INTO(to, add, x, 1) writes one. Each argument becomes the
 * value that its C type suggests; a NULL tensor is an absent one. */
#define OP(...) INTO(NULL, __VA_ARGS__)
#define INTO(to, name, ...)                                                                        \
  tn_run(d, d->call->op->runtime->ops[TN_OP_##name], (tensor[TENON_MAX_OUTPUTS]){to},              \
         (const tenon_value[]){TN_VALUES(__VA_ARGS__)},                                            \
         TN_NINTH(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0))
#define COPY(to, from) tn_copy_into(d, to, from)
#define CAST(from, dtype) OP(cast, from, (tenon_dtype)(dtype))
#define FULL(shape, value, dtype) OP(full, shape, value, (tenon_dtype)(dtype))
#define FILL(to, value) tn_fill(d, to, TN_VALUE(value))
#define ARANGE(start, end) OP(arange, start, end, 1, (tenon_dtype)TENON_INT64)

// clang-format off
#define TN_VALUE(x) _Generic((x), tensor: tn_from_tensor, tenon_value: tn_from_value, \
    double: tn_from_real, float: tn_from_real, tenon_scalar: tn_from_scalar, \
    tenon_ints: tn_from_ints, tenon_dtype: tn_from_dtype, char *: tn_from_text, \
    default: tn_from_integer)(x)
#define TN_NINTH(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define TN_VALUES(...) TN_NINTH(__VA_ARGS__, TN_8, TN_7, TN_6, TN_5, TN_4, TN_3, TN_2, TN_VALUE, 0)(__VA_ARGS__)
#define TN_2(x, y) TN_VALUE(x), TN_VALUE(y)
#define TN_3(x, ...) TN_VALUE(x), TN_2(__VA_ARGS__)
#define TN_4(x, ...) TN_VALUE(x), TN_3(__VA_ARGS__)
#define TN_5(x, ...) TN_VALUE(x), TN_4(__VA_ARGS__)
#define TN_6(x, ...) TN_VALUE(x), TN_5(__VA_ARGS__)
#define TN_7(x, ...) TN_VALUE(x), TN_6(__VA_ARGS__)
#define TN_8(x, ...) TN_VALUE(x), TN_7(__VA_ARGS__)
#define TN_FROM(name, type, ...) static inline tenon_value tn_from_##name(type x) { return __VA_ARGS__; }
TN_FROM(value, tenon_value, x)
TN_FROM(tensor, tensor, (tenon_value){x ? TENON_KIND_TENSOR : TENON_KIND_NONE, .as.tensor = x})
TN_FROM(scalar, tenon_scalar, (tenon_value){TENON_KIND_SCALAR, .as.scalar = x})
TN_FROM(real, double, tn_from_scalar(tenon_scalar_float(x)))
TN_FROM(integer, int64_t, (tenon_value){TENON_KIND_INT, .as.integer = x})
TN_FROM(ints, tenon_ints, (tenon_value){TENON_KIND_INT_LIST, .as.ints = x})
TN_FROM(dtype, tenon_dtype, (tenon_value){TENON_KIND_DTYPE, .as.dtype = x})
TN_FROM(text, const char *, (tenon_value){TENON_KIND_STRING, .as.string = x})
// clang-format on

/* The most elements in one tile of a derivation that works in tiles, unless its least is larger. */
enum { TN_TILE = 1 << 21 };

static inline tenon_ints tn_shape_of(const tenon_tensor *x) {
  return (tenon_ints){x->shape, x->view.rank};
}
static inline int64_t tn_least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tn_most(int64_t a, int64_t b) { return a > b ? a : b; }

/* `strides` is NULL for row-major. */
tensor tn_view(tn_derivation *d, tensor x, int64_t offset, tenon_ints shape,
               const int64_t *strides);
/* Copies x, with `cast`, unless it is contiguous. */
tensor tn_reshaped(tn_derivation *d, tensor x, tenon_ints shape);
/* As [the axes before `axis`, the rest], likewise. NULL gives NULL. */
tensor tn_as_rows(tn_derivation *d, tensor x, int64_t axis);
tensor tn_sliced(tn_derivation *d, tensor x, int64_t axis, int64_t start, int64_t count);
/* Without the axis. */
tensor tn_selected(tn_derivation *d, tensor x, int64_t axis, int64_t position);
tensor tn_permuted(tn_derivation *d, tensor x, tenon_ints order);
/* With the axis cut in two, of which the first has that extent. */
tensor tn_split(tn_derivation *d, tensor x, int64_t axis, int64_t outer);
tensor tn_expanded(tn_derivation *d, tensor x, tenon_ints shape);
/* A tensor of rank 1, laid along an axis of a tensor of that rank so as to broadcast with it. */
tensor tn_along(tn_derivation *d, tensor line, int32_t rank, int64_t axis);

/* A new tensor whose elements are not set. */
tensor tn_empty(tn_derivation *d, tenon_ints shape, tenon_dtype dtype);
/* A new int64 tensor on the CPU, which the op that takes it uploads. */
tensor tn_host_ints(tn_derivation *d, const int64_t *items, int64_t count);
/* x in another dtype, with `cast` unless it has that already. */
tensor tn_as(tn_derivation *d, tensor x, tenon_dtype dtype);
/* An operand as a tensor, of rank 0 if it is a number. Two numbers alone would lose their dtype. */
tensor tn_as_tensor(tn_derivation *d, const tenon_arg *operand);
tensor tn_copy_into(tn_derivation *d, tensor to, tensor from);
tensor tn_fill(tn_derivation *d, tensor to, tenon_value value);

#endif
