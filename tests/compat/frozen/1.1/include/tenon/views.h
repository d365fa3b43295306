/* 1.1. Conveniences for kernels that take tensors with their strides. Offsets count elements.
 *
 * The structs here never pass between a plugin and its host, and grow with tenon_view. */
#ifndef TENON_VIEWS_H
#define TENON_VIEWS_H

#include "ops.h"

/* The view's stride along an axis of a shape of that rank, to which it broadcasts. */
static inline int64_t tenon_stride_along(const tenon_view *view, int32_t rank, int32_t axis) {
  const int32_t own = axis - (rank - view->rank);
  return own >= 0 && view->shape[own] != 1 ? view->strides[own] : 0;
}

/* Where the view has element `index`, in row-major order, of a shape to which it broadcasts. */
static inline int64_t tenon_offset_at(const tenon_view *view, int32_t rank, const int64_t *shape,
                                      int64_t index) {
  int64_t offset = 0;
  for (int32_t axis = rank - 1; axis >= 0; index /= shape[axis--]) {
    offset += index % shape[axis] * tenon_stride_along(view, rank, axis);
  }
  return offset;
}

/* One operand of a matrix product. */
typedef struct tenon_matrix {
  int64_t row_stride;
  int64_t column_stride;
  tenon_view batch; /* the axes before the matrix, for tenon_offset_at */
} tenon_matrix;

/* out [m, n] = x [m, k] times y [k, n], for each element of out.batch. */
typedef struct tenon_product {
  int64_t m, n, k;
  tenon_matrix x, y, out;
} tenon_product;

/* `has_rows`, `has_columns` and `transposed` are 0 or 1; a vector lacks one of the two axes. */
static inline tenon_matrix tenon_matrix_of(const tenon_view *view, int has_rows, int has_columns,
                                           int transposed) {
  tenon_matrix matrix = {0, 0, *view};
  matrix.batch.rank -= has_rows + has_columns;
  matrix.batch.count = tenon_view_span(view, 0, matrix.batch.rank);
  matrix.row_stride = has_rows ? view->strides[matrix.batch.rank + transposed] : 0;
  matrix.column_stride = has_columns ? view->strides[view->rank - 1 - transposed] : 0;
  return matrix;
}

/* The operands of matmul or linear, with their transposes and their vectors taken into account. */
static inline tenon_product tenon_product_of(const tenon_view *x, int64_t transpose_x,
                                             const tenon_view *y, int64_t transpose_y,
                                             const tenon_view *out) {
  const int has_m = x->rank > 1, has_n = y->rank > 1;
  const int flip_x = has_m && transpose_x, flip_y = has_n && transpose_y;
  const tenon_product product = {has_m ? x->shape[x->rank - 2 + flip_x] : 1,
                                 has_n ? y->shape[y->rank - 1 - flip_y] : 1,
                                 x->shape[x->rank - 1 - flip_x],
                                 tenon_matrix_of(x, has_m, 1, flip_x),
                                 tenon_matrix_of(y, 1, has_n, flip_y),
                                 tenon_matrix_of(out, has_m, has_n, 0)};
  return product;
}

#endif
