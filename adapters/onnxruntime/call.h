/* The words in which translations are written. `c` is the run of one node. The tensors and lists
 * that these functions give last until the node ends, and any of them may fail as base.h says. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_CALL_H
#define TENON_ADAPTERS_ONNXRUNTIME_CALL_H

#include <math.h>

#include "table.h"

struct call {
  const target *on;
  const node *node;
  slot *slots; /* by the values' ids */
  tenon_stream *stream;
  arena *memory;
  struct held *held;
};

/* Releases what the node held. */
void call_end(call *c);
/* Takes over the reference that is then stored at the result. */
tensor *hold(call *c);

/* ---- The node's inputs and outputs. An absent input is NULL, or an empty list. ---- */

/* Where the node runs. */
tensor input(call *c, size_t i);
/* The same, but one that may not be absent. */
tensor required(call *c, size_t i);
/* Wherever it is, for its shape. */
tensor peek(call *c, size_t i);
/* On the host, if that costs nothing; else NULL. */
tensor if_on_host(call *c, size_t i);
/* On the host, even if that means a wait. */
tensor on_host(call *c, size_t i);
/* For an elementwise op with `other`: as a number, if it is one that the host knows. */
tenon_value operand(call *c, size_t i, tensor other);
tenon_ints ints_of(call *c, tensor host);
/* What is an attribute in old opsets and an input in new ones. */
tenon_ints ints_from(call *c, const char *attribute_name, size_t i);
int64_t int_from(call *c, size_t i, int64_t otherwise);
/* Sets an output, converted to the dtype that the model gives it. */
void give(call *c, size_t i, tensor result);

#define IN(i) required(c, i)
#define INT(name, otherwise) attribute_int(c->node, name, otherwise)
#define REAL(name, otherwise) attribute_real(c->node, name, otherwise)
#define GIVE(result) give(c, 0, result)

/* ---- Ops ---- */

/* An entry of `results` is written, or if it is NULL, made. Gives the first. */
tensor apply(call *c, const tenon_op *op, tensor results[3], const tenon_value *arguments,
             size_t count);

/* OP(add, x, 1) gives a new tensor, INTO(to, add, x, 1) writes one, and ROW_OP(x, 1) calls the
 * first op that the row needs. The C type of each argument says what it is. */
#define OP(...) INTO(NULL, __VA_ARGS__)
#define INTO(to, ...) RESULTS((tensor[3]){to}, __VA_ARGS__)
#define RESULTS(results, name, ...) APPLY(c->on->ops[OP_##name], results, __VA_ARGS__)
#define ROW_OP(...) APPLY(c->node->op, (tensor[3]){NULL}, __VA_ARGS__)
#define INTS(...) ((tenon_ints){(const int64_t[]){__VA_ARGS__}, COUNT(((int64_t[]){__VA_ARGS__}))})

// clang-format off
#define APPLY(op, results, ...) apply(c, op, results, \
    (const tenon_value[]){EACH(__VA_ARGS__, V8, V7, V6, V5, V4, V3, V2, V1, 0)(__VA_ARGS__)}, \
    EACH(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0))
#define EACH(a, b, c, d, e, f, g, h, chosen, ...) chosen
#define V1(x) _Generic((x), tenon_value: as_value, tensor: as_tensor, tenon_scalar: as_scalar, \
    double: as_real, float: as_real, tenon_ints: as_ints, tenon_dtype: as_dtype, default: as_int)(x)
#define V2(x, ...) V1(x), V1(__VA_ARGS__)
#define V3(x, ...) V1(x), V2(__VA_ARGS__)
#define V4(x, ...) V1(x), V3(__VA_ARGS__)
#define V5(x, ...) V1(x), V4(__VA_ARGS__)
#define V6(x, ...) V1(x), V5(__VA_ARGS__)
#define V7(x, ...) V1(x), V6(__VA_ARGS__)
#define V8(x, ...) V1(x), V7(__VA_ARGS__)
#define AS(name, type, ...) static inline tenon_value as_##name(type x) { return (tenon_value){__VA_ARGS__}; }
AS(value, tenon_value, x.kind, .as = x.as)
AS(tensor, tensor, x ? TENON_KIND_TENSOR : TENON_KIND_NONE, .as.tensor = x)
AS(scalar, tenon_scalar, TENON_KIND_SCALAR, .as.scalar = x)
AS(real, double, TENON_KIND_SCALAR, .as.scalar = tenon_scalar_float(x))
AS(ints, tenon_ints, TENON_KIND_INT_LIST, .as.ints = x)
AS(dtype, tenon_dtype, TENON_KIND_DTYPE, .as.dtype = x)
AS(int, int64_t, TENON_KIND_INT, .as.integer = x)
// clang-format on
#define ABSENT ((tensor)NULL)

/* x itself if it is absent or has that dtype. */
tensor converted(call *c, tensor x, tenon_dtype dtype);
/* A contiguous copy. */
tensor copied(call *c, tensor x);
tensor joined(call *c, tensor *parts, size_t count, int64_t axis);
/* int64 from 0 to below `count`. */
tensor counting(call *c, int64_t count);
/* A tensor of rank 1 with a copy of the items, on the host; the op that takes it uploads it. */
tensor listed(call *c, tenon_dtype dtype, const void *items, int64_t count);
/* Whose elements are not set. */
tensor blank(call *c, tenon_ints shape, tenon_dtype dtype);

#endif
