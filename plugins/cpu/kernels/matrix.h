/* A matrix of any dtype and strides. */
#ifndef TENON_CPU_MATRIX_H
#define TENON_CPU_MATRIX_H

#include "strided.h"

#define copy_matrix PER_PATH(copy_matrix)

typedef struct {
  char *data;
  tenon_dtype dtype;
  int64_t row_step, column_step; /* in bytes */
} matrix;

INLINE matrix matrix_of(void *data, tenon_dtype dtype, int64_t row_stride, int64_t column_stride) {
  const int64_t size = (int64_t)tenon_dtype_size(dtype);
  return (matrix){data, dtype, row_stride * size, column_stride * size};
}

INLINE matrix transposed(matrix x) { return (matrix){x.data, x.dtype, x.column_step, x.row_step}; }

INLINE matrix matrix_from(matrix x, int64_t row, int64_t column) {
  x.data += row * x.row_step + column * x.column_step;
  return x;
}

INLINE bool has_dense_rows(matrix x) { return x.column_step == (int64_t)tenon_dtype_size(x.dtype); }

/* Copies, casts and transposes, on the calling thread. The two do not overlap. */
void copy_matrix(matrix to, matrix from, int64_t rows, int64_t columns);

#endif
