/* stack and stack_grad. The whole is [rows, count] cells, and slice k is its column k. */
#include "interleave.h"

#define MOVE(stacking, in_whole, in_slice)                                                         \
  ((stacking) ? ((in_whole) = (in_slice)) : ((in_slice) = (in_whole)))
#define BITS 8
#include "stack_typed.h"
#define BITS 16
#include "stack_typed.h"
#define BITS 32
#include "stack_typed.h"
#define BITS 64
#include "stack_typed.h"

enum {
  MOST_SHUFFLED = 4,
  SMALL_CELL = 128,   /* cells below this many bytes move in tiles */
  SHORT_CELL = 1024,  /* within the cache, other cells below this move in one plain loop */
  SEGMENT = 64 << 10, /* larger cells are cut up, so that threads can share one */
  WIDE_TILE_SLICES = 64
};

typedef struct {
  char *whole;
  const tenon_view *const *slices;
  int64_t rows, count, cell;
  bool stacking, streams;
  void (*shuffle)(char *whole, char *const *slices, int64_t rows, int64_t count, bool stacking);
} stack_job;

/* For large cells. An item is a segment of one. */
typedef struct {
  subrange range;
  int64_t row, slice, offset;
  pending_copy copy;
  sink out;
} cell_subrange;

/* Reads gain more than writes from being in order, once cells are many lines long. */
static bool goes_slice_by_slice(const stack_job *job) {
  return job->stacking && job->cell >= 2 * SINK_BATCH;
}

static void start_cells(const void *argument, void *state) {
  const stack_job *job = argument;
  cell_subrange *self = state;
  const int64_t segments = divide_up(job->cell, SEGMENT);
  const int64_t cell = self->range.next / segments;
  self->offset = self->range.next % segments * SEGMENT;
  self->row = goes_slice_by_slice(job) ? cell % job->rows : cell / job->count;
  self->slice = goes_slice_by_slice(job) ? cell / job->rows : cell % job->count;
  self->copy.left = 0;
  sink_open(&self->out, job->whole, job->streams && (job->stacking || job->cell >= SINK_BATCH));
}

static void begin_segment(const stack_job *job, cell_subrange *self) {
  const tenon_view *slice = job->slices[self->slice];
  if (slice) {
    char *in_whole = job->whole + (self->row * job->count + self->slice) * job->cell + self->offset;
    char *in_slice = data_of(slice) + self->row * job->cell + self->offset;
    sink_seek(&self->out, job->stacking ? in_whole : in_slice);
    self->copy = (pending_copy){job->stacking ? in_slice : in_whole,
                                min64(SEGMENT, job->cell - self->offset)};
  }
  self->range.next++;
  self->offset = self->offset + SEGMENT < job->cell ? self->offset + SEGMENT : 0;
  if (self->offset == 0 && goes_slice_by_slice(job)) {
    self->row = self->row + 1 < job->rows ? self->row + 1 : 0;
    self->slice += self->row == 0;
  } else if (self->offset == 0) {
    self->slice = self->slice + 1 < job->count ? self->slice + 1 : 0;
    self->row += self->slice == 0;
  }
}

static bool move_cells(const void *argument, void *state, int64_t quota) {
  cell_subrange *self = state;
  while (quota > 0) {
    if (self->copy.left) {
      quota -= copy_some(&self->out, &self->copy, quota);
    } else if (self->range.next < self->range.end) {
      begin_segment(argument, self);
    } else {
      return subrange_goes_on(false, &self->out);
    }
  }
  return true;
}

/* An item is a cell. */
static void move_short_cells(const void *argument, int64_t begin, int64_t end) {
  const stack_job job = *(const stack_job *)argument;
  int64_t row = begin / job.count;
  for (int64_t item = begin, k = begin % job.count; item < end; item++) {
    if (job.slices[k]) {
      char *whole = job.whole + item * job.cell;
      char *slice = data_of(job.slices[k]) + row * job.cell;
      copy_bytes(job.stacking ? whole : slice, job.stacking ? slice : whole, job.cell);
    }
    if (++k == job.count) {
      k = 0;
      row++;
    }
  }
}

/* In the next two an item is LINE rows, so that a slice's part is whole cache lines. */

static void stack_narrow(const void *argument, int64_t begin, int64_t end) {
  const stack_job *job = argument;
  const int64_t row_bytes = job->count * job->cell;
  const int64_t tile =
      job->shuffle ? SINK_PIECE / MOST_SHUFFLED / job->cell : SINK_PIECE / row_bytes;
  const int64_t last = min64(end * LINE, job->rows);
  sink out;
  sink_open(&out, job->whole + begin * LINE * row_bytes, job->streams);
  for (int64_t row = begin * LINE; row < last; row += tile) {
    const int64_t rows = min64(tile, last - row);
    char *to = sink_reserve(&out);
    char *from[MOST_SHUFFLED];
    for (int64_t k = 0; k < job->count; k++) {
      char *slice = data_of(job->slices[k]) + row * job->cell;
      prefetch(slice, tile * job->cell, rows * job->cell);
      if (job->shuffle) {
        from[k] = slice;
      } else {
        copy_cells(to + k * job->cell, row_bytes, slice, job->cell, rows, job->cell);
      }
    }
    if (job->shuffle) {
      job->shuffle(to, from, rows, job->count, true);
    }
    sink_commit(&out, rows * row_bytes);
  }
  sink_close(&out);
}

typedef struct {
  subrange range; /* in rows, once started */
  sink out[MOST_SHUFFLED];
} shuffle_subrange;

static void start_unstacking(const void *argument, void *state) {
  const stack_job *job = argument;
  shuffle_subrange *self = state;
  self->range = (subrange){self->range.next * LINE, min64(self->range.end * LINE, job->rows)};
  for (int64_t k = 0; k < job->count; k++) {
    sink_open(&self->out[k], data_of(job->slices[k]) + self->range.next * job->cell, job->streams);
  }
}

static bool unstack_by_shuffles(const void *argument, void *state, int64_t quota) {
  const stack_job *job = argument;
  shuffle_subrange *self = state;
  const int64_t rows =
      min64(min64(quota, SINK_PIECE) / job->cell, self->range.end - self->range.next);
  char *to[MOST_SHUFFLED];
  for (int64_t k = 0; k < job->count; k++) {
    to[k] = sink_reserve(&self->out[k]);
  }
  char *whole = job->whole + self->range.next * job->count * job->cell;
  job->shuffle(whole, to, rows, job->count, false);
  prefetch(whole, rows * job->count * job->cell, READ_AHEAD);
  self->range.next += rows;
  for (int64_t k = 0; k < job->count; k++) {
    sink_commit(&self->out[k], rows * job->cell);
    subrange_goes_on(self->range.next < self->range.end, &self->out[k]);
  }
  return self->range.next < self->range.end;
}

/* A transposition: each slice in turn gives or takes a few lines, while the tile's part of the
 * whole stays in the cache. Here an item is a tile, of LINE rows by WIDE_TILE_SLICES slices. */
static void move_tiles(const void *argument, int64_t begin, int64_t end) {
  const stack_job *job = argument;
  const int64_t row_bytes = job->count * job->cell;
  const int64_t across = divide_up(job->count, WIDE_TILE_SLICES);
  for (int64_t item = begin; item < end; item++) {
    const int64_t row = item / across * LINE;
    const int64_t first = item % across * WIDE_TILE_SLICES;
    const int64_t rows = min64(LINE, job->rows - row);
    for (int64_t k = first; k < min64(first + WIDE_TILE_SLICES, job->count); k++) {
      if (!job->slices[k]) {
        continue;
      }
      char *whole = job->whole + row * row_bytes + k * job->cell;
      char *slice = data_of(job->slices[k]) + row * job->cell;
      if (job->stacking) {
        copy_cells(whole, row_bytes, slice, job->cell, rows, job->cell);
      } else {
        copy_cells(slice, job->cell, whole, row_bytes, rows, job->cell);
      }
    }
  }
}

static void choose_shuffle(stack_job *job) {
  if (job->count > MOST_SHUFFLED) {
    return;
  }
  for (int64_t k = 0; k < job->count; k++) {
    if (!job->slices[k]) {
      return;
    }
  }
  switch (job->cell) {
  case 1: job->shuffle = shuffle_8; break;
  case 2: job->shuffle = shuffle_16; break;
  case 4: job->shuffle = shuffle_32; break;
  case 8: job->shuffle = shuffle_64; break;
  default: break;
  }
}

static tenon_status move_slices(cpu_device *device, const tenon_view *whole, int64_t axis,
                                const tenon_view *const *slices, bool stacking) {
  const axis_split split = split_at(whole, axis);
  const int64_t traffic = 2 * bytes_of(whole);
  stack_job job = {.whole = data_of(whole),
                   .slices = slices,
                   .rows = split.outer,
                   .count = split.extent,
                   .cell = split.inner * size_of(whole),
                   .stacking = stacking,
                   .streams = should_stream(device, traffic)};
  if (job.count == 1) {
    job.cell *= job.rows;
    job.rows = 1;
  }
  if (job.cell >= SMALL_CELL && job.cell < SHORT_CELL && !job.streams) {
    cpu_threads_run(&device->threads, traffic, job.rows * job.count, move_short_cells, &job);
    return TENON_OK;
  }
  if (job.cell >= SMALL_CELL || job.rows == 1) {
    static const subrange_kind cells = {sizeof(cell_subrange), MOST_SUBRANGES, start_cells,
                                        move_cells};
    run_interleaved(device, traffic, job.rows * job.count * divide_up(job.cell, SEGMENT), &cells,
                    &job);
    return TENON_OK;
  }
  const int64_t bands = divide_up(job.rows, LINE);
  choose_shuffle(&job);
  if (stacking && job.count * job.cell <= SINK_PIECE / 8) {
    cpu_threads_run(&device->threads, traffic, bands, stack_narrow, &job);
  } else if (job.shuffle) {
    static const subrange_kind shuffles = {sizeof(shuffle_subrange), 2, start_unstacking,
                                           unstack_by_shuffles};
    run_interleaved(device, traffic, bands, &shuffles, &job);
  } else {
    cpu_threads_run(&device->threads, traffic, bands * divide_up(job.count, WIDE_TILE_SLICES),
                    move_tiles, &job);
  }
  return TENON_OK;
}

KERNEL(stack) {
  return move_slices(ctx->plugin_state, out[0].as.tensor, in[TENON_STACK_AXIS].as.integer,
                     in[TENON_STACK_X].as.list.items, true);
}

KERNEL(stack_grad) {
  return move_slices(ctx->plugin_state, in[TENON_STACK_GRAD_OUT_GRAD].as.tensor,
                     in[TENON_STACK_GRAD_AXIS].as.integer, out[0].as.list.items, false);
}

KERNELS(stack, {.op = "stack", MOVED_DTYPES, stack},
        {.op = "stack_grad", MOVED_DTYPES, stack_grad});
