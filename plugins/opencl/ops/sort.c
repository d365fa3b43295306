#include "ops.h"
#include "walk.h"

/* Runs and spans are powers of two. */
enum { FIRST_RUN = 8, WIDE_SORT_SPAN = 4096, ENTRY_BYTES = 16 };

static int64_t infinity_of(tenon_dtype dtype) {
  switch (dtype) {
  case TENON_FLOAT16: return 0x7c00;
  case TENON_BFLOAT16: return 0x7f80;
  case TENON_FLOAT32: return 0x7f800000;
  case TENON_FLOAT64: return 0x7ff0000000000000;
  default: return 0;
  }
}

KERNEL(argsort) {
  const tenon_view *x = in[TENON_ARGSORT_X].as.tensor;
  const tenon_view *const views[] = {out[0].as.tensor, out[1].as.tensor, x};
  sort_params params = {.walk = opencl_walk_over(x, views, COUNT_OF(views)),
                        .phase = SORT_RUNS,
                        .run = FIRST_RUN,
                        .span = opencl_traits_of(ctx)->wide ? WIDE_SORT_SPAN : FIRST_RUN,
                        .dtype = x->dtype,
                        .infinity = infinity_of(x->dtype),
                        .descending = in[TENON_ARGSORT_DESCENDING].as.integer};
  params.axis = opencl_walk_remove(&params.walk, in[TENON_ARGSORT_AXIS].as.integer);
  opencl_walk_merge(&params.walk, 2);
  opencl_walk_cut(&params.walk, 1);
  enum { TO = 3, FROM };
  tenon_memory buffers[FROM + 1] = {views[0]->memory, views[1]->memory, x->memory};
  TRY(ctx->host->scratch(ctx, x->count * ENTRY_BYTES, &buffers[TO]));
  TRY(ctx->host->scratch(ctx, x->count * ENTRY_BYTES, &buffers[FROM]));
  const opencl_launch launch = {PROGRAM_SORT, UNIT_64, LAUNCH_ARGUMENTS(buffers, params),
                                .tasks =
                                    params.walk.tasks * pieces(params.axis.extent, params.span)};
  while (params.phase != SORT_WRITE) {
    TRY(opencl_run(ctx, &launch));
    const tenon_memory written = buffers[TO];
    buffers[TO] = buffers[FROM];
    buffers[FROM] = written;
    params.run *= params.phase == SORT_MERGE ? 2 : 1;
    params.phase = params.run < params.axis.extent ? SORT_MERGE : SORT_WRITE;
  }
  return opencl_run(ctx, &launch);
}

KERNELS(sort, {.op = "argsort", ORDERED, argsort, VIEWS});
