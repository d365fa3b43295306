/* Three launches for each tile of queries: their scores, the scores' weights in place, and those
 * times the values. The scores are never rounded to 16 bits. */
#include <tenon/views.h>

#include "lines.h"
#include "ops.h"
#include "product.h"

enum { TILE_SCORES = 1 << 21 };
enum { BATCH, HEADS, ROWS, COLUMNS };

static int64_t extent_of(const tenon_view *view, int axis) {
  const int own = axis - (4 - view->rank);
  return own < 0 ? 1 : view->shape[own];
}

static int64_t stride_of(const tenon_view *view, int axis) {
  return view && view->count > 0 ? tenon_stride_along(view, 4, axis) : 0;
}

static matrix_layout matrix_of(const tenon_view *view) {
  return (matrix_layout){stride_of(view, ROWS), stride_of(view, COLUMNS)};
}

/* The batch, the key heads, and the query heads that share one of those. Operand 2 is `keyed` if it
 * has only the key heads. */
static walk_plan heads_of(const tenon_view *const views[3], int64_t key_heads, bool keyed) {
  const int64_t share = extent_of(views[0], HEADS) / key_heads;
  walk_plan walk = {.rank = 3, .axes = {{extent_of(views[0], BATCH)}, {key_heads}, {share}}};
  for (int k = 0; k < 3; k++) {
    const bool is_shared = keyed && k == 2;
    walk.axes[0].strides[k] = stride_of(views[k], BATCH);
    walk.axes[1].strides[k] = stride_of(views[k], HEADS) * (is_shared ? 1 : share);
    walk.axes[2].strides[k] = is_shared ? 0 : stride_of(views[k], HEADS);
  }
  return walk;
}

/* Only its memory moves on; its shape stays. */
static tenon_view from_row(const tenon_view *view, int64_t row) {
  tenon_view rest = *view;
  rest.memory.offset += row * stride_of(view, ROWS) * (int64_t)tenon_dtype_size(view->dtype);
  return rest;
}

static tenon_status multiply(tenon_context *ctx, tenon_view to, tenon_view x, const tenon_view *y,
                             bool transpose_y, int64_t rows) {
  const tenon_view *const views[] = {&to, &x, y, NULL};
  const matrix_layout of_y = matrix_of(y);
  const product_params params = {.walk = heads_of(views, extent_of(y, HEADS), true),
                                 .m = rows,
                                 .n = extent_of(&to, COLUMNS),
                                 .k = extent_of(&x, COLUMNS),
                                 .out = matrix_of(&to),
                                 .x = matrix_of(&x),
                                 .y = transpose_y ? (matrix_layout){of_y.column, of_y.row} : of_y};
  return opencl_multiply(ctx, params, views);
}

static tenon_status weigh(tenon_context *ctx, const tenon_arg *in, const tenon_view *scores,
                          int64_t first, int64_t rows) {
  const tenon_view *mask = opencl_optional(&in[TENON_ATTENTION_MASK]);
  const int64_t causal = in[TENON_ATTENTION_CAUSAL].as.integer, keys = extent_of(scores, COLUMNS);
  opencl_lines job = {
      .params = {.walk = heads_of((const tenon_view *[]){scores, scores, mask}, 1, false),
                 .axis = {keys, {1, 1, stride_of(mask, COLUMNS), causal}},
                 .out_dtype = scores->dtype,
                 .dtype = scores->dtype,
                 .number =
                     opencl_real(scores->dtype, in[TENON_ATTENTION_SCALE].as.scalar.as.float64),
                 .mask_dtype = mask ? mask->dtype : 0,
                 .first_query = first},
      .buffers = {scores->memory, scores->memory,
                  mask ? from_row(mask, first).memory : (tenon_memory){0}}};
  job.params.walk.axes[job.params.walk.rank++] =
      (walk_axis){rows, {keys, keys, stride_of(mask, ROWS), -causal}};
  return opencl_run_rows(ctx, &job, ROW_ATTENTION);
}

KERNEL(attention) {
  const tenon_view *to = out->as.tensor, *query = in[TENON_ATTENTION_QUERY].as.tensor;
  const tenon_view *key = in[TENON_ATTENTION_KEY].as.tensor;
  const int64_t queries = extent_of(query, ROWS), keys = extent_of(key, ROWS);
  if (keys == 0) {
    return opencl_fill_view(ctx, to, &(tenon_scalar){.dtype = to->dtype});
  }
  /* A tile may always be as large as the keys would be if each head had its own. */
  int64_t shape[] = {extent_of(query, BATCH), extent_of(query, HEADS), 0, keys};
  const int64_t per_query = shape[BATCH] * shape[HEADS] * keys;
  const int64_t most_rows = most(most(TILE_SCORES / per_query, extent_of(key, COLUMNS)), 1);
  const int64_t tile = shape[ROWS] = pieces(queries, pieces(queries, most_rows));
  const tenon_view like = {.rank = 4, .shape = shape, .count = per_query * tile};
  int64_t strides[TENON_MAX_RANK];
  tenon_view scores;
  TRY(opencl_scratch_like(ctx, &like, opencl_unrounded_dtype(to->dtype), strides, &scores));
  for (int64_t first = 0; first < queries; first += tile) {
    const int64_t rows = least(tile, queries - first);
    TRY(multiply(ctx, scores, from_row(query, first), key, true, rows));
    TRY(weigh(ctx, in, &scores, first, rows));
    TRY(multiply(ctx, from_row(to, first), scores, in[TENON_ATTENTION_VALUE].as.tensor, false,
                 rows));
  }
  return TENON_OK;
}

KERNELS(attention, {.flags = COMPUTES, "attention", TENON_FLOATS, attention, VIEWS});
