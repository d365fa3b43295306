/* cummax_grad and cummin_grad. The indices of a forward scan come in runs: each is its own
 * position, which makes it a head, or else equals the one before. Then x_grad is each run's sum at
 * its head and zero elsewhere, and can be written in one pass that also checks the indices. If they
 * turn out to be anything else, the call starts again as a plain scatter. */
#include <inttypes.h>

#include "sums.h"

enum {
  GROUP = 16,      /* elements of a line that are tested and summed together */
  PIECE = 128,     /* elements that go to the sink at once */
  BLOCK = 1 << 16, /* elements of a line that one thread takes */
  STRIP_BYTES = 16 << 10
};

/* An unrounded sum, real or complex. */
typedef struct {
  double room[2];
} partial;

typedef struct {
  int64_t head;
  partial sum;
  partial closed; /* see `follow` */
} open_run;

typedef struct {
  const char *indices;
  const char *terms;
  int64_t index_size, parts;
} line_view;

typedef struct {
  /* Adds `count` numbers, a multiple of GROUP, to the run. */
  void (*add_all)(open_run *run, const char *terms, int64_t count, int64_t parts);
  /* Takes elements [first, end) one by one, and puts the sums of the runs that begin and end there
   * in `stage`. If the run that was open ends, its sum goes to run->closed. Fails on an index that
   * no forward scan would give. */
  bool (*follow)(open_run *run, const line_view *line, int64_t first, int64_t end, char *stage);
  void (*join)(partial *sum, const partial *other);
  /* Takes a row of columns one step towards the start, where a head takes what has gathered. */
  void (*climb)(char *to, char *sums, const char *terms, const uint8_t *is_head, int64_t count);
  /* Adds columns [first, end) at their indices. Returns the place of a bad one, or -1. */
  int64_t (*scatter)(char *sums, const line_view *slab, axis_split shape, int64_t first,
                     int64_t end);
} grad_loops;

#define TEMPLATE "scan_grad_typed.h"
#include "each_kind.h"

/* What a block of a line leaves for its neighbours. */
typedef struct {
  partial lead; /* its part of a run that began in an earlier block */
  open_run last;
} block_ends;

typedef struct {
  char *x_grad;
  line_view all;
  axis_split shape;
  int64_t size; /* of an element */
  const grad_loops *loops;
  const sum_loops *sums;
  bool streams;
  int64_t strip; /* columns in one */
  int64_t cuts;  /* blocks in a line, or strips in a row */
  block_ends *ends;
  char *wide_sums;
  atomic_bool *irregular;
  _Atomic int64_t *first_bad;
} grad_job;

static line_view view_from(const grad_job *job, int64_t element) {
  line_view view = job->all;
  view.indices += element * view.index_size;
  view.terms += element * job->size;
  return view;
}

static bool given_up(const grad_job *job) {
  return atomic_load_explicit(job->irregular, memory_order_relaxed);
}

/* How many leading indices, in whole groups, equal `head`. */
INLINE int64_t count_equal(const char *indices, int64_t index_size, int64_t count, int64_t head) {
  const int32_t narrow = (int32_t)head;
  const vec wanted =
      vec_of(pattern_of(index_size == 8 ? (const void *)&head : &narrow, index_size));
  int64_t done = 0;
  for (; done + GROUP <= count; done += GROUP) {
    vec differences = {0};
#pragma GCC unroll 8
    for (int64_t i = 0; i < GROUP * index_size; i += VECTOR_BYTES) {
      differences |= vec_load(indices + done * index_size + i) ^ wanted;
    }
    if (vec_any(differences)) {
      break;
    }
  }
  return done;
}

/* Writes a run's sum at its head, which the sink has already been given as zero. */
static void put_sum(const grad_job *job, sink *out, char *head, const partial *sum) {
  const int64_t back = out->next - head;
  if (back <= out->held) {
    job->sums->round(out->stage + out->held - back, (const char *)sum, job->all.parts);
    return;
  }
  job->sums->round(head, (const char *)sum, job->all.parts);
  /* A complex number can straddle the line where the stage begins. */
  if (back - job->size < out->held) {
    memcpy(out->stage, head + back - out->held, (size_t)(job->size - back + out->held));
  }
}

/* Writes elements [begin, end) of x_grad's line, but for the heads of the first and last runs. */
static bool sum_block(const grad_job *job, sink *out, int64_t start, int64_t begin, int64_t end,
                      block_ends *ends) {
  const line_view line = view_from(job, start);
  const pattern zero = {{0}};
  open_run run = {.head = index_at(line.indices, line.index_size, begin)};
  if (run.head != begin &&
      (begin == 0 || run.head != index_at(line.indices, line.index_size, begin - 1) ||
       (uint64_t)run.head > (uint64_t)begin)) {
    return false;
  }
  ends->lead = (partial){{0}};
  for (int64_t first = begin; first < end;) {
    const int64_t most = min64(PIECE, end - first);
    const char *indices = line.indices + first * line.index_size;
    const char *terms = line.terms + first * job->size;
    const int64_t same = line.index_size == 8 ? count_equal(indices, 8, most, run.head)
                                              : count_equal(indices, 4, most, run.head);
    if (same) {
      job->loops->add_all(&run, terms, same * line.parts, line.parts);
      sink_fill(out, zero, same * job->size);
      first += same;
    }
    if (same < most) {
      const int64_t count = min64(GROUP, end - first);
      const int64_t head = run.head;
      char *stage = sink_reserve(out);
      fill_bytes(stage, zero, count * job->size);
      if (!job->loops->follow(&run, &line, first, first + count, stage)) {
        return false;
      }
      if (run.head != head && head < begin) {
        ends->lead = run.closed;
      } else if (run.head != head && head < first) {
        put_sum(job, out, job->x_grad + (start + head) * job->size, &run.closed);
      }
      sink_commit(out, count * job->size);
      first += count;
    }
  }
  ends->last = run;
  return true;
}

static void sum_blocks(const void *argument, int64_t begin, int64_t end) {
  const grad_job *job = argument;
  const int64_t extent = job->shape.extent;
  int64_t start = begin / job->cuts * extent;
  int64_t first = begin % job->cuts * BLOCK;
  sink out;
  sink_open(&out, job->x_grad + (start + first) * job->size, job->streams);
  for (int64_t item = begin; item < end && !given_up(job); item++) {
    const int64_t last = min64(first + BLOCK, extent);
    block_ends whole;
    if (!sum_block(job, &out, start, first, last, job->ends ? &job->ends[item] : &whole)) {
      atomic_store(job->irregular, true);
    } else if (!job->ends) {
      put_sum(job, &out, job->x_grad + (start + whole.last.head) * job->size, &whole.last.sum);
    }
    first = last < extent ? last : 0;
    start += first == 0 ? extent : 0;
  }
  sink_close(&out);
}

/* Completes the runs that reach the end of a block. An item is a line. */
static void join_blocks(const void *argument, int64_t begin, int64_t end) {
  const grad_job *job = argument;
  for (int64_t line = begin; line < end; line++) {
    const block_ends *ends = job->ends + line * job->cuts;
    char *to = job->x_grad + line * job->shape.extent * job->size;
    open_run run = ends[0].last;
    for (int64_t block = 1; block < job->cuts; block++) {
      if (ends[block].last.head < block * BLOCK) {
        job->loops->join(&run.sum, &ends[block].last.sum);
      } else {
        job->loops->join(&run.sum, &ends[block].lead);
        job->sums->round(to + run.head * job->size, (const char *)&run.sum, job->all.parts);
        run = ends[block].last;
      }
    }
    job->sums->round(to + run.head * job->size, (const char *)&run.sum, job->all.parts);
  }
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

/* Columns go from the last row to the first, so a head is reached when its sum is complete. */
static bool sum_strip(const grad_job *job, sink *out, int64_t start, int64_t width) {
  static const int64_t zeros[PIECE];
  const int64_t inner = job->shape.inner;
  const int64_t parts = job->all.parts;
  const int64_t index_size = job->all.index_size;
  const int64_t sum_size = job->sums->sum_size * parts;
  _Alignas(LINE) char sums[STRIP_BYTES];
  _Alignas(LINE) uint8_t is_head[2 * PIECE];
  memset(sums, 0, (size_t)(width * sum_size));
  for (int64_t row = job->shape.extent - 1; row >= 0; row--) {
    sink_seek(out, job->x_grad + (start + row * inner) * job->size);
    for (int64_t i = 0; i < width; i += PIECE) {
      const line_view piece = view_from(job, start + row * inner + i);
      const int64_t count = min64(PIECE, width - i);
      const char *above = row ? piece.indices - inner * index_size : (const char *)zeros;
      if (!mark_heads(is_head, piece.indices, above, index_size, row, count)) {
        return false;
      }
      for (int64_t k = parts == 2 ? 2 * count - 1 : 0; k > 0; k--) {
        is_head[k] = is_head[k / 2];
      }
      job->loops->climb(sink_reserve(out), sums + i * sum_size, piece.terms, is_head,
                        count * parts);
      sink_commit(out, count * job->size);
    }
  }
  return true;
}

static void sum_strips(const void *argument, int64_t begin, int64_t end) {
  const grad_job *job = argument;
  const axis_split shape = job->shape;
  sink out;
  sink_open(&out, job->x_grad,
            job->streams && min64(job->strip, shape.inner) * job->size >= SINK_BATCH);
  for (int64_t item = begin; item < end && !given_up(job); item++) {
    const int64_t column = item % job->cuts * job->strip;
    if (!sum_strip(job, &out, item / job->cuts * shape.extent * shape.inner + column,
                   min64(job->strip, shape.inner - column))) {
      atomic_store(job->irregular, true);
    }
  }
  sink_close(&out);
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

static tenon_status sum_lines(tenon_context *ctx, grad_job *job, int64_t traffic) {
  cpu_device *device = ctx->plugin_state;
  job->cuts = divide_up(job->shape.extent, BLOCK);
  const int64_t blocks = job->shape.outer * job->cuts;
  if (job->cuts > 1) {
    void *ends = NULL;
    const tenon_status status = ctx->host->host_scratch(ctx, blocks * sizeof(block_ends), &ends);
    if (status != TENON_OK) {
      return status;
    }
    job->ends = ends;
  }
  cpu_threads_run(&device->threads, traffic, blocks, sum_blocks, job);
  if (job->ends && !given_up(job)) {
    cpu_threads_run(&device->threads, blocks * sizeof(block_ends), job->shape.outer, join_blocks,
                    job);
  }
  return TENON_OK;
}

static void run_on_strips(cpu_device *device, grad_job *job, int64_t traffic, cpu_task task) {
  const int64_t widest = STRIP_BYTES / max64(job->sums->sum_size * job->all.parts, 8);
  job->strip = strip_width(job->shape, cpu_threads_for(&device->threads, traffic), widest);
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
