/* stack and stack_grad. The whole is [rows, count] cells, and slice k is its column k. */
#include "move.h"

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

/* An item is a segment of a cell, in the order of the whole. */
static void move_large_cells(const void *argument, int64_t begin, int64_t end) {
  const stack_job *job = argument;
  const int64_t segments = divide_up(job->cell, SEGMENT);
  int64_t offset = begin % segments * SEGMENT;
  int64_t k = begin / segments % job->count;
  int64_t row = begin / segments / job->count;
  char *whole = job->whole + (row * job->count + k) * job->cell + offset;
  sink out;
  sink_open(&out, whole, job->streams && (job->stacking || job->cell >= SINK_BATCH));
  for (int64_t item = begin; item < end; item++) {
    const int64_t bytes = min64(SEGMENT, job->cell - offset);
    if (job->stacking) {
      sink_copy(&out, data_of(job->slices[k]) + row * job->cell + offset, bytes);
    } else if (job->slices[k]) {
      sink_seek(&out, data_of(job->slices[k]) + row * job->cell + offset);
      sink_copy(&out, whole, bytes);
    }
    whole += bytes;
    offset += bytes;
    if (offset == job->cell) {
      offset = 0;
      k = k + 1 < job->count ? k + 1 : 0;
      row += k == 0;
    }
  }
  sink_close(&out);
}

/* In the tasks below an item is LINE rows, so that a slice's part is whole cache lines. */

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
      prefetch(slice, 2 * tile * job->cell, rows * job->cell);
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

static void unstack_by_shuffles(const void *argument, int64_t begin, int64_t end) {
  const stack_job *job = argument;
  const int64_t row_bytes = job->count * job->cell;
  const int64_t tile = SINK_BATCH / job->cell;
  const int64_t last = min64(end * LINE, job->rows);
  sink out[MOST_SHUFFLED];
  for (int64_t k = 0; k < job->count; k++) {
    sink_open(&out[k], data_of(job->slices[k]) + begin * LINE * job->cell, job->streams);
  }
  for (int64_t row = begin * LINE; row < last; row += tile) {
    const int64_t rows = min64(tile, last - row);
    char *to[MOST_SHUFFLED];
    for (int64_t k = 0; k < job->count; k++) {
      to[k] = sink_reserve(&out[k]);
    }
    job->shuffle(job->whole + row * row_bytes, to, rows, job->count, false);
    for (int64_t k = 0; k < job->count; k++) {
      sink_commit(&out[k], rows * job->cell);
    }
  }
  for (int64_t k = 0; k < job->count; k++) {
    sink_close(&out[k]);
  }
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
  cpu_task task = move_tiles;
  int64_t items = divide_up(job.rows, LINE);
  if (job.cell >= SMALL_CELL || job.rows == 1) {
    task = move_large_cells;
    items = job.rows * job.count * divide_up(job.cell, SEGMENT);
  } else {
    choose_shuffle(&job);
    if (stacking && job.count * job.cell <= SINK_PIECE / 8) {
      task = stack_narrow;
    } else if (job.shuffle) {
      task = unstack_by_shuffles;
    } else {
      items *= divide_up(job.count, WIDE_TILE_SLICES);
    }
  }
  cpu_threads_run(&device->threads, traffic, items, task, &job);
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
