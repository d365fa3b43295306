/* take_along_axis and put_along_axis. Both pair each of some elements with the place in a table
 * that its index names. */
#include <inttypes.h>

#include "lines.h"
#include "map.h"
#include "scratch.h"

/* Elements with their indices, and the start of the table's line for each. Steps are in bytes. */
typedef struct {
  char *table, *elements;
  const char *indices;
  int64_t table_step, element_step, index_step, count;
} run;

typedef struct index_job index_job;
/* Gives false at a bad index. */
typedef bool run_loop(const index_job *job, run of);

struct index_job {
  lines table, elements, indices;
  int64_t extent, axis_step; /* of the table */
  run_loop *loop;
  atomic_bool *failed;
};

/* A row whose elements share one index is dense work. */
#define RUN_LOOP(name, T, parts, action)                                                           \
  static bool name(const index_job *job, run of) {                                                 \
    const int64_t size = (parts) * sizeof(T), index_size = job->indices.starts.size;               \
    const int64_t extent = job->extent, axis_step = job->axis_step;                                \
    const bool is_row = !of.index_step && of.table_step == size && of.element_step == size;        \
    for (int64_t i = 0; i < (is_row ? 1 : of.count); i++) {                                        \
      const int64_t index = index_at(of.indices + i * of.index_step, index_size, 0);               \
      if ((uint64_t)index >= (uint64_t)extent) {                                                   \
        return false;                                                                              \
      }                                                                                            \
      typedef T number;                                                                            \
      number *place = (number *)(of.table + i * of.table_step + index * axis_step);                \
      number *element = (number *)(of.elements + i * of.element_step);                             \
      const int64_t numbers = (parts) * (is_row ? of.count : 1);                                   \
      int64_t k = 0;                                                                               \
      for (; k + GROUP <= numbers; k += GROUP) {                                                   \
        VECTOR_LOOP for (int64_t lane = 0; lane < GROUP; lane++) {                                 \
          action(place[k + lane], element[k + lane]);                                              \
        }                                                                                          \
      }                                                                                            \
      for (; k < numbers; k++) {                                                                   \
        action(place[k], element[k]);                                                              \
      }                                                                                            \
    }                                                                                              \
    return true;                                                                                   \
  }

#define TAKE(place, element) ((element) = (place))
#define PUT(place, element) ((place) = (element))
#define ADD(place, element) ((place) += (element))
#define FOR_WIDTHS(name, action)                                                                   \
  RUN_LOOP(name##_1, uint8_t, 1, action)                                                           \
  RUN_LOOP(name##_2, uint16_t, 1, action)                                                          \
  RUN_LOOP(name##_4, uint32_t, 1, action)                                                          \
  RUN_LOOP(name##_8, uint64_t, 1, action)

FOR_WIDTHS(take, TAKE)
FOR_WIDTHS(put, PUT)
FOR_WIDTHS(add, ADD)
RUN_LOOP(take_16, uint64_t, 2, TAKE)
RUN_LOOP(put_16, uint64_t, 2, PUT)
RUN_LOOP(add_f32, f32, 1, ADD)
RUN_LOOP(add_f64, f64, 1, ADD)
RUN_LOOP(add_c64, f32, 2, ADD)
RUN_LOOP(add_c128, f64, 2, ADD)

/* Takes the axes of `shape` in `mask`, along which the view may broadcast; it stays put on those in
 * `still`. */
static void spread(strided *axes, const tenon_view *view, const tenon_view *shape, uint32_t mask,
                   uint32_t still) {
  strided_start(axes, view->dtype);
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    const bool moves = view->count && !(still >> axis & 1);
    if (mask >> axis & 1) {
      strided_add_axis(axes, shape->shape[axis],
                       moves ? tenon_stride_along(view, shape->rank, axis) : 0);
    }
  }
}

/* The longest run of starts from this one, up to `end`. */
static run run_at(const index_job *job, int64_t first, int64_t end) {
  const strided *table = &job->table.starts, *elements = &job->elements.starts;
  const strided *indices = &job->indices.starts;
  return (run){line_at(&job->table, first),
               line_at(&job->elements, first),
               line_at(&job->indices, first),
               last_step(table),
               last_step(elements),
               last_step(indices),
               min64(min64(end - first, run_from(table, first)),
                     min64(run_from(elements, first), run_from(indices, first)))};
}

static run line_of(const index_job *job, int64_t line) {
  return (run){line_at(&job->table, line),      line_at(&job->elements, line),
               line_at(&job->indices, line),    0,
               last_step(&job->elements.along), last_step(&job->indices.along),
               job->indices.along.count};
}

/* An item is a group of starts, and each index along the axis has its turn on a run of them. */
static void move_across(const void *argument, int64_t begin, int64_t end) {
  const index_job *job = argument;
  end = min64(end * GROUP, job->table.starts.count);
  for (int64_t first = begin * GROUP; first < end;) {
    const run start = run_at(job, first, end);
    for (int64_t k = 0; k < job->indices.along.count; k++) {
      run of = start;
      of.elements += k * last_step(&job->elements.along);
      of.indices += k * last_step(&job->indices.along);
      if (!job->loop(job, of)) {
        atomic_store(job->failed, true);
        return;
      }
    }
    first += start.count;
  }
}

static void move_along(const void *argument, int64_t begin, int64_t end) {
  const index_job *job = argument;
  for (int64_t line = begin; line < end; line++) {
    if (!job->loop(job, line_of(job, line))) {
      atomic_store(job->failed, true);
      return;
    }
  }
}

/* 16-bit floats add up in a float32 copy of the places named, and round once. */
static void add_16_bits(const void *argument, char *scratch, int64_t begin, int64_t end) {
  enum { WIDEN, SUM, ROUND };
  const index_job *job = argument;
  const bool is_half = job->table.starts.dtype == TENON_FLOAT16;
  f32 *sums = (f32 *)scratch;
  for (int64_t line = begin; line < end; line++) {
    const run of = line_of(job, line);
    for (int pass = WIDEN; pass <= ROUND; pass++) {
      for (int64_t i = 0; i < of.count; i++) {
        const int64_t index = index_at(of.indices + i * of.index_step, job->indices.starts.size, 0);
        if ((uint64_t)index >= (uint64_t)job->extent) {
          atomic_store(job->failed, true);
          return;
        }
        uint16_t *place = (uint16_t *)(of.table + index * job->axis_step);
        if (pass == ROUND) {
          *place = is_half ? f16_round(sums[index]) : bf16_round(sums[index]);
        } else {
          const uint16_t bits =
              pass == WIDEN ? *place : *(const uint16_t *)(of.elements + i * of.element_step);
          sums[index] = (pass == WIDEN ? 0 : sums[index]) +
                        (is_half ? widen_one_half(bits) : bf16_widen(bits));
        }
      }
    }
  }
}

/* The job's lines run along the axes in `along`, and `shape` has the extents of the elements. */
static void start_job(index_job *job, const tenon_view *table, const tenon_view *indices,
                      const tenon_view *elements, int32_t axis, const tenon_view *shape,
                      uint32_t along) {
  const tenon_view *const views[] = {table, elements, indices};
  lines *const all[] = {&job->table, &job->elements, &job->indices};
  for (int i = 0; i < 3; i++) {
    all[i]->data = views[i]->count ? data_of(views[i]) : "";
    spread(&all[i]->starts, views[i], shape, ~along, i == 0 ? 1U << axis : 0);
    spread(&all[i]->along, views[i], shape, along, i == 0 ? 1U << axis : 0);
  }
  job->extent = table->shape[axis];
  job->axis_step = table->count ? tenon_stride_along(table, table->rank, axis) * size_of(table) : 0;
}

static tenon_status report_bad_index(tenon_context *ctx, const tenon_view *indices,
                                     int64_t extent) {
  strided axes;
  strided_axes(&axes, indices, ALL_AXES);
  int64_t place = -1, index = 0;
  do {
    index = index_at(data_of(indices) + offset_of(&axes, ++place), axes.size, 0);
  } while (place + 1 < axes.count && (uint64_t)index < (uint64_t)extent);
  return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                    "element %" PRId64 " of indices is %" PRId64
                    ", but an index must be at least 0 and below the extent of the axis, which is "
                    "%" PRId64,
                    place, index, extent);
}

static int64_t work_of(const index_job *job) {
  const bool by_rows = job->table.starts.count > 1 && !last_step(&job->indices.starts);
  return times(times(job->table.starts.count, job->indices.along.count),
               2 * job->table.starts.size + (by_rows ? 0 : 24));
}

KERNEL(take_along_axis) {
  static run_loop *const loops[] = {take_1, take_2, take_4, take_8, take_16};
  cpu_device *device = ctx->plugin_state;
  const tenon_view *indices = in[TENON_TAKE_ALONG_AXIS_INDICES].as.tensor, *to = out[0].as.tensor;
  atomic_bool failed = false;
  index_job job = {.loop = loops[__builtin_ctzll(size_of(to))], .failed = &failed};
  start_job(&job, in[TENON_TAKE_ALONG_AXIS_ARR].as.tensor, indices, to,
            (int32_t)in[TENON_TAKE_ALONG_AXIS_AXIS].as.integer, to, 0);
  cpu_threads_run(&device->threads, work_of(&job), divide_up(to->count, GROUP), move_across, &job);
  return failed ? report_bad_index(ctx, indices, job.extent) : TENON_OK;
}

static run_loop *put_loop(tenon_dtype dtype, bool adds) {
  static run_loop *const loops[][5] = {{put_1, put_2, put_4, put_8, put_16},
                                       {add_1, add_2, add_4, add_8, add_c128}};
  switch (adds ? dtype : TENON_BOOL) {
  case TENON_FLOAT16:
  case TENON_BFLOAT16: return NULL;
  case TENON_FLOAT32: return add_f32;
  case TENON_FLOAT64: return add_f64;
  case TENON_COMPLEX64: return add_c64;
  default: return loops[adds][__builtin_ctzll(tenon_dtype_size(dtype))];
  }
}

/* Threads share the lines and never the axis, so each place gets its values in order. */
KERNEL(put_along_axis) {
  cpu_device *device = ctx->plugin_state;
  const tenon_view *indices = in[TENON_PUT_ALONG_AXIS_INDICES].as.tensor, *to = out[0].as.tensor;
  const int32_t axis = (int32_t)in[TENON_PUT_ALONG_AXIS_AXIS].as.integer;
  copy_view(device, to, in[TENON_PUT_ALONG_AXIS_ARR].as.tensor);
  if (!indices->count) {
    return TENON_OK;
  }
  int64_t extents[TENON_MAX_RANK];
  memcpy(extents, to->shape, (size_t)to->rank * sizeof *extents);
  extents[axis] = indices->shape[axis];
  atomic_bool failed = false;
  index_job job = {.loop = put_loop(to->dtype, in[TENON_PUT_ALONG_AXIS_REDUCE].as.string.choice ==
                                                   TENON_PUT_ADD),
                   .failed = &failed};
  start_job(&job, to, indices, in[TENON_PUT_ALONG_AXIS_VALUES].as.tensor, axis,
            &(tenon_view){.rank = to->rank, .shape = extents}, 1U << axis);
  const int64_t count = job.table.starts.count;
  if (!job.loop) {
    TRY(run_with_scratch(ctx, 4 * work_of(&job), count, times(job.extent, sizeof(f32)), add_16_bits,
                         &job));
  } else if (tenon_view_span(to, axis + 1, to->rank) >= GROUP / 2) {
    cpu_threads_run(&device->threads, work_of(&job), divide_up(count, GROUP), move_across, &job);
  } else {
    cpu_threads_run(&device->threads, work_of(&job), count, move_along, &job);
  }
  return failed ? report_bad_index(ctx, indices, job.extent) : TENON_OK;
}

KERNELS(index, {.op = "take_along_axis", MOVED_DTYPES, take_along_axis, VIEWS},
        {.op = "put_along_axis", MOVED_DTYPES, put_along_axis, VIEWS});
