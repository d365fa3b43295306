/* pad3d, which writes its output in order, row by row. */
#include "pad.h"

enum { SHORT_ROW = 1024, MOST_EDGES = 32, LARGEST_MERGED_CELL = 16 << 10 };

pad_shape pad_shape_of(const tenon_view *from, const int64_t *paddings, int64_t sign, int64_t mode,
                       int64_t data_format) {
  const bool channels_last = data_format == TENON_NDHWC;
  const int64_t *extents = from->shape + (channels_last ? 1 : 2);
  pad_axis axes[3];
  for (int i = 0; i < 3; i++) {
    const int64_t *pads = paddings + 2 * (2 - i);
    axes[i] = (pad_axis){extents[i], extents[i] + sign * (pads[0] + pads[1]), sign * pads[0]};
  }
  pad_shape shape = {
      from->shape[0] * (channels_last ? 1 : from->shape[1]), axes[0], axes[1], axes[2],
      size_of(from) * (channels_last ? from->shape[4] : 1),  mode};
  /* An innermost axis with no padding is only a larger cell. */
  for (int i = 0; i < 2 && shape.width.lead == 0 && shape.width.in == shape.width.out &&
                  shape.cell * shape.width.in <= LARGEST_MERGED_CELL;
       i++) {
    shape.cell *= shape.width.in;
    shape.width = shape.height;
    shape.height = shape.depth;
    shape.depth = (pad_axis){1, 1, 0};
  }
  return shape;
}

typedef struct {
  pad_shape shape;
  char *to;
  const char *from;
  pattern value;
  bool streams;
  /* Short rows are many, so their edges come from a table. */
  pad_middle middle;
  int64_t batch; /* rows */
  struct {
    int64_t to, from;
  } edges[MOST_EDGES];
  _Alignas(LINE) char blank[SHORT_ROW]; /* a cell of the constant */
} pad_job;

/* An item is a row if rows are short, and otherwise a cell, so that threads can share a row. */
typedef struct {
  subrange range;
  pad_row row;
  int64_t position;
  pending_copy copy;
  sink out;
} pad_subrange;

/* NULL for a row of the constant. */
INLINE const char *source_row(const pad_shape *shape, const char *from, pad_row row) {
  const int64_t d = pad_source(&shape->depth, shape->mode, row.d);
  const int64_t h = pad_source(&shape->height, shape->mode, row.h);
  if (d < 0 || h < 0) {
    return NULL;
  }
  return from + ((row.volume * shape->depth.in + d) * shape->height.in + h) * shape->width.in *
                    shape->cell;
}

static void list_edges(pad_job *job) {
  const pad_shape *shape = &job->shape;
  for (int64_t i = 0; i < shape->width.out - job->middle.count; i++) {
    const int64_t position = i < job->middle.first ? i : i + job->middle.count;
    job->edges[i].to = position * shape->cell;
    job->edges[i].from = max64(pad_source(&shape->width, shape->mode, position), 0) * shape->cell;
  }
  for (int64_t i = 0; i < shape->cell; i += VECTOR_BYTES) {
    vec_store(job->blank + i, vec_of(job->value));
  }
}

static void start_short_rows(const void *argument, void *state) {
  const pad_job *job = argument;
  const pad_shape *shape = &job->shape;
  pad_subrange *self = state;
  self->row = pad_row_at(self->range.next, shape->depth.out, shape->height.out);
  sink_open(&self->out, job->to + self->range.next * shape->width.out * shape->cell, job->streams);
}

/* Pads `rows` rows whose sources are `step` bytes apart. */
INLINE void pad_rows_of(const pad_job *job, char *to, const char *from, int64_t step, int64_t rows,
                        int64_t cell) {
  const int64_t row_bytes = job->shape.width.out * cell;
  const pad_middle middle = job->middle;
  for (int64_t k = 0; k < rows; k++) {
    copy_bytes(to + k * row_bytes + middle.first * cell, from + k * step + middle.source * cell,
               middle.count * cell);
  }

  if (job->shape.mode == TENON_PAD_CONSTANT) {
    from = job->blank;
    step = 0;
  }
  for (int64_t i = 0, count = job->shape.width.out - middle.count; i < count; i++) {
    char *edge = to + job->edges[i].to;
    const char *source = from + job->edges[i].from;
    for (int64_t k = 0; k < rows; k++) {
      copy_bytes(edge + k * row_bytes, source + k * step, cell);
    }
  }
}

static void pad_rows(const pad_job *job, char *to, const char *from, int64_t step, int64_t rows) {
  switch (job->shape.cell) {
  case 1: pad_rows_of(job, to, from, step, rows, 1); break;
  case 2: pad_rows_of(job, to, from, step, rows, 2); break;
  case 4: pad_rows_of(job, to, from, step, rows, 4); break;
  case 8: pad_rows_of(job, to, from, step, rows, 8); break;
  default: pad_rows_of(job, to, from, step, rows, job->shape.cell); break;
  }
}

/* A turn is a batch of rows. Short rows are not aligned, so each byte is stored twice, in the sink
 * and then to memory. The store queue is the limit, whatever the batch or the number of subranges.
 */
static bool pad_short_rows(const void *argument, void *state, int64_t quota) {
  (void)quota;
  const pad_job *job = argument;
  const pad_shape *shape = &job->shape;
  pad_subrange *self = state;
  const int64_t row_bytes = shape->width.out * shape->cell;
  const char *from = source_row(shape, job->from, self->row);
  const pad_run run = pad_run_at(&shape->height, shape->mode, self->row.h);
  const int64_t rows = min64(min64(run.length, job->batch), self->range.end - self->range.next);
  char *to = sink_reserve(&self->out);
  if (from) {
    pad_rows(job, to, from, run.step * shape->width.in * shape->cell, rows);
    prefetch(from + job->middle.source * shape->cell, rows * shape->width.in * shape->cell,
             rows * row_bytes);
    if (shape->mode == TENON_PAD_CIRCULAR && run.source > self->row.h) {
      /* These rows lie far from the stream of reads; the next plane's will too. */
      prefetch(from, shape->height.in * shape->width.in * shape->cell, rows * row_bytes);
    }
  } else {
    fill_bytes(to, job->value, rows * row_bytes);
  }
  sink_commit(&self->out, rows * row_bytes);
  self->row.h += rows - 1;
  pad_row_next(&self->row, shape->depth.out, shape->height.out);
  self->range.next += rows;
  return subrange_goes_on(self->range.next < self->range.end, &self->out);
}

/* For any run but one that goes forward through the input. */
static void write_run(sink *out, const pad_job *job, const char *row, pad_run run) {
  const int64_t cell = job->shape.cell;
  if (!row || run.source < 0) {
    sink_fill(out, job->value, run.length * cell);
  } else if (cell >= LINE) {
    for (int64_t i = 0; i < run.length; i++) {
      sink_copy(out, row + (run.source + i * run.step) * cell, cell);
    }
  } else {
    for (int64_t i = 0; i < run.length; i += SINK_PIECE / LINE) {
      const int64_t count = min64(SINK_PIECE / LINE, run.length - i);
      copy_cells(sink_reserve(out), cell, row + (run.source + i * run.step) * cell, run.step * cell,
                 count, cell);
      sink_commit(out, count * cell);
    }
  }
}

static void start_long_rows(const void *argument, void *state) {
  const pad_job *job = argument;
  const pad_shape *shape = &job->shape;
  pad_subrange *self = state;
  self->row = pad_row_at(self->range.next / shape->width.out, shape->depth.out, shape->height.out);
  self->position = self->range.next % shape->width.out;
  self->copy.left = 0;
  sink_open(&self->out, job->to + self->range.next * shape->cell, job->streams);
}

static void begin_run(const pad_job *job, pad_subrange *self) {
  const pad_shape *shape = &job->shape;
  const char *from = source_row(shape, job->from, self->row);
  pad_run run = pad_run_at(&shape->width, shape->mode, self->position);
  run.length = min64(from ? run.length : shape->width.out - self->position,
                     self->range.end - self->range.next);
  if (from && run.step == 1) {
    self->copy = (pending_copy){from + run.source * shape->cell, run.length * shape->cell};
  } else {
    write_run(&self->out, job, from, run);
  }
  if (from && run.length * shape->cell <= SINK_BATCH && shape->mode == TENON_PAD_CIRCULAR) {
    /* A circular edge lies far from the stream of reads; the next row's will too. */
    prefetch(from + run.source * shape->cell, shape->width.in * shape->cell,
             run.length * shape->cell);
  }
  self->range.next += run.length;
  self->position += run.length;
  if (self->position == shape->width.out) {
    self->position = 0;
    pad_row_next(&self->row, shape->depth.out, shape->height.out);
  }
}

static bool pad_long_rows(const void *argument, void *state, int64_t quota) {
  pad_subrange *self = state;
  while (quota > 0) {
    if (self->copy.left) {
      quota -= copy_some(&self->out, &self->copy, quota);
    } else if (self->range.next < self->range.end) {
      begin_run(argument, self);
    } else {
      return subrange_goes_on(false, &self->out);
    }
  }
  return true;
}

void pad_tensor(cpu_device *device, const pad_shape *shape, const tenon_view *to,
                const tenon_view *from, pattern value) {
  static const subrange_kind short_rows = {sizeof(pad_subrange), 2, start_short_rows,
                                           pad_short_rows, PAD_ROW_COST};
  static const subrange_kind long_rows = {sizeof(pad_subrange), MOST_SUBRANGES, start_long_rows,
                                          pad_long_rows};
  const int64_t traffic = bytes_of(to) + min64(bytes_of(from), bytes_of(to));
  const int64_t rows = shape->volumes * shape->depth.out * shape->height.out;
  pad_job job = {*shape,
                 data_of(to),
                 data_of(from),
                 value,
                 should_stream(device, traffic),
                 pad_middle_of(&shape->width)};
  if (shape->width.out * shape->cell <= SHORT_ROW &&
      shape->width.out - job.middle.count <= MOST_EDGES) {
    list_edges(&job);
    job.batch = pad_batch(shape->width.out * shape->cell, job.streams);
    run_interleaved(device, traffic, rows, &short_rows, &job);
  } else {
    run_interleaved(device, traffic, rows * shape->width.out, &long_rows, &job);
  }
}

KERNEL(pad3d) {
  const tenon_view *x = in[TENON_PAD3D_X].as.tensor;
  const tenon_view *padded = out[0].as.tensor;
  const pattern value = pattern_of(in[TENON_PAD3D_PAD_VALUE].as.scalar.as.bytes, size_of(x));
  if (x->count == 0) {
    fill_on_threads(ctx->plugin_state, data_of(padded), value, bytes_of(padded));
    return TENON_OK;
  }
  const pad_shape shape = pad_shape_of(x, in[TENON_PAD3D_PADDINGS].as.ints.items, 1,
                                       in[TENON_PAD3D_MODE].as.string.choice,
                                       in[TENON_PAD3D_DATA_FORMAT].as.string.choice);
  pad_tensor(ctx->plugin_state, &shape, padded, x, value);
  return TENON_OK;
}

KERNELS(pad, {.op = "pad3d", MOVED_DTYPES, pad3d});
