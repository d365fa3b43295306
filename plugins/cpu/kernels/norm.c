/* layer_norm, rms_norm, their gradients, and batch_norm. */
#include "matrix.h"
#include "row_maths.h"

/* The operands of a row. Where there is no MEAN, SPREAD is the inverse of the root mean square;
 * otherwise it is the variance. */
enum { X, MEAN, SPREAD, SCALE, OUT, BIAS };
enum { X_GRAD = OUT, OUT_GRAD, SCALE_GRAD, BIAS_GRAD };

/* Dense images in the compute type, and the rows of their channels' means, gains and biases. */
typedef struct {
  const char *x, *rows;
  char *out;
  int64_t row_bytes, channels, plane;
} planes_job;

#define T f32
#include "norm_typed.h"
#define T f64
#include "norm_typed.h"

/* Adds the operands up to OUT, and gives the axes of a row. */
static uint32_t start(rows_job *job, const tenon_view *x, int64_t first_axis,
                      const tenon_view *mean, const tenon_view *spread, row_role statistics,
                      const tenon_view *scale, const tenon_view *out) {
  const uint32_t axes = ALL_AXES << first_axis;
  rows_add(job, x, axes, ROW_IN);
  rows_add(job, mean, 0, mean ? statistics : ROW_IN);
  rows_add(job, spread, 0, statistics);
  rows_add(job, scale, ALL_AXES, ROW_SHARED);
  rows_add(job, out, axes, ROW_OUT);
  return axes;
}

KERNEL(layer_norm) {
  rows_job job = {BOTH_TYPES(normalise), in[TENON_LAYER_NORM_EPSILON].as.scalar.as.float64};
  start(&job, in[TENON_LAYER_NORM_X].as.tensor, in[TENON_LAYER_NORM_BEGIN_NORM_AXIS].as.integer,
        out[1].as.tensor, out[2].as.tensor, ROW_OUT, optional(&in[TENON_LAYER_NORM_SCALE]),
        out[0].as.tensor);
  rows_add(&job, optional(&in[TENON_LAYER_NORM_BIAS]), ALL_AXES, ROW_SHARED);
  return rows_run(ctx, &job, out[1].as.tensor->count, 16);
}

KERNEL(rms_norm) {
  const tenon_view *x = in[TENON_RMS_NORM_X].as.tensor;
  rows_job job = {BOTH_TYPES(normalise), in[TENON_RMS_NORM_EPSILON].as.scalar.as.float64};
  start(&job, x, x->rank - 1, NULL, out[1].as.tensor, ROW_OUT, optional(&in[TENON_RMS_NORM_SCALE]),
        out[0].as.tensor);
  return rows_run(ctx, &job, out[1].as.tensor->count, 12);
}

KERNEL(layer_norm_grad) {
  const tenon_view *mean = in[TENON_LAYER_NORM_GRAD_MEAN].as.tensor;
  rows_job job = {BOTH_TYPES(normalise_grad),
                  in[TENON_LAYER_NORM_GRAD_EPSILON].as.scalar.as.float64};
  const uint32_t axes = start(&job, in[TENON_LAYER_NORM_GRAD_X].as.tensor,
                              in[TENON_LAYER_NORM_GRAD_BEGIN_NORM_AXIS].as.integer, mean,
                              in[TENON_LAYER_NORM_GRAD_VARIANCE].as.tensor, ROW_IN,
                              optional(&in[TENON_LAYER_NORM_GRAD_SCALE]), out[0].as.tensor);
  rows_add(&job, in[TENON_LAYER_NORM_GRAD_OUT_GRAD].as.tensor, axes, ROW_IN);
  rows_add(&job, out[1].as.tensor, ALL_AXES, ROW_TOTAL);
  rows_add(&job, out[2].as.tensor, ALL_AXES, ROW_TOTAL);
  return rows_run(ctx, &job, mean->count, 32);
}

KERNEL(rms_norm_grad) {
  const tenon_view *x = in[TENON_RMS_NORM_GRAD_X].as.tensor;
  const tenon_view *spread = in[TENON_RMS_NORM_GRAD_INVERSE_RMS].as.tensor;
  rows_job job = {BOTH_TYPES(normalise_grad)};
  const uint32_t axes = start(&job, x, x->rank - 1, NULL, spread, ROW_IN,
                              optional(&in[TENON_RMS_NORM_GRAD_SCALE]), out[0].as.tensor);
  rows_add(&job, in[TENON_RMS_NORM_GRAD_OUT_GRAD].as.tensor, axes, ROW_IN);
  rows_add(&job, out[1].as.tensor, ALL_AXES, ROW_TOTAL);
  return rows_run(ctx, &job, spread->count, 24);
}

/* An input of a map over x, with one element for each channel. */
static void add_per_channel(map_job *job, const tenon_view *x, int32_t axis, char *data,
                            tenon_dtype as) {
  map_operand *operand = &job->inputs[job->input_count++];
  operand->data = data;
  operand->as = as;
  strided_start(&operand->axes, as);
  for (int32_t i = 0; i < x->rank; i++) {
    strided_add_axis(&operand->axes, x->shape[i], i == axis);
  }
}

static tenon_status find_statistics(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out,
                                    int32_t axis) {
  if (optional(&in[TENON_BATCH_NORM_MEAN])) {
    copy_view(ctx->plugin_state, out[1].as.tensor, in[TENON_BATCH_NORM_MEAN].as.tensor);
    copy_view(ctx->plugin_state, out[2].as.tensor, in[TENON_BATCH_NORM_VARIANCE].as.tensor);
    return TENON_OK;
  }
  rows_job job = {BOTH_TYPES(measure)};
  rows_add(&job, in[TENON_BATCH_NORM_X].as.tensor, ~(1U << axis), ROW_IN);
  rows_add(&job, out[1].as.tensor, 0, ROW_OUT);
  rows_add(&job, out[2].as.tensor, 0, ROW_OUT);
  return rows_run(ctx, &job, out[1].as.tensor->count, 12);
}

KERNEL(batch_norm) {
  const tenon_view *x = in[TENON_BATCH_NORM_X].as.tensor;
  const int32_t axis =
      in[TENON_BATCH_NORM_DATA_FORMAT].as.string.choice == TENON_NHWC ? x->rank - 1 : 1;
  TRY(find_statistics(ctx, in, out, axis));
  if (!x->count) {
    return TENON_OK;
  }
  /* Dense copies of what each channel has, of which the variance then becomes the gain. */
  const tenon_view *const given[] = {out[1].as.tensor, out[2].as.tensor,
                                     optional(&in[TENON_BATCH_NORM_BIAS]),
                                     optional(&in[TENON_BATCH_NORM_SCALE])};
  const tenon_dtype as = compute_dtype_of(x->dtype);
  const int64_t bytes = whole_groups(x->shape[axis]) * (int64_t)tenon_dtype_size(as);
  char *scratch = NULL;
  TRY(take_scratch(ctx, 4 * bytes, &scratch));
  memset(scratch, 0, (size_t)(4 * bytes));
  map_job job;
  map_start(&job, as == TENON_FLOAT32 ? apply_f32 : apply_f64, out[0].as.tensor, as);
  map_add_input(&job, &in[TENON_BATCH_NORM_X], as);
  for (int i = 0; i < 4; i++) {
    if (given[i]) {
      copy_matrix(
          matrix_of(scratch + i * bytes, as, 0, 1),
          matrix_of(data_of(given[i]), given[i]->dtype, 0, tenon_stride_along(given[i], 1, 0)), 1,
          x->shape[axis]);
    }
    if (i < 3) {
      add_per_channel(&job, x, axis, scratch + i * bytes, as);
    }
  }
  BOTH_TYPES(find_gains)
  [as == TENON_FLOAT64]((void *[]){scratch + bytes, given[3] ? scratch + 3 * bytes : NULL},
                        x->shape[axis], in[TENON_BATCH_NORM_EPSILON].as.scalar.as.float64);
  cpu_device *device = ctx->plugin_state;
  const int64_t plane = tenon_view_span(x, axis + 1, x->rank), traffic = 2 * bytes_of(x);
  if (plane >= GROUP && is_ready(&job.inputs[0].axes, as) && is_ready(&job.outputs[0].axes, as) &&
      !should_stream(device, traffic)) {
    const planes_job planes = {data_of(x), scratch,        job.outputs[0].data,
                               bytes,      x->shape[axis], plane};
    cpu_threads_run(&device->threads, traffic, x->count / plane,
                    as == TENON_FLOAT32 ? apply_to_planes_f32 : apply_to_planes_f64, &planes);
  } else {
    map_run(device, &job, 0);
  }
  return TENON_OK;
}

KERNELS(norm, {.op = "layer_norm", TENON_FLOATS, layer_norm, VIEWS},
        {.op = "rms_norm", TENON_FLOATS, rms_norm, VIEWS},
        {.op = "layer_norm_grad", TENON_FLOATS, layer_norm_grad, VIEWS},
        {.op = "rms_norm_grad", TENON_FLOATS, rms_norm_grad, VIEWS},
        {.op = "batch_norm", TENON_FLOATS, batch_norm, VIEWS});
