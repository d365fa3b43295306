/* A view as lines that run along some of its axes. */
#ifndef TENON_CPU_LINES_H
#define TENON_CPU_LINES_H

#include "strided.h"

#define lines_of PER_PATH(lines_of)
#define read_run PER_PATH(read_run)
#define write_run PER_PATH(write_run)

typedef struct {
  char *data;
  strided starts, along;
} lines;

void lines_of(lines *found, const tenon_view *view, uint32_t axes);

INLINE char *line_at(const lines *view, int64_t line) {
  return view->data + offset_of(&view->starts, line);
}

/* Gives all the elements, dense and in another dtype: in place, or in a buffer of whole groups. */
const void *read_run(const strided *axes, const char *data, tenon_dtype dtype, void *buffer);

/* Where to make a run that write_run is to store. */
INLINE void *room_for_run(const strided *axes, char *data, tenon_dtype dtype, void *buffer) {
  return is_ready(axes, dtype) ? data : buffer;
}

/* `from` is `data` itself, or a buffer of whole groups. */
void write_run(const strided *axes, char *data, tenon_dtype dtype, const void *from);

#endif
