/* merge_selected_rows and the sparse update. The core has grouped the repeats, so each thread owns
 * whole rows of the result, and the work does not depend on the table's height. */
#include <math.h>

#include "map.h"
#include "sums.h"

enum { UPDATE_PIECE = 256, GROUPS_AHEAD = 4, MOST_PREFETCHED = 512 };

typedef struct sparse_job sparse_job;
typedef void update_fn(const sparse_job *job, void *piece, int64_t group, int64_t first,
                       int64_t count);

struct sparse_job {
  const tenon_rows_view *grad;
  const char *value;
  char *to;
  int64_t width; /* numbers in a row */
  const sum_loops *loops;
  bool streams;
  update_fn *update;
  tenon_scalar rate;
  strided row;      /* of the table */
  int64_t row_step; /* in bytes */
};

/* K_step is the type in which kind K works out param - rate * sum, and K_descend does that. */
#define WRAPPING_DESCENT(kind, type)                                                               \
  typedef type kind##_step;                                                                        \
  INLINE kind##_element kind##_descend(kind##_element param, type rate, type sum) {                \
    return (kind##_element)(param - rate * sum);                                                   \
  }

WRAPPING_DESCENT(u8, uint32_t)
WRAPPING_DESCENT(u16, uint32_t)
WRAPPING_DESCENT(u32, uint32_t)
WRAPPING_DESCENT(u64, uint64_t)

typedef double f16_step, bf16_step, f32_step, f64_step;

INLINE uint16_t f16_descend(uint16_t param, double rate, double sum) {
  return f16_round(round_to_odd(f16_widen(param) - rate * sum));
}

INLINE uint16_t bf16_descend(uint16_t param, double rate, double sum) {
  return bf16_round(round_to_odd(bf16_widen(param) - rate * sum));
}

INLINE float f32_descend(float param, double rate, double sum) {
  return (float)(param - rate * sum);
}

INLINE double f64_descend(double param, double rate, double sum) { return fma(-rate, sum, param); }

/* The products are explicit fused ones, as compilers otherwise fuse them on some targets only. */
static void scale_complex(double *numbers, int64_t count, const double *rate) {
  for (int64_t i = 0; i + 1 < count; i += 2) {
    const double real = numbers[i];
    const double imaginary = numbers[i + 1];
    /* A real rate must not carry an infinity from one part into the other. */
    numbers[i] = rate[1] == 0 ? rate[0] * real : fma(rate[0], real, -(rate[1] * imaginary));
    numbers[i + 1] = rate[1] == 0 ? rate[0] * imaginary : fma(rate[0], imaginary, rate[1] * real);
  }
}

#define TEMPLATE "sparse_typed.h"
#include "each_kind.h"

/* Rows lie anywhere, so the hardware cannot guess the next. */
static void prefetch_group(const sparse_job *job, int64_t group, bool with_table) {
  const tenon_rows_view *grad = job->grad;
  if (group < grad->group_count) {
    const int64_t row_bytes = job->width * job->loops->size;
    const int64_t bytes = min64(row_bytes, MOST_PREFETCHED);
    const int64_t *starts = grad->group_starts + group;
    for (int64_t k = starts[0]; k < min64(starts[1], starts[0] + GROUPS_AHEAD); k++) {
      prefetch(job->value, grad->order[k] * row_bytes, bytes);
    }
    if (with_table) {
      prefetch(job->to, grad->group_rows[group] * job->row_step, bytes);
    }
  }
}

static void merge_groups(const void *argument, int64_t begin, int64_t end) {
  const sparse_job *job = argument;
  const sum_loops *loops = job->loops;
  const int64_t *starts = job->grad->group_starts;
  const int64_t piece = SINK_PIECE / loops->sum_size;
  sink out;
  sum_stage stage;
  sink_open(&out, job->to + begin * job->width * loops->size, job->streams);
  for (int64_t group = begin; group < end; group++) {
    prefetch_group(job, group + GROUPS_AHEAD, false);
    for (int64_t first = 0; first < job->width; first += piece) {
      const int64_t count = min64(piece, job->width - first);
      char *sums = sums_reserve(loops, &out, &stage);
      for (int64_t k = starts[group]; k < starts[group + 1]; k++) {
        const char *terms = job->value + (job->grad->order[k] * job->width + first) * loops->size;
        (k == starts[group] ? loops->start : loops->add)(sums, terms, count);
      }
      sums_commit(loops, &out, &stage, count);
    }
  }
  sink_close(&out);
}

static void update_groups(const void *argument, int64_t begin, int64_t end) {
  const sparse_job *job = argument;
  const int64_t parts = parts_of(job->row.dtype);
  for (int64_t group = begin; group < end; group++) {
    prefetch_group(job, group + GROUPS_AHEAD, true);
    char *row = job->to + job->grad->group_rows[group] * job->row_step;
    for (int64_t first = 0; first < job->width; first += UPDATE_PIECE) {
      const int64_t count = min64(UPDATE_PIECE, job->width - first);
      if (is_dense(&job->row)) {
        job->update(job, row + first * job->loops->size, group, first, count);
      } else {
        double piece[UPDATE_PIECE];
        gather(piece, &job->row, row, first / parts, count / parts);
        job->update(job, piece, group, first, count);
        scatter(&job->row, row, first / parts, count / parts, piece);
      }
    }
  }
}

static sparse_job job_for(const tenon_rows_view *grad, const tenon_view *to) {
  return (sparse_job){.grad = grad,
                      .value = data_of(grad->value),
                      .to = data_of(to),
                      .width = tenon_view_span(to, 1, to->rank) * parts_of(to->dtype),
                      .loops = sums_for(to->dtype)};
}

KERNEL(merge_selected_rows) {
  cpu_device *device = ctx->plugin_state;
  const tenon_rows_view *x = in[TENON_MERGE_X].as.rows;
  const tenon_view *merged = out[0].as.rows->value;
  const int64_t traffic = bytes_of(x->value) + bytes_of(merged);
  sparse_job job = job_for(x, merged);
  job.streams = should_stream(device, traffic);
  cpu_threads_run(&device->threads, traffic, x->group_count, merge_groups, &job);
  return TENON_OK;
}

KERNEL(sgd) {
  static update_fn *const updates[] = FOR_EACH_KIND(update);
  cpu_device *device = ctx->plugin_state;
  const tenon_view *param = in[TENON_SGD_PARAM].as.tensor;
  const tenon_view *param_out = out[0].as.tensor;
  const tenon_rows_view *grad = in[TENON_SGD_GRAD].as.rows;
  if (!tenon_is_in_place(param_out, param)) {
    copy_view(device, param_out, param);
  }
  sparse_job job = job_for(grad, param_out);
  strided_axes(&job.row, param_out, ~1U);
  job.row_step = tenon_stride_along(param_out, param_out->rank, 0) * size_of(param_out);
  job.update = updates[kind_of(param->dtype)];
  job.rate = in[TENON_SGD_LEARNING_RATE].as.scalar;
  cpu_threads_run(&device->threads, 3 * bytes_of(grad->value), grad->group_count, update_groups,
                  &job);
  return TENON_OK;
}

KERNELS(sparse, {.op = "merge_selected_rows", TENON_NUMBERS, merge_selected_rows},
        {.op = "sgd_dense_param_sparse_grad", TENON_NUMBERS, sgd},
        {.op = "sgd_dense_param_sparse_grad", TENON_NUMBERS, sgd, VIEWS});
