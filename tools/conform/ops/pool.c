/* pool2d and its gradient. The case's shape is that of x as NCHW, whatever its format. */
#include "total.h"
#include "window.h"

typedef struct pooling {
  kit_window window;
  bool averages, exclusive;
  const kit_tensor *x, *pooled, *out_grad;
  kit_total *totals; /* of the result */
} pooling;

static void pool_window(const pooling *of, int64_t image, int64_t channel, const int64_t *place) {
  const kit_window *w = &of->window;
  int64_t first[2], end[2], divisor = 1, best = -1;
  for (int i = 0; i < 2; i++) {
    const int64_t start = kit_under(w, i, place[i], 0);
    first[i] = kit_max(start, 0);
    end[i] = kit_min(start + w->kernel[i], w->image[i]);
    divisor *= of->exclusive ? end[i] - first[i]
                             : kit_min(w->kernel[i], w->image[i] + w->after[i] - start);
  }
  const int64_t to = kit_pixel(w, of->pooled, image, channel, place[0], place[1]);
  for (int64_t row = first[0]; row < end[0]; row++) {
    for (int64_t column = first[1]; column < end[1]; column++) {
      const int64_t at = kit_pixel(w, of->x, image, channel, row, column);
      const kit_wide value = kit_get(of->x, at);
      if (of->averages) {
        kit_total_add(&of->totals[of->out_grad ? at : to],
                      (of->out_grad ? kit_get(of->out_grad, to) : value) / divisor);
      } else if (best < 0 || (!isnan(kit_get(of->x, best)) && !(value <= kit_get(of->x, best)))) {
        best = at;
      }
    }
  }
  if (best >= 0) {
    kit_total_add(&of->totals[of->out_grad ? best : to],
                  of->out_grad ? kit_get(of->out_grad, to) : kit_get(of->x, best));
  }
}

static void build_pool(kit_call *call) {
  const int64_t *n = call->test->shape;
  const bool is_grad = kit_is_op(call->op, "pool2d_grad");
  pooling of = {{{n[2], n[3]}, .dilation = {1, 1}}};
  kit_window *w = &of.window;
  kit_pair_attribute(call, "kernel_size", w->kernel);
  memcpy(w->stride, w->kernel, sizeof w->stride);
  kit_place_window(call, w, kit_flag_attribute(call, "ceil_mode", false));
  of.averages = kit_word_attribute(call, "pooling_type", "max,avg", 0);
  of.exclusive = kit_flag_attribute(call, "exclusive", true);
  for (int i = 0; i < 2; i++) {
    kit_require(call, call->test->rank == 4 && w->image[i] > 0 &&
                          kit_max(w->before[i], w->after[i]) < w->kernel[i]);
  }
  int64_t shape[4], pooled[4];
  kit_image_shape(w, n[0], n[1], w->image, shape);
  kit_image_shape(w, n[0], n[1], w->out, pooled);
  of.x = kit_input(call, "x", 4, shape);
  of.out_grad = is_grad ? kit_input(call, "out_grad", 4, pooled) : NULL;
  kit_tensor *out =
      kit_result(call, is_grad ? "x_grad" : "out", call->test->dtype, 4, is_grad ? shape : pooled);
  of.pooled = is_grad ? of.out_grad : out;
  of.totals = kit_call_allocate(call, out->count, sizeof *of.totals);
  for (int64_t i = 0; of.totals && i < of.pooled->count; i++) {
    const int64_t plane = i / w->out[1] / w->out[0];
    pool_window(&of, plane / n[1], plane % n[1],
                (int64_t[]){i / w->out[1] % w->out[0], i % w->out[1]});
  }
  for (int64_t i = 0; of.totals && i < out->count; i++) {
    if (of.averages || is_grad) {
      kit_put_total(call, out, i, &of.totals[i], of.averages ? 8 : 0);
    } else {
      kit_put_within(call, out, i, of.totals[i].sum, 0);
    }
  }
}

static kit_case *with_options(kit_plan *plan, kit_case *test, bool averages) {
  int64_t kernel[2];
  for (int i = 0; i < 2; i++) {
    kernel[i] = kit_between(&plan->random, 1, kit_min(test->shape[2 + i], 4));
  }
  kit_case_set_list(test, "", "kernel_size", 2, kernel);
  if (averages) {
    kit_case_set(kit_with_flag(plan, test, "exclusive"), "", "pooling_type", "avg");
  }
  return kit_with_flag(plan, kit_with_window(plan, test, kernel), "ceil_mode");
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  const bool averages = kit_below(&plan->random, 2);
  return with_options(plan, kit_add_any(plan, 4, most), averages);
}

static void plan_pool(kit_plan *plan) {
  static const char *const patterns[] = {"negative", "lowest", "rare-nan",
                                         "ones",     "zeros",  "special"};
  kit_family(plan, "values");
  for (int i = 0; i < KIT_LENGTH(patterns); i++) {
    kit_add_text(plan,
                 "shape=2,3,7,8 data=noise x.data=%s .kernel_size=3,3 .strides=2,2 .paddings=1,1 "
                 ".ceil_mode=1",
                 patterns[i]);
  }
  kit_family(plan, "windows");
  for (int i = 0; i < 24; i++) {
    with_options(plan, kit_add(plan, KIT_SHAPE(2, 1 + i % 3, 4 + i % 5, kit_widths[3 + i % 16])),
                 i % 2);
  }
  kit_add_text(plan, "shape=2,37,7,7 data=noise .kernel_size=7,7 .pooling_type=avg");
  kit_add_text(plan, "shape=1,2,2,2 data=noise .kernel_size=3,3 .ceil_mode=1");
  kit_family(plan, "empty");
  with_options(plan, kit_add(plan, KIT_SHAPE(0, 2, 3, 3)), false);
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  with_options(plan,
               kit_add_tiled(plan, kit_wants_bulk(plan) ? KIT_LARGE : kit_medium(plan),
                             KIT_SHAPE(1, 5, 29, 31)),
               false);
}

KIT_OPS(pool, {"pool2d", KIT_FLOATS, build_pool, plan_pool, .longest = 4099},
        {"pool2d_grad", KIT_FLOATS, build_pool, plan_pool, .longest = 4099});
