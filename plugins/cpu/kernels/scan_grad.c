#include "scan_grad.h"

#include <inttypes.h>

#define TEMPLATE "scan_grad_typed.h"
#include "each_kind.h"

static bool all_equal(const char *a, const char *b, int64_t bytes) {
  if (bytes < VECTOR_BYTES) {
    return false; /* not worth finding out */
  }
  vec differences = vec_load(a + bytes - VECTOR_BYTES) ^ vec_load(b + bytes - VECTOR_BYTES);
#pragma GCC unroll 4
  for (int64_t i = 0; i < bytes - VECTOR_BYTES; i += VECTOR_BYTES) {
    differences |= vec_load(a + i) ^ vec_load(b + i);
  }
  return !vec_any(differences);
}

/* Marks the heads among some indices of one row, and says whether the others equal those `above`.
 */
static bool mark_heads(uint8_t *is_head, const char *indices, const char *above, int64_t index_size,
                       int64_t row, int64_t count) {
  if (index_size == 8) {
    const int64_t *here = (const int64_t *)indices;
    int64_t wrong = 0;
    VECTOR_REDUCE(|, wrong)
    for (int64_t i = 0; i < count; i++) {
      const int64_t head = -(int64_t)(here[i] == row);
      is_head[i] = (uint8_t)head;
      wrong |= (here[i] ^ ((const int64_t *)above)[i]) & ~head;
    }
    return !wrong;
  }
  const int32_t *here = (const int32_t *)indices;
  int32_t wrong = 0;
  VECTOR_REDUCE(|, wrong)
  for (int64_t i = 0; i < count; i++) {
    const int32_t head = -(int32_t)(here[i] == (int32_t)row);
    is_head[i] = (uint8_t)head;
    wrong |= (here[i] ^ ((const int32_t *)above)[i]) & ~head;
  }
  return !wrong;
}

/* Takes `count` columns of one row, from `element` on. */
static bool sum_columns(const grad_job *job, sink *out, char *sums, int64_t element, int64_t row,
                        int64_t count, int64_t ahead) {
  static const int64_t zeros[PIECE];
  _Alignas(LINE) uint8_t is_head[2 * PIECE];
  const line_view piece = view_from(job, element);
  const char *above =
      row ? piece.indices - job->shape.inner * piece.index_size : (const char *)zeros;
  const bool has_no_head = row > 0 && all_equal(piece.indices, above, count * piece.index_size);
  prefetch(above, ahead * piece.index_size, count * piece.index_size);
  if (has_no_head) {
    job->sums->add(sums, piece.terms, count * piece.parts);
    prefetch(piece.terms, ahead * job->size, count * job->size);
    sink_fill(out, (pattern){{0}}, count * job->size);
    return true;
  }
  prefetch(piece.terms, ahead * job->size, count * job->size);
  if (!mark_heads(is_head, piece.indices, above, piece.index_size, row, count)) {
    return false;
  }
  for (int64_t k = piece.parts == 2 ? 2 * count - 1 : 0; k > 0; k--) {
    is_head[k] = is_head[k / 2];
  }
  job->loops->climb(sink_reserve(out), sums, piece.terms, is_head, count * piece.parts);
  sink_commit(out, count * job->size);
  return true;
}

/* Columns go from the last row to the first, so a head is reached when its sum is complete. A few
 * rows go across together, for the reason that interleave.h gives. Each row's indices are read
 * twice and the sums live in the second-level cache, so this waits on loads and streamed stores. */
static bool sum_strip(const grad_job *job, sink *out, int64_t start, int64_t width) {
  const int64_t inner = job->shape.inner;
  const int64_t sum_size = job->sums->sum_size * job->all.parts;
  _Alignas(LINE) char sums[STRIP_BYTES];
  memset(sums, 0, (size_t)(width * sum_size));
  for (int64_t last = job->shape.extent - 1; last >= 0; last -= ROWS_TOGETHER) {
    const int64_t rows = min64(ROWS_TOGETHER, last + 1);
    for (int64_t k = 0; k < rows; k++) {
      sink_seek(&out[k], job->x_grad + (start + (last - k) * inner) * job->size);
    }
    for (int64_t i = 0; i < width; i += PIECE) {
      for (int64_t k = 0; k < rows; k++) {
        if (!sum_columns(job, &out[k], sums + i * sum_size, start + (last - k) * inner + i,
                         last - k, min64(PIECE, width - i),
                         i + PIECE < width ? PIECE : PIECE - width - ROWS_TOGETHER * inner)) {
          return false;
        }
      }
    }
  }
  return true;
}

static void sum_strips(const void *argument, int64_t begin, int64_t end) {
  const grad_job *job = argument;
  const axis_split shape = job->shape;
  sink out[ROWS_TOGETHER];
  for (int k = 0; k < ROWS_TOGETHER; k++) {
    sink_open(&out[k], job->x_grad,
              job->streams && min64(job->strip, shape.inner) * job->size >= SINK_BATCH);
  }
  for (int64_t item = begin; item < end && !given_up(job); item++) {
    const int64_t column = item % job->cuts * job->strip;
    if (!sum_strip(job, out, item / job->cuts * shape.extent * shape.inner + column,
                   min64(job->strip, shape.inner - column))) {
      atomic_store(job->irregular, true);
    }
  }
  for (int k = 0; k < ROWS_TOGETHER; k++) {
    sink_close(&out[k]);
  }
}

static void scatter_strips(const void *argument, int64_t begin, int64_t end) {
  const grad_job *job = argument;
  const axis_split shape = job->shape;
  const int64_t sum_size = job->sums->sum_size * job->all.parts;
  char *all_sums = job->wide_sums ? job->wide_sums : job->x_grad;
  for (int64_t item = begin; item < end; item++) {
    const int64_t start = item / job->cuts * shape.extent * shape.inner;
    const int64_t column = item % job->cuts * job->strip;
    const int64_t width = min64(job->strip, shape.inner - column);
    /* A strip as wide as the slab is one stretch of memory. */
    const int64_t stretches = job->cuts == 1 ? 1 : shape.extent;
    const int64_t length = job->cuts == 1 ? shape.extent * width : width;
    for (int64_t i = 0; i < stretches; i++) {
      memset(all_sums + (start + i * shape.inner + column) * sum_size, 0,
             (size_t)(length * sum_size));
    }
    const line_view slab = view_from(job, start);
    const int64_t bad =
        job->loops->scatter(all_sums + start * sum_size, &slab, shape, column, column + width);
    if (bad >= 0) {
      note_first_bad(job->first_bad, start + bad);
    }
    for (int64_t i = 0; job->wide_sums && i < stretches; i++) {
      const int64_t element = start + i * shape.inner + column;
      job->sums->round(job->x_grad + element * job->size, all_sums + element * sum_size, length);
    }
  }
}

static void run_on_strips(cpu_device *device, grad_job *job, int64_t traffic, cpu_task task) {
  const int64_t widest = STRIP_BYTES / (job->sums->sum_size * job->all.parts);
  job->strip = strip_width(device, traffic, job->shape, SHARED_ROW, widest);
  job->cuts = divide_up(job->shape.inner, job->strip);
  cpu_threads_run(&device->threads, traffic, job->shape.outer * job->cuts, task, job);
}

static tenon_status scatter_all(tenon_context *ctx, grad_job *job, int64_t count, int64_t traffic) {
  if (job->sums->size != job->sums->sum_size) {
    void *sums = NULL;
    const tenon_status status = ctx->host->host_scratch(ctx, count * job->sums->sum_size, &sums);
    if (status != TENON_OK) {
      return status;
    }
    job->wide_sums = sums;
  }
  run_on_strips(ctx->plugin_state, job, traffic, scatter_strips);
  const int64_t bad = atomic_load(job->first_bad);
  if (bad == NONE_BAD) {
    return TENON_OK;
  }
  return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                    "element %" PRId64 " of indices is %" PRId64
                    ", but an index must be at least 0 and below the extent of the axis, which is "
                    "%" PRId64,
                    bad, index_at(job->all.indices, job->all.index_size, bad), job->shape.extent);
}

KERNEL(scan_grad) {
  static const grad_loops *const loops[] = FOR_EACH_KIND(loops);
  cpu_device *device = ctx->plugin_state;
  const tenon_view *x_grad = out[0].as.tensor;
  const tenon_view *indices = in[TENON_SCAN_GRAD_INDICES].as.tensor;
  const int64_t traffic = 2 * bytes_of(x_grad) + bytes_of(indices);
  atomic_bool irregular = false;
  _Atomic int64_t first_bad = NONE_BAD;
  grad_job job = {.x_grad = data_of(x_grad),
                  .all = {data_of(indices), data_of(in[TENON_SCAN_GRAD_OUT_GRAD].as.tensor),
                          size_of(indices), parts_of(x_grad->dtype)},
                  .shape = split_at(x_grad, in[TENON_SCAN_GRAD_AXIS].as.integer),
                  .size = size_of(x_grad),
                  .loops = loops[kind_of(x_grad->dtype)],
                  .sums = sums_for(x_grad->dtype),
                  .streams = should_stream(device, traffic),
                  .irregular = &irregular,
                  .first_bad = &first_bad};
  tenon_status status = TENON_OK;
  if (job.all.index_size == 4 && job.shape.extent - 1 > INT32_MAX) {
    irregular = true; /* positions do not fit the indices, so no scan gave them */
  } else if (job.shape.inner == 1) {
    status = sum_lines(ctx, &job, traffic);
  } else {
    run_on_strips(device, &job, traffic, sum_strips);
  }
  return status == TENON_OK && given_up(&job) ? scatter_all(ctx, &job, x_grad->count, traffic)
                                              : status;
}

KERNELS(scan_grad, {.op = "cummax_grad", TENON_NUMBERS, scan_grad},
        {.op = "cummin_grad", TENON_NUMBERS, scan_grad});
