/* Matrix products, for matmul, linear, convolution and attention. A product is planned once, and
 * cut into tiles of its result, each of which one thread works out. */
#ifndef TENON_CPU_PRODUCT_H
#define TENON_CPU_PRODUCT_H

#include "matrix.h"

#define product_plan PER_PATH(product_plan)
#define product_tile PER_PATH(product_tile)
#define product_work PER_PATH(product_work)

/* Writes part of one row of a matrix that exists nowhere, densely and in the dtype of `b`. */
typedef void row_maker(const void *source, const char *data, char *to, int64_t row, int64_t first,
                       int64_t count);

typedef enum {
  BY_PANELS,    /* b is packed into panels that stay in the second-level cache */
  BY_STREAMING, /* a has few rows, so b is read once, where it is */
  BY_DOTS       /* b has few columns, so vectors run along k */
} product_method;

enum { LEFT, RIGHT, RESULT, BIAS, OPERANDS };

/* RESULT [m, n] = LEFT [m, k] times RIGHT [k, n], plus BIAS [m, n] if that has data. */
typedef struct {
  int64_t m, n, k;
  matrix of[OPERANDS];
  row_maker *make_row; /* if set, it gives RIGHT, from `source` and the data of that */
  const void *source;

  /* The plan. */
  bool is_transposed; /* it works out the transpose, so that LEFT is the operand that is packed */
  product_method method;
  tenon_dtype as;
  int64_t tile_rows, tile_columns, tiles;
  int64_t depth;       /* how much of k is taken at once */
  int64_t panel_bytes; /* of a packed row */
} product;

enum { PRODUCT_SCRATCH = 768 << 10 };

/* Of one product, in the units of cpu_threads_run. */
int64_t product_work(const product *p);

/* For `threads` threads that share `batch` products, which differ only in their data. m and n are
 * at least 1. */
void product_plan(product *p, int64_t batch, int64_t threads);

/* `offsets` move the data of the operands, in bytes. */
void product_tile(const product *p, const int64_t *offsets, int64_t tile, char *scratch);

/* Plans a product and works all of it out on the calling thread. */
INLINE void product_run(product p, char *scratch) {
  product_plan(&p, 1, 1);
  for (int64_t tile = 0; tile < p.tiles; tile++) {
    product_tile(&p, (const int64_t[OPERANDS]){0}, tile, scratch);
  }
}

#endif
