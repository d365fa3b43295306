/* Matrix products, normalisations and softmax. */
#include "fuse.h"
#include "views.h"

static void matmul(call *c) { GIVE(OP(matmul, IN(0), IN(1))); }

/* A MatMul with a matrix, and the Add of a vector. */
static void linear(call *c) {
  GIVE(extent(IN(2), 0) == extent(IN(1), 1) ? OP(linear, IN(0), IN(1), IN(2))
                                            : OP(add, OP(matmul, IN(0), IN(1)), IN(2)));
}

/* Broadcast to the shape, which it may not exceed. */
static tensor fitted(call *c, const char *name, tensor x, tenon_ints shape) {
  tensor result = expanded(c, x, shape);
  if (!same_ints(shape_of(result), shape)) {
    reject("%s has shape %s, but it must broadcast to %s", name, ints_text(c, shape_of(x)),
           ints_text(c, shape));
  }
  return result;
}

static void gemm(call *c) {
  tensor a = IN(0);
  tensor b = IN(1);
  expect_rank("A", a, 2, 2);
  expect_rank("B", b, 2, 2);
  a = INT("transA", 0) ? swapped(c, a, 0, 1) : a;
  const bool transposed = INT("transB", 0);
  const double alpha = REAL("alpha", 1);
  const double beta = REAL("beta", 1);
  const int64_t columns = extent(b, !transposed);
  tensor bias = beta == 0 ? NULL : input(c, 2);
  bias = bias && beta != 1 ? OP(multiply, bias, beta) : bias;
  if (alpha == 1 && bias &&
      (same_ints(shape_of(bias), INTS(columns)) || same_ints(shape_of(bias), INTS(1, columns)))) {
    GIVE(OP(linear, a, b, reshaped(c, bias, INTS(columns)), transposed));
    return;
  }
  tensor y = OP(matmul, a, b, 0, transposed);
  y = alpha == 1 ? y : OP(multiply, y, alpha);
  GIVE(bias ? OP(add, y, fitted(c, "C", bias, shape_of(y))) : y);
}

/* The product may overflow 16 bits where its multiple does not. */
static const char *is_scaled(const node *n) {
  return attribute_real(n, "alpha", 1) != 1 ? "alpha is not 1" : NULL;
}

/* Before opset 13 it spans all the axes from the given one on. */
static tensor softmax_lines(call *c, tensor x, int64_t *out_axis) {
  const int64_t axis = axis_in(rank_of(x), INT("axis", -1));
  const bool merges = c->node->version < 13 && axis < rank_of(x) - 1;
  *out_axis = merges ? 1 : axis;
  return merges ? as_matrix(c, x, axis) : x;
}

tensor softmax_of(call *c, tensor x) {
  int64_t axis;
  tensor lines = softmax_lines(c, x, &axis);
  return reshaped(c, OP(softmax, lines, axis), shape_of(x));
}

static void softmax(call *c) { GIVE(softmax_of(c, IN(0))); }

/* Near 0, ONNX's tests bound the relative error. Tenon bounds only the absolute one, so that a
 * vendor's usual kernel conforms. So a class that takes most of the probability gets its logarithm
 * from what the others take. */
static void log_softmax(call *c) {
  int64_t axis;
  tensor x = IN(0);
  tensor lines = softmax_lines(c, x, &axis);
  tensor y = ROW_OP(lines, axis);
  tensor leads = OP(greater_than, y, -0.5);
  tensor others = OP(sum, OP(where, leads, 0, OP(exp, y)), INTS(axis), 1);
  GIVE(reshaped(c, OP(where, leads, OP(log1p, OP(negative, others)), y), shape_of(x)));
}

static tensor affine(call *c, tensor x, tensor scale, tensor bias) {
  x = scale ? OP(multiply, x, scale) : x;
  return bias ? OP(add, x, bias) : x;
}

/* Whether a scale or bias is absent, or as Tenon's op takes it. */
static bool spans(tensor parameter, tenon_ints shape) {
  return !parameter || same_ints(shape_of(parameter), shape);
}

static void layer_norm(call *c) {
  tensor x = IN(0);
  const int64_t axis = axis_in(rank_of(x), INT("axis", -1));
  const double epsilon = REAL("epsilon", 1e-5);
  const tenon_ints last = extents(x, axis, rank_of(x));
  tensor scale = input(c, 1);
  tensor bias = input(c, 2);
  const bool takes_scale = spans(scale, last);
  const bool takes_bias = takes_scale && spans(bias, last);
  tensor results[3] = {NULL};
  RESULTS(results, layer_norm, x, takes_scale ? scale : NULL, takes_bias ? bias : NULL, epsilon,
          axis);
  GIVE(affine(c, results[0], takes_scale ? NULL : scale, takes_bias ? NULL : bias));
  static const int64_t ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
  for (size_t i = 1; i < 3; i++) {
    if (output_of(c->node, i)) {
      give(c, i,
           reshaped(c, i == 1 ? results[1] : OP(rsqrt, OP(add, results[2], epsilon)),
                    chained(c, extents(x, 0, axis), (tenon_ints){ones, last.count})));
    }
  }
}

static void rms_norm(call *c) {
  tensor x = IN(0);
  const int64_t axis = axis_in(rank_of(x), INT("axis", -1));
  const tenon_ints last = extents(x, axis, rank_of(x));
  const tenon_ints line = INTS(product(last));
  tensor scale = converted(c, input(c, 1), dtype_of(x));
  const bool takes_scale = scale && spans(scale, last);
  tensor y = OP(rms_norm, reshaped(c, x, chained(c, extents(x, 0, axis), line)),
                takes_scale ? reshaped(c, scale, line) : NULL, REAL("epsilon", 1e-5));
  GIVE(affine(c, reshaped(c, y, shape_of(x)), takes_scale ? NULL : scale, NULL));
}

static void batch_norm(call *c) {
  tensor x = IN(0);
  const tenon_dtype dtype = dtype_of(x);
  const tenon_dtype wide = is_half(dtype) ? TENON_FLOAT32 : dtype;
  tensor y = OP(batch_norm, rank_of(x) == 1 ? unsqueezed(c, x, INTS(1)) : x,
                converted(c, IN(3), wide), converted(c, IN(4), wide), converted(c, IN(1), dtype),
                converted(c, IN(2), dtype), REAL("epsilon", 1e-5));
  GIVE(reshaped(c, y, shape_of(x)));
}

static const char *trains(const node *n) {
  return n->output_count > 1 ? "it is in training mode" : NULL;
}

/* InstanceNormalization has a group for each channel. */
static void group_norm(call *c) {
  tensor x = IN(0);
  const int64_t channels = extent(x, 1);
  const int64_t groups = INT("num_groups", channels);
  if (groups < 1 || channels % groups) {
    reject("there are %lld groups, but their number must divide the %lld channels",
           (long long)groups, (long long)channels);
  }
  tensor lines =
      reshaped(c, x, INTS(extent(x, 0), groups, product(extents(x, 1, rank_of(x))) / groups));
  tensor y = reshaped(c, OP(layer_norm, lines, ABSENT, ABSENT, REAL("epsilon", 1e-5)), shape_of(x));
  GIVE(affine(c, y, along(c, reshaped(c, IN(1), INTS(channels)), rank_of(x), 1),
              along(c, reshaped(c, IN(2), INTS(channels)), rank_of(x), 1)));
}

const translation network_rows[] = {
    {"BatchNormalization", 7, batch_norm, "batch_norm cast:1 cast:3", 0,
     "training_mode=0 spatial=1", trains},
    {"Gemm", 7, gemm, "linear matmul multiply add", .objection = is_scaled},
    {"Gemm", 7, gemm, "matmul multiply add", WIDENS},
    {"GroupNormalization", 21, group_norm, "layer_norm multiply add", WIDENS, "stash_type=1"},
    {"InstanceNormalization", 6, group_norm, "layer_norm multiply add", WIDENS},
    {"LayerNormalization", 1, layer_norm, "layer_norm multiply add rsqrt", 0, "stash_type=1"},
    {"LogSoftmax", 1, log_softmax, "log_softmax greater_than where exp sum negative log1p", WIDENS},
    {"MatMul", 1, matmul, "matmul"},
    {"RMSNormalization", 23, rms_norm, "rms_norm multiply cast:1", 0, "stash_type=1"},
    {"Softmax", 1, softmax, "softmax"},
    {"fused linear", 1, linear, "linear"},
    {0},
};
