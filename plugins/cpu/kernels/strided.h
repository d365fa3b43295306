/* Reads and writes some axes of a view, in row-major order, whatever their strides. */
#ifndef TENON_CPU_STRIDED_H
#define TENON_CPU_STRIDED_H

#include <tenon/views.h>

#include "convert.h"
#include "move.h"

#define strided_add_axis PER_PATH(strided_add_axis)
#define strided_axes PER_PATH(strided_axes)
#define copy_run PER_PATH(copy_run)
#define gather PER_PATH(gather)
#define scatter PER_PATH(scatter)
#define read_block PER_PATH(read_block)
#define write_block PER_PATH(write_block)

/* Ends a row of KERNELS. Such a row is not offered to a core of ABI 1.0. */
#define VIEWS .layout = TENON_LAYOUT_VIEWS

/* The axes, merged where their strides allow. There is always one. Steps are in bytes. */
typedef struct {
  tenon_dtype dtype;
  int32_t rank;
  int64_t size, count;
  int64_t shape[TENON_MAX_RANK], steps[TENON_MAX_RANK];
} strided;

INLINE void strided_start(strided *axes, tenon_dtype dtype) {
  axes->dtype = dtype;
  axes->rank = 1;
  axes->count = axes->shape[0] = 1;
  axes->size = axes->steps[0] = (int64_t)tenon_dtype_size(dtype);
}

/* Appends an axis, whose stride is in elements. */
void strided_add_axis(strided *axes, int64_t extent, int64_t stride);

INLINE void strided_line(strided *axes, tenon_dtype dtype, int64_t extent, int64_t stride) {
  strided_start(axes, dtype);
  strided_add_axis(axes, extent, stride);
}

/* Takes the axes whose bits are set in `mask`. */
#define ALL_AXES (~0U)
void strided_axes(strided *axes, const tenon_view *view, uint32_t mask);

INLINE int64_t last_extent(const strided *axes) { return axes->shape[axes->rank - 1]; }
INLINE int64_t last_step(const strided *axes) { return axes->steps[axes->rank - 1]; }
INLINE bool is_dense(const strided *axes) {
  return axes->rank == 1 && axes->steps[0] == axes->size;
}
INLINE bool is_ready(const strided *axes, tenon_dtype dtype) {
  return axes->dtype == dtype && is_dense(axes);
}

INLINE int64_t offset_of(const strided *axes, int64_t index) {
  int64_t offset = 0;
  for (int32_t axis = axes->rank - 1; axis > 0; index /= axes->shape[axis--]) {
    offset += index % axes->shape[axis] * axes->steps[axis];
  }
  return offset + index * axes->steps[0];
}

/* How many elements, from this one on, are a last_step apart. */
INLINE int64_t run_from(const strided *axes, int64_t index) {
  return last_extent(axes) - (axes->rank == 1 ? index : index % last_extent(axes));
}

/* As copy_cells, but quick for a dense run and for one element repeated. */
void copy_run(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
              int64_t size);

/* These two copy elements [first, first + count) between `data` and a dense run. */
void gather(void *to, const strided *axes, const char *data, int64_t first, int64_t count);
void scatter(const strided *axes, char *data, int64_t first, int64_t count, const void *from);

enum { BLOCK = 512 };
typedef struct {
  _Alignas(LINE) char bytes[BLOCK * 16];
} block;

/* Where those elements are, if they are already whole groups of that dtype, side by side. */
INLINE char *block_in_place(const strided *axes, const char *data, int64_t first, int64_t count,
                            tenon_dtype dtype) {
  const bool fits = axes->dtype == dtype && count % GROUP == 0 && last_step(axes) == axes->size &&
                    run_from(axes, first) >= count;
  return fits ? (char *)data + offset_of(axes, first) : NULL;
}

/* Gives 1 to BLOCK elements in another dtype, in place or in `buffer`. Zeros fill the last group.
 */
const void *read_block(const strided *axes, const char *data, int64_t first, int64_t count,
                       tenon_dtype dtype, void *buffer);
/* `from` holds whole groups of `dtype`, of which `count` elements are written. */
void write_block(const strided *axes, char *data, int64_t first, int64_t count, tenon_dtype dtype,
                 const void *from);

#endif
