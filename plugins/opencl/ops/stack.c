#include "ops.h"

/* Of each slot in one task. With all the slots, short runs still fit the first-level cache. */
enum { SHORT_RUN_TASK_BYTES = 2 << 10, SHORT_RUN_BYTES = 256 };

/* Moves the slices to or from the whole, STACK_SLOTS at a time. */
static tenon_status move_slices(tenon_context *ctx, const tenon_view *whole, const tenon_arg *list,
                                int64_t axis, bool unstack) {
  const tenon_view *const *slices = list->as.list.items;
  const int64_t count = list->as.list.count;
  const uint64_t run_bytes =
      tenon_view_span(whole, axis + 1, whole->rank) * tenon_dtype_size(whole->dtype);
  uint64_t sizes = run_bytes | whole->memory.offset;
  for (int64_t i = 0; i < count; i++) {
    sizes |= slices[i] ? slices[i]->memory.offset : 0;
  }
  const opencl_unit unit = opencl_unit_dividing(sizes);
  stack_params params = {
      .rows = tenon_view_span(whole, 0, axis),
      .slices = whole->shape[axis],
      .run = run_bytes / opencl_units[unit].bytes,
      .span =
          opencl_span(ctx, unit, run_bytes < SHORT_RUN_BYTES ? SHORT_RUN_TASK_BYTES : TASK_BYTES),
      .unstack = unstack,
      .streaming = opencl_streams(ctx, tenon_view_bytes(whole))};
  for (int64_t next = 0; next < count;) {
    tenon_memory buffers[1 + STACK_SLOTS] = {whole->memory};
    for (params.used = 0; next < count && params.used < STACK_SLOTS; next++) {
      if (slices[next]) {
        params.places[params.used++] = next;
        buffers[params.used] = slices[next]->memory;
      }
    }
    if (params.used > 0) {
      TRY(opencl_run(ctx,
                     &(opencl_launch){PROGRAM_STACK, unit, LAUNCH_ARGUMENTS(buffers, params),
                                      .tasks = pieces(params.rows * params.run, params.span)}));
    }
  }
  return TENON_OK;
}

KERNEL(stack) {
  return move_slices(ctx, out->as.tensor, &in[TENON_STACK_X], in[TENON_STACK_AXIS].as.integer,
                     false);
}

KERNEL(stack_grad) {
  return move_slices(ctx, in[TENON_STACK_GRAD_OUT_GRAD].as.tensor, out,
                     in[TENON_STACK_GRAD_AXIS].as.integer, true);
}

KERNELS(stack, {.op = "stack", ANY_DTYPE, stack}, {.op = "stack_grad", ANY_DTYPE, stack_grad});
