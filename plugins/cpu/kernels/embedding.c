/* embedding and its gradient, which both copy a row, or write zeros, for each id. */
#include <inttypes.h>

#include "strided.h"

enum { ROWS_AHEAD = 8, MOST_PREFETCHED = 512 };

typedef struct {
  char *to;
  const char *from;
  const char *ids;
  strided id_axes, row; /* `row` is that of `from` */
  int64_t row_bytes, row_step, height, padding;
  bool looks_up; /* if not, row k comes from row k */
  bool streams;
  _Atomic int64_t *first_bad;
} rows_job;

INLINE int64_t id_at(const rows_job *job, int64_t k) {
  return index_at(job->ids + offset_of(&job->id_axes, k), job->id_axes.size, 0);
}

static void gather_row(const rows_job *job, sink *out, const char *row) {
  const int64_t piece = SINK_PIECE / job->row.size;
  for (int64_t first = 0; first < job->row.count; first += piece) {
    const int64_t count = min64(piece, job->row.count - first);
    gather(sink_reserve(out), &job->row, row, first, count);
    sink_commit(out, count * job->row.size);
  }
}

static void copy_rows(const void *argument, int64_t begin, int64_t end) {
  const rows_job *job = argument;
  const int64_t bytes = job->row_bytes;
  sink out;
  sink_open(&out, job->to + begin * bytes, job->streams);
  for (int64_t k = begin; k < end; k++) {
    const int64_t id = id_at(job, k);
    if ((uint64_t)id >= (uint64_t)job->height) {
      note_first_bad(job->first_bad, k);
      break;
    }
    if (job->looks_up && k + ROWS_AHEAD < end) {
      const int64_t later = id_at(job, k + ROWS_AHEAD);
      if ((uint64_t)later < (uint64_t)job->height) {
        prefetch(job->from, later * job->row_step, min64(bytes, MOST_PREFETCHED));
      }
    }
    if (id == job->padding) {
      sink_fill(&out, (pattern){{0}}, bytes);
    } else if (is_dense(&job->row)) {
      sink_copy(&out, job->from + (job->looks_up ? id : k) * job->row_step, bytes);
    } else {
      gather_row(job, &out, job->from + id * job->row_step);
    }
  }
  sink_close(&out);
}

static tenon_status copy_all_rows(tenon_context *ctx, rows_job job, const tenon_view *to,
                                  int64_t count) {
  cpu_device *device = ctx->plugin_state;
  const int64_t traffic = 2 * bytes_of(to);
  _Atomic int64_t first_bad = NONE_BAD;
  job.to = data_of(to);
  job.row_bytes = bytes_of(to) / count;
  job.streams = should_stream(device, traffic);
  job.first_bad = &first_bad;
  cpu_threads_run(&device->threads, traffic, count, copy_rows, &job);
  const int64_t bad = atomic_load(&first_bad);
  if (bad == NONE_BAD) {
    return TENON_OK;
  }
  return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                    "element %" PRId64 " of ids is %" PRId64
                    ", but an id must be at least 0 and below the height of weight, which is "
                    "%" PRId64,
                    bad, id_at(&job, bad), job.height);
}

KERNEL(embedding) {
  const tenon_view *ids = in[TENON_EMBEDDING_IDS].as.tensor;
  const tenon_view *weight = in[TENON_EMBEDDING_WEIGHT].as.tensor;
  rows_job job = {.from = data_of(weight),
                  .ids = data_of(ids),
                  .row_step = tenon_stride_along(weight, 2, 0) * size_of(weight),
                  .height = weight->shape[0],
                  .padding = in[TENON_EMBEDDING_PADDING_IDX].as.integer,
                  .looks_up = true};
  strided_axes(&job.id_axes, ids, ALL_AXES);
  strided_axes(&job.row, weight, ~1U);
  return copy_all_rows(ctx, job, out[0].as.tensor, ids->count);
}

KERNEL(embedding_sparse_grad) {
  const tenon_rows_view *grad = out[0].as.rows;
  rows_job job = {.from = data_of(in[TENON_EMBEDDING_GRAD_OUT_GRAD].as.tensor),
                  .ids = (const char *)grad->rows,
                  .row_step = bytes_of(grad->value) / grad->row_count,
                  .height = grad->height,
                  .padding = in[TENON_EMBEDDING_GRAD_PADDING_IDX].as.integer};
  strided_start(&job.id_axes, TENON_INT64);
  strided_start(&job.row, grad->value->dtype);
  return copy_all_rows(ctx, job, grad->value, grad->row_count);
}

KERNELS(embedding, {.op = "embedding", MOVED_DTYPES, embedding, .layout = TENON_LAYOUT_STRIDED},
        {.op = "embedding_sparse_grad", TENON_NUMBERS, embedding_sparse_grad});
