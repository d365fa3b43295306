#include "workloads.h"

#include <stdio.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct {
  const char *name;
  int32_t rank;
  int64_t shape[5];
  int32_t axis;
} layout;

static const layout flat = {"", 4, {32, 256, 56, 56}, 0};
static const layout filled = {"", 1, {1 << 25}, 0};
static const layout stacks[] = {{"/outer", 4, {8, 64, 256, 256}, 0},
                                {"/middle", 3, {512, 64, 1024}, 1},
                                {"/inner", 3, {8192, 1024, 4}, 2}};
static const layout scans[] = {
    {"/rows", 2, {4096, 4096}, 1}, {"/columns", 2, {4096, 4096}, 0}, {"/line", 1, {1 << 24}, 0}};
static const layout volumes[] = {[TENON_NCDHW] = {"/ncdhw", 5, {4, 32, 32, 64, 64}, 0},
                                 [TENON_NDHWC] = {"/ndhwc", 5, {4, 32, 64, 64, 32}, 0}};

static workload standard_at(size_t index) {
  static const char *const ops[] = {"flatten_grad", "stack", "stack_grad", "cummax",
                                    "cummax_grad",  "pad3d", "pad3d_grad", "full_sr"};
  static const char *const modes[] = {"/constant", "/reflect", "/replicate", "/circular"};
  static const size_t counts[] = {1, 3, 3, 3, 3, 8, 8, 1};
  static const layout *const layouts[] = {&flat, stacks,  stacks,  scans,
                                          scans, volumes, volumes, &filled};
  size_t op = 0;
  while (op < FULL_SR && index >= counts[op]) {
    index -= counts[op++];
  }
  const bool pads = op == PAD3D || op == PAD3D_GRAD;
  const layout *form = &layouts[op][pads ? index % 2 : index];
  workload w = {.op = (workload_op)op,
                .dtype = TENON_FLOAT32,
                .rank = form->rank,
                .axis = form->axis,
                .mode = (int32_t)(index / 2 % 4),
                .format = (int32_t)(index % 2)};
  memcpy(w.shape, form->shape, sizeof w.shape);
  snprintf(w.name, sizeof w.name, "%s%s%s", ops[op], pads ? modes[w.mode] : "", form->name);
  return w;
}

static void make_walk(workload *w) { w->walks = true; }
static void make_uint8(workload *w) { w->dtype = TENON_UINT8; }
static void make_float16(workload *w) { w->dtype = TENON_FLOAT16; }
static void make_float64(workload *w) { w->dtype = TENON_FLOAT64; }
static void make_unaligned(workload *w) { w->offset = 1; }

static void make_odd(workload *w) {
  for (int i = 0; i < w->rank; i++) {
    w->shape[i]--;
  }
}

static void make_small(workload *w) {
  while (workload_count(w) > 1 << 14) {
    int largest = 0;
    for (int i = 1; i < w->rank; i++) {
      largest = w->shape[i] > w->shape[largest] ? i : largest;
    }
    w->shape[largest] /= 2;
  }
}

static void set_channels(workload *w, int64_t channels) {
  w->shape[0] *= w->shape[4] / channels;
  w->shape[4] = channels;
}

static void make_one_channel(workload *w) { set_channels(w, 1); }
static void make_three_channels(workload *w) { set_channels(w, 3); }

static const char *const all_scans[] = {"cummax/rows",         "cummax/columns",
                                        "cummax/line",         "cummax_grad/rows",
                                        "cummax_grad/columns", "cummax_grad/line"};
static const char *const hardest[] = {"stack/inner",         "stack_grad/inner",
                                      "cummax/rows",         "cummax_grad/columns",
                                      "pad3d/reflect/ncdhw", "pad3d_grad/reflect/ncdhw"};
static const char *const channels_last[] = {"pad3d/reflect/ndhwc", "pad3d_grad/reflect/ndhwc"};

static const struct {
  const char *name;
  void (*apply)(workload *w);
  const char *const *bases;
  size_t count;
} variants[] = {
    {"walk", make_walk, all_scans, COUNT_OF(all_scans)},
    {"uint8", make_uint8, hardest, COUNT_OF(hardest)},
    {"float16", make_float16, hardest, COUNT_OF(hardest)},
    {"float64", make_float64, hardest, COUNT_OF(hardest)},
    {"l2", make_small, hardest, COUNT_OF(hardest)},
    {"odd", make_odd, hardest, COUNT_OF(hardest)},
    {"unaligned", make_unaligned, hardest, COUNT_OF(hardest)},
    {"c1", make_one_channel, channels_last, COUNT_OF(channels_last)},
    {"c3", make_three_channels, channels_last, COUNT_OF(channels_last)},
};

bool workload_at(size_t index, workload *out_workload) {
  if (index < STANDARD_WORKLOADS) {
    *out_workload = standard_at(index);
    return true;
  }
  index -= STANDARD_WORKLOADS;
  size_t v = 0;
  while (v < COUNT_OF(variants) && index >= variants[v].count) {
    index -= variants[v++].count;
  }
  for (size_t i = 0; v < COUNT_OF(variants) && i < STANDARD_WORKLOADS; i++) {
    workload w = standard_at(i);
    if (strcmp(w.name, variants[v].bases[index]) == 0) {
      snprintf(w.name, sizeof w.name, "%s@%s", variants[v].bases[index], variants[v].name);
      variants[v].apply(&w);
      *out_workload = w;
      return true;
    }
  }
  return false;
}

/* A stack keeps its number of slices. */
void workload_scale(workload *w, int64_t factor) {
  w->shape[(w->op == STACK || w->op == STACK_GRAD) && w->axis == 0] *= factor;
}

int64_t workload_count(const workload *w) {
  int64_t count = 1;
  for (int i = 0; i < w->rank; i++) {
    count *= w->shape[i];
  }
  return count;
}

void workload_padded_shape(const workload *w, int64_t out_shape[5]) {
  const int depth = w->format == TENON_NCDHW ? 2 : 1;
  for (int i = 0; i < 5; i++) {
    out_shape[i] = w->shape[i] + (i >= depth && i < depth + 3 ? 2 * WORKLOAD_PAD : 0);
  }
}
