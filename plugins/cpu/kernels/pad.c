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
} pad_job;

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

/* Short rows are many, so their edges come from a table. An item is a row. */
INLINE void pad_short_rows_of(const pad_job *job, int64_t begin, int64_t end, int64_t cell) {
  const pad_shape shape = job->shape;
  const pad_middle middle = pad_middle_of(&shape.width);
  const int64_t row_bytes = shape.width.out * cell;
  const int64_t edge_count = shape.width.out - middle.count;
  const bool constant = shape.mode == TENON_PAD_CONSTANT;
  struct {
    int64_t to, from;
  } edges[MOST_EDGES];
  for (int64_t i = 0; i < edge_count; i++) {
    const int64_t position = i < middle.first ? i : i + middle.count;
    edges[i].to = position * cell;
    edges[i].from = constant ? 0 : pad_source(&shape.width, shape.mode, position) * cell;
  }
  /* One cell of the constant, of any size that a short row can hold. */
  _Alignas(LINE) char blank[SHORT_ROW];
  for (int64_t i = 0; i < cell; i += VECTOR_BYTES) {
    vec_store(blank + i, vec_of(job->value));
  }

  sink out;
  sink_open(&out, job->to + begin * row_bytes, job->streams);
  pad_row row = pad_row_at(begin, shape.depth.out, shape.height.out);
  for (int64_t item = begin; item < end; item++) {
    char *to = sink_reserve(&out);
    const char *from = source_row(&shape, job->from, row);
    if (from) {
      prefetch(from + middle.source * cell, 2048, middle.count * cell);
      copy_bytes(to + middle.first * cell, from + middle.source * cell, middle.count * cell);
      from = constant ? blank : from;
      for (int64_t i = 0; i < edge_count; i++) {
        memcpy(to + edges[i].to, from + edges[i].from, (size_t)cell);
      }
    } else {
      fill_bytes(to, job->value, row_bytes);
    }
    sink_commit(&out, row_bytes);
    pad_row_next(&row, shape.depth.out, shape.height.out);
  }
  sink_close(&out);
}

static void pad_short_rows(const void *argument, int64_t begin, int64_t end) {
  const pad_job *job = argument;
  switch (job->shape.cell) {
  case 1: pad_short_rows_of(job, begin, end, 1); break;
  case 2: pad_short_rows_of(job, begin, end, 2); break;
  case 4: pad_short_rows_of(job, begin, end, 4); break;
  case 8: pad_short_rows_of(job, begin, end, 8); break;
  default: pad_short_rows_of(job, begin, end, job->shape.cell); break;
  }
}

static void write_run(sink *out, const pad_job *job, const char *row, pad_run run) {
  const int64_t cell = job->shape.cell;
  if (!row || run.source < 0) {
    sink_fill(out, job->value, run.length * cell);
  } else if (run.step == 1) {
    sink_copy(out, row + run.source * cell, run.length * cell);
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

/* An item is a cell, so threads can share one long row. */
static void pad_long_rows(const void *argument, int64_t begin, int64_t end) {
  const pad_job *job = argument;
  const pad_shape *shape = &job->shape;
  pad_row row = pad_row_at(begin / shape->width.out, shape->depth.out, shape->height.out);
  int64_t position = begin % shape->width.out;
  sink out;
  sink_open(&out, job->to + begin * shape->cell, job->streams);
  while (begin < end) {
    const char *from = source_row(shape, job->from, row);
    while (position < shape->width.out && begin < end) {
      pad_run run = pad_run_at(&shape->width, shape->mode, position);
      run.length = min64(from ? run.length : shape->width.out - position, end - begin);
      write_run(&out, job, from, run);
      position += run.length;
      begin += run.length;
    }
    position = 0;
    pad_row_next(&row, shape->depth.out, shape->height.out);
  }
  sink_close(&out);
}

void pad_tensor(cpu_device *device, const pad_shape *shape, const tenon_view *to,
                const tenon_view *from, pattern value) {
  const int64_t traffic = bytes_of(to) + min64(bytes_of(from), bytes_of(to));
  const pad_job job = {*shape, data_of(to), data_of(from), value, should_stream(device, traffic)};
  const int64_t rows = shape->volumes * shape->depth.out * shape->height.out;
  if (shape->width.out * shape->cell <= SHORT_ROW &&
      shape->width.out - pad_middle_of(&shape->width).count <= MOST_EDGES) {
    cpu_threads_run(&device->threads, traffic, rows, pad_short_rows, &job);
  } else {
    cpu_threads_run(&device->threads, traffic, rows * shape->width.out, pad_long_rows, &job);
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
