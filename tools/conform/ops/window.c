#include "window.h"

void kit_pair_attribute(kit_call *call, const char *name, int64_t *pair) {
  const tenon_ints given = kit_ints_attribute(call, name, (tenon_ints){pair, 2});
  for (int i = 0; i < 2 && kit_require(call, given.count == 2 && given.items[i] > 0 &&
                                                 given.items[i] <= INT32_MAX);
       i++) {
    pair[i] = given.items[i];
  }
}

void kit_place_window(kit_call *call, kit_window *w, bool ceil_mode) {
  kit_pair_attribute(call, "strides", w->stride);
  const tenon_ints pads = kit_ints_attribute(call, "paddings", (tenon_ints){(int64_t[]){0, 0}, 2});
  w->channels_last = kit_word_attribute(call, "data_format", "NCHW,NHWC", 0);
  for (int i = 0; i < 2 && kit_require(call, pads.count == 2 || pads.count == 4); i++) {
    w->before[i] = pads.items[pads.count == 2 ? i : 2 * i];
    w->after[i] = pads.items[pads.count == 2 ? i : 2 * i + 1];
    if (!kit_require(call, (uint64_t)(w->before[i] | w->after[i] | w->image[i] | w->kernel[i]) <=
                                   INT32_MAX &&
                               w->kernel[i] > 0)) {
      return;
    }
    /* How far the window can move, and stay within the padding. */
    const int64_t room = w->image[i] + w->after[i] - 1 - kit_under(w, i, 0, w->kernel[i] - 1);
    w->out[i] = room < 0 ? 0 : room / w->stride[i] + 1;
    w->out[i] += ceil_mode && room > -w->stride[i] && room % w->stride[i] != 0 &&
                 kit_under(w, i, w->out[i], 0) < w->image[i];
    kit_require(call, w->out[i] > 0);
  }
}

void kit_image_shape(const kit_window *window, int64_t batch, int64_t channels,
                     const int64_t *extents, int64_t *out_shape) {
  out_shape[0] = batch;
  out_shape[window->channels_last ? 3 : 1] = channels;
  memcpy(out_shape + 2 - window->channels_last, extents, 2 * sizeof *extents);
}

kit_case *kit_with_window(kit_plan *plan, kit_case *test, const int64_t *kernel) {
  kit_random *random = &plan->random;
  int64_t items[4];
  const int64_t pads = 2 * kit_below(random, 3);
  for (int64_t i = 0; i < pads; i++) {
    items[i] = kit_below(random, kernel[2 * i / pads]);
  }
  if (pads) {
    kit_case_set_list(test, "", "paddings", pads, items);
  }
  if (kit_below(random, 2)) {
    items[0] = kit_between(random, 1, 3);
    items[1] = kit_between(random, 1, 3);
    kit_case_set_list(test, "", "strides", 2, items);
  }
  if (kit_below(random, 2)) {
    kit_case_set(test, "", "data_format", "NHWC");
  }
  return test;
}
