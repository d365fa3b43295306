/* The geometry that pad3d and its gradient share. */
#ifndef TENON_CPU_PAD_H
#define TENON_CPU_PAD_H

#include "interleave.h"

#define pad_shape_of PER_PATH(pad_shape_of)
#define pad_tensor PER_PATH(pad_tensor)

typedef struct {
  int64_t in, out, lead;
} pad_axis;

/* Either layout, as [volumes, depth, height, width] cells. */
typedef struct {
  int64_t volumes;
  pad_axis depth, height, width;
  int64_t cell; /* in bytes */
  int64_t mode;
} pad_shape;

/* Neither tensor may be empty. `sign` is 1, or -1 to undo the paddings. */
pad_shape pad_shape_of(const tenon_view *from, const int64_t *paddings, int64_t sign, int64_t mode,
                       int64_t data_format);
void pad_tensor(cpu_device *device, const pad_shape *shape, const tenon_view *to,
                const tenon_view *from, pattern value);

/* The input position that an output position reads, or -1 for the constant. */
INLINE int64_t pad_source(const pad_axis *axis, int64_t mode, int64_t position) {
  const int64_t i = position - axis->lead;
  const int64_t n = axis->in;
  ASSUME(n > 0);
  if ((uint64_t)i < (uint64_t)n) {
    return i;
  }
  switch (mode) {
  case TENON_PAD_REFLECT: return i < 0 ? -i : 2 * (n - 1) - i;
  case TENON_PAD_REPLICATE: return i < 0 ? 0 : n - 1;
  case TENON_PAD_CIRCULAR: return i % n + (i % n < 0 ? n : 0);
  default: return -1;
  }
}

/* Output positions whose sources are `step` apart: 1, 0 or -1. */
typedef struct {
  int64_t length, source, step;
} pad_run;

INLINE pad_run pad_run_at(const pad_axis *axis, int64_t mode, int64_t position) {
  const int64_t i = position - axis->lead;
  const int64_t left = axis->out - position;
  const int64_t source = pad_source(axis, mode, position);
  if ((uint64_t)i < (uint64_t)axis->in || mode == TENON_PAD_CIRCULAR) {
    return (pad_run){min64(left, axis->in - source), source, 1};
  }
  return (pad_run){i < 0 ? min64(left, -i) : left, source, mode == TENON_PAD_REFLECT ? -1 : 0};
}

/* The output positions that read the input as it lies; all the others are edges. */
typedef struct {
  int64_t first, count, source;
} pad_middle;

INLINE pad_middle pad_middle_of(const pad_axis *axis) {
  const int64_t first = max64(axis->lead, 0);
  const int64_t count = min64(axis->out, axis->lead + axis->in) - first;
  return count > 0 ? (pad_middle){first, count, first - axis->lead} : (pad_middle){0, 0, 0};
}

enum { PAD_TILE = 1024, PAD_ROW_COST = 128 /* of finding a short row and its edges */ };

/* How many short rows are worked on together. Past the cache, a batch is also a subrange's turn. */
INLINE int64_t pad_batch(int64_t row_bytes, bool streams) {
  ASSUME(row_bytes > 0);
  return streams ? min64(divide_up(PAD_TILE, row_bytes), SINK_PIECE / row_bytes)
                 : SINK_PIECE / row_bytes;
}

/* A row of cells, in a tensor whose volumes are `depth` by `height` rows. */
typedef struct {
  int64_t volume, d, h;
} pad_row;

INLINE pad_row pad_row_at(int64_t row, int64_t depth, int64_t height) {
  return (pad_row){row / height / depth, row / height % depth, row % height};
}

INLINE void pad_row_next(pad_row *row, int64_t depth, int64_t height) {
  if (++row->h == height) {
    row->h = 0;
    if (++row->d == depth) {
      row->d = 0;
      row->volume++;
    }
  }
}

#endif
