/* conv2d and its gradients. The case's shape is the batch, the groups, the channels and the filters
 * of one group, the height and width of x, and those of the kernel. */
#include "total.h"
#include "window.h"

enum { BATCH, GROUPS, CHANNELS, FILTERS, HEIGHT, WIDTH, KERNEL_HEIGHT, KERNEL_WIDTH, EXTENTS };
/* Each op sums products of two of these tensors into the third. */
enum { X, FILTER, OUT };

typedef struct convolution {
  const int64_t *n;
  kit_window window;
  int wanted;
  const kit_tensor *tensors[3];
  const double *values[3];
  kit_total *totals;
} convolution;

static void add_window(const convolution *of, int64_t image, int64_t filter, int64_t row,
                       int64_t column) {
  const kit_window *w = &of->window;
  const int64_t channels = of->n[CHANNELS], first = filter / of->n[FILTERS] * channels;
  const int left = (of->wanted + 1) % 3, right = (of->wanted + 2) % 3;
  int64_t at[] = {0, filter * channels * w->kernel[0] * w->kernel[1],
                  kit_pixel(w, of->tensors[OUT], image, filter, row, column)};
  for (int64_t channel = first; channel < first + channels; channel++) {
    for (int64_t i = 0; i < w->kernel[0]; i++) {
      for (int64_t j = 0; j < w->kernel[1]; j++, at[FILTER]++) {
        const int64_t y = kit_under(w, 0, row, i), x = kit_under(w, 1, column, j);
        if (y >= 0 && y < w->image[0] && x >= 0 && x < w->image[1]) {
          at[X] = kit_pixel(w, of->tensors[X], image, channel, y, x);
          kit_total_add(&of->totals[at[of->wanted]],
                        (kit_wide)of->values[left][at[left]] * of->values[right][at[right]]);
        }
      }
    }
  }
}

static void build_conv(kit_call *call) {
  static const char *const inputs[] = {"x", "filter", "out_grad"};
  static const char *const outputs[] = {"x_grad", "filter_grad", "out"};
  const int64_t *n = call->test->shape;
  convolution of = {n,
                    {{n[HEIGHT], n[WIDTH]}, {n[KERNEL_HEIGHT], n[KERNEL_WIDTH]}, {1, 1}, {1, 1}}};
  of.wanted = kit_is_op(call->op, "conv2d")              ? OUT
              : kit_is_op(call->op, "conv2d_input_grad") ? X
                                                         : FILTER;
  kit_window *w = &of.window;
  kit_pair_attribute(call, "dilations", w->dilation);
  kit_place_window(call, w, false);
  if (!kit_require(call, call->test->rank == EXTENTS && call->tiles == 1 && n[GROUPS] > 0 &&
                             kit_span(n, GROUPS, HEIGHT) >= 0)) {
    return;
  }
  kit_integer(call, "groups", TENON_KIND_INT, n[GROUPS]);
  const int64_t filters = n[GROUPS] * n[FILTERS];
  int64_t shapes[3][4] = {[FILTER] = {filters, n[CHANNELS], w->kernel[0], w->kernel[1]}};
  kit_image_shape(w, n[BATCH], n[GROUPS] * n[CHANNELS], w->image, shapes[X]);
  kit_image_shape(w, n[BATCH], filters, w->out, shapes[OUT]);
  for (int k = 0; k < 3; k++) {
    if (k != of.wanted) {
      of.tensors[k] = kit_input(call, inputs[k], 4, shapes[k]);
      of.values[k] = kit_doubles(call, of.tensors[k]);
    } else if (k != OUT) {
      kit_shape_only(call, inputs[k], 4, shapes[k]);
    }
  }
  const kit_tensor *bias = of.wanted == OUT ? kit_optional(call, "bias", 1, &filters) : NULL;
  kit_tensor *out = kit_result(call, outputs[of.wanted], call->test->dtype, 4, shapes[of.wanted]);
  of.tensors[of.wanted] = out;
  of.totals = kit_call_allocate(call, out->count, sizeof *of.totals);
  for (int64_t i = 0; of.totals && i < of.tensors[OUT]->count; i++) {
    const int64_t column = i % w->out[1], row = i / w->out[1] % w->out[0],
                  plane = i / w->out[1] / w->out[0];
    add_window(&of, plane / filters, plane % filters, row, column);
    if (bias) {
      kit_total_add(&of.totals[kit_pixel(w, out, plane / filters, plane % filters, row, column)],
                    kit_get(bias, plane % filters));
    }
  }
  for (int64_t i = 0; of.totals && i < out->count; i++) {
    kit_put_total(call, out, i, &of.totals[i], 0);
  }
}

static kit_case *add(kit_plan *plan, int32_t rank, const int64_t *shape) {
  kit_case *test = kit_with_window(plan, kit_add(plan, rank, shape), shape + KERNEL_HEIGHT);
  int64_t dilations[2];
  for (int i = 0; i < 2; i++) {
    const bool fits = 2 * shape[KERNEL_HEIGHT + i] - 1 <= shape[HEIGHT + i];
    dilations[i] = 1 + (fits && kit_below(&plan->random, 4) == 0);
  }
  if (dilations[0] + dilations[1] > 2) {
    kit_case_set_list(test, "", "dilations", 2, dilations);
  }
  return kit_is_op(plan->reference, "conv2d") ? kit_maybe_without(plan, test, "bias") : test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  const int64_t some = most > 1000 ? 9 : 4;
  const int64_t limits[EXTENTS] = {2, 2, some, some, 2 * some, 2 * some, 3, 3};
  int64_t shape[EXTENTS];
  for (int i = 0; i < EXTENTS; i++) {
    shape[i] = kit_between(&plan->random, 1, limits[i]);
  }
  shape[HEIGHT] += shape[KERNEL_HEIGHT] - 1;
  shape[WIDTH] += shape[KERNEL_WIDTH] - 1;
  return add(plan, EXTENTS, shape);
}

static void plan_conv(kit_plan *plan) {
  /* Those of common models: pointwise, 3 by 3, depthwise, a stem, and patches. */
  static const char *const layers[] = {"shape=2,1,19,21,6,7,1,1",
                                       "shape=2,1,9,17,9,11,3,3 .paddings=1,1",
                                       "shape=1,19,1,1,9,20,3,3 .paddings=1,1",
                                       "shape=1,1,3,9,17,19,7,7 .paddings=3,3 .strides=2,2",
                                       "shape=1,1,3,5,8,12,4,4 .strides=4,4",
                                       "shape=1,1,2,3,2,3,1,2 .paddings=3,0,2,4"};
  kit_family(plan, "layers");
  for (int i = 0; i < 2 * KIT_LENGTH(layers); i++) {
    kit_add_text(plan, "%s data=noise .data_format=%s", layers[i / 2], i % 2 ? "NHWC" : "NCHW");
  }
  kit_family(plan, "widths");
  for (int i = 0; i < 18; i++) {
    int64_t shape[] = {1, 1, 3, 2, 4, 5, 2, 3};
    shape[i % 3 == 2 ? WIDTH : CHANNELS + i % 3] = kit_widths[6 + i];
    add(plan, EXTENTS, shape);
  }
  kit_family(plan, "empty");
  add(plan, KIT_SHAPE(0, 1, 2, 3, 4, 4, 2, 2));
  add(plan, KIT_SHAPE(2, 1, 0, 3, 4, 4, 2, 2));
  add(plan, KIT_SHAPE(2, 1, 2, 0, 4, 4, 2, 2));
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  add(plan, KIT_SHAPE(2, 1, kit_wants_bulk(plan) ? 67 : 9, 35, 19, 21, 3, 3));
  /* More windows than a derivation holds at once. */
  kit_family(plan, "tiles");
  if (plan->leads) {
    kit_add_text(plan, "shape=2,1,4,1,160,150,5,5 data=small .paddings=2,2");
  }
}

#define ROW(name)                                                                                  \
  { name, KIT_FLOATS, build_conv, plan_conv, .longest = 4099 }

KIT_OPS(conv, ROW("conv2d"), ROW("conv2d_input_grad"), ROW("conv2d_filter_grad"));
