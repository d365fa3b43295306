#include "ops.h"

KERNEL(random_bits) {
  const random_params params = {.count = out->as.tensor->count,
                                .span = opencl_span(ctx, UNIT_32, TASK_BYTES / 4),
                                .seed = in[TENON_RANDOM_BITS_SEED].as.integer,
                                .offset = in[TENON_RANDOM_BITS_OFFSET].as.integer};
  const tenon_memory buffers[] = {out->as.tensor->memory};
  return opencl_run(ctx,
                    &(opencl_launch){PROGRAM_RANDOM, UNIT_32, LAUNCH_ARGUMENTS(buffers, params),
                                     .tasks = pieces(params.count, 4 * params.span)});
}

KERNELS(random, {.flags = SINCE_1_1, "random_bits", "int32", random_bits});
