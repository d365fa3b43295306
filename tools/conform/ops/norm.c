/* layer_norm, rms_norm, batch_norm and their gradients. x has the case's shape. Each element
 * belongs to one group, which shares statistics, and has one place in scale and bias. */
#include "lines.h"
#include "total.h"

typedef struct group {
  kit_wide mean, variance;
  kit_wide mean_error, variance_error; /* in unit roundoffs */
  kit_wide factor;                     /* 1 / sqrt(variance + epsilon) */
} group;

typedef struct norm {
  bool is_rms, is_batch;
  const kit_tensor *x, *scale;
  kit_tensor statistic, parameter; /* only their shapes and dtypes */
  int64_t inner, size;             /* neighbours in one group, and all its elements */
  kit_wide epsilon;
  group *groups;
} norm;

static int64_t group_of(const norm *of, int64_t i) { return i / of->inner % of->statistic.count; }
static int64_t place_of(const norm *of, int64_t i) {
  return of->is_batch ? group_of(of, i) : i % of->inner;
}
static kit_wide scale_at(const norm *of, int64_t i) {
  return of->scale ? kit_get(of->scale, place_of(of, i)) : 1;
}

static kit_tensor axes_of(const kit_case *test, tenon_dtype dtype, int64_t first, int64_t end) {
  kit_tensor part = {dtype, .rank = (int32_t)(end - first),
                     .count = kit_span(test->shape, first, end)};
  memcpy(part.shape, test->shape + first, (size_t)part.rank * sizeof *part.shape);
  return part;
}

/* Two passes. The errors leave room for a running update too, but not for a mean of squares. */
static void measure(const norm *of, kit_wide unit) {
  for (int64_t i = 0; !of->is_rms && i < of->x->count; i++) {
    of->groups[group_of(of, i)].mean += kit_get(of->x, i);
    of->groups[group_of(of, i)].mean_error += fabsl(kit_get(of->x, i));
  }
  for (int64_t i = 0; i < of->x->count; i++) {
    group *one = &of->groups[group_of(of, i)];
    const kit_wide centred = kit_get(of->x, i) - one->mean / of->size;
    one->variance += centred * centred;
  }
  for (group *one = of->groups; one < of->groups + of->statistic.count; one++) {
    one->mean /= of->size;
    one->variance /= of->size;
    one->mean_error *= (of->size + 8.0L) / of->size;
    one->variance_error = (of->size + 16) * one->variance +
                          one->mean_error * (2 * sqrtl(one->variance) + unit * one->mean_error);
    one->factor = 1 / sqrtl(one->variance + of->epsilon);
  }
}

static norm add_norm(kit_call *call, bool is_grad) {
  const kit_case *test = call->test;
  const tenon_dtype wide = test->dtype == TENON_FLOAT64 ? TENON_FLOAT64 : TENON_FLOAT32;
  norm of = {call->op->name[0] == 'r', call->op->name[0] == 'b', &call->spare};
  if (!kit_require(call, test->rank > of.is_batch)) {
    return of;
  }
  int64_t axis = test->rank - 1;
  if (of.is_batch) {
    axis = kit_word_attribute(call, "data_format", "NCHW,NHWC", 0) ? axis : 1;
  } else if (!of.is_rms) {
    axis = kit_axis_attribute(call, "begin_norm_axis", test->rank, -1);
  }
  of.epsilon = of.is_rms && is_grad ? 1e-5 : kit_float_attribute(call, "epsilon", 1e-5);
  of.x = kit_input(call, "x", test->rank, test->shape);
  of.statistic = of.is_batch ? axes_of(test, wide, axis, axis + 1) : axes_of(test, wide, 0, axis);
  of.parameter = axes_of(test, test->dtype, axis, of.is_batch ? axis + 1 : test->rank);
  of.inner = kit_span(test->shape, axis + of.is_batch, test->rank);
  of.size = of.inner * (of.is_batch ? kit_span(test->shape, 0, axis) : 1);
  of.scale = kit_optional(call, "scale", of.parameter.rank, of.parameter.shape);
  kit_require(call, of.epsilon >= 0 && (call->tiles == 1 || !(of.is_batch || is_grad)));
  of.groups = kit_call_allocate(call, of.statistic.count, sizeof *of.groups);
  if (of.groups) {
    measure(&of, kit_roundoff(&of.x->format));
  }
  return of;
}

static kit_tensor *add_like(kit_call *call, const char *name, const kit_tensor *model,
                            bool is_output) {
  return (is_output ? kit_result : kit_operand)(call, name, model->dtype, model->rank,
                                                model->shape);
}

/* Passes the statistics, those measured or others, and goes on from what the kernel sees. */
static void pass_statistics(kit_call *call, const norm *of, bool measured) {
  kit_tensor *mean = of->is_rms ? &call->spare : add_like(call, "mean", &of->statistic, false);
  kit_tensor *spread =
      add_like(call, of->is_rms ? "inverse_rms" : "variance", &of->statistic, false);
  for (int64_t g = 0; kit_ready(call) && g < spread->count; g++) {
    const group *one = &of->groups[g];
    kit_put(spread, g,
            of->is_rms ? one->factor
            : measured ? one->variance
                       : fabsl(kit_get(spread, g)));
    if (measured && !of->is_rms) {
      kit_put(mean, g, one->mean);
    }
  }
  kit_tensor_changed(mean);
  kit_tensor_changed(spread);
  for (int64_t g = 0; kit_ready(call) && g < spread->count; g++) {
    const kit_wide value = kit_get(spread, g);
    of->groups[g] =
        of->is_rms ? (group){.factor = value}
                   : (group){kit_get(mean, g), value, .factor = 1 / sqrtl(value + of->epsilon)};
  }
}

/* The relative error of a group's factor; any, once its variance is lost in its error. */
static kit_wide factor_error(const group *one, kit_wide unit) {
  const kit_wide relative = one->variance_error * one->factor * one->factor;
  return relative * unit > 0.5L ? INFINITY : relative + 24;
}

static void build_norm(kit_call *call) {
  const norm of = add_norm(call, false);
  if (!of.groups) {
    return;
  }
  const kit_tensor *bias =
      of.is_rms ? NULL : kit_optional(call, "bias", of.parameter.rank, of.parameter.shape);
  if (of.is_batch && kit_setting_int(call, "", "given", 0)) {
    pass_statistics(call, &of, false);
  }
  kit_tensor *out = add_like(call, "out", of.x, true);
  kit_tensor *mean =
      of.is_rms ? NULL : add_like(call, of.is_batch ? "saved_mean" : "mean", &of.statistic, true);
  kit_tensor *spread = add_like(call,
                                of.is_rms     ? "inverse_rms"
                                : of.is_batch ? "saved_variance"
                                              : "variance",
                                &of.statistic, true);
  const kit_wide unit = kit_roundoff(&out->format);
  for (int64_t g = 0; kit_ready(call) && g < spread->count; g++) {
    const group *one = &of.groups[g];
    if (mean) {
      kit_put_roundoffs(call, mean, g, one->mean, one->mean_error);
      kit_put_roundoffs(call, spread, g, one->variance, one->variance_error);
    } else {
      kit_put_roundoffs(call, spread, g, one->factor, one->factor * factor_error(one, unit));
    }
  }
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    const group *one = &of.groups[group_of(&of, i)];
    const kit_wide x = kit_get(of.x, i), gain = one->factor * scale_at(&of, i);
    const kit_wide term = bias ? kit_get(bias, place_of(&of, i)) : 0;
    const kit_wide error = one->mean_error + 4 * (fabsl(x) + fabsl(one->mean)) +
                           fabsl(x - one->mean) * factor_error(one, unit);
    kit_put_roundoffs(call, out, i, (x - one->mean) * gain + term,
                      error * fabsl(gain) + 4 * fabsl(term));
  }
}

/* Element i normalised, and its magnitude were the mean not taken away first. */
static kit_wide normalised(const norm *of, int64_t i, kit_wide *out_size) {
  const group *one = &of->groups[group_of(of, i)];
  *out_size = (fabsl(kit_get(of->x, i)) + fabsl(one->mean)) * one->factor;
  return (kit_get(of->x, i) - one->mean) * one->factor;
}

static void add_term(kit_total *total, kit_wide term, kit_wide size) {
  *total = (kit_total){total->sum + term, total->magnitude + fabsl(size), total->count + 1};
}

static void build_norm_grad(kit_call *call) {
  const norm of = add_norm(call, true);
  if (!of.groups) {
    return;
  }
  const bool is_fixed = of.is_batch && kit_flag_attribute(call, "is_test", false);
  pass_statistics(call, &of, !is_fixed);
  const kit_tensor *out_grad = add_like(call, "out_grad", of.x, false);
  kit_tensor *x_grad = add_like(call, "x_grad", of.x, true);
  kit_tensor *scale_grad = add_like(call, "scale_grad", &of.parameter, true);
  kit_tensor *bias_grad = of.is_rms ? NULL : add_like(call, "bias_grad", &of.parameter, true);
  /* Sums of the gradient as it is, and times the normalised x. */
  struct {
    kit_total plain, weighted;
  } *by_group = kit_call_allocate(call, of.statistic.count, sizeof *by_group),
    *by_place = kit_call_allocate(call, of.parameter.count, sizeof *by_place);
  if (!by_group || !by_place) {
    return;
  }
  for (int64_t i = 0; i < x_grad->count; i++) {
    kit_wide size;
    const kit_wide normal = normalised(&of, i, &size), grad = kit_get(out_grad, i),
                   scaled = grad * scale_at(&of, i);
    kit_total_add(&by_place[place_of(&of, i)].plain, grad);
    add_term(&by_place[place_of(&of, i)].weighted, grad * normal, grad * size);
    if (!is_fixed) {
      kit_total_add(&by_group[group_of(&of, i)].plain, of.is_rms ? 0 : scaled);
      add_term(&by_group[group_of(&of, i)].weighted, scaled * normal, scaled * size);
    }
  }
  for (int64_t i = 0; i < scale_grad->count; i++) {
    kit_put_total(call, scale_grad, i, &by_place[i].weighted, 32);
    if (bias_grad) {
      kit_put_total(call, bias_grad, i, &by_place[i].plain, 0);
    }
  }
  for (int64_t i = 0; i < x_grad->count; i++) {
    kit_wide size;
    const int64_t g = group_of(&of, i);
    const kit_total *plain = &by_group[g].plain, *weighted = &by_group[g].weighted;
    const kit_wide normal = normalised(&of, i, &size), factor = of.groups[g].factor;
    const kit_wide scaled = kit_get(out_grad, i) * scale_at(&of, i);
    const kit_wide share = is_fixed ? 0 : (plain->sum + normal * weighted->sum) / of.size;
    const kit_wide share_size =
        is_fixed ? 0 : (plain->magnitude + size * weighted->magnitude) / of.size;
    kit_put_roundoffs(call, x_grad, i, (scaled - share) * factor,
                      (plain->count + 64) * (fabsl(scaled) + share_size) * factor);
  }
}

static void choose_options(kit_plan *plan, kit_case *test) {
  const bool is_grad = plan->reference->build == build_norm_grad;
  const bool is_rms = plan->reference->name[0] == 'r';
  kit_maybe_without(plan, test, "scale");
  if (!is_rms && !is_grad) {
    kit_maybe_without(plan, test, "bias");
  }
  if (!(is_rms && is_grad) && kit_below(&plan->random, 2)) {
    kit_case_set(test, "", "epsilon", "%s", kit_below(&plan->random, 2) ? "0.25" : "1e-6");
  }
  if (plan->reference->name[0] == 'b') {
    kit_with_flag(plan, test, is_grad ? "is_test" : "given");
    kit_case_set(test, "", "data_format", "%s", kit_below(&plan->random, 2) ? "NCHW" : "NHWC");
  }
}

#define ROW(name, build, ...)                                                                      \
  {                                                                                                \
    name, KIT_FLOATS, build, kit_plan_lines,                                                       \
        &(const kit_line_cases){choose_options, __VA_ARGS__, .only_plain = true},                  \
        .longest = 1 << 17                                                                         \
  }

// clang-format off
KIT_OPS(norm,
  ROW("layer_norm", build_norm, "begin_norm_axis", .least_rank = 1),
  ROW("rms_norm", build_norm, .least_rank = 1),
  ROW("batch_norm", build_norm, .least_rank = 2, .no_tiles = true),
  ROW("layer_norm_grad", build_norm_grad, "begin_norm_axis", .least_rank = 1, .no_tiles = true),
  ROW("rms_norm_grad", build_norm_grad, .least_rank = 1, .no_tiles = true),
  ROW("batch_norm_grad", build_norm_grad, .least_rank = 2, .no_tiles = true));
// clang-format on
