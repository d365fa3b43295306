#include <math.h>

#include "ops.h"
#include "walk.h"

KERNEL(adamw) {
  const tenon_view *views[WALK_OPERANDS];
  tenon_memory buffers[WALK_OPERANDS];
  for (int k = 0; k < WALK_OPERANDS; k++) {
    views[k] = k < 3 ? out[k].as.tensor : in[TENON_ADAMW_PARAM + k - 3].as.tensor;
    buffers[k] = views[k]->memory;
  }
  const tenon_dtype dtype = views[0]->dtype;
  const double rate = in[TENON_ADAMW_LEARNING_RATE].as.scalar.as.float64;
  const double beta1 = in[TENON_ADAMW_BETA1].as.scalar.as.float64;
  const double beta2 = in[TENON_ADAMW_BETA2].as.scalar.as.float64;
  const double step = (double)in[TENON_ADAMW_STEP].as.integer;
  adamw_params params = {
      .walk = opencl_walk_over(views[0], views, WALK_OPERANDS),
      .dtype = dtype,
      .beta1 = opencl_real(dtype, beta1),
      .rest1 = opencl_real(dtype, 1 - beta1),
      .beta2 = opencl_real(dtype, beta2),
      .rest2 = opencl_real(dtype, 1 - beta2),
      .root_factor = opencl_real(dtype, 1 / sqrt(1 - pow(beta2, step))),
      .epsilon = opencl_real(dtype, in[TENON_ADAMW_EPSILON].as.scalar.as.float64),
      .rate = opencl_real(dtype, rate / (1 - pow(beta1, step))),
      .decay = opencl_real(dtype, 1 - rate * in[TENON_ADAMW_WEIGHT_DECAY].as.scalar.as.float64)};
  opencl_walk_share(ctx, &params.walk);
  return opencl_run(ctx, &(opencl_launch){PROGRAM_ADAMW, opencl_unit_computing(dtype),
                                          LAUNCH_ARGUMENTS(buffers, params),
                                          .tasks = params.walk.tasks});
}

KERNELS(adamw, {.flags = COMPUTES, "adamw", TENON_FLOATS, adamw, VIEWS});
