/* pad3d_grad, as a gather: each row of x_grad is summed from the rows that read it and is written
 * once. There is no pass that zeroes, and the order of each sum is the same on any thread. */
#include "pad.h"
#include "sums.h"

enum { MOST_PAIRS = 48, TILE_BYTES = 1024 };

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

static interior interior_of(const pad_axis *axis) {
  const int64_t trail = axis->out - axis->in - axis->lead;
  const int64_t margin = 1 + max64(max64(axis->lead, -axis->lead), max64(trail, -trail));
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
} grad_job;

/* Steps through the rows of x_grad, and knows which rows of out_grad read the current one. */
typedef struct {
  pad_row row;
  interior plain;
  readers depth, height;
} cursor;

INLINE void cursor_settle(cursor *at, const pad_shape *shape, bool new_plane) {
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
               .plain = interior_of(&shape->height)};
  cursor_settle(&at, shape, true);
  return at;
}

INLINE void cursor_next(cursor *at, const pad_shape *shape) {
  pad_row_next(&at->row, shape->depth.in, shape->height.in);
  cursor_settle(at, shape, at->row.h == 0);
}

INLINE const char *cursor_terms(const cursor *at, const grad_job *job, int64_t j, int64_t k) {
  const pad_shape *shape = &job->shape;
  const int64_t plane = at->row.volume * shape->depth.out + reader_at(&at->depth, j);
  return job->out_grad +
         (plane * shape->height.out + reader_at(&at->height, k)) * shape->width.out * shape->cell;
}

/* For short rows that no pad crops. Their edges come from a table. An item is a row. */
static void sum_short_rows(const void *argument, int64_t begin, int64_t end) {
  const grad_job *job = argument;
  const pad_shape *shape = &job->shape;
  const sum_loops *loops = job->loops;
  const int64_t count = shape->width.in * job->width;
  const int64_t middle = shape->width.lead * shape->cell;
  sum_pair pairs[MOST_PAIRS];
  int64_t pair_count = 0;
  for (int64_t i = 0; i < shape->width.out - shape->width.in; i++) {
    const int64_t position = i < shape->width.lead ? i : i + shape->width.in;
    const int64_t source = pad_source(&shape->width, shape->mode, position);
    for (int64_t c = 0; c < job->width; c++) {
      pairs[pair_count++] = (sum_pair){source * job->width + c, position * job->width + c};
    }
  }

  sink out;
  sum_stage stage;
  sink_open(&out, job->x_grad + begin * count * loops->size, job->streams);
  cursor at = cursor_at(shape, begin);
  for (int64_t item = begin; item < end; item++) {
    char *sums = sums_reserve(loops, &out, &stage);
    if (at.depth.count == 0 || at.height.count == 0) {
      memset(sums, 0, (size_t)(count * loops->sum_size));
    }
    for (int64_t j = 0; j < at.depth.count; j++) {
      for (int64_t k = 0; k < at.height.count; k++) {
        const char *terms = cursor_terms(&at, job, j, k);
        prefetch(terms, 2048, shape->width.out * shape->cell);
        (j + k == 0 ? loops->start : loops->add)(sums, terms + middle, count);
        loops->add_pairs(sums, terms, pairs, pair_count);
      }
    }
    sums_commit(loops, &out, &stage, count);
    cursor_next(&at, shape);
  }
  sink_close(&out);
}

/* Cells [first, end) of a row, and `width` numbers of each. */
typedef struct {
  int64_t first, end, width;
} tile;

/* Adds one row of out_grad to a tile. `terms` points at the tile's first number in cell 0. */
static void add_row(const grad_job *job, char *sums, const char *terms, tile part) {
  const pad_shape *shape = &job->shape;
  for (int64_t position = 0; position < shape->width.out;) {
    const pad_run run = pad_run_at(&shape->width, shape->mode, position);
    int64_t skip = 0;
    int64_t stop = run.source >= part.first && run.source < part.end ? run.length : 0;
    if (run.step) {
      skip = max64(0, run.step > 0 ? part.first - run.source : run.source - part.end + 1);
      stop = min64(run.length, run.step > 0 ? part.end - run.source : run.source - part.first + 1);
    }
    if (skip < stop) {
      const int64_t cell = run.source + skip * run.step - part.first;
      char *to = sums + cell * part.width * job->loops->sum_size;
      const char *from = terms + (position + skip) * shape->cell;
      if (run.step > 0) {
        job->loops->add(to, from, (stop - skip) * part.width);
      } else {
        job->loops->add_cells(to, run.step * part.width, from, job->width, stop - skip, part.width);
      }
    }
    position += run.length;
  }
}

/* For any rows. An item is a tile. */
static void sum_tiles(const void *argument, int64_t begin, int64_t end) {
  const grad_job *job = argument;
  const pad_shape *shape = &job->shape;
  const sum_loops *loops = job->loops;
  const interior plain = interior_of(&shape->width);
  const int64_t row = begin / job->tiles_in_row;
  int64_t first = begin % job->tiles_in_row / job->tiles_in_cell * job->tile_cells;
  int64_t number = begin % job->tiles_in_cell * job->tile_width;
  sink out;
  sum_stage stage;
  sink_open(&out,
            job->x_grad + (row * shape->width.in + first) * shape->cell + number * loops->size,
            job->streams);
  cursor at = cursor_at(shape, row);
  for (int64_t item = begin; item < end; item++) {
    const tile part = {first, min64(first + job->tile_cells, shape->width.in),
                       min64(job->tile_width, job->width - number)};
    const int64_t count = (part.end - part.first) * part.width;
    const bool is_plain = part.first >= plain.first && part.end <= plain.end;
    const int64_t middle = is_plain ? (first + shape->width.lead) * shape->cell : 0;
    char *sums = sums_reserve(loops, &out, &stage);
    if (!is_plain || at.depth.count == 0 || at.height.count == 0) {
      fill_bytes(sums, (pattern){{0}}, count * loops->sum_size);
    }
    for (int64_t j = 0; j < at.depth.count; j++) {
      for (int64_t k = 0; k < at.height.count; k++) {
        const char *terms = cursor_terms(&at, job, j, k) + number * loops->size;
        if (is_plain) {
          (j + k == 0 ? loops->start : loops->add)(sums, terms + middle, count);
        } else {
          add_row(job, sums, terms, part);
        }
      }
    }
    sums_commit(loops, &out, &stage, count);
    number += part.width;
    if (number == job->width) {
      number = 0;
      first = part.end < shape->width.in ? part.end : 0;
      if (first == 0) {
        cursor_next(&at, shape);
      }
    }
  }
  sink_close(&out);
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
                  .streams = should_stream(device, traffic)};
  if (width->in * job.width * loops->sum_size <= SINK_PIECE &&
      pad_middle_of(width).count == width->in &&
      (width->out - width->in) * job.width <= MOST_PAIRS) {
    cpu_threads_run(&device->threads, traffic, rows, sum_short_rows, &job);
    return;
  }
  const int64_t room = TILE_BYTES / loops->sum_size;
  job.tile_width = min64(job.width, room);
  job.tile_cells = room / job.tile_width;
  job.tiles_in_cell = divide_up(job.width, job.tile_width);
  job.tiles_in_row = divide_up(width->in, job.tile_cells) * job.tiles_in_cell;
  cpu_threads_run(&device->threads, traffic, rows * job.tiles_in_row, sum_tiles, &job);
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
