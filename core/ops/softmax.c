/* Softmax, its logarithm, and cross entropy. */
#include "ops/rules.h"

INFER(softmax) {
  const tenon_view *x = VIEW(SOFTMAX_X);
  tn_set_shape(out[0], x->rank, x->shape);
  return tn_wrap_axis(ctx, "axis", &INT(SOFTMAX_AXIS), x->rank, "x");
}

static tensor below_maximum(tn_derivation *d, tensor x, int64_t axis) {
  return OP(subtract, x, OP(max, x, INTS(axis), 1));
}

DERIVATION(softmax) {
  const int64_t axis = INT(SOFTMAX_AXIS);
  tensor powers = below_maximum(d, IN(SOFTMAX_X), axis);
  INTO(powers, exp, powers);
  INTO(OUT(0), divide, powers, OP(sum, powers, INTS(axis), 1));
}

DERIVATION(log_softmax) {
  const int64_t axis = INT(SOFTMAX_AXIS);
  tensor shifted = below_maximum(d, IN(SOFTMAX_X), axis);
  INTO(OUT(0), subtract, shifted, OP(log, OP(sum, OP(exp, shifted), INTS(axis), 1)));
}

INFER(softmax_grad) {
  const tenon_view *y = VIEW(SOFTMAX_GRAD_OUT);
  tn_set_shape(out[0], y->rank, y->shape);
  TN_TRY(tn_expect_like(ctx, "out_grad", VIEW(SOFTMAX_GRAD_OUT_GRAD), "out has", y->dtype, y->rank,
                        y->shape));
  return tn_wrap_axis(ctx, "axis", &INT(SOFTMAX_GRAD_AXIS), y->rank, "out");
}

DERIVATION(softmax_grad) {
  tensor y = IN(SOFTMAX_GRAD_OUT);
  tensor grad = IN(SOFTMAX_GRAD_OUT_GRAD);
  INTO(OUT(0), multiply, y,
       OP(subtract, grad, OP(sum, OP(multiply, grad, y), INTS(INT(SOFTMAX_GRAD_AXIS)), 1)));
}

DERIVATION(log_softmax_grad) {
  tensor grad = IN(SOFTMAX_GRAD_OUT_GRAD);
  INTO(OUT(0), subtract, grad,
       OP(multiply, OP(exp, IN(SOFTMAX_GRAD_OUT)), OP(sum, grad, INTS(INT(SOFTMAX_GRAD_AXIS)), 1)));
}

static tenon_status check_labels(tenon_context *ctx, const tenon_view *logits,
                                 const tenon_view *label) {
  TN_TRY(tn_expect_rank(ctx, "logits", logits, 1, TENON_MAX_RANK));
  if (!logits->shape[logits->rank - 1]) {
    return tn_reject(ctx, "logits has shape %s, but its last axis needs at least one class",
                     tn_view_text(logits).chars);
  }
  TN_TRY(tn_expect_index_dtype(ctx, "label has dtype", label->dtype));
  return tn_expect_shape(ctx, "label", label, "logits has before its last axis", logits->rank - 1,
                         logits->shape);
}

INFER(cross_entropy) {
  const tenon_view *label = VIEW(CROSS_ENTROPY_LABEL);
  tn_set_shape(out[0], label->rank, label->shape);
  return check_labels(ctx, VIEW(CROSS_ENTROPY_LOGITS), label);
}

/* A column of the labels, with class 0 for those that `out_ignored` marks. */
static tensor classes(tn_derivation *d, tensor label, int64_t ignore_index, tensor *out_ignored) {
  tensor column = tn_as_rows(d, tn_as(d, label, TENON_INT64), TENON_MAX_RANK);
  *out_ignored = OP(equal, column, ignore_index);
  return OP(where, *out_ignored, 0, column);
}

DERIVATION(cross_entropy) {
  tensor logits = IN(CROSS_ENTROPY_LOGITS);
  tensor ignored;
  tensor labels = classes(d, IN(CROSS_ENTROPY_LABEL), INT(CROSS_ENTROPY_IGNORE_INDEX), &ignored);
  tensor chosen =
      OP(take_along_axis, OP(log_softmax, tn_as_rows(d, logits, logits->view.rank - 1)), labels, 1);
  INTO(tn_as_rows(d, OUT(0), TENON_MAX_RANK), where, ignored, 0, OP(negative, chosen));
}

INFER(cross_entropy_grad) {
  const tenon_view *logits = VIEW(CROSS_ENTROPY_GRAD_LOGITS);
  tn_set_shape(out[0], logits->rank, logits->shape);
  TN_TRY(check_labels(ctx, logits, VIEW(CROSS_ENTROPY_GRAD_LABEL)));
  return tn_expect_like(ctx, "loss_grad", VIEW(CROSS_ENTROPY_GRAD_LOSS_GRAD), "loss has",
                        logits->dtype, logits->rank - 1, logits->shape);
}

DERIVATION(cross_entropy_grad) {
  const int32_t last = OUT(0)->view.rank - 1;
  tensor grad = tn_as_rows(d, OUT(0), last);
  tensor ignored;
  tensor labels =
      classes(d, IN(CROSS_ENTROPY_GRAD_LABEL), INT(CROSS_ENTROPY_GRAD_IGNORE_INDEX), &ignored);
  INTO(grad, softmax, tn_as_rows(d, IN(CROSS_ENTROPY_GRAD_LOGITS), last));
  INTO(grad, put_along_axis, grad, labels, FULL(INTS(1), -1, grad->view.dtype), 1, "add");
  INTO(grad, multiply, grad, tn_as_rows(d, IN(CROSS_ENTROPY_GRAD_LOSS_GRAD), last));
  INTO(grad, where, ignored, 0, grad);
}

// clang-format off
#define FORWARD(name, text, list) \
  {#name, infer_softmax, .doc = (text), .dtypes = TENON_FLOATS, \
   .arguments = {TN_KEY("x", "the scores"), TN_AXIS}, \
   .outputs = {TN_TENSOR("out", "in the shape of x")}, .family = "softmax", .writes_views = true, \
   TN_DERIVED(name, list)}
#define BACKWARD(name, text, list) \
  {#name, infer_softmax_grad, .doc = (text), .dtypes = TENON_FLOATS, \
   .arguments = {TN_TENSOR("out", "the forward op's result"), TN_OUT_GRAD, TN_AXIS}, \
   .outputs = {TN_X_GRAD}, .family = "softmax_grad", .writes_views = true, TN_DERIVED(name, list)}
// clang-format on
#define LABELLED                                                                                   \
  TN_KEY("logits", "with the classes along the last axis"),                                        \
      TN_TENSOR("label", "int32 or int64, in the shape of the other axes")
#define IGNORE_INDEX                                                                               \
  TN_PARAM(INT, "ignore_index", "the label that gives zeros", .default_text = "-100")
#define CLASSES "cast cast:w cast:l equal:l where:l where "

const tn_builtin tn_softmax_ops[] = {
    FORWARD(softmax,
            "exp(x) over its sum along an axis, with no overflow.\nA line that holds a NaN or "
            "+inf, or only -inf, is all NaN.",
            "max subtract exp sum divide"),
    FORWARD(log_softmax, "The logarithm of softmax, with no underflow.",
            "max subtract exp sum log"),
    BACKWARD(softmax_grad, "The gradient of softmax: out * (out_grad - sum(out_grad * out)).",
             "multiply subtract sum"),
    BACKWARD(log_softmax_grad, "The gradient of log_softmax: out_grad - exp(out) * sum(out_grad).",
             "multiply subtract sum exp"),
    {"cross_entropy", infer_cross_entropy,
     .doc = "-log_softmax(logits) at each label. Any label but ignore_index must be a class.",
     .dtypes = TENON_FLOATS, .arguments = {LABELLED, IGNORE_INDEX},
     .outputs = {TN_TENSOR("loss", "in the shape of label")},
     TN_DERIVED(cross_entropy, CLASSES "log_softmax take_along_axis negative")},
    {"cross_entropy_grad", infer_cross_entropy_grad, .doc = "The gradient of cross_entropy.",
     .dtypes = TENON_FLOATS,
     .arguments = {LABELLED, TN_TENSOR("loss_grad", "the gradient of loss"), IGNORE_INDEX},
     .outputs = {TN_TENSOR("logits_grad", "the gradient of logits")},
     TN_DERIVED(cross_entropy_grad, CLASSES "softmax full put_along_axis multiply")},
};
