/* Attention, for a tile of one head's queries at a time, so that the scores stay in the cache and
 * the extra memory is linear in the sequence. */
#include "product.h"
#include "scratch.h"
#include "softmax.h"

enum { MOST_QUERIES = 96, MOST_SCORES = 1 << 20 };

/* A matrix for each image of the batch and each head. */
typedef struct {
  matrix first;
  int64_t batch_step, head_step;
} matrices;

typedef struct {
  matrices query, key, value, mask, out;
  int64_t heads, group; /* query heads, and how many share a key head */
  int64_t queries, keys, width, value_width;
  int64_t tile, tiles; /* queries in a tile, and tiles in a head */
  double scale;
  bool is_causal;
  tenon_dtype as;
} attention_job;

/* An axis of one element counts as dense, unless it is the mask's, which broadcasts. */
static matrices matrices_of(const tenon_view *view, bool broadcasts) {
  int64_t strides[4];
  for (int32_t axis = 0; axis < 4; axis++) {
    strides[axis] = view->count ? tenon_stride_along(view, 4, axis) : 0;
  }
  strides[3] = !broadcasts && view->shape[view->rank - 1] == 1 ? 1 : strides[3];
  return (matrices){
      matrix_of(view->count ? data_of(view) : "", view->dtype, strides[2], strides[3]),
      strides[0] * size_of(view), strides[1] * size_of(view)};
}

static matrix matrix_at(const matrices *all, int64_t image, int64_t head, int64_t row) {
  matrix one = matrix_from(all->first, row, 0);
  one.data += image * all->batch_step + head * all->head_step;
  return one;
}

/* Scales a row of whole groups, and applies a block of the mask in the same type, if it has one. */
#define ADJUST(T)                                                                                  \
  static void adjust_##T(void *row, double scale, const void *mask, bool selects, int64_t count) { \
    typedef T real;                                                                                \
    real *scores = row;                                                                            \
    const real *terms = mask, factor = (real)scale;                                                \
    EACH_IN_GROUPS(count) { scores[AT] *= factor; }                                                \
    if (terms && selects) {                                                                        \
      EACH_IN_GROUPS(count) {                                                                      \
        const real score = scores[AT];                                                             \
        scores[AT] = terms[AT] != 0 ? score : (real)-INFINITY;                                     \
      }                                                                                            \
    } else if (terms) {                                                                            \
      EACH_IN_GROUPS(count) { scores[AT] += terms[AT]; }                                           \
    }                                                                                              \
  }

ADJUST(f32)
ADJUST(f64)

/* Turns one query's products into weights. Of the `keys`, it sees the first `seen`. */
static void weigh(const attention_job *job, char *row, matrix mask, int64_t seen, int64_t keys) {
  const int64_t size = (int64_t)tenon_dtype_size(job->as);
  strided mask_row;
  strided_line(&mask_row, mask.dtype, seen, 1);
  mask_row.steps[0] = mask.column_step;
  block buffer;
  for (int64_t first = 0; first < seen; first += BLOCK) {
    const int64_t count = min64(BLOCK, seen - first);
    const void *terms =
        mask.data ? read_block(&mask_row, mask.data, first, count, job->as, &buffer) : NULL;
    (job->as == TENON_FLOAT32 ? adjust_f32 : adjust_f64)(row + first * size, job->scale, terms,
                                                         mask.dtype == TENON_BOOL, count);
  }
  memset(row + seen * size, 0, (size_t)((keys - seen) * size));
  weigh_scores(job->as, row, seen);
}

static void attend(const void *argument, char *scratch, int64_t begin, int64_t end) {
  const attention_job *job = argument;
  for (int64_t item = begin; item < end; item++) {
    const int64_t image = item / job->tiles / job->heads, head = item / job->tiles % job->heads;
    const int64_t first = item % job->tiles * job->tile;
    const int64_t count = min64(job->tile, job->queries - first);
    const int64_t keys = job->is_causal ? min64(job->keys, first + count) : job->keys;
    const matrix scores = matrix_of(scratch + PRODUCT_SCRATCH, job->as, whole_groups(keys), 1);
    if (keys) {
      const matrix key = transposed(matrix_at(&job->key, image, head / job->group, 0));
      product_run(
          (product){
              count, keys, job->width, {matrix_at(&job->query, image, head, first), key, scores}},
          scratch);
    }
    for (int64_t i = 0; keys && i < count; i++) {
      weigh(job, matrix_from(scores, i, 0).data,
            job->mask.first.data ? matrix_at(&job->mask, image, head, first + i) : (matrix){0},
            job->is_causal ? min64(keys, first + i + 1) : keys, keys);
    }
    const matrix value = matrix_at(&job->value, image, head / job->group, 0);
    product_run((product){count,
                          job->value_width,
                          keys,
                          {scores, value, matrix_at(&job->out, image, head, first)}},
                scratch);
  }
}

static int64_t heads_of(const tenon_view *view) {
  return view->rank > 2 ? view->shape[view->rank - 3] : 1;
}

KERNEL(attention) {
  const tenon_view *query = in[TENON_ATTENTION_QUERY].as.tensor, *to = out[0].as.tensor;
  const tenon_view *key = in[TENON_ATTENTION_KEY].as.tensor;
  const tenon_view *mask = optional(&in[TENON_ATTENTION_MASK]);
  const int32_t last = query->rank - 1;
  attention_job job = {.query = matrices_of(query, false),
                       .key = matrices_of(key, false),
                       .value = matrices_of(in[TENON_ATTENTION_VALUE].as.tensor, false),
                       .mask = mask ? matrices_of(mask, true) : (matrices){{0}},
                       .out = matrices_of(to, false),
                       .heads = heads_of(query),
                       .group = heads_of(query) / heads_of(key),
                       .queries = query->shape[last - 1],
                       .keys = key->shape[last - 1],
                       .width = query->shape[last],
                       .value_width = to->shape[last],
                       .scale = in[TENON_ATTENTION_SCALE].as.scalar.as.float64,
                       .is_causal = in[TENON_ATTENTION_CAUSAL].as.integer,
                       .as = compute_dtype_of(to->dtype)};
  const int64_t most = max64(1, min64(MOST_QUERIES, MOST_SCORES / max64(job.keys, 1)));
  job.tile = divide_up(job.queries, divide_up(job.queries, most));
  job.tiles = divide_up(job.queries, job.tile);
  const int64_t items = tenon_view_span(to, 0, last - 1) * job.tiles;
  const int64_t work =
      product_work(&(product){job.tile, job.keys, job.width + job.value_width, {job.query.first}}) +
      times(job.keys, 32 * job.tile);
  const int64_t scores = times(job.keys, job.tile) + GROUP * job.tile;
  return run_with_scratch(ctx, times(items, work), items,
                          PRODUCT_SCRATCH + scores * (int64_t)tenon_dtype_size(job.as), attend,
                          &job);
}

KERNELS(attention, {.op = "attention", TENON_FLOATS, attention, VIEWS});
