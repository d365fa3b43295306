/* The ops that see a tensor as one run of bytes: flatten and full. */
#include "interleave.h"

enum { PAGE = 4096, NEAR_CACHE = 1 << 20 /* about what a core has to itself */ };

/* An item is a page. */
typedef struct {
  char *to;
  const char *from;
  pattern value;
  int64_t bytes;
  bool streams;
} flat_job;

typedef struct {
  subrange range;
  pending_copy copy;
  sink out;
} copy_subrange;

static void start_copy(const void *argument, void *state) {
  const flat_job *job = argument;
  copy_subrange *self = state;
  const int64_t first = self->range.next * PAGE;
  self->copy = (pending_copy){job->from + first, min64(self->range.end * PAGE, job->bytes) - first};
  sink_open(&self->out, job->to + first, job->streams);
}

static bool copy_turn(const void *argument, void *state, int64_t quota) {
  (void)argument;
  copy_subrange *self = state;
  copy_some(&self->out, &self->copy, quota);
  return subrange_goes_on(self->copy.left > 0, &self->out);
}

void copy_on_threads(cpu_device *device, void *to, const void *from, size_t bytes) {
  static const subrange_kind copying = {sizeof(copy_subrange), MOST_SUBRANGES, start_copy,
                                        copy_turn};
  if (bytes <= PAGE) {
    copy_bytes(to, from, (int64_t)bytes);
    return;
  }
  const int64_t traffic = 2 * (int64_t)bytes;
  const flat_job job = {to, from, {{0}}, (int64_t)bytes, should_stream(device, traffic)};
  run_interleaved(device, traffic, divide_up(job.bytes, PAGE), &copying, &job);
}

static void fill_pages(const void *argument, int64_t begin, int64_t end) {
  const flat_job *job = argument;
  sink out;
  sink_open(&out, job->to + begin * PAGE, job->streams);
  /* An ordinary store waits for the line that it overwrites. */
  const bool fetches = !job->streams && job->bytes > NEAR_CACHE;
  const int64_t piece = fetches ? SINK_BATCH : job->bytes;
  for (int64_t left = min64(end * PAGE, job->bytes) - begin * PAGE; left > 0; left -= piece) {
    prefetch(out.next, READ_AHEAD, fetches ? SINK_BATCH : 0);
    sink_fill(&out, job->value, min64(left, piece));
  }
  sink_close(&out);
}

void fill_on_threads(cpu_device *device, char *to, pattern value, int64_t bytes) {
  const flat_job job = {to, NULL, value, bytes, should_stream(device, bytes)};
  cpu_threads_run(&device->threads, bytes, divide_up(bytes, PAGE), fill_pages, &job);
}

static tenon_status copy_tensor(tenon_context *ctx, const tenon_view *to, const tenon_view *from) {
  copy_on_threads(ctx->plugin_state, data_of(to), data_of(from), tenon_view_bytes(to));
  return TENON_OK;
}

static tenon_status fill_tensor(tenon_context *ctx, const tenon_view *to, const tenon_arg *value) {
  fill_on_threads(ctx->plugin_state, data_of(to),
                  pattern_of(value->as.scalar.as.bytes, size_of(to)), bytes_of(to));
  return TENON_OK;
}

KERNEL(flatten) { return copy_tensor(ctx, out[0].as.tensor, in[TENON_FLATTEN_X].as.tensor); }

KERNEL(flatten_grad) {
  return copy_tensor(ctx, out[0].as.tensor, in[TENON_FLATTEN_GRAD_OUT_GRAD].as.tensor);
}

KERNEL(full) { return fill_tensor(ctx, out[0].as.tensor, &in[TENON_FULL_VALUE]); }

KERNEL(full_sr) { return fill_tensor(ctx, out[0].as.rows->value, &in[TENON_FULL_VALUE]); }

KERNEL(full_with_tensor_sr) {
  return fill_tensor(ctx, out[0].as.rows->value, &in[TENON_FULL_WITH_TENSOR_VALUE]);
}

KERNELS(flat, {.op = "flatten", MOVED_DTYPES, flatten},
        {.op = "flatten_grad", MOVED_DTYPES, flatten_grad}, {.op = "full", MOVED_DTYPES, full},
        {.op = "full_sr", MOVED_DTYPES, full_sr},
        {.op = "full_with_tensor_sr", MOVED_DTYPES, full_with_tensor_sr});
