/* cummax_grad and cummin_grad. The indices of a forward scan come in runs: each is its own
 * position, which makes it a head, or else equals the one before. Then x_grad is each run's sum at
 * its head and zero elsewhere, and can be written in one pass that also checks the indices. If they
 * turn out to be anything else, the call starts again as a plain scatter. */
#include <inttypes.h>

#include "lanes.h"
#include "sums.h"

enum {
  GROUP = 16,      /* elements of a line that are tested and summed together */
  PIECE = 128,     /* elements that go to the sink at once */
  BLOCK = 1 << 14, /* elements of a line that one thread takes */
  STRIP_BYTES = 16 << 10,
  ROWS_TOGETHER = 2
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

/* An item is a block. */
typedef struct {
  lane range;
  int64_t start;             /* the element at which the line starts */
  int64_t begin, first, end; /* of the block, and of what is left of it */
  open_run run;
  /* A head whose line has gone to memory is written later, once the line has been fetched back. */
  char *late_head;
  partial late_sum;
  sink out;
} line_lane;

static void put_late_sum(const grad_job *job, line_lane *self) {
  if (self->late_head) {
    job->sums->round(self->late_head, (const char *)&self->late_sum, job->all.parts);
    self->late_head = NULL;
  }
}

/* Writes a run's sum at its head, which the sink has already been given as zero. */
static void put_sum(const grad_job *job, line_lane *self, int64_t position, const partial *sum) {
  sink *out = &self->out;
  char *head = job->x_grad + (self->start + position) * job->size;
  const int64_t back = out->next - head;
  if (back <= out->held) {
    job->sums->round(out->stage + out->held - back, (const char *)sum, job->all.parts);
    return;
  }
  put_late_sum(job, self);
  self->late_head = head;
  self->late_sum = *sum;
  prefetch(head, 0, 1);
  /* A complex number can straddle the line where the stage begins. */
  if (back - job->size < out->held) {
    put_late_sum(job, self);
    memcpy(out->stage, head + back - out->held, (size_t)(job->size - back + out->held));
  }
}

/* Like the others below, fails if the indices are not those of a scan. */
static bool begin_block(const grad_job *job, line_lane *self, int64_t begin) {
  const line_view line = view_from(job, self->start);
  const int64_t head = index_at(line.indices, line.index_size, begin);
  self->begin = self->first = begin;
  self->end = min64(begin + BLOCK, job->shape.extent);
  self->run = (open_run){.head = head};
  if (job->ends) {
    job->ends[self->range.next].lead = (partial){{0}};
  }
  return head == begin || ((uint64_t)head < (uint64_t)begin &&
                           head == index_at(line.indices, line.index_size, begin - 1));
}

static bool end_block(const grad_job *job, line_lane *self) {
  if (job->ends) {
    job->ends[self->range.next].last = self->run;
  } else {
    put_sum(job, self, self->run.head, &self->run.sum);
  }
  const bool ends_line = self->end == job->shape.extent;
  self->start += ends_line ? job->shape.extent : 0;
  return ++self->range.next == self->range.end || begin_block(job, self, ends_line ? 0 : self->end);
}

/* Takes a group in which runs end. */
static bool sum_mixed(const grad_job *job, line_lane *self, const line_view *line) {
  const int64_t count = min64(GROUP, self->end - self->first);
  const int64_t head = self->run.head;
  char *stage = sink_reserve(&self->out);
  fill_bytes(stage, (pattern){{0}}, count * job->size);
  if (!job->loops->follow(&self->run, line, self->first, self->first + count, stage)) {
    return false;
  }
  if (self->run.head != head && head < self->begin) {
    job->ends[self->range.next].lead = self->run.closed;
  } else if (self->run.head != head && head < self->first) {
    put_sum(job, self, head, &self->run.closed);
  }
  sink_commit(&self->out, count * job->size);
  self->first += count;
  return true;
}

static bool sum_piece(const grad_job *job, line_lane *self) {
  const line_view line = view_from(job, self->start);
  const int64_t most = min64(PIECE, self->end - self->first);
  const char *indices = line.indices + self->first * line.index_size;
  const char *terms = line.terms + self->first * job->size;
  const int64_t same = line.index_size == 8 ? count_equal(indices, 8, most, self->run.head)
                                            : count_equal(indices, 4, most, self->run.head);
  if (same) {
    job->loops->add_all(&self->run, terms, same * line.parts, line.parts);
    prefetch(indices, READ_AHEAD, same * line.index_size);
    prefetch(terms, READ_AHEAD / 2, same * job->size);
    sink_fill(&self->out, (pattern){{0}}, same * job->size);
    self->first += same;
  }
  return (same == most || sum_mixed(job, self, &line)) &&
         (self->first < self->end || end_block(job, self));
}

static void start_blocks(const void *argument, void *state) {
  const grad_job *job = argument;
  line_lane *self = state;
  self->start = self->range.next / job->cuts * job->shape.extent;
  self->late_head = NULL;
  if (!begin_block(job, self, self->range.next % job->cuts * BLOCK)) {
    atomic_store(job->irregular, true);
  }
  sink_open(&self->out, job->x_grad + (self->start + self->begin) * job->size, job->streams);
}

static bool sum_blocks(const void *argument, void *state, int64_t quota) {
  const grad_job *job = argument;
  line_lane *self = state;
  const char *before = self->out.next;
  while (self->range.next < self->range.end && !given_up(job)) {
    if (self->out.next - before >= quota) {
      return true;
    }
    if (!sum_piece(job, self)) {
      atomic_store(job->irregular, true);
    }
  }
  put_late_sum(job, self);
  return lane_goes_on(false, &self->out);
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
 * rows go across together, for the reason that lanes.h gives. */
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
  static const lane_kind lines = {sizeof(line_lane), 2, start_blocks, sum_blocks};
  run_in_lanes(device, traffic, blocks, &lines, job);
  if (job->ends && !given_up(job)) {
    cpu_threads_run(&device->threads, blocks * sizeof(block_ends), job->shape.outer, join_blocks,
                    job);
  }
  return TENON_OK;
}

static void run_on_strips(cpu_device *device, grad_job *job, int64_t traffic, cpu_task task) {
  const int64_t widest = STRIP_BYTES / (job->sums->sum_size * job->all.parts);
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
