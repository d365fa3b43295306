/* softmax, log_softmax, cross_entropy and their gradients. The scores have the case's shape. */
#include "formula.h"
#include "lines.h"
#include "total.h"

typedef struct line {
  const kit_tensor *x;
  kit_lines lines;
  int64_t number;
  kit_wide most, log_sum;
} line;

static line measure(const kit_tensor *x, kit_lines lines, int64_t number) {
  line of = {x, lines, number, -INFINITY};
  kit_wide sum = 0;
  for (int64_t i = 0; i < lines.length; i++) {
    of.most = kit_greater(of.most, kit_get(x, kit_on_line(lines, number, i)));
  }
  for (int64_t i = 0; i < lines.length; i++) {
    sum += expl(kit_get(x, kit_on_line(lines, number, i)) - of.most);
  }
  of.log_sum = logl(sum);
  return of;
}

static kit_wide log_share(const line *of, int64_t i) {
  return kit_get(of->x, kit_on_line(of->lines, of->number, i)) - of->most - of->log_sum;
}

/* The error of a logarithm, which is also the relative error of its share. */
static kit_wide roundoffs(const line *of, kit_wide logarithm) {
  return 2 * of->lines.length + 32 + 4 * fabsl(logarithm);
}

static kit_wide share_roundoffs(const line *of, kit_wide logarithm, kit_wide share) {
  return share == 0 ? 0 : share * roundoffs(of, logarithm);
}

static void build_softmax(kit_call *call) {
  const kit_case *test = call->test;
  const bool is_log = kit_is_op(call->op, "log_softmax");
  const int64_t axis = kit_axis_attribute(call, "axis", test->rank, -1);
  const kit_tensor *x = kit_input(call, "x", test->rank, test->shape);
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank, test->shape);
  const kit_lines lines = kit_lines_of(x, axis);
  kit_require(call, axis > 0 || call->tiles == 1);
  for (int64_t n = 0; kit_ready(call) && n < lines.count; n++) {
    const line of = measure(x, lines, n);
    for (int64_t i = 0; i < lines.length; i++) {
      const kit_wide logarithm = log_share(&of, i), value = is_log ? logarithm : expl(logarithm);
      kit_put_roundoffs(call, out, kit_on_line(lines, n, i), value,
                        is_log ? roundoffs(&of, value) : share_roundoffs(&of, logarithm, value));
    }
  }
}

static void build_softmax_grad(kit_call *call) {
  const kit_case *test = call->test;
  const bool is_log = kit_is_op(call->op, "log_softmax_grad");
  const int64_t axis = kit_axis_attribute(call, "axis", test->rank, -1);
  const kit_tensor *out = kit_input(call, "out", test->rank, test->shape);
  const kit_tensor *out_grad = kit_input(call, "out_grad", test->rank, test->shape);
  kit_tensor *x_grad = kit_result(call, "x_grad", test->dtype, test->rank, test->shape);
  const kit_lines lines = kit_lines_of(out, axis);
  kit_require(call, axis > 0 || call->tiles == 1);
  for (int64_t n = 0; kit_ready(call) && n < lines.count; n++) {
    kit_total total = {0};
    for (int64_t i = 0; i < lines.length; i++) {
      const int64_t at = kit_on_line(lines, n, i);
      kit_total_add(&total, kit_get(out_grad, at) * (is_log ? 1 : kit_get(out, at)));
    }
    for (int64_t i = 0; i < lines.length; i++) {
      const int64_t at = kit_on_line(lines, n, i);
      const kit_wide share = is_log ? expl(kit_get(out, at)) : kit_get(out, at);
      const kit_wide own = kit_get(out_grad, at) * (is_log ? 1 : share);
      kit_put_roundoffs(call, x_grad, at, own - share * total.sum,
                        (lines.length + 16) * (fabsl(own) + fabsl(share) * total.magnitude));
    }
  }
}

static void build_cross_entropy(kit_call *call) {
  const kit_case *test = call->test;
  const bool is_grad = kit_is_op(call->op, "cross_entropy_grad");
  const int32_t rank = test->rank - 1;
  if (!kit_require(call, rank >= 0 && test->shape[rank] > 0)) {
    return;
  }
  const int64_t ignored = kit_int_attribute(call, "ignore_index", -100);
  const kit_tensor *logits = kit_input(call, "logits", test->rank, test->shape);
  kit_tensor *label = kit_indices(call, "label", rank, test->shape, -1, test->shape[rank]);
  const kit_tensor *loss_grad = is_grad ? kit_input(call, "loss_grad", rank, test->shape) : NULL;
  kit_tensor *out =
      kit_result(call, is_grad ? "logits_grad" : "loss", test->dtype, rank + is_grad, test->shape);
  for (int64_t n = 1; kit_ready(call) && n < label->count; n += 5) {
    kit_put(label, n, ignored);
  }
  kit_tensor_changed(label);
  const kit_lines lines = kit_lines_of(logits, rank);
  for (int64_t n = 0; kit_ready(call) && n < lines.count; n++) {
    const int64_t class = kit_integer_at(label, n);
    if (class == ignored) {
      for (int64_t i = 0; i < (is_grad ? lines.length : 1); i++) {
        kit_put_within(call, out, is_grad ? n * lines.length + i : n, 0, 0);
      }
      continue;
    }
    const line of = measure(logits, lines, n);
    if (!is_grad) {
      kit_put_roundoffs(call, out, n, -log_share(&of, class),
                        roundoffs(&of, log_share(&of, class)));
    }
    for (int64_t i = 0; is_grad && i < lines.length; i++) {
      const kit_wide logarithm = log_share(&of, i), share = expl(logarithm),
                     grad = kit_get(loss_grad, n);
      kit_put_roundoffs(
          call, out, n * lines.length + i, (share - (i == class)) * grad,
          (share_roundoffs(&of, logarithm, share) + 4 * (i == class) + kit_flushed(out)) *
              fabsl(grad));
    }
  }
}

static void choose_labels(kit_plan *plan, kit_case *test) {
  test->index = KIT_INDEX_RANDOM;
  test->index32 = kit_below(&plan->random, 2);
  if (kit_below(&plan->random, 3) == 0) {
    kit_with(test, "ignore_index", 0);
  }
}

static void plan_cross_entropy(kit_plan *plan) {
  kit_family(plan, "bad-index");
  for (int bad = 1; bad < KIT_BAD_KINDS; bad++) {
    kit_add_text(plan, "shape=1,9 data=noise index32=%d", bad % 2)->bad = bad;
  }
  kit_plan_lines(plan);
}

static const kit_line_cases scores = {NULL, "axis"}, gradients = {NULL, "axis", .only_plain = true},
                            labelled = {choose_labels, .least_rank = 1, .needs_elements = true,
                                        .only_plain = true};

#define ROW(name, build, plan, cases)                                                              \
  { name, KIT_FLOATS, build, plan, &(cases), .longest = 1 << 17 }

KIT_OPS(softmax, ROW("softmax", build_softmax, kit_plan_lines, scores),
        ROW("log_softmax", build_softmax, kit_plan_lines, scores),
        ROW("softmax_grad", build_softmax_grad, kit_plan_lines, gradients),
        ROW("log_softmax_grad", build_softmax_grad, kit_plan_lines, gradients),
        ROW("cross_entropy", build_cross_entropy, plan_cross_entropy, labelled),
        ROW("cross_entropy_grad", build_cross_entropy, plan_cross_entropy, labelled));
