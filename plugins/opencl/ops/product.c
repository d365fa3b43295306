#include <tenon/views.h>

#include "ops.h"
#include "walk.h"

enum { GROUP_TILE = 64 }; /* the side of a full work-group's tile */

/* A batch that shares y, and whose rows follow on evenly, is one taller product. */
static void join_batch(product_params *p) {
  const walk_axis *batch = &p->walk.axes[0];
  if (batch->extent > 1 && batch->strides[2] == 0 && p->m == 1) {
    p->out.row = batch->strides[0];
    p->x.row = batch->strides[1];
  }
  if (batch->strides[2] == 0 && batch->strides[0] == p->m * p->out.row &&
      batch->strides[1] == p->m * p->x.row) {
    p->m *= opencl_walk_remove(&p->walk, 0).extent;
  }
}

static tenon_status multiply(tenon_context *ctx, tenon_product product, const tenon_view *bias) {
  const tenon_view *const batches[] = {&product.out.batch, &product.x.batch, &product.y.batch};
  product_params params = {.walk = opencl_walk_over(batches[0], batches, COUNT_OF(batches)),
                           .m = product.m,
                           .n = product.n,
                           .k = product.k,
                           .dtype = batches[0]->dtype,
                           .has_bias = bias != NULL,
                           .bias_stride = bias ? tenon_stride_along(bias, 1, 0) : 0,
                           .out = {product.out.row_stride, product.out.column_stride},
                           .x = {product.x.row_stride, product.x.column_stride},
                           .y = {product.y.row_stride, product.y.column_stride}};
  opencl_walk_merge(&params.walk, 0);
  join_batch(&params);
  opencl_walk_cut(&params.walk, 1);
  const tenon_memory none = {0};
  const tenon_memory buffers[] = {batches[0]->memory, product.k ? batches[1]->memory : none,
                                  product.k ? batches[2]->memory : none, opencl_memory_of(bias)};
  const bool wide = opencl_traits_of(ctx)->wide;
  const int64_t tiles = params.walk.tasks * pieces(params.m, wide ? PRODUCT_ROWS : GROUP_TILE) *
                        pieces(params.n, wide ? PRODUCT_COLUMNS : GROUP_TILE);
  return opencl_run(ctx,
                    &(opencl_launch){wide ? PROGRAM_PRODUCT : PROGRAM_PRODUCT_GROUP,
                                     opencl_unit_computing(batches[0]->dtype),
                                     LAUNCH_ARGUMENTS(buffers, params),
                                     .tasks = least(tiles, MOST_GROUPS), .group_per_task = !wide});
}

KERNEL(matmul) {
  return multiply(ctx,
                  tenon_product_of(in[TENON_MATMUL_X].as.tensor,
                                   in[TENON_MATMUL_TRANSPOSE_X].as.integer,
                                   in[TENON_MATMUL_Y].as.tensor,
                                   in[TENON_MATMUL_TRANSPOSE_Y].as.integer, out->as.tensor),
                  NULL);
}

KERNEL(linear) {
  return multiply(ctx,
                  tenon_product_of(in[TENON_LINEAR_X].as.tensor, 0,
                                   in[TENON_LINEAR_WEIGHT].as.tensor,
                                   in[TENON_LINEAR_TRANSPOSE_WEIGHT].as.integer, out->as.tensor),
                  opencl_optional(&in[TENON_LINEAR_BIAS]));
}

KERNELS(product, {.flags = COMPUTES, "matmul", REALS, matmul, VIEWS},
        {.flags = COMPUTES, "linear", TENON_FLOATS, linear, VIEWS});
