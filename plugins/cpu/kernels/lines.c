#include "lines.h"

void lines_of(lines *found, const tenon_view *view, uint32_t axes) {
  found->data = view->count ? data_of(view) : "";
  strided_axes(&found->starts, view, view->count ? ~axes : 0);
  strided_axes(&found->along, view, axes);
  if (!view->count) {
    found->starts.steps[0] = 0;
  }
}

const void *read_run(const strided *axes, const char *data, tenon_dtype dtype, void *buffer) {
  if (is_ready(axes, dtype)) {
    return data;
  }
  const int64_t size = (int64_t)tenon_dtype_size(dtype);
  for (int64_t first = 0; first < axes->count; first += BLOCK) {
    const int64_t count = min64(BLOCK, axes->count - first);
    char *to = (char *)buffer + first * size;
    const char *found = read_block(axes, data, first, count, dtype, to);
    if (found != to) {
      copy_bytes(to, found, count * size);
    }
  }
  return buffer;
}

void write_run(const strided *axes, char *data, tenon_dtype dtype, const void *from) {
  const int64_t size = (int64_t)tenon_dtype_size(dtype);
  for (int64_t first = 0; from != data && first < axes->count; first += BLOCK) {
    write_block(axes, data, first, min64(BLOCK, axes->count - first), dtype,
                (const char *)from + first * size);
  }
}
