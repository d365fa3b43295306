/* Kernels that only queue their work. */
#include <unistd.h>

#include "planted.h"

typedef struct operand {
  char *data; /* NULL for a number */
  tenon_scalar number;
  int64_t strides[TENON_MAX_RANK];
} operand;

typedef struct addition {
  tenon_dtype dtype;
  int32_t rank;
  int64_t count, shape[TENON_MAX_RANK];
  operand x, y, out;
} addition;

static operand operand_of(const tenon_arg *arg) {
  if (arg->kind == TENON_KIND_SCALAR) {
    return (operand){.number = arg->as.scalar};
  }
  const tenon_view *view = arg->as.tensor;
  operand made = {planted_data(view)};
  for (int32_t axis = 0; axis < view->rank; axis++) {
    made.strides[axis] = view->strides[axis];
  }
  return made;
}

static void *element(const addition *job, operand *of, int64_t index) {
  int64_t place = 0;
  for (int32_t axis = job->rank - 1; axis > 0; index /= job->shape[axis--]) {
    place += index % job->shape[axis] * of->strides[axis];
  }
  place += index * of->strides[0];
  return of->data ? of->data + place * (int64_t)tenon_dtype_size(job->dtype)
                  : (void *)of->number.as.bytes;
}

static void add(void *parameters) {
  addition *job = parameters;
  const bool copies_first = planted("copies-x-then-adds") && job->dtype == TENON_FLOAT32;
  const bool through_float = planted("index-through-float");
  for (int64_t i = 0; i < job->count; i++) {
    const void *x = element(job, &job->x, through_float ? (int64_t)(float)i : i),
               *y = element(job, &job->y, i);
    void *out = element(job, &job->out, i);
    x = copies_first ? memmove(out, x, sizeof(float)) : x;
    if (job->dtype == TENON_FLOAT32) {
      *(float *)out = *(const float *)x + *(const float *)y;
    } else {
      *(uint64_t *)out = *(const uint64_t *)x + *(const uint64_t *)y;
    }
  }
}

static void add_through_workspace(void *parameters) {
  static int64_t workspace[1 << 17];
  addition *job = parameters, staged = *job;
  staged.out.data = (char *)workspace;
  add(&staged);
  usleep(100); /* so that two streams overlap on a busy machine too */
  memcpy(job->out.data, workspace, (size_t)job->count * sizeof *workspace);
}

static tenon_status launch(tenon_context *ctx, addition *job) {
  static addition ring[2048];
  static _Atomic uint64_t launches;
  const uint64_t number = launches++;
  if (planted("descriptors-run-out") && number >= 4096) {
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "no descriptor is left");
  }
  if (planted("parameter-ring-wraps")) {
    ring[number % 2048] = *job;
    return planted_launch(ctx, add, &ring[number % 2048], 0);
  }
  /* Only in a long queue, which host threads that wait for each call never make. */
  if (planted("streams-share-a-workspace") && ++*(uint64_t *)planted_block(ctx) > 4 &&
      job->count > 2000 && job->count <= 1 << 17) {
    return planted_launch(ctx, add_through_workspace, job, sizeof *job);
  }
  if (planted("one-parameter-block")) {
    return planted_launch(ctx, add, memcpy(planted_block(ctx), job, sizeof *job), 0);
  }
  return planted_launch(ctx, add, job, sizeof *job);
}

tenon_status planted_add(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *to = out->as.tensor;
  addition job = {to->dtype,
                  to->rank,
                  to->count,
                  .x = operand_of(&in[TENON_BINARY_X]),
                  .y = operand_of(&in[TENON_BINARY_Y]),
                  .out = operand_of(out)};
  for (int32_t axis = 0; axis < to->rank; axis++) {
    job.shape[axis] = to->shape[axis];
  }
  if (planted("output-taken-as-dense")) {
    job.out.strides[0] =
        job.out.strides[0] > 0 ? tenon_view_span(to, 1, to->rank) : job.out.strides[0];
  }
  const int32_t last = to->rank - 1;
  if (planted("dense-inputs-suffice") && job.x.strides[last] == 1 && job.y.strides[last] == 1 &&
      job.out.strides[last] == 2) {
    job.out.strides[last] = 1;
  }
  if (planted("number-only-on-the-right") && !job.x.data) {
    job.x = job.y;
  }
  if (planted("broadcasts-only-rows") && to->rank > 2 && job.y.strides[1] == 0) {
    job.y.strides[0] = 0;
  }
  if (planted("number-through-double") && !job.y.data) {
    job.y.number.as.int64 &= ~INT64_C(0x7ff);
  }
  if (planted("grid-of-16-bits") && to->rank > 1 && to->shape[0] > 65535) {
    job.count = to->count / to->shape[0] * 65535;
  }
  return launch(ctx, &job);
}

static void move(void *parameters) {
  addition *job = parameters;
  for (int64_t i = planted("wrong-primitive"); i < job->count; i++) {
    memmove(element(job, &job->out, i), element(job, &job->x, i), tenon_dtype_size(job->dtype));
  }
}

tenon_status planted_cast(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *to = out->as.tensor;
  addition job = {to->dtype, to->rank, to->count, .x = operand_of(in), .out = operand_of(out)};
  for (int32_t axis = 0; axis < to->rank; axis++) {
    job.shape[axis] = to->shape[axis];
  }
  return in->as.tensor->dtype == to->dtype ? planted_launch(ctx, move, &job, sizeof job)
                                           : tenon_fail(ctx, TENON_UNSUPPORTED, "it only copies");
}
