#include "matrix.h"

#include <stdlib.h>

typedef uint32_t four_words __attribute__((vector_size(16), aligned(1)));

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (four_words){__VA_ARGS__})
#endif

INLINE void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step) {
  const four_words a = *(const four_words *)from, b = *(const four_words *)(from + from_step);
  const four_words c = *(const four_words *)(from + 2 * from_step);
  const four_words d = *(const four_words *)(from + 3 * from_step);
  const four_words ab_low = SHUFFLE(a, b, 0, 4, 1, 5), ab_high = SHUFFLE(a, b, 2, 6, 3, 7);
  const four_words cd_low = SHUFFLE(c, d, 0, 4, 1, 5), cd_high = SHUFFLE(c, d, 2, 6, 3, 7);
  *(four_words *)to = SHUFFLE(ab_low, cd_low, 0, 1, 4, 5);
  *(four_words *)(to + to_step) = SHUFFLE(ab_low, cd_low, 2, 3, 6, 7);
  *(four_words *)(to + 2 * to_step) = SHUFFLE(ab_high, cd_high, 0, 1, 4, 5);
  *(four_words *)(to + 3 * to_step) = SHUFFLE(ab_high, cd_high, 2, 3, 6, 7);
}

/* From dense columns to dense rows, in strips that fill one line of each row. */
static void transpose_words(matrix to, matrix from, int64_t rows, int64_t columns) {
  for (int64_t strip = 0; strip < columns; strip += LINE / 4) {
    for (int64_t row = 0; row < rows; row += 4) {
      /* The lines of later strips, which lie too far apart for the hardware to prefetch. */
      for (int64_t i = 0; i < 4; i++) {
        prefetch(to.data + 4 * strip, (row + i) * to.row_step + 2 * LINE, LINE);
        prefetch(from.data + 4 * (row & -16), (strip + 16 + row % 16 + i) * from.column_step, LINE);
      }
      for (int64_t column = strip; column < min64(columns, strip + LINE / 4); column += 4) {
        transpose_square(to.data + row * to.row_step + 4 * column, to.row_step,
                         from.data + column * from.column_step + 4 * row, from.column_step);
      }
    }
  }
}

static void copy_rows(matrix to, matrix from, int64_t rows, int64_t columns) {
  const int64_t size = (int64_t)tenon_dtype_size(to.dtype);
  for (int64_t row = 0; columns && row < rows; row++) {
    copy_run(to.data + row * to.row_step, to.column_step, from.data + row * from.row_step,
             from.column_step, columns, size);
  }
}

static void cast_rows(matrix to, matrix from, int64_t rows, int64_t columns) {
  strided to_row, from_row;
  strided_line(&to_row, to.dtype, columns, 1);
  strided_line(&from_row, from.dtype, columns, 1);
  to_row.steps[0] = to.column_step;
  from_row.steps[0] = from.column_step;
  block buffer;
  for (int64_t row = 0; row < rows; row++) {
    for (int64_t first = 0; first < columns; first += BLOCK) {
      const int64_t count = min64(BLOCK, columns - first);
      write_block(&to_row, to.data + row * to.row_step, first, count, from.dtype,
                  read_block(&from_row, from.data + row * from.row_step, first, count, from.dtype,
                             &buffer));
    }
  }
}

void copy_matrix(matrix to, matrix from, int64_t rows, int64_t columns) {
  if (columns == 1 || (rows > 1 && llabs(to.row_step) < llabs(to.column_step))) {
    const int64_t before = rows;
    to = transposed(to);
    from = transposed(from);
    rows = columns;
    columns = before;
  }
  if (to.dtype != from.dtype) {
    cast_rows(to, from, rows, columns);
  } else if (tenon_dtype_size(to.dtype) == 4 && to.column_step == 4 && from.row_step == 4 &&
             from.column_step && rows >= 4 && columns >= 4) {
    transpose_words(to, from, rows & -4, columns & -4);
    if (rows % 4) {
      copy_rows(matrix_from(to, rows & -4, 0), matrix_from(from, rows & -4, 0), rows % 4, columns);
    }
    if (columns % 4) {
      copy_rows(transposed(matrix_from(to, 0, columns & -4)),
                transposed(matrix_from(from, 0, columns & -4)), columns % 4, rows & -4);
    }
  } else {
    copy_rows(to, from, rows, columns);
  }
}
