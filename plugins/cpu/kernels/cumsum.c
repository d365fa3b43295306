#include <stdlib.h>

#include "fold.h"
#include "lines.h"
#include "scratch.h"

typedef struct {
  lines x, out;
  tenon_dtype as; /* int64 or float64, so that a long line loses little */
} cumsum_job;

/* Over whole groups. The total waits for one addition in every four terms. */
#define RUNNING_SUM(T, total, to, from, count)                                                     \
  for (int64_t i = 0; i < (count); i += 4) {                                                       \
    T part = ((const T *)(from))[i];                                                               \
    PRAGMA(GCC unroll 4) for (int64_t k = i; k < i + 3; k++) {                                     \
      const T next = ((const T *)(from))[k + 1];                                                   \
      ((T *)(to))[k] = (total) + part;                                                             \
      part += next;                                                                                \
    }                                                                                              \
    ((T *)(to))[i + 3] = (total) += part;                                                          \
  }

/* An item is a line. */
static void sum_rows(const void *argument, int64_t begin, int64_t end) {
  const cumsum_job *job = argument;
  block sums;
  for (int64_t line = begin; line < end; line++) {
    const char *from = line_at(&job->x, line);
    char *to = line_at(&job->out, line);
    f64 real = 0;
    u64 whole = 0;
    for (int64_t first = 0; first < job->x.along.count; first += BLOCK) {
      const int64_t count = min64(BLOCK, job->x.along.count - first);
      const void *terms = read_block(&job->x.along, from, first, count, job->as, &sums);
      if (job->as == TENON_FLOAT64) {
        RUNNING_SUM(f64, real, &sums, terms, count)
      } else {
        RUNNING_SUM(u64, whole, &sums, terms, count)
      }
      write_block(&job->out.along, to, first, count, job->as, &sums);
    }
  }
}

/* An item is a group of neighbouring lines. */
static void sum_columns(const void *argument, int64_t begin, int64_t end) {
  const cumsum_job *job = argument;
  map_loop *add = fold_loop(FOLD_ADD, compute_type_of(job->as));
  end = min64(end * GROUP, job->x.starts.count);
  for (int64_t first = begin * GROUP; first < end; first += BLOCK) {
    const int64_t count = min64(BLOCK, end - first);
    block sums, buffer;
    memset(&sums, 0, (size_t)whole_groups(count) * sizeof(f64));
    for (int64_t k = 0; k < job->x.along.count; k++) {
      const void *terms = read_block(&job->x.starts, job->x.data + k * last_step(&job->x.along),
                                     first, count, job->as, &buffer);
      add((void *[]){&sums}, (const void *[]){&sums, terms}, NULL, count);
      write_block(&job->out.starts, job->out.data + k * last_step(&job->out.along), first, count,
                  job->as, &sums);
    }
  }
}

KERNEL(cumsum) {
  cpu_device *device = ctx->plugin_state;
  const tenon_view *x = in[TENON_CUMSUM_X].as.tensor;
  const uint32_t axis = 1U << in[TENON_CUMSUM_AXIS].as.integer;
  cumsum_job job = {.as = is_float(x->dtype) ? TENON_FLOAT64 : TENON_INT64};
  lines_of(&job.x, x, axis);
  lines_of(&job.out, out[0].as.tensor, axis);
  const int64_t count = job.x.starts.count;
  const bool by_columns =
      count >= GROUP && (job.x.along.count < GROUP ||
                         llabs(last_step(&job.x.starts)) < llabs(last_step(&job.x.along)));
  cpu_threads_run(&device->threads, times(x->count, 24),
                  by_columns ? divide_up(count, GROUP) : count, by_columns ? sum_columns : sum_rows,
                  &job);
  return TENON_OK;
}

KERNELS(cumsum, {.op = "cumsum", REALS, cumsum, VIEWS});
