#include "strided.h"

void strided_add_axis(strided *axes, int64_t extent, int64_t stride) {
  if (extent == 1) {
    return;
  }
  /* The strides of an empty view, and the product of its other extents, may be anything. */
  if (!extent || !axes->count || __builtin_mul_overflow(axes->count, extent, &axes->count)) {
    strided_start(axes, axes->dtype);
    axes->count = axes->shape[0] = 0;
    return;
  }
  const int64_t step = (int64_t)((uint64_t)stride * (uint64_t)axes->size);
  if (last_extent(axes) == 1 || (uint64_t)last_step(axes) == (uint64_t)extent * (uint64_t)step) {
    axes->shape[axes->rank - 1] *= extent;
  } else {
    axes->shape[axes->rank++] = extent;
  }
  axes->steps[axes->rank - 1] = step;
}

void strided_axes(strided *axes, const tenon_view *view, uint32_t mask) {
  strided_start(axes, view->dtype);
  for (int32_t axis = 0; axis < view->rank; axis++) {
    if (mask >> axis & 1) {
      strided_add_axis(axes, view->shape[axis], view->strides[axis]);
    }
  }
}

void copy_run(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
              int64_t size) {
  if (to_step == size && from_step == size) {
    copy_bytes(to, from, count * size);
  } else if (to_step == size && !from_step) {
    fill_bytes(to, pattern_of(from, size), count * size);
  } else {
    copy_cells(to, to_step, from, from_step, count, size);
  }
}

static void transfer(const strided *axes, char *data, int64_t first, int64_t count, char *run,
                     bool gathers) {
  const int32_t last = axes->rank - 1;
  const int64_t size = axes->size;
  int64_t place[TENON_MAX_RANK];
  int64_t offset = 0;
  for (int32_t axis = last; axis > 0; first /= axes->shape[axis--]) {
    place[axis] = first % axes->shape[axis];
    offset += place[axis] * axes->steps[axis];
  }
  place[0] = first;
  offset += first * axes->steps[0];
  while (count > 0) {
    const int64_t length = min64(count, axes->shape[last] - place[last]);
    if (gathers) {
      copy_run(run, size, data + offset, axes->steps[last], length, size);
    } else {
      copy_run(data + offset, axes->steps[last], run, size, length, size);
    }
    run += length * size;
    count -= length;
    place[last] += length;
    offset += length * axes->steps[last];
    for (int32_t axis = last; axis > 0 && place[axis] == axes->shape[axis]; axis--) {
      offset += axes->steps[axis - 1] - place[axis] * axes->steps[axis];
      place[axis] = 0;
      place[axis - 1]++;
    }
  }
}

void gather(void *to, const strided *axes, const char *data, int64_t first, int64_t count) {
  transfer(axes, (char *)data, first, count, to, true);
}

void scatter(const strided *axes, char *data, int64_t first, int64_t count, const void *from) {
  transfer(axes, data, first, count, (char *)from, false);
}

static const void *read_stored(const strided *axes, const char *data, int64_t first, int64_t count,
                               char *buffer) {
  const char *in_place = block_in_place(axes, data, first, count, axes->dtype);
  if (in_place) {
    return in_place;
  }
  if (count % GROUP) {
    fill_bytes(buffer + (count & -GROUP) * axes->size, (pattern){{0}}, GROUP * axes->size);
  }
  gather(buffer, axes, data, first, count);
  return buffer;
}

const void *read_block(const strided *axes, const char *data, int64_t first, int64_t count,
                       tenon_dtype dtype, void *buffer) {
  if (dtype == axes->dtype) {
    return read_stored(axes, data, first, count, buffer);
  }
  block stored;
  convert(buffer, dtype, read_stored(axes, data, first, count, stored.bytes), axes->dtype, count);
  return buffer;
}

void write_block(const strided *axes, char *data, int64_t first, int64_t count, tenon_dtype dtype,
                 const void *from) {
  block stored;
  if (dtype != axes->dtype) {
    char *to = block_in_place(axes, data, first, count, axes->dtype);
    convert(to ? to : stored.bytes, axes->dtype, from, dtype, count);
    if (to) {
      return;
    }
    from = stored.bytes;
  }
  scatter(axes, data, first, count, from);
}
