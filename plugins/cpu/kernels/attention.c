/* Attention, for a tile of one head's queries and keys at a time, so that the scores stay in the
 * cache and the extra memory does not grow with the sequence. */
#include "product.h"
#include "scratch.h"
#include "softmax.h"

enum { MOST_QUERIES = 144, MOST_KEYS = BLOCK, MOST_SUMS = 1 << 18 };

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

static void adjust(const attention_job *job, char *row, double scale, const void *mask,
                   int64_t count) {
  (job->as == TENON_FLOAT32 ? adjust_f32 : adjust_f64)(row, scale, mask,
                                                       job->mask.first.dtype == TENON_BOOL, count);
}

/* Turns one query's products into weights, as weigh_scores. Of the `keys`, it sees the first
 * `seen`. */
static double weigh(const attention_job *job, char *row, matrix mask, int64_t seen, int64_t keys,
                    running_softmax *so_far) {
  const int64_t size = (int64_t)tenon_dtype_size(job->as);
  double factor = 1;
  if (seen) {
    strided mask_row;
    strided_line(&mask_row, mask.dtype, seen, 1);
    mask_row.steps[0] = mask.column_step;
    block buffer;
    adjust(job, row, job->scale,
           mask.data ? read_block(&mask_row, mask.data, 0, seen, job->as, &buffer) : NULL, seen);
    factor = weigh_scores(job->as, row, seen, so_far);
  }
  memset(row + seen * size, 0, (size_t)((keys - seen) * size));
  return factor;
}

static void attend_tile(const attention_job *job, char *scratch, int64_t image, int64_t head,
                        int64_t first) {
  const int64_t count = min64(job->tile, job->queries - first);
  const int64_t end = job->is_causal ? min64(job->keys, first + count) : job->keys;
  const matrix query = matrix_at(&job->query, image, head, first);
  const matrix sums =
      matrix_of(scratch + PRODUCT_SCRATCH, job->as, whole_groups(job->value_width), 1);
  memset(sums.data, 0, (size_t)(count * sums.row_step));
  running_softmax so_far[MOST_QUERIES];
  for (int64_t i = 0; i < count; i++) {
    so_far[i] = (running_softmax){-INFINITY, 0};
  }
  for (int64_t start = 0; start < end; start += MOST_KEYS) {
    const int64_t keys = min64(MOST_KEYS, end - start);
    const matrix scores =
        matrix_of(matrix_from(sums, count, 0).data, job->as, whole_groups(keys), 1);
    const matrix key = transposed(matrix_at(&job->key, image, head / job->group, start));
    product_run((product){count, keys, job->width, {query, key, scores}}, scratch);
    for (int64_t i = 0; i < count; i++) {
      const matrix mask = job->mask.first.data
                              ? matrix_from(matrix_at(&job->mask, image, head, first + i), 0, start)
                              : (matrix){0};
      const int64_t seen = job->is_causal ? max64(0, min64(keys, first + i + 1 - start)) : keys;
      const double factor =
          weigh(job, matrix_from(scores, i, 0).data, mask, seen, keys, &so_far[i]);
      if (factor != 1) {
        adjust(job, matrix_from(sums, i, 0).data, factor, NULL, job->value_width);
      }
    }
    const matrix value = matrix_at(&job->value, image, head / job->group, start);
    product_run(
        (product){count, job->value_width, keys, {scores, value, sums, start ? sums : (matrix){0}}},
        scratch);
  }
  for (int64_t i = 0; i < count; i++) {
    adjust(job, matrix_from(sums, i, 0).data, so_far[i].total != 0 ? 1 / so_far[i].total : 1, NULL,
           job->value_width);
  }
  copy_matrix(matrix_at(&job->out, image, head, first), sums, count, job->value_width);
}

static void attend(const void *argument, char *scratch, int64_t begin, int64_t end) {
  const attention_job *job = argument;
  for (int64_t item = begin; item < end; item++) {
    attend_tile(job, scratch, item / job->tiles / job->heads, item / job->tiles % job->heads,
                item % job->tiles * job->tile);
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
  const int64_t most = max64(1, min64(MOST_QUERIES, MOST_SUMS / job.value_width));
  job.tile = divide_up(job.queries, divide_up(job.queries, most));
  job.tiles = divide_up(job.queries, job.tile);
  const int64_t items = tenon_view_span(to, 0, last - 1) * job.tiles;
  const int64_t work =
      product_work(&(product){job.tile, job.keys, job.width + job.value_width, {job.query.first}}) +
      times(job.keys, 32 * job.tile);
  const int64_t row = whole_groups(min64(job.keys, MOST_KEYS)) + whole_groups(job.value_width);
  return run_with_scratch(ctx, times(items, work), items,
                          PRODUCT_SCRATCH + job.tile * row * (int64_t)tenon_dtype_size(job.as),
                          attend, &job);
}

KERNELS(attention, {.op = "attention", TENON_FLOATS, attention, VIEWS});
