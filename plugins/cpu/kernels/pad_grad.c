/* pad3d_grad, as a gather: each row of x_grad is summed from the rows that read it and is written
 * once. There is no pass that zeroes, and the order of each sum is the same on any thread. */
#include "pad.h"
#include "sums.h"

/* The output positions that read one input position: listed, or else `step` apart from at[0]. */
typedef struct {
  int64_t count, step;
  int64_t at[3];
} readers;

INLINE int64_t reader_at(const readers *list, int64_t k) {
  return list->step ? list->at[0] + k * list->step : list->at[k];
}

static readers readers_of(const pad_axis *axis, int64_t mode, int64_t i) {
  const int64_t n = axis->in;
  const int64_t own = axis->lead + i;
  if (mode == TENON_PAD_REPLICATE) {
    const int64_t first = i == 0 ? 0 : max64(own, 0);
    const int64_t end = i == n - 1 ? axis->out : min64(own + 1, axis->out);
    return (readers){end > first ? end - first : 0, 1, {first}};
  }
  if (mode == TENON_PAD_CIRCULAR) {
    const int64_t first = own % n + (own % n < 0 ? n : 0);
    return (readers){first < axis->out ? divide_up(axis->out - first, n) : 0, n, {first}};
  }
  const int64_t mirrors[] = {i > 0 ? axis->lead - i : -1, own,
                             i < n - 1 ? axis->lead + 2 * (n - 1) - i : -1};
  readers list = {0, 0, {0}};
  for (int k = 0; k < 3; k++) {
    if ((uint64_t)mirrors[k] < (uint64_t)axis->out) {
      list.at[list.count++] = mirrors[k];
    }
  }
  return list;
}

/* Input positions in [first, end) are read once, from where they lie. */
typedef struct {
  int64_t first, end;
} interior;

static interior interior_of(const pad_axis *axis, int64_t mode) {
  const int64_t trail = axis->out - axis->in - axis->lead;
  const int64_t margin =
      max64(max64(axis->lead, -axis->lead), max64(trail, -trail)) + (mode != TENON_PAD_CIRCULAR);
  return (interior){margin, axis->in - margin};
}

typedef struct {
  pad_shape shape;
  char *x_grad;
  const char *out_grad;
  const sum_loops *loops;
  int64_t width; /* numbers in a cell */
  /* A tile is some whole cells of a row, or a part of one cell. */
  int64_t tile_cells, tile_width, tiles_in_cell, tiles_in_row;
  bool streams;
  /* For short rows. */
  int64_t batch;
  row_fold fold;
} grad_job;

/* Steps through the rows of x_grad, and knows which rows of out_grad read the current one. */
typedef struct {
  pad_row row;
  interior plain;
  readers depth, height;
} cursor;

INLINE void cursor_refresh(cursor *at, const pad_shape *shape, bool new_plane) {
  if (new_plane) {
    at->depth = readers_of(&shape->depth, shape->mode, at->row.d);
  }
  if (at->row.h >= at->plain.first && at->row.h < at->plain.end) {
    at->height.count = 1;
    at->height.at[0] = at->row.h + shape->height.lead;
  } else {
    at->height = readers_of(&shape->height, shape->mode, at->row.h);
  }
}

static cursor cursor_at(const pad_shape *shape, int64_t row) {
  cursor at = {.row = pad_row_at(row, shape->depth.in, shape->height.in),
               .plain = interior_of(&shape->height, shape->mode)};
  cursor_refresh(&at, shape, true);
  return at;
}

INLINE void cursor_next(cursor *at, const pad_shape *shape) {
  pad_row_next(&at->row, shape->depth.in, shape->height.in);
  cursor_refresh(at, shape, at->row.h == 0);
}

INLINE const char *cursor_plane(const cursor *at, const grad_job *job, int64_t j) {
  const pad_shape *shape = &job->shape;
  const int64_t plane = at->row.volume * shape->depth.out + reader_at(&at->depth, j);
  return job->out_grad + plane * shape->height.out * shape->width.out * shape->cell;
}

/* An item is a row if rows are short, and otherwise a tile. */
typedef struct {
  subrange range;
  cursor at;
  int64_t cell, number; /* where the next tile begins */
  sink out;
} grad_subrange;

static void start_subrange(const void *argument, void *state) {
  const grad_job *job = argument;
  grad_subrange *self = state;
  const int64_t row = self->range.next / job->tiles_in_row;
  self->at = cursor_at(&job->shape, row);
  self->cell = self->range.next % job->tiles_in_row / job->tiles_in_cell * job->tile_cells;
  self->number = self->range.next % job->tiles_in_cell * job->tile_width;
  sink_open(&self->out,
            job->x_grad + (row * job->shape.width.in + self->cell) * job->shape.cell +
                self->number * job->loops->size,
            job->streams);
}

static void list_edges(grad_job *job) {
  const pad_axis *width = &job->shape.width;
  row_fold *fold = &job->fold;
  fold->count = width->in * job->width;
  fold->first = width->lead * job->width;
  fold->terms_in_row = width->out * job->width;
  for (int64_t i = 0; i < width->out - width->in; i++) {
    const int64_t position = i < width->lead ? i : i + width->in;
    const int64_t source = pad_source(width, job->shape.mode, position);
    for (int64_t c = 0; c < job->width; c++) {
      fold->pairs[fold->pair_count++] =
          (sum_pair){source * job->width + c, position * job->width + c};
    }
  }
}

/* The part of a run that reads input positions [first, end), and its place in the run. Its length
 * may come out negative. */
INLINE pad_run clip(pad_run run, int64_t first, int64_t end, int64_t *out_skipped) {
  int64_t skip = 0;
  int64_t stop = run.source >= first && run.source < end ? run.length : 0;
  if (run.step) {
    skip = max64(0, run.step > 0 ? first - run.source : run.source - end + 1);
    stop = min64(run.length, run.step > 0 ? end - run.source : run.source - first + 1);
  }
  *out_skipped = skip;
  return (pad_run){stop - skip, run.source + skip * run.step, run.step};
}

/* A circular edge lies far from the stream of reads, and so will the same edge `step` bytes on. */
INLINE void prefetch_edge(const pad_shape *shape, const char *edge, int64_t step, int64_t bytes) {
  if (shape->mode == TENON_PAD_CIRCULAR && bytes <= PAD_TILE) {
    prefetch(edge, step, bytes);
  }
}

/* Adds one plane of out_grad to the sums of rows [first, end). */
static void add_plane(const grad_job *job, char *sums, const char *plane, int64_t first,
                      int64_t end) {
  const pad_shape *shape = &job->shape;
  const int64_t row_bytes = shape->width.out * shape->cell;
  for (int64_t position = 0, skipped = 0; position < shape->height.out;) {
    const pad_run whole = pad_run_at(&shape->height, shape->mode, position);
    const pad_run run = clip(whole, first, end, &skipped);
    if (run.length > 0) {
      job->loops->fold_rows(sums + (run.source - first) * job->fold.count * job->loops->sum_size,
                            plane + (position + skipped) * row_bytes, &job->fold, run.length,
                            run.step, false);
      prefetch_edge(shape, plane + position * row_bytes, shape->height.out * row_bytes,
                    whole.length * row_bytes);
    }
    position += whole.length;
  }
}

/* For short rows that no pad crops. A turn is a batch of rows of one plane. The store queue limits
 * it as it does pad_short_rows, and it also reads more than it writes, which is the slower half. */
static bool sum_short_rows(const void *argument, void *state, int64_t quota) {
  (void)quota;
  const grad_job *job = argument;
  const pad_shape *shape = &job->shape;
  const sum_loops *loops = job->loops;
  grad_subrange *self = state;
  cursor *at = &self->at;
  const int64_t first = at->row.h;
  const int64_t rows =
      min64(min64(shape->height.in - first, job->batch), self->range.end - self->range.next);
  const int64_t row_bytes = shape->width.out * shape->cell;
  const bool is_plain = first >= at->plain.first && first + rows <= at->plain.end;
  sum_stage stage;
  char *sums = sums_reserve(loops, &self->out, &stage);
  if (!is_plain || at->depth.count == 0) {
    fill_bytes(sums, (pattern){{0}}, rows * job->fold.count * loops->sum_size);
  }
  const int64_t own = min64(max64(first + shape->height.lead, 0), shape->height.out) * row_bytes;
  for (int64_t j = 0; j < at->depth.count; j++) {
    const char *plane = cursor_plane(at, job, j);
    if (is_plain) {
      loops->fold_rows(sums, plane + own, &job->fold, rows, 1, j == 0);
    } else {
      add_plane(job, sums, plane, first, first + rows);
    }
    prefetch(plane + own, 2 * READ_AHEAD, rows * row_bytes);
  }
  sums_commit(loops, &self->out, &stage, rows * job->fold.count);
  at->row.h += rows - 1;
  cursor_next(at, shape);
  self->range.next += rows;
  return subrange_goes_on(self->range.next < self->range.end, &self->out);
}

/* Cells [first, end) of a row, and `width` numbers of each. */
typedef struct {
  int64_t first, end, width;
} tile;

/* Adds one row of out_grad to a tile. `terms` points at the tile's first number in cell 0. */
static void add_row(const grad_job *job, char *sums, const char *terms, tile part) {
  const pad_shape *shape = &job->shape;
  for (int64_t position = 0, skipped = 0; position < shape->width.out;) {
    const pad_run whole = pad_run_at(&shape->width, shape->mode, position);
    const pad_run run = clip(whole, part.first, part.end, &skipped);
    if (run.length > 0) {
      char *to = sums + (run.source - part.first) * part.width * job->loops->sum_size;
      const char *from = terms + (position + skipped) * shape->cell;
      if (run.step > 0) {
        job->loops->add(to, from, run.length * part.width);
      } else {
        job->loops->add_cells(to, run.step * part.width, from, job->width, run.length, part.width);
      }
      prefetch_edge(shape, terms + position * shape->cell, shape->width.out * shape->cell,
                    whole.length * shape->cell);
    }
    position += whole.length;
  }
}

/* For any rows, a tile at each turn. With channels last, most of the time is spent waiting on the
 * interior's loads, and most of the rest on the edges' sums. */
static bool sum_tile(const void *argument, void *state, int64_t quota) {
  (void)quota;
  const grad_job *job = argument;
  const pad_shape *shape = &job->shape;
  const sum_loops *loops = job->loops;
  grad_subrange *self = state;
  cursor *at = &self->at;
  const interior plain = interior_of(&shape->width, shape->mode);
  const tile part = {self->cell, min64(self->cell + job->tile_cells, shape->width.in),
                     min64(job->tile_width, job->width - self->number)};
  const int64_t count = (part.end - part.first) * part.width;
  const bool is_plain = part.first >= plain.first && part.end <= plain.end;
  const int64_t middle =
      min64(max64(part.first + shape->width.lead, 0), shape->width.out) * shape->cell;
  sum_stage stage;
  char *sums = sums_reserve(loops, &self->out, &stage);
  if (!is_plain || at->depth.count == 0 || at->height.count == 0) {
    fill_bytes(sums, (pattern){{0}}, count * loops->sum_size);
  }
  for (int64_t j = 0; j < at->depth.count; j++) {
    for (int64_t k = 0; k < at->height.count; k++) {
      const char *terms = cursor_plane(at, job, j) +
                          reader_at(&at->height, k) * shape->width.out * shape->cell +
                          self->number * loops->size;
      if (is_plain) {
        (j + k == 0 ? loops->start : loops->add)(sums, terms + middle, count);
      } else {
        add_row(job, sums, terms, part);
      }
      prefetch(terms + middle, READ_AHEAD, count * loops->size);
    }
  }
  sums_commit(loops, &self->out, &stage, count);
  self->number += part.width;
  if (self->number == job->width) {
    self->number = 0;
    self->cell = part.end < shape->width.in ? part.end : 0;
    if (self->cell == 0) {
      cursor_next(at, shape);
    }
  }
  return subrange_goes_on(++self->range.next < self->range.end, &self->out);
}

static void sum_gradient(cpu_device *device, const pad_shape *shape, const tenon_view *x_grad,
                         const tenon_view *out_grad) {
  const sum_loops *loops = sums_for(x_grad->dtype);
  const int64_t traffic = bytes_of(x_grad) + bytes_of(out_grad);
  const int64_t rows = shape->volumes * shape->depth.in * shape->height.in;
  const pad_axis *width = &shape->width;
  grad_job job = {.shape = *shape,
                  .x_grad = data_of(x_grad),
                  .out_grad = data_of(out_grad),
                  .loops = loops,
                  .width = shape->cell / loops->size,
                  .tiles_in_cell = 1,
                  .tiles_in_row = 1,
                  .streams = should_stream(device, traffic)};
  if (width->in * job.width * loops->sum_size <= SINK_PIECE &&
      pad_middle_of(width).count == width->in &&
      (width->out - width->in) * job.width <= MOST_PAIRS) {
    static const subrange_kind short_rows = {sizeof(grad_subrange), 2, start_subrange,
                                             sum_short_rows, 2 * PAD_ROW_COST};
    list_edges(&job);
    job.batch = pad_batch(job.fold.count * loops->sum_size, job.streams);
    run_interleaved(device, traffic, rows, &short_rows, &job);
    return;
  }
  const int64_t room = PAD_TILE / loops->sum_size;
  job.tile_width = min64(job.width, room);
  job.tile_cells = room / job.tile_width;
  job.tiles_in_cell = divide_up(job.width, job.tile_width);
  job.tiles_in_row = divide_up(width->in, job.tile_cells) * job.tiles_in_cell;
  static const subrange_kind tiles = {sizeof(grad_subrange), 2, start_subrange, sum_tile};
  run_interleaved(device, traffic, rows * job.tiles_in_row, &tiles, &job);
}

KERNEL(pad3d_grad) {
  const tenon_view *x_grad = out[0].as.tensor;
  const tenon_view *out_grad = in[TENON_PAD3D_GRAD_OUT_GRAD].as.tensor;
  const int64_t *paddings = in[TENON_PAD3D_GRAD_PADDINGS].as.ints.items;
  const int64_t mode = in[TENON_PAD3D_GRAD_MODE].as.string.choice;
  const int64_t data_format = in[TENON_PAD3D_GRAD_DATA_FORMAT].as.string.choice;
  const pattern zero = {{0}};
  if (out_grad->count == 0) {
    fill_on_threads(ctx->plugin_state, data_of(x_grad), zero, bytes_of(x_grad));
  } else if (mode == TENON_PAD_CONSTANT) {
    /* Crops what was padded, and pads with zeros what was cropped. */
    const pad_shape shape = pad_shape_of(out_grad, paddings, -1, mode, data_format);
    pad_tensor(ctx->plugin_state, &shape, x_grad, out_grad, zero);
  } else {
    const pad_shape shape = pad_shape_of(x_grad, paddings, 1, mode, data_format);
    sum_gradient(ctx->plugin_state, &shape, x_grad, out_grad);
  }
  return TENON_OK;
}

KERNELS(pad_grad, {.op = "pad3d_grad", TENON_NUMBERS, pad3d_grad});
