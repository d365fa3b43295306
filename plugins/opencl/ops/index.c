/* take_along_axis and put_along_axis. */
#include "ops.h"
#include "registry.h"
#include "walk.h"

enum { PUT_SPAN = 64 }; /* the lines of a wide task: some cache lines of each row */

static opencl_index_rule rule_of(const char *op) {
  return (opencl_index_rule){op, "indices",
                             "an index must be at least 0 and below the extent of the axis"};
}

KERNEL(take_along_axis) {
  const tenon_view *to = out->as.tensor, *array = in[TENON_TAKE_ALONG_AXIS_ARR].as.tensor;
  const tenon_view *indices = in[TENON_TAKE_ALONG_AXIS_INDICES].as.tensor;
  const int64_t axis = in[TENON_TAKE_ALONG_AXIS_AXIS].as.integer;
  const tenon_memory buffers[] = {to->memory, opencl_memory_of(array), indices->memory};
  const size_t size = tenon_dtype_size(to->dtype);
  const opencl_unit unit = opencl_unit_dividing(buffers[0].offset | buffers[1].offset | size);
  index_params params = {.walk =
                             opencl_walk_over(to, (const tenon_view *[]){to, array, indices}, 3),
                         .limit = array->shape[axis],
                         .long_indices = indices->dtype == TENON_INT64};
  opencl_walk_split(&params.walk, (int64_t)size / opencl_units[unit].bytes, 3);
  params.pitch = params.walk.axes[axis].strides[1];
  params.walk.axes[axis].strides[1] = 0;
  opencl_walk_share(ctx, &params.walk);
  return opencl_run(ctx, &(opencl_launch){PROGRAM_TAKE, unit, LAUNCH_ARGUMENTS(buffers, params),
                                          .tasks = params.walk.tasks,
                                          .indices = rule_of("take_along_axis")});
}

static bool adds(const tenon_arg *in) {
  return in[TENON_PUT_ALONG_AXIS_REDUCE].as.string.choice == TENON_PUT_ADD;
}

static tenon_status scatter(tenon_context *ctx, const tenon_arg *in, const tenon_view *to,
                            const tenon_view *sums) {
  const tenon_view *indices = in[TENON_PUT_ALONG_AXIS_INDICES].as.tensor;
  const tenon_view *values = in[TENON_PUT_ALONG_AXIS_VALUES].as.tensor;
  const int64_t axis = in[TENON_PUT_ALONG_AXIS_AXIS].as.integer;
  tenon_dtype (*const taken_as)(tenon_dtype) = adds(in) ? opencl_part_dtype : opencl_bits_dtype;
  index_params params = {
      .walk = opencl_walk_over(to, (const tenon_view *[]){to, values, indices, sums}, 4),
      .limit = to->shape[axis],
      .long_indices = indices->dtype == TENON_INT64,
      .adds = adds(in),
      .dtype = taken_as(to->dtype),
      .sum_dtype = taken_as(sums->dtype)};
  opencl_walk_split(&params.walk, opencl_is_complex(to->dtype) ? 2 : 1,
                    1U << 0 | 1U << 1 | 1U << 3);
  params.axis = opencl_walk_remove(&params.walk, axis);
  params.axis.extent = indices->shape[axis];
  params.pitch = params.axis.strides[0];
  params.sum_pitch = params.axis.strides[3];
  params.axis.strides[0] = params.axis.strides[3] = 0;
  opencl_walk_merge(&params.walk, 0);
  opencl_walk_cut(&params.walk, opencl_traits_of(ctx)->wide && params.walk.axes[0].strides[0] == 1
                                    ? PUT_SPAN
                                    : 1);
  const tenon_memory buffers[] = {to->memory, values->memory, indices->memory, sums->memory};
  return opencl_run(ctx,
                    &(opencl_launch){PROGRAM_PUT, opencl_unit_computing(params.dtype),
                                     LAUNCH_ARGUMENTS(buffers, params), .tasks = params.walk.tasks,
                                     .indices = rule_of("put_along_axis")});
}

KERNEL(put_along_axis) {
  const tenon_view *to = out->as.tensor, *array = in[TENON_PUT_ALONG_AXIS_ARR].as.tensor;
  if (!tenon_is_in_place(to, array)) {
    TRY(opencl_copy_strided(ctx, to, array));
  }
  if (in[TENON_PUT_ALONG_AXIS_INDICES].as.tensor->count == 0) {
    return TENON_OK;
  }
  int64_t strides[TENON_MAX_RANK];
  tenon_view sums = *to;
  if (adds(in) && (to->dtype == TENON_FLOAT16 || to->dtype == TENON_BFLOAT16)) {
    TRY(opencl_scratch_like(ctx, to, TENON_FLOAT32, strides, &sums));
  }
  return scatter(ctx, in, to, &sums);
}

static tenon_status supports_put(tenon_context *ctx, const tenon_arg *in) {
  return adds(in) ? opencl_expect_arithmetic(ctx, in[TENON_PUT_ALONG_AXIS_ARR].as.tensor->dtype)
                  : TENON_OK;
}

KERNELS(index, {.op = "take_along_axis", ANY_DTYPE, take_along_axis, VIEWS},
        {.op = "put_along_axis", ANY_DTYPE, put_along_axis, supports_put, VIEWS});
