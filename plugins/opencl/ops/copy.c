#include "ops.h"
#include "walk.h"

/* A CPU driver's own copy may use one thread. From this size on, a kernel on all of them wins. */
enum { THREADED_COPY_BYTES = 4 << 20 };

/* Adds the next axis outwards, as part of the last one where both tensors allow it. */
static void add_axis(strided_params *p, int64_t extent, int64_t to_stride, int64_t from_stride) {
  if (extent == 1) {
    return;
  }
  const int64_t last = p->rank - 1;
  if (last >= 0 && to_stride == p->to_strides[last] * p->shape[last] &&
      from_stride == p->from_strides[last] * p->shape[last]) {
    p->shape[last] *= extent;
    return;
  }
  p->shape[p->rank] = extent;
  p->to_strides[p->rank] = to_stride;
  p->from_strides[p->rank++] = from_stride;
}

static tenon_status run_strided(tenon_context *ctx, tenon_memory to, tenon_memory from,
                                opencl_unit unit, strided_params params) {
  params.span = opencl_span(ctx, unit, TASK_BYTES);
  params.rows = 1;
  for (int64_t axis = 1; axis < params.rank; axis++) {
    params.rows *= params.shape[axis];
  }
  params.streaming = opencl_streams(ctx, params.rows * params.shape[0] * opencl_units[unit].bytes);
  const tenon_memory buffers[] = {to, from};
  return opencl_run(ctx,
                    &(opencl_launch){PROGRAM_STRIDED, unit, LAUNCH_ARGUMENTS(buffers, params),
                                     .tasks = params.rows * pieces(params.shape[0], params.span)});
}

tenon_status opencl_copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes) {
  if (!opencl_traits_of(ctx)->wide || bytes < THREADED_COPY_BYTES) {
    return opencl_copy_buffer(ctx, to, from, bytes);
  }
  const opencl_unit unit = opencl_unit_dividing(to.offset | from.offset | bytes);
  strided_params params = {0};
  add_axis(&params, bytes / opencl_units[unit].bytes, 1, 1);
  return run_strided(ctx, to, from, unit, params);
}

static tenon_status run_transpose(tenon_context *ctx, tenon_memory to, tenon_memory from,
                                  opencl_unit unit, walk_plan walk, int64_t rows) {
  transpose_params params = {.rows = opencl_walk_remove(&walk, rows)};
  params.columns = opencl_walk_remove(&walk, 0);
  opencl_walk_cut(&walk, 1);
  params.walk = walk;
  const int64_t squares = walk.tasks * pieces(params.rows.extent, TRANSPOSE_SIDE) *
                          pieces(params.columns.extent, TRANSPOSE_SIDE);
  const tenon_memory buffers[] = {to, from};
  return opencl_run(ctx,
                    &(opencl_launch){PROGRAM_TRANSPOSE, unit, LAUNCH_ARGUMENTS(buffers, params),
                                     .tasks = least(squares, MOST_GROUPS),
                                     .group_per_task = !opencl_traits_of(ctx)->wide});
}

static bool is_dense_side(const walk_axis *axis, int operand) {
  return axis->strides[operand] == 1 && axis->extent >= TRANSPOSE_SIDE;
}

tenon_status opencl_copy_strided(tenon_context *ctx, const tenon_view *to, const tenon_view *from) {
  if (to->count == 0) {
    return TENON_OK;
  }
  const size_t size = tenon_dtype_size(to->dtype);
  const opencl_unit unit = opencl_unit_dividing(to->memory.offset | from->memory.offset | size);
  walk_plan walk = opencl_walk_over(to, (const tenon_view *[]){to, from}, 2);
  opencl_walk_split(&walk, (int64_t)size / opencl_units[unit].bytes, 3);
  opencl_walk_merge(&walk, 0);
  strided_params params = {0};
  for (int64_t i = 0; i < walk.rank; i++) {
    const walk_axis *axis = &walk.axes[i];
    if (is_dense_side(&walk.axes[0], 0) && walk.axes[0].strides[1] > 1 && is_dense_side(axis, 1)) {
      return run_transpose(ctx, to->memory, from->memory, unit, walk, i);
    }
    add_axis(&params, axis->extent, axis->strides[0], axis->strides[1]);
  }
  if (params.rank == 0) {
    return opencl_copy(ctx, to->memory, from->memory, size);
  }
  return run_strided(ctx, to->memory, from->memory, unit, params);
}

/* The view's axes from `first` on, in bytes, merged where they can be. */
static strided_params axes_in_bytes(const tenon_view *view, int32_t first) {
  const int64_t size = tenon_dtype_size(view->dtype);
  strided_params axes = {.rank = 1, .shape = {size}, .to_strides = {1}, .from_strides = {1}};
  for (int32_t axis = view->rank - 1; axis >= first; axis--) {
    const int64_t stride = view->shape[axis] > 1 ? view->strides[axis] * size : 0;
    add_axis(&axes, view->shape[axis], stride, stride);
  }
  return axes;
}

static int64_t pitch_bytes(const tenon_view *table) {
  return table->shape[0] > 1 ? table->strides[0] * (int64_t)tenon_dtype_size(table->dtype) : 0;
}

opencl_unit opencl_table_unit(const tenon_view *table, uint64_t sizes) {
  const strided_params row = axes_in_bytes(table, 1);
  sizes |= row.shape[0] | opencl_memory_of(table).offset | pitch_bytes(table);
  for (int64_t axis = 1; axis < row.rank; axis++) {
    sizes |= row.to_strides[axis];
  }
  return opencl_unit_dividing(sizes);
}

table_layout opencl_table_layout(const tenon_view *table, opencl_unit unit) {
  const int64_t bytes = opencl_units[unit].bytes;
  const strided_params row = axes_in_bytes(table, 1);
  table_layout layout = {.pitch = pitch_bytes(table) / bytes,
                         .rank = row.rank > 1 ? row.rank : 0,
                         .shape = {row.shape[0] / bytes},
                         .strides = {1}};
  for (int64_t axis = 1; axis < row.rank; axis++) {
    layout.shape[axis] = row.shape[axis];
    layout.strides[axis] = row.to_strides[axis] / bytes;
  }
  return layout;
}

bool opencl_is_contiguous(const tenon_view *view) {
  return view->count == 0 || axes_in_bytes(view, 0).rank == 1;
}

tenon_status opencl_scratch_like(tenon_context *ctx, const tenon_view *like, tenon_dtype dtype,
                                 int64_t strides[TENON_MAX_RANK], tenon_view *out_view) {
  for (int32_t axis = 0; axis < like->rank; axis++) {
    strides[axis] = tenon_view_span(like, axis + 1, like->rank);
  }
  *out_view = *like;
  out_view->dtype = dtype;
  out_view->strides = strides;
  return ctx->host->scratch(ctx, tenon_view_bytes(out_view), &out_view->memory);
}

tenon_status opencl_contiguous(tenon_context *ctx, const tenon_view *view,
                               tenon_memory *out_memory) {
  if (opencl_is_contiguous(view)) {
    *out_memory = opencl_memory_of(view);
    return TENON_OK;
  }
  int64_t strides[TENON_MAX_RANK];
  tenon_view copy;
  TRY(opencl_scratch_like(ctx, view, view->dtype, strides, &copy));
  *out_memory = copy.memory;
  return opencl_copy_strided(ctx, &copy, view);
}

static tenon_status copy_tensor(tenon_context *ctx, const tenon_view *to, const tenon_view *from) {
  return opencl_copy(ctx, to->memory, from->memory, tenon_view_bytes(to));
}

KERNEL(flatten) { return copy_tensor(ctx, out->as.tensor, in[TENON_FLATTEN_X].as.tensor); }

KERNEL(flatten_grad) {
  return copy_tensor(ctx, out->as.tensor, in[TENON_FLATTEN_GRAD_OUT_GRAD].as.tensor);
}

KERNELS(copy, {.op = "flatten", ANY_DTYPE, flatten},
        {.op = "flatten_grad", ANY_DTYPE, flatten_grad});
