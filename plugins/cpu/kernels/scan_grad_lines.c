/* A line is summed in blocks of a fixed length, so the bits do not depend on the threads. */
#include "interleave.h"
#include "scan_grad.h"

enum { SHORT_COST = 40 }; /* of an element of a short line, in bytes moved */

/* An item is a block. */
typedef struct {
  subrange range;
  int64_t start;             /* the element at which the line starts */
  int64_t begin, first, end; /* of the block, and of what is left of it */
  open_run run;
  /* A head whose line has gone to memory is written later, once the line has been fetched back. */
  char *late_head;
  partial late_sum;
  sink out;
} line_subrange;

static void put_late_sum(const grad_job *job, line_subrange *self) {
  if (self->late_head) {
    job->sums->round(self->late_head, (const char *)&self->late_sum, job->all.parts);
    self->late_head = NULL;
  }
}

/* Writes a run's sum at its head, which the sink has already been given as zero. */
static void put_sum(const grad_job *job, line_subrange *self, int64_t position,
                    const partial *sum) {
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
static bool begin_block(const grad_job *job, line_subrange *self, int64_t begin) {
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

static bool end_block(const grad_job *job, line_subrange *self) {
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
static bool sum_mixed(const grad_job *job, line_subrange *self, const line_view *line) {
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

static bool sum_piece(const grad_job *job, line_subrange *self) {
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
  line_subrange *self = state;
  self->start = self->range.next / job->cuts * job->shape.extent;
  self->late_head = NULL;
  if (!begin_block(job, self, self->range.next % job->cuts * BLOCK)) {
    atomic_store(job->irregular, true);
  }
  sink_open(&self->out, job->x_grad + (self->start + self->begin) * job->size, job->streams);
}

static bool sum_blocks(const void *argument, void *state, int64_t quota) {
  const grad_job *job = argument;
  line_subrange *self = state;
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
  return subrange_goes_on(false, &self->out);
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

/* Checks the indices of some whole lines, in vectors that cross them, and counts each from the
 * start of the first. */
INLINE bool find_heads(int32_t *heads, const char *indices, int64_t index_size, int32_t extent,
                       int32_t count) {
  enum { POINT = 20 }; /* a fixed-point reciprocal divides numbers this small exactly */
  const int32_t reciprocal = (1 << POINT) / extent + 1;
  uint32_t wrong = 0;
  VECTOR_REDUCE(|, wrong)
  for (int32_t i = 0; i < count; i++) {
    const uint64_t index = (uint64_t)index_at(indices, index_size, i);
    const int32_t start = (i * reciprocal >> POINT) * extent;
    heads[i] = (int32_t)((uint32_t)start + (uint32_t)index);
    wrong |= (uint32_t)(index >> 32) | ((uint32_t)index >= (uint32_t)extent);
  }
  heads[-1] = 0;
  VECTOR_REDUCE(|, wrong)
  for (int32_t i = 0; i < count; i++) {
    wrong |= (heads[i] != i) & (heads[i] != heads[i - 1]);
  }
  return !wrong;
}

/* An item is a line. */
static void sum_short_lines(const void *argument, int64_t begin, int64_t end) {
  const grad_job *job = argument;
  const int32_t extent = (int32_t)job->shape.extent;
  const int64_t batch = min64(BATCH, SINK_PIECE / job->sums->sum_size) / extent;
  sink out;
  sink_open(&out, job->x_grad + begin * extent * job->size, job->streams);
  for (int64_t line = begin; line < end && !given_up(job); line += batch) {
    const int32_t count = (int32_t)min64(batch, end - line) * extent;
    const line_view lines = view_from(job, line * extent);
    int32_t room[1 + BATCH];
    int32_t *heads = room + 1;
    if (lines.index_size == 8 ? !find_heads(heads, lines.indices, 8, extent, count)
                              : !find_heads(heads, lines.indices, 4, extent, count)) {
      atomic_store(job->irregular, true);
      break;
    }
    sum_stage stage;
    char *sums = sums_reserve(job->sums, &out, &stage);
    fill_bytes(sums, (pattern){{0}}, count * job->sums->sum_size);
    job->loops->sum_batch(sums, lines.terms, heads, extent, count);
    sums_commit(job->sums, &out, &stage, count);
  }
  sink_close(&out);
}

tenon_status sum_lines(tenon_context *ctx, grad_job *job, int64_t traffic) {
  cpu_device *device = ctx->plugin_state;
  if (job->all.parts == 1 && job->shape.extent <= PIECE) {
    const int64_t work = job->shape.outer * job->shape.extent * SHORT_COST;
    cpu_threads_run(&device->threads, work, job->shape.outer, sum_short_lines, job);
    return TENON_OK;
  }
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
  static const subrange_kind lines = {sizeof(line_subrange), 2, start_blocks, sum_blocks};
  run_interleaved(device, traffic, blocks, &lines, job);
  if (job->ends && !given_up(job)) {
    cpu_threads_run(&device->threads, blocks * sizeof(block_ends), job->shape.outer, join_blocks,
                    job);
  }
  return TENON_OK;
}
