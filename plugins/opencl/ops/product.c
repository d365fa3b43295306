#include "product.h"

#include <tenon/views.h>

#include "lines.h"
#include "ops.h"

enum { OUT, X, Y, BIAS };
enum { GROUP_TILE = 64 }; /* the side of a full work-group's tile */

/* A batch that shares y, and whose rows follow on evenly, is one taller product. */
static void join_batch(product_params *p) {
  const int64_t *strides = p->walk.axes[0].strides;
  if (strides[Y] == 0 && p->m == 1) {
    p->out.row = strides[OUT];
    p->x.row = strides[X];
    p->bias.row = strides[BIAS];
  }
  if (strides[Y] == 0 && strides[OUT] == p->m * p->out.row && strides[X] == p->m * p->x.row &&
      strides[BIAS] == p->m * p->bias.row) {
    p->m *= opencl_walk_remove(&p->walk, 0).extent;
  }
}

static matrix_layout transposed(matrix_layout of) {
  return (matrix_layout){of.column, of.row, of.dtype};
}

/* A vector times a matrix would leave nearly all of each tile idle, so it is a reduction. `matrix`
 * is X or Y. */
static tenon_status multiply_vector(tenon_context *ctx, const product_params *p,
                                    const tenon_memory buffers[4], int matrix) {
  const int from[] = {[DOT_OUT] = OUT, [DOT_X] = matrix, [DOT_SCALE] = X + Y - matrix, BIAS};
  matrix_layout of[] = {p->out, p->x, p->y, p->bias};
  for (size_t k = 0; matrix == X && k < COUNT_OF(of); k++) {
    of[k] = transposed(of[k]);
  }
  const matrix_layout vector = of[from[DOT_SCALE]];
  opencl_lines job = {.params = {.walk = p->walk,
                                 .out_dtype = p->out.dtype,
                                 .dtype = of[matrix].dtype,
                                 .scale_dtype = vector.dtype,
                                 .bias_dtype = p->bias.dtype}};
  walk_plan *walk = &job.params.walk;
  for (size_t k = 0; k < COUNT_OF(from); k++) {
    job.buffers[k] = buffers[from[k]];
    for (int64_t axis = 0; axis < walk->rank; axis++) {
      walk->axes[axis].strides[k] = p->walk.axes[axis].strides[from[k]];
    }
  }
  walk->axes[walk->rank++] =
      (walk_axis){p->m * p->n, {of[OUT].column, of[matrix].column, [DOT_BIAS] = of[BIAS].column}};
  walk->axes[walk->rank++] =
      (walk_axis){p->k, {[DOT_X] = of[matrix].row, [DOT_SCALE] = vector.column}};
  return opencl_run_dots(ctx, &job);
}

tenon_status opencl_multiply(tenon_context *ctx, product_params params,
                             const tenon_view *const views[4]) {
  opencl_walk_merge(&params.walk, OUT);
  join_batch(&params);
  opencl_walk_cut(&params.walk, 1);
  params.out.dtype = views[OUT]->dtype;
  params.x.dtype = views[X]->dtype;
  params.y.dtype = views[Y]->dtype;
  params.bias.dtype = views[BIAS] ? views[BIAS]->dtype : 0;
  const tenon_memory buffers[] = {views[OUT]->memory, opencl_memory_of(views[X]),
                                  opencl_memory_of(views[Y]), opencl_memory_of(views[BIAS])};
  const bool wide = opencl_traits_of(ctx)->wide;
  /* A CPU gains only where the terms of each sum lie together. */
  if ((params.m == 1 || params.n == 1) && params.k >= WIDE_LANES && !params.has_windows &&
      (!wide || (params.x.column == 1 && params.y.row == 1))) {
    return multiply_vector(ctx, &params, buffers, params.m == 1 ? Y : X);
  }
  const int64_t tiles = params.walk.tasks * pieces(params.m, wide ? PRODUCT_ROWS : GROUP_TILE) *
                        pieces(params.n, wide ? PRODUCT_COLUMNS : GROUP_TILE);
  return opencl_run(ctx,
                    &(opencl_launch){wide ? PROGRAM_PRODUCT : PROGRAM_PRODUCT_GROUP,
                                     opencl_unit_computing(views[OUT]->dtype),
                                     LAUNCH_ARGUMENTS(buffers, params),
                                     .tasks = least(tiles, MOST_GROUPS), .group_per_task = !wide});
}

static tenon_status multiply(tenon_context *ctx, const tenon_view *const views[4],
                             int64_t transpose_x, int64_t transpose_y) {
  const tenon_product of =
      tenon_product_of(views[X], transpose_x, views[Y], transpose_y, views[OUT]);
  const tenon_view *const batches[] = {&of.out.batch, &of.x.batch, &of.y.batch};
  const product_params params = {
      .walk = opencl_walk_over(batches[OUT], batches, COUNT_OF(batches)),
      .m = of.m,
      .n = of.n,
      .k = of.k,
      .out = {of.out.row_stride, of.out.column_stride},
      .x = {of.x.row_stride, of.x.column_stride},
      .y = {of.y.row_stride, of.y.column_stride},
      .bias = {0, views[BIAS] ? tenon_stride_along(views[BIAS], 1, 0) : 0}};
  return opencl_multiply(ctx, params, views);
}

KERNEL(matmul) {
  const tenon_view *const views[] = {out->as.tensor, in[TENON_MATMUL_X].as.tensor,
                                     in[TENON_MATMUL_Y].as.tensor, NULL};
  return multiply(ctx, views, in[TENON_MATMUL_TRANSPOSE_X].as.integer,
                  in[TENON_MATMUL_TRANSPOSE_Y].as.integer);
}

KERNEL(linear) {
  const tenon_view *const views[] = {out->as.tensor, in[TENON_LINEAR_X].as.tensor,
                                     in[TENON_LINEAR_WEIGHT].as.tensor,
                                     opencl_optional(&in[TENON_LINEAR_BIAS])};
  return multiply(ctx, views, 0, in[TENON_LINEAR_TRANSPOSE_WEIGHT].as.integer);
}

/* For each image and group, the filters times the windows, which are read where they lie. */
KERNEL(conv2d) {
  const tenon_view *to = out->as.tensor, *x = in[TENON_CONV2D_X].as.tensor;
  const tenon_view *filter = in[TENON_CONV2D_FILTER].as.tensor;
  const bool last = in[TENON_CONV2D_DATA_FORMAT].as.string.choice == TENON_NHWC;
  const int64_t groups = in[TENON_CONV2D_GROUPS].as.integer;
  image_axis axes[2];
  bool is_pointwise = true;
  for (int64_t i = 0; i < 2; i++) {
    const image_axis *axis = &axes[i];
    axes[i] = (image_axis){.extent = x->shape[2 - last + i],
                           .windows = to->shape[2 - last + i],
                           .taps = filter->shape[2 + i],
                           .stride = in[TENON_CONV2D_STRIDES].as.ints.items[i],
                           .dilation = in[TENON_CONV2D_DILATIONS].as.ints.items[i],
                           .before = in[TENON_CONV2D_PADDINGS].as.ints.items[2 * i]};
    is_pointwise &= axis->taps == 1 && axis->stride == 1 && axis->windows == axis->extent;
  }
  const int64_t m = filter->shape[0] / groups, n = axes[0].windows * axes[1].windows;
  const int64_t k = tenon_view_span(filter, 1, 4), pixels = axes[0].extent * axes[1].extent;
  product_params params = {.m = m,
                           .n = n,
                           .k = k,
                           .out = {last ? 1 : n, last ? filter->shape[0] : 1},
                           .x = {k, 1},
                           .y = {last ? 1 : pixels, last ? x->shape[3] : 1},
                           .bias = {1, 0},
                           .has_windows = !is_pointwise,
                           .image_count = x->count,
                           .height = axes[0],
                           .width = axes[1]};
  params.walk = (walk_plan){
      .rank = 2,
      .axes = {{x->shape[0], {filter->shape[0] * n, 0, tenon_view_span(x, 1, 4), 0}},
               {groups, {m * params.out.row, m * k, filter->shape[1] * params.y.row, m}}}};
  return opencl_multiply(
      ctx, params, (const tenon_view *[]){to, filter, x, opencl_optional(&in[TENON_CONV2D_BIAS])});
}

KERNELS(product, {.flags = COMPUTES, "matmul", REALS, matmul, VIEWS},
        {.flags = COMPUTES, "linear", TENON_FLOATS, linear, VIEWS},
        {.flags = COMPUTES | SINCE_1_1, "conv2d", TENON_FLOATS, conv2d});
