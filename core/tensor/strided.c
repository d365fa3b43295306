#include "tensor/strided.h"

/* An axis with its steps in bytes. */
typedef struct axis {
  int64_t extent;
  int64_t to;
  int64_t from;
} axis;

/* A transpose goes in strips this wide, so that the lines that it gathers from stay in cache. */
enum { STRIP = 64 };

static inline void copy_elements(char *to, const char *from, axis line, size_t size) {
  for (int64_t i = 0; i < line.extent; i++) {
    memcpy(to + i * line.to, from + i * line.from, size);
  }
}

static void copy_line(char *to, const char *from, axis line, size_t size) {
  if (line.to == (int64_t)size && line.from == (int64_t)size) {
    memcpy(to, from, (size_t)line.extent * size);
    return;
  }
  switch (size) {
  case 1: copy_elements(to, from, line, 1); break;
  case 2: copy_elements(to, from, line, 2); break;
  case 4: copy_elements(to, from, line, 4); break;
  case 8: copy_elements(to, from, line, 8); break;
  default: copy_elements(to, from, line, size);
  }
}

static void copy_plane(char *to, const char *from, axis rows, axis line, size_t size) {
  const bool transposed = llabs(rows.from) < llabs(line.from) || llabs(rows.to) < llabs(line.to);
  const int64_t width = transposed ? STRIP : line.extent;
  for (int64_t first = 0; first < line.extent; first += width) {
    const axis part = {line.extent - first < width ? line.extent - first : width, line.to,
                       line.from};
    for (int64_t row = 0; row < rows.extent; row++) {
      copy_line(to + row * rows.to + first * line.to, from + row * rows.from + first * line.from,
                part, size);
    }
  }
}

/* Lists the axes from the innermost, joining those that run on from each other on both sides. */
static int list_axes(const tenon_view *layout, const int64_t *to_strides,
                     const int64_t *from_strides, axis *axes) {
  const int64_t size = (int64_t)tenon_dtype_size(layout->dtype);
  int count = 0;
  int64_t packed = 1;
  for (int32_t i = layout->rank - 1; i >= 0; packed *= layout->shape[i--]) {
    if (layout->shape[i] == 1) {
      continue;
    }
    const axis next = {layout->shape[i], (to_strides ? to_strides[i] : packed) * size,
                       (from_strides ? from_strides[i] : packed) * size};
    axis *last = count ? &axes[count - 1] : NULL;
    if (last && next.to == last->to * last->extent && next.from == last->from * last->extent) {
      last->extent *= next.extent;
    } else {
      axes[count++] = next;
    }
  }
  while (count < 2) {
    axes[count++] = (axis){1, INT64_MAX, INT64_MAX};
  }
  return count;
}

void tn_copy_strided(const tenon_view *layout, void *to, const int64_t *to_strides,
                     const void *from, const int64_t *from_strides) {
  axis axes[TENON_MAX_RANK];
  const int count = list_axes(layout, to_strides, from_strides, axes);
  /* Pair the innermost axis with the one along which the source is densest. */
  for (int i = 2; i < count; i++) {
    if (llabs(axes[i].from) < llabs(axes[1].from)) {
      const axis denser = axes[i];
      axes[i] = axes[1];
      axes[1] = denser;
    }
  }
  int64_t position[TENON_MAX_RANK] = {0};
  int64_t to_at = 0;
  int64_t from_at = 0;
  for (int i = 0; i < count;) {
    copy_plane((char *)to + to_at, (const char *)from + from_at, axes[1], axes[0],
               tenon_dtype_size(layout->dtype));
    for (i = 2; i < count && ++position[i] == axes[i].extent; i++) {
      position[i] = 0;
      to_at -= (axes[i].extent - 1) * axes[i].to;
      from_at -= (axes[i].extent - 1) * axes[i].from;
    }
    if (i < count) {
      to_at += axes[i].to;
      from_at += axes[i].from;
    }
  }
}
