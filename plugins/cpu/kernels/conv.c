/* conv2d, as the product of a group's filters and its windows. The windows are gathered from x as
 * the product packs them, so no copy of them is ever whole. */
#include "map.h"
#include "product.h"
#include "scratch.h"

enum { IMAGE, CHANNEL, HEIGHT, WIDTH };

/* The four axes in that order, whatever the format. Steps are in bytes. */
typedef struct {
  int64_t extents[4], steps[4];
} images;

typedef struct {
  product product;
  images x, out;
  int64_t size, groups;
  const int64_t *kernel, *strides, *dilations, *paddings;
} conv_job;

static images images_of(const tenon_view *view, bool channels_last) {
  static const int32_t orders[][4] = {{0, 1, 2, 3}, {0, 3, 1, 2}};
  images found;
  for (int i = 0; i < 4; i++) {
    const int32_t axis = orders[channels_last][i];
    found.extents[i] = view->shape[axis];
    found.steps[i] = view->count ? tenon_stride_along(view, 4, axis) * size_of(view) : 0;
  }
  return found;
}

/* Whether the pixels are evenly spaced, and if so by how much. */
static bool has_flat_pixels(const images *of, int64_t size, int64_t *out_step) {
  const int64_t *extents = of->extents, *steps = of->steps;
  *out_step = extents[WIDTH] > 1 ? steps[WIDTH] : extents[HEIGHT] > 1 ? steps[HEIGHT] : size;
  return extents[HEIGHT] == 1 || steps[HEIGHT] == extents[WIDTH] * *out_step;
}

/* The first window whose element is at `place` or past it, if that of window 0 is at `start`. */
INLINE int64_t first_reaching(int64_t place, int64_t start, int64_t stride) {
  return place <= start ? 0 : stride == 1 ? place - start : divide_up(place - start, stride);
}

/* What some windows have under one element of a filter. */
static void gather_windows(const void *source, const char *data, char *to, int64_t element,
                           int64_t first, int64_t count) {
  const conv_job *job = source;
  const int64_t size = job->size, width = job->out.extents[WIDTH], *steps = job->x.steps;
  const int64_t taps = job->kernel[0] * job->kernel[1], tap = element % taps;
  const int64_t top = tap / job->kernel[1] * job->dilations[0] - job->paddings[0];
  const int64_t left = tap % job->kernel[1] * job->dilations[1] - job->paddings[2];
  const int64_t inside = first_reaching(0, left, job->strides[1]);
  const int64_t beyond = min64(width, first_reaching(job->x.extents[WIDTH], left, job->strides[1]));
  const char *plane = data + element / taps * steps[CHANNEL];
  memset(to, 0, (size_t)(count * size));
  /* `start` is the place in `to` of a row's first window. */
  for (int64_t row = first / width, start = row * width - first; start < count;
       row++, start += width) {
    const int64_t y = top + row * job->strides[0];
    const int64_t from = max64(inside, -start), end = min64(beyond, count - start);
    if (from < end && y >= 0 && y < job->x.extents[HEIGHT]) {
      copy_run(to + (start + from) * size, size,
               plane + y * steps[HEIGHT] + (left + from * job->strides[1]) * steps[WIDTH],
               job->strides[1] * steps[WIDTH], end - from, size);
    }
  }
}

static void convolve_tiles(const void *argument, char *scratch, int64_t begin, int64_t end) {
  const conv_job *job = argument;
  const product *p = &job->product;
  const int64_t filters = job->out.extents[CHANNEL] / job->groups;
  const int64_t channels = job->x.extents[CHANNEL] / job->groups;
  const matrix filter = p->is_transposed ? transposed(p->of[RIGHT]) : p->of[LEFT];
  const matrix bias = p->is_transposed ? transposed(p->of[BIAS]) : p->of[BIAS];
  for (int64_t item = begin; item < end; item++) {
    const int64_t image = item / p->tiles / job->groups, group = item / p->tiles % job->groups;
    const int64_t offsets[] = {
        [LEFT] = group * filters * filter.row_step,
        [RIGHT] = image * job->x.steps[IMAGE] + group * channels * job->x.steps[CHANNEL],
        [RESULT] = image * job->out.steps[IMAGE] + group * filters * job->out.steps[CHANNEL],
        [BIAS] = group * filters * bias.row_step};
    product_tile(p, offsets, item % p->tiles, scratch);
  }
}

/* A contiguous tensor like another, in scratch. */
typedef struct {
  tenon_view view;
  int64_t strides[4];
} dense_copy;

static tenon_status make_dense(tenon_context *ctx, dense_copy *copy, const tenon_view *like) {
  copy->view = *like;
  copy->view.strides = copy->strides;
  for (int32_t axis = 0; axis < 4; axis++) {
    copy->strides[axis] = tenon_view_span(like, axis + 1, 4);
  }
  return ctx->host->scratch(ctx, tenon_view_bytes(like), &copy->view.memory);
}

/* The filters as the rows of a matrix; a copy if their strides demand it. */
static tenon_status filter_rows(tenon_context *ctx, const tenon_view *filter, matrix *out_rows) {
  if (!filter->count) {
    *out_rows = matrix_of("", filter->dtype, 0, 1);
    return TENON_OK;
  }
  strided row;
  strided_axes(&row, filter, ~1U);
  *out_rows = (matrix){data_of(filter), filter->dtype, tenon_stride_along(filter, 4, 0) * row.size,
                       last_step(&row)};
  if (row.rank > 1) {
    dense_copy copy;
    TRY(make_dense(ctx, &copy, filter));
    copy_view(ctx->plugin_state, &copy.view, filter);
    *out_rows = matrix_of(data_of(&copy.view), filter->dtype, row.count, 1);
  }
  return TENON_OK;
}

/* Whether each window is one pixel, and the windows are all the pixels. */
static bool is_pointwise(const conv_job *job) {
  return job->kernel[0] * job->kernel[1] == 1 && job->strides[0] * job->strides[1] == 1 &&
         !(job->paddings[0] | job->paddings[1] | job->paddings[2] | job->paddings[3]);
}

KERNEL(conv2d) {
  cpu_device *device = ctx->plugin_state;
  const tenon_view *x = in[TENON_CONV2D_X].as.tensor, *filter = in[TENON_CONV2D_FILTER].as.tensor;
  const tenon_view *bias = optional(&in[TENON_CONV2D_BIAS]), *to = out[0].as.tensor;
  const bool channels_last = in[TENON_CONV2D_DATA_FORMAT].as.string.choice == TENON_NHWC;
  conv_job job = {.x = images_of(x, channels_last),
                  .out = images_of(to, channels_last),
                  .size = size_of(x),
                  .groups = in[TENON_CONV2D_GROUPS].as.integer,
                  .kernel = filter->shape + 2,
                  .strides = in[TENON_CONV2D_STRIDES].as.ints.items,
                  .dilations = in[TENON_CONV2D_DILATIONS].as.ints.items,
                  .paddings = in[TENON_CONV2D_PADDINGS].as.ints.items};
  int64_t x_step = 0, out_step = 0;
  dense_copy staged;
  if (!has_flat_pixels(&job.out, job.size, &out_step)) {
    TRY(make_dense(ctx, &staged, to));
    to = &staged.view;
    job.out = images_of(to, channels_last);
    has_flat_pixels(&job.out, job.size, &out_step);
  }
  product *p = &job.product;
  p->m = filter->shape[0] / job.groups;
  p->n = job.out.extents[HEIGHT] * job.out.extents[WIDTH];
  p->k = filter->count / filter->shape[0];
  p->make_row =
      has_flat_pixels(&job.x, job.size, &x_step) && is_pointwise(&job) ? NULL : gather_windows;
  p->source = &job;
  TRY(filter_rows(ctx, filter, &p->of[LEFT]));
  p->of[RIGHT] = (matrix){x->count ? data_of(x) : "", x->dtype, job.x.steps[CHANNEL], x_step};
  p->of[RESULT] = (matrix){data_of(to), to->dtype, job.out.steps[CHANNEL], out_step};
  if (bias) {
    p->of[BIAS] = matrix_of(data_of(bias), bias->dtype, tenon_stride_along(bias, 1, 0), 0);
  }
  const int64_t count = job.out.extents[IMAGE] * job.groups, work = times(count, product_work(p));
  product_plan(p, count, cpu_threads_for(&device->threads, work));
  TRY(run_with_scratch(ctx, work, count * p->tiles, PRODUCT_SCRATCH, convolve_tiles, &job));
  if (to != out[0].as.tensor) {
    copy_view(device, out[0].as.tensor, to);
  }
  return TENON_OK;
}

KERNELS(conv, {.op = "conv2d", TENON_FLOATS, conv2d, VIEWS});
