/* softmax, log_softmax and their gradients. */
#include "softmax.h"

#include "row_maths.h"

#define T f32
#include "softmax_typed.h"
#define T f64
#include "softmax_typed.h"

double weigh_scores(tenon_dtype dtype, void *scores, int64_t count, running_softmax *so_far) {
  return (dtype == TENON_FLOAT32 ? weigh_f32 : weigh_f64)(scores, count, so_far);
}

/* Each op has its tensors, and then its axis. */
static tenon_status run(tenon_context *ctx, const tenon_arg *in, int tensors, const tenon_arg *out,
                        row_loop *const *loops) {
  const uint32_t axis = 1U << in[tensors].as.integer;
  rows_job job = {loops};
  rows_add(&job, out[0].as.tensor, axis, ROW_OUT);
  for (int i = 0; i < tensors; i++) {
    rows_add(&job, in[i].as.tensor, axis, ROW_IN);
  }
  return rows_run(ctx, &job, job.operands[0].view.starts.count, 32);
}

KERNEL(softmax) { return run(ctx, in, 1, out, BOTH_TYPES(softmax)); }
KERNEL(log_softmax) { return run(ctx, in, 1, out, BOTH_TYPES(log_softmax)); }
KERNEL(softmax_grad) { return run(ctx, in, 2, out, BOTH_TYPES(softmax_grad)); }
KERNEL(log_softmax_grad) { return run(ctx, in, 2, out, BOTH_TYPES(log_softmax_grad)); }

KERNELS(softmax, {.op = "softmax", TENON_FLOATS, softmax, VIEWS},
        {.op = "log_softmax", TENON_FLOATS, log_softmax, VIEWS},
        {.op = "softmax_grad", TENON_FLOATS, softmax_grad, VIEWS},
        {.op = "log_softmax_grad", TENON_FLOATS, log_softmax_grad, VIEWS});
