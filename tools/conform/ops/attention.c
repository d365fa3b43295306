/* attention and its gradient. The case's shape is the batch, the key heads, the query heads for
 * each of those, L, S, D and E. `.rank` below 4 leaves out the batch, and then the heads. */
#include "shapes.h"
#include "total.h"

enum { BATCH, KEY_HEADS, GROUP, QUERIES, KEYS, WIDTH, VALUE_WIDTH, EXTENTS };
enum { NO_MASK, BOOL_MASK, ADDED_MASK };

typedef struct attention {
  const int64_t *n;
  const kit_tensor *operands[3], *mask;
  kit_tensor scores; /* only a shape */
  const double *query, *key, *value;
  bool causal;
  kit_wide scale, flushed;
  kit_wide *weights; /* of one query */
} attention;

/* Masks out some keys, and every key of the first query where the mask tells queries apart. */
static const kit_tensor *add_mask(kit_call *call, const kit_tensor *scores) {
  const int64_t kind = kit_setting_word(call, "", "mask", "none,bool,added", NO_MASK);
  if (kind == NO_MASK) {
    return NULL;
  }
  kit_tensor *mask =
      kit_broadcast_operand(call, "mask", kind == BOOL_MASK ? TENON_BOOL : call->test->dtype,
                            scores->rank, scores->shape);
  if (kit_ready(call) && !kit_setting_text(call, "mask", "values")) {
    const int64_t first =
        mask->rank > 1 && mask->shape[mask->rank - 2] > 1 ? mask->shape[mask->rank - 1] : 0;
    for (int64_t i = 0; i < mask->count; i++) {
      const bool hides = i < first || kit_below(&call->random, 4) == 0;
      kit_put(mask, i, kind == BOOL_MASK ? !hides : hides ? -INFINITY : kit_get(mask, i));
    }
    kit_tensor_changed(mask);
  }
  return mask;
}

static attention add_operands(kit_call *call, int64_t *out_shape) {
  static const char *const names[] = {"query", "key", "value"};
  const int64_t *n = call->test->shape;
  const int64_t rank = kit_setting_int(call, "", "rank", 4);
  attention of = {n, {&call->spare, &call->spare, &call->spare}};
  if (!kit_require(call, call->test->rank == EXTENTS && call->tiles == 1 && rank >= 2 &&
                             rank <= 4 && kit_span(n, 0, EXTENTS) >= 0 &&
                             (rank == 4 || n[BATCH] == 1) &&
                             (rank > 2 || n[KEY_HEADS] * n[GROUP] == 1))) {
    return of;
  }
  const int64_t heads = n[KEY_HEADS] * n[GROUP];
  const int64_t shapes[][4] = {{n[BATCH], heads, n[QUERIES], n[WIDTH]},
                               {n[BATCH], n[KEY_HEADS], n[KEYS], n[WIDTH]},
                               {n[BATCH], n[KEY_HEADS], n[KEYS], n[VALUE_WIDTH]}};
  for (int k = 0; k < 3; k++) {
    of.operands[k] = kit_input(call, names[k], (int32_t)rank, shapes[k] + 4 - rank);
  }
  of.scores.rank = (int32_t)rank;
  memcpy(of.scores.shape, shapes[0] + 4 - rank, (size_t)rank * sizeof *n);
  memcpy(out_shape, of.scores.shape, sizeof of.scores.shape);
  out_shape[rank - 1] = n[VALUE_WIDTH];
  of.scores.shape[rank - 1] = n[KEYS];
  of.scores.count = kit_span(of.scores.shape, 0, rank);
  of.mask = add_mask(call, &of.scores);
  of.causal = kit_flag_attribute(call, "causal", false);
  of.scale = kit_float_attribute(call, "scale", 1 / sqrt((double)kit_max(n[WIDTH], 1)));
  of.flushed = kit_flushed(of.operands[0]);
  of.query = kit_doubles(call, of.operands[0]);
  of.key = kit_doubles(call, of.operands[1]);
  of.value = kit_doubles(call, of.operands[2]);
  of.weights = kit_call_allocate(call, n[KEYS], sizeof *of.weights);
  return of;
}

static bool has_operands(const attention *of) {
  return of->query && of->key && of->value && of->weights;
}

static kit_total dot(const double *x, const double *y, int64_t count) {
  kit_total total = {0};
  for (int64_t i = 0; i < count; i++) {
    total.sum += (kit_wide)x[i] * y[i];
    total.magnitude += fabs(x[i] * y[i]);
  }
  return total;
}

/* The first row of key and of value that a row of query meets. */
static int64_t first_key(const attention *of, int64_t row) {
  return row / of->n[QUERIES] / of->n[GROUP] * of->n[KEYS];
}

/* Sets the weights of a query, and gives their relative error in unit roundoffs. */
static kit_wide weigh(const attention *of, int64_t row) {
  const int64_t keys = of->n[KEYS], width = of->n[WIDTH];
  kit_wide most = -INFINITY, size = 0, sum = 0;
  for (int64_t j = 0; j < keys; j++) {
    const kit_total score =
        dot(of->query + row * width, of->key + (first_key(of, row) + j) * width, width);
    kit_wide term =
        of->mask ? kit_get(of->mask, kit_broadcast_index(of->mask, &of->scores, row * keys + j))
                 : 0;
    if (of->mask && of->mask->dtype == TENON_BOOL) {
      term = term != 0 ? 0 : -INFINITY;
    }
    of->weights[j] =
        of->causal && j > row % of->n[QUERIES] ? -INFINITY : score.sum * of->scale + term;
    most = fmaxl(most, of->weights[j]);
    size = isfinite(of->weights[j]) ? fmaxl(size, score.magnitude * fabsl(of->scale) + fabsl(term))
                                    : size;
  }
  for (int64_t j = 0; j < keys; j++) {
    sum += of->weights[j] = of->weights[j] == -INFINITY ? 0 : expl(of->weights[j] - most);
  }
  for (int64_t j = 0; sum != 0 && j < keys; j++) {
    of->weights[j] /= sum;
  }
  return (2 * width + 16) * size + 2 * keys + 32;
}

/* Adds a multiple of a row to the totals, whose magnitudes gather the error in unit roundoffs. */
static void add_row(kit_total *totals, const double *row, int64_t count, kit_wide factor,
                    kit_wide error) {
  for (int64_t i = 0; i < count; i++) {
    totals[i].sum += factor * row[i];
    totals[i].magnitude += error * fabs(row[i]);
  }
}

static kit_wide weight_size(const attention *of, int64_t j) {
  return of->weights[j] > 0 ? of->weights[j] + of->flushed : 0;
}

static void put_all(kit_call *call, kit_tensor *out, const kit_total *totals) {
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    kit_put_roundoffs(call, out, i, totals[i].sum, totals[i].magnitude);
  }
}

static void build_attention(kit_call *call) {
  int64_t shape[TENON_MAX_RANK] = {0};
  const attention of = add_operands(call, shape);
  const int64_t keys = of.n[KEYS], width = of.n[VALUE_WIDTH];
  kit_tensor *out = kit_result(call, "out", call->test->dtype, of.scores.rank, shape);
  kit_total *totals = kit_call_allocate(call, out->count, sizeof *totals);
  for (int64_t row = 0; totals && has_operands(&of) && row < kit_span(of.n, 0, KEYS); row++) {
    const kit_wide error = weigh(&of, row) + keys;
    for (int64_t j = 0; j < keys; j++) {
      add_row(totals + row * width, of.value + (first_key(&of, row) + j) * width, width,
              of.weights[j], error * weight_size(&of, j));
    }
  }
  put_all(call, out, totals);
}

static void build_attention_grad(kit_call *call) {
  static const char *const names[] = {"query_grad", "key_grad", "value_grad"};
  int64_t shape[TENON_MAX_RANK] = {0};
  const attention of = add_operands(call, shape);
  const int64_t keys = of.n[KEYS], width = of.n[WIDTH], wide = of.n[VALUE_WIDTH];
  const double *out_grad = kit_doubles(call, kit_input(call, "out_grad", of.scores.rank, shape));
  kit_tensor *out[3];
  kit_total *totals[3];
  for (int k = 0; k < 3; k++) {
    out[k] = kit_result(call, names[k], call->test->dtype, of.scores.rank, of.operands[k]->shape);
    totals[k] = kit_call_allocate(call, out[k]->count, sizeof(kit_total));
  }
  kit_total *weight_grads = kit_call_allocate(call, keys, sizeof *weight_grads);
  for (int64_t row = 0; weight_grads && has_operands(&of) && row < kit_span(of.n, 0, KEYS); row++) {
    const kit_wide error = 2 * (weigh(&of, row) + keys) + wide + of.n[GROUP] * of.n[QUERIES];
    const int64_t first = first_key(&of, row);
    kit_total mean = {0};
    for (int64_t j = 0; j < keys; j++) {
      weight_grads[j] = dot(out_grad + row * wide, of.value + (first + j) * wide, wide);
      mean.sum += of.weights[j] * weight_grads[j].sum;
      mean.magnitude += weight_size(&of, j) * weight_grads[j].magnitude;
    }
    for (int64_t j = 0; j < keys; j++) {
      const kit_wide slack = error * weight_size(&of, j);
      const kit_wide grad = of.scale * of.weights[j] * (weight_grads[j].sum - mean.sum);
      const kit_wide grad_error =
          slack * fabsl(of.scale) * (weight_grads[j].magnitude + mean.magnitude);
      add_row(totals[0] + row * width, of.key + (first + j) * width, width, grad, grad_error);
      add_row(totals[1] + (first + j) * width, of.query + row * width, width, grad, grad_error);
      add_row(totals[2] + (first + j) * wide, out_grad + row * wide, wide, of.weights[j], slack);
    }
  }
  for (int k = 0; k < 3; k++) {
    put_all(call, out[k], totals[k]);
  }
}

static kit_case *with_options(kit_plan *plan, kit_case *test) {
  kit_random *random = &plan->random;
  const int64_t mask = kit_below(random, 3);
  if (mask != NO_MASK) {
    kit_case_set(test, "", "mask", "%s", mask == BOOL_MASK ? "bool" : "added");
    kit_case_set(test, "mask", kit_below(random, 4) ? "ones" : "drop", "%d",
                 2 * (int)kit_below(random, 8));
  }
  if (kit_below(random, 3) == 0) {
    kit_case_set(test, "", "scale", "%s", kit_below(random, 4) ? "0.3" : "-1");
  }
  return kit_with_flag(plan, test, "causal");
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  int64_t shape[EXTENTS];
  for (int i = 0; i < EXTENTS; i++) {
    shape[i] = kit_between(&plan->random, 1, i < QUERIES ? 2 : most > 1000 ? 24 : 9);
  }
  return with_options(plan, kit_add(plan, EXTENTS, shape));
}

static void plan_attention(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int i = 0; i < 6; i++) {
    kit_with(
        with_options(plan, kit_add(plan, KIT_SHAPE(1, i < 3 ? 1 : 2, i < 3 ? 1 : 3, 4, 5, 3, 2))),
        "rank", 2 + i / 3);
  }
  kit_family(plan, "widths");
  for (int i = 0; i < 24; i++) {
    int64_t shape[] = {1, 2, 1, 5, 6, 8, 3};
    shape[QUERIES + i % 4] = kit_widths[8 + (7 * i) % 16];
    with_options(plan, kit_add(plan, EXTENTS, shape));
  }
  /* Scores that overflow unless the maximum is taken away, and whose maximum keeps moving. */
  kit_family(plan, "values");
  for (int i = 0; i < 4; i++) {
    kit_add_text(plan,
                 "shape=1,1,1,3,150,2,5 data=noise query.data=positive key.data=%s .causal=%d",
                 i % 2 ? "falling" : "rising", i == 3);
  }
  kit_add_text(plan, "shape=1,1,1,3,150,2,5 data=noise .mask=added mask.data=lowest");
  kit_family(plan, "empty");
  for (int i = QUERIES; i < EXTENTS; i++) {
    with_options(plan, kit_add(plan, KIT_SHAPE(2, 1, 2, 3, 4, 2, 3)))->shape[i] = 0;
  }
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  kit_add_text(plan, "shape=1,1,2,67,131,64,64 data=noise .causal=1");
  if (kit_wants_bulk(plan)) {
    kit_add_text(plan, "shape=1,1,1,531,531,8,8 data=noise .causal=1 .mask=bool mask.ones=2");
  }
  /* More scores than a derivation holds at once. */
  kit_family(plan, "tiles");
  if (plan->leads) {
    kit_add_text(plan, "shape=1,1,1,1500,1500,1,1 data=noise .causal=1");
  }
}

KIT_OPS(attention, {"attention", KIT_FLOATS, build_attention, plan_attention, .longest = 4099},
        {"attention_grad", KIT_FLOATS, build_attention_grad, plan_attention, .longest = 4099});
