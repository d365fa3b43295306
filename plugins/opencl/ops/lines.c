/* The ops that go down lines, as lines.cl does: reductions, cumsum, softmax and the norms. */
#include "lines.h"

#include <stdlib.h>

#include "ops.h"

/* The buffers of reduce.cl and cumsum.cl. */
enum { OUT, X, CARRIES, PLACES = CARRIES, EARLIER, REDUCE_BUFFERS = 6 };

enum {
  ACROSS_CHUNK = 128,    /* short, so that few lines still make many tasks */
  WIDE_CHUNK = 16 << 10, /* along a line, in the CPU style */
  GROUP_STEPS = 32,      /* and for each work-item in the GPU style */
  GROUP_EXTENT = 64      /* a shorter line would leave most of a work-group idle */
};

typedef opencl_lines lines;

/* With the walk and the axis set, picks the direction and makes the tasks. */
static void plan(const tenon_context *ctx, lines *job) {
  const opencl_traits *traits = opencl_traits_of(ctx);
  lines_params *p = &job->params;
  opencl_walk_merge(&p->walk, X);
  const walk_axis *across = &p->walk.axes[0];
  const int64_t enough = traits->wide ? WIDE_LANES : least(GROUP_EXTENT, (int64_t)traits->group);
  job->along =
      across->extent < enough
          ? p->axis.extent > across->extent && (traits->wide || p->axis.extent >= enough)
          : p->axis.extent >= enough && llabs(p->axis.strides[X]) < llabs(across->strides[X]);
  opencl_walk_cut(&p->walk, traits->wide && !job->along ? WIDE_LANES : 1);
  p->chunk = !job->along    ? ACROSS_CHUNK
             : traits->wide ? WIDE_CHUNK
                            : (int64_t)traits->group * GROUP_STEPS;
  p->chunks = most(pieces(p->axis.extent, p->chunk), 1);
}

/* Each program for lines taken across is followed by that for lines taken along. */
static tenon_status run(tenon_context *ctx, opencl_program across, const lines *job,
                        size_t buffer_count) {
  const bool by_group = job->along && !opencl_traits_of(ctx)->wide;
  const int64_t tasks = job->params.walk.tasks * job->params.chunks;
  return opencl_run(ctx,
                    &(opencl_launch){across + job->along, opencl_unit_computing(job->params.dtype),
                                     job->buffers, buffer_count, &job->params, sizeof job->params,
                                     by_group ? least(tasks, MOST_GROUPS) : tasks,
                                     .group_per_task = by_group});
}

/* Folds each chunk of a planned job into scratch. `rest` has those results for its x. */
static tenon_status fold_chunks(tenon_context *ctx, lines job, int fold, lines *rest) {
  *rest = job;
  lines_params *p = &job.params;
  int64_t count = job.along ? p->chunks : 1;
  for (int64_t axis = 0; axis < p->walk.rank; axis++) {
    p->walk.axes[axis].strides[OUT] = rest->params.walk.axes[axis].strides[X] = count;
    count *= p->walk.axes[axis].extent;
  }
  p->axis.strides[OUT] = rest->params.axis.strides[X] = job.along ? 1 : count;
  count *= job.along ? 1 : p->chunks;
  p->op = fold;
  p->bias_dtype = rest->params.scale_dtype = 0;
  p->out_dtype = rest->params.dtype = opencl_unrounded_dtype(p->dtype);
  TRY(ctx->host->scratch(ctx, count * tenon_dtype_size(p->out_dtype), &job.buffers[OUT]));
  rest->buffers[X] = job.buffers[OUT];
  rest->params.axis.extent = p->chunks;
  if (p->has_places) {
    TRY(ctx->host->scratch(ctx, count * sizeof(int64_t), &job.buffers[PLACES]));
    rest->buffers[EARLIER] = job.buffers[PLACES];
    rest->params.has_earlier = true;
  }
  return run(ctx, PROGRAM_REDUCE_ACROSS, &job, REDUCE_BUFFERS);
}

static lines lines_of(const tenon_view *out, const tenon_view *x) {
  return (lines){.params = {.walk = opencl_walk_over(x, (const tenon_view *[]){out, x}, 2),
                            .out_dtype = opencl_part_dtype(out->dtype),
                            .dtype = opencl_part_dtype(x->dtype)},
                 .buffers = {opencl_memory_of(out), opencl_memory_of(x)}};
}

/* ---- Reductions ---- */

/* The longest axis still to reduce, along which the output stands still; or -1. */
static int64_t next_axis(const walk_plan *walk) {
  int64_t found = -1;
  for (int64_t axis = 0, longest = 1; axis < walk->rank; axis++) {
    if (walk->axes[axis].strides[OUT] == 0 && walk->axes[axis].extent > longest) {
      longest = walk->axes[found = axis].extent;
    }
  }
  return found;
}

/* Each pass shortens one of those axes. */
static tenon_status fold_passes(tenon_context *ctx, lines job, bool has_terms) {
  lines_params *p = &job.params;
  for (;;) {
    opencl_walk_merge(&p->walk, X);
    const int64_t axis = next_axis(&p->walk);
    p->axis = axis < 0 ? (walk_axis){.extent = has_terms} : opencl_walk_remove(&p->walk, axis);
    plan(ctx, &job);
    if (p->chunks == 1 && next_axis(&p->walk) < 0) {
      return run(ctx, PROGRAM_REDUCE_ACROSS, &job, REDUCE_BUFFERS);
    }
    TRY(fold_chunks(ctx, job, p->op == FOLD_MEAN ? FOLD_SUM : (int)p->op, &job));
    p->walk.axes[p->walk.rank++] = p->axis;
  }
}

tenon_status opencl_run_dots(tenon_context *ctx, lines *job) {
  job->params.op = FOLD_SUM;
  return fold_passes(ctx, *job, true);
}

/* The axes ascend. With `gives_places`, there is at most one. */
static tenon_status fold_axes(tenon_context *ctx, const tenon_view *out, const tenon_view *x,
                              tenon_ints axes, int fold, bool gives_places) {
  int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK];
  tenon_view kept = *out;
  kept.rank = x->rank, kept.shape = shape, kept.strides = strides;
  for (int32_t axis = 0, listed = 0, own = 0; axis < x->rank; axis++) {
    const bool is_reduced = listed < axes.count && axes.items[listed] == axis;
    shape[axis] = is_reduced ? 1 : x->shape[axis];
    strides[axis] = is_reduced ? 0 : out->strides[own];
    listed += is_reduced;
    own += !is_reduced || out->rank == x->rank;
  }
  lines job = lines_of(&kept, x);
  lines_params *p = &job.params;
  for (int64_t i = 0; x->count == 0 && i < axes.count; i++) {
    opencl_walk_remove(&p->walk, axes.items[i]);
  }
  if (opencl_is_complex(x->dtype)) {
    opencl_walk_split(&p->walk, 2, 1U << OUT | 1U << X);
  }
  const int64_t terms = x->count / out->count;
  if (gives_places) {
    p->has_places = true;
    p->out_dtype = 0;
    job.buffers[PLACES] = job.buffers[OUT];
  }
  p->op = fold;
  p->number = opencl_real(x->dtype, (double)terms);
  return fold_passes(ctx, job, terms > 0);
}

static tenon_status reduce(tenon_context *ctx, const tenon_arg *in, const tenon_view *out,
                           int fold) {
  return fold_axes(ctx, out, in[TENON_REDUCE_X].as.tensor, in[TENON_REDUCE_AXIS].as.ints, fold,
                   false);
}

static tenon_status find(tenon_context *ctx, const tenon_arg *in, const tenon_view *out, int fold) {
  return fold_axes(ctx, out, in[TENON_POSITION_X].as.tensor,
                   (tenon_ints){&in[TENON_POSITION_AXIS].as.integer, 1}, fold, true);
}

KERNEL(sum) { return reduce(ctx, in, out->as.tensor, FOLD_SUM); }
KERNEL(prod) { return reduce(ctx, in, out->as.tensor, FOLD_PRODUCT); }
KERNEL(max) { return reduce(ctx, in, out->as.tensor, FOLD_MAX); }
KERNEL(min) { return reduce(ctx, in, out->as.tensor, FOLD_MIN); }
KERNEL(mean) { return reduce(ctx, in, out->as.tensor, FOLD_MEAN); }
KERNEL(argmax) { return find(ctx, in, out->as.tensor, FOLD_MAX); }
KERNEL(argmin) { return find(ctx, in, out->as.tensor, FOLD_MIN); }

/* ---- Running sums ---- */

static void copy_strides(lines_params *to, int to_operand, const lines_params *from, int operand) {
  to->axis.strides[to_operand] = from->axis.strides[operand];
  for (int64_t axis = 0; axis < from->walk.rank; axis++) {
    to->walk.axes[axis].strides[to_operand] = from->walk.axes[axis].strides[operand];
  }
}

/* A chunk starts from the running sum of the chunks' totals, which is found the same way. */
static tenon_status accumulate(tenon_context *ctx, lines job) {
  plan(ctx, &job);
  if (job.params.chunks > 1) {
    lines totals;
    TRY(fold_chunks(ctx, job, FOLD_SUM, &totals));
    copy_strides(&job.params, CARRIES, &totals.params, X);
    copy_strides(&totals.params, OUT, &totals.params, X);
    job.buffers[CARRIES] = totals.buffers[OUT] = totals.buffers[X];
    totals.params.out_dtype = totals.params.dtype;
    TRY(accumulate(ctx, totals));
  }
  return run(ctx, PROGRAM_CUMSUM_ACROSS, &job, 3);
}

KERNEL(cumsum) {
  lines job = lines_of(out->as.tensor, in[TENON_CUMSUM_X].as.tensor);
  job.params.axis = opencl_walk_remove(&job.params.walk, in[TENON_CUMSUM_AXIS].as.integer);
  return accumulate(ctx, job);
}

/* ---- Whole lines ---- */

tenon_status opencl_run_rows(tenon_context *ctx, lines *job, int op) {
  plan(ctx, job);
  job->params.op = op;
  job->params.chunk = job->params.axis.extent;
  job->params.chunks = 1;
  return run(ctx, PROGRAM_ROWS_ACROSS, job, COUNT_OF(job->buffers));
}

static tenon_status exponentiate(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out,
                                 int op) {
  lines job = lines_of(out->as.tensor, in[TENON_SOFTMAX_X].as.tensor);
  job.params.axis = opencl_walk_remove(&job.params.walk, in[TENON_SOFTMAX_AXIS].as.integer);
  return opencl_run_rows(ctx, &job, op);
}

KERNEL(softmax) { return exponentiate(ctx, in, out, ROW_SOFTMAX); }
KERNEL(log_softmax) { return exponentiate(ctx, in, out, ROW_LOG_SOFTMAX); }

/* The views are contiguous, and in the order of the buffers of rows.cl. */
static tenon_status normalise(tenon_context *ctx, int op, const tenon_view *const views[6],
                              const tenon_arg *epsilon) {
  const int64_t count = views[5]->count, width = views[X]->count / count;
  lines job = {.params = {.walk = {.rank = 1, .axes = {{count, {width, width, 0, 0, 1, 1}}}},
                          .axis = {width, {1, 1, 1, 1}},
                          .out_dtype = views[X]->dtype,
                          .dtype = views[X]->dtype,
                          .number = opencl_real(views[X]->dtype, epsilon->as.scalar.as.float64),
                          .scale_dtype = views[2] ? views[2]->dtype : 0,
                          .bias_dtype = views[3] ? views[3]->dtype : 0}};
  for (size_t k = 0; k < COUNT_OF(job.buffers); k++) {
    job.buffers[k] = opencl_memory_of(views[k]);
  }
  return opencl_run_rows(ctx, &job, op);
}

KERNEL(layer_norm) {
  const tenon_view *const views[] = {out[0].as.tensor,
                                     in[TENON_LAYER_NORM_X].as.tensor,
                                     opencl_optional(&in[TENON_LAYER_NORM_SCALE]),
                                     opencl_optional(&in[TENON_LAYER_NORM_BIAS]),
                                     out[1].as.tensor,
                                     out[2].as.tensor};
  return normalise(ctx, ROW_LAYER_NORM, views, &in[TENON_LAYER_NORM_EPSILON]);
}

KERNEL(rms_norm) {
  const tenon_view *const views[] = {out[0].as.tensor,
                                     in[TENON_RMS_NORM_X].as.tensor,
                                     opencl_optional(&in[TENON_RMS_NORM_SCALE]),
                                     NULL,
                                     NULL,
                                     out[1].as.tensor};
  return normalise(ctx, ROW_RMS_NORM, views, &in[TENON_RMS_NORM_EPSILON]);
}

KERNELS(lines, {.flags = COMPUTES, "sum", TENON_NUMBERS, sum, VIEWS},
        {.flags = COMPUTES, "prod", REALS, prod, VIEWS},
        {.flags = COMPUTES, "max", ORDERED, max, VIEWS},
        {.flags = COMPUTES, "min", ORDERED, min, VIEWS},
        {.flags = COMPUTES, "mean", TENON_FLOATS, mean, VIEWS},
        {.flags = COMPUTES, "argmax", ORDERED, argmax, VIEWS},
        {.flags = COMPUTES, "argmin", ORDERED, argmin, VIEWS},
        {.flags = COMPUTES, "cumsum", REALS, cumsum, VIEWS},
        {.flags = COMPUTES, "softmax", TENON_FLOATS, softmax, VIEWS},
        {.flags = COMPUTES, "log_softmax", TENON_FLOATS, log_softmax, VIEWS},
        {.flags = COMPUTES | SINCE_1_1, "layer_norm", TENON_FLOATS, layer_norm},
        {.flags = COMPUTES | SINCE_1_1, "rms_norm", TENON_FLOATS, rms_norm});
