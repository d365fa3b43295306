/* Scaled dot-product attention. Its derivations take the queries in tiles, so their extra memory
 * is linear in the sequence: a few tiles of scores, each of TN_TILE elements or one query's. */
#include "ops/rules.h"

static int64_t heads_of(const tenon_view *view) {
  return view->rank > 2 ? view->shape[view->rank - 3] : 1;
}

/* The two ops share their first four arguments. */
static tenon_status check_operands(tenon_context *ctx, tenon_arg *in, tenon_arg *causal,
                                   tenon_arg *scale, tenon_output_shape *out) {
  const tenon_view *q = VIEW(ATTENTION_QUERY);
  const tenon_view *k = VIEW(ATTENTION_KEY);
  const tenon_view *v = VIEW(ATTENTION_VALUE);
  const tenon_view *mask = VIEW(ATTENTION_MASK);
  TN_TRY(tn_expect_rank(ctx, "query", q, 2, 4));
  TN_TRY(tn_expect_rank(ctx, "key", k, q->rank, q->rank));
  TN_TRY(tn_expect_rank(ctx, "value", v, q->rank, q->rank));
  const int32_t last = q->rank - 1;
  if (heads_of(k) ? heads_of(q) % heads_of(k) : heads_of(q)) {
    return tn_reject(
        ctx, "key has %lld heads, but their number must divide that of query, which is %lld",
        (long long)heads_of(k), (long long)heads_of(q));
  }
  tn_set_shape(out, q->rank, k->shape);
  out->shape[0] = q->rank == 4 ? q->shape[0] : out->shape[0];
  out->shape[last] = q->shape[last];
  TN_TRY(tn_expect_like(ctx, "key", k, "query asks for", q->dtype, q->rank, out->shape));
  out->shape[last] = v->shape[last];
  TN_TRY(tn_expect_like(ctx, "value", v, "key asks for", q->dtype, q->rank, out->shape));
  tn_set_shape(out, q->rank, q->shape);
  out->shape[last] = k->shape[last - 1];
  if (mask) {
    int32_t rank = mask->rank;
    int64_t shape[TENON_MAX_RANK];
    memcpy(shape, mask->shape, (size_t)rank * sizeof *shape);
    if ((mask->dtype != TENON_BOOL && mask->dtype != q->dtype) ||
        !tn_broadcast_with(&rank, shape, out->rank, out->shape) || rank != out->rank ||
        memcmp(shape, out->shape, (size_t)rank * sizeof *shape) != 0) {
      return tn_reject(ctx, "mask is %s %s, but it must be bool or %s, and broadcast to %s",
                       tenon_dtype_name(mask->dtype), tn_view_text(mask).chars,
                       tenon_dtype_name(q->dtype), tn_shape_text(out->rank, out->shape).chars);
    }
  }
  out->shape[last] = v->shape[last];
  if (scale->kind == TENON_KIND_NONE) {
    *scale =
        (tenon_arg){TENON_KIND_SCALAR,
                    .as.scalar = tenon_scalar_float(1 / sqrt((double)tn_most(q->shape[last], 1)))};
  }
  TN_TRY(tn_read_real(ctx, "scale", scale, -DBL_MAX, DBL_MAX));
  return tn_expect_flag(ctx, "causal", causal);
}

INFER(attention) {
  return check_operands(ctx, in, ARG(ATTENTION_CAUSAL), ARG(ATTENTION_SCALE), out[0]);
}

INFER(attention_grad) {
  TN_TRY(check_operands(ctx, in, ARG(ATTENTION_GRAD_CAUSAL), ARG(ATTENTION_GRAD_SCALE), out[0]));
  TN_TRY(tn_expect_like(ctx, "out_grad", VIEW(ATTENTION_GRAD_OUT_GRAD), "attention gives",
                        out[0]->dtype, out[0]->rank, out[0]->shape));
  for (int i = 0; i < 3; i++) {
    const tenon_view *operand = in[TENON_ATTENTION_QUERY + i].as.tensor;
    tn_set_shape(out[i], operand->rank, operand->shape);
  }
  return TENON_OK;
}

/* Each as [batch, key heads, query heads for each of those, sequence, width]. */
typedef struct operands {
  tensor query, key, value, mask;
  int64_t groups;
  int64_t tile; /* in queries */
} operands;

enum { SEQUENCE = 3 };

static tensor grouped(tn_derivation *d, tensor x, int64_t groups) {
  int64_t shape[] = {1, 1, 1, 1};
  memcpy(shape + 4 - x->view.rank, x->shape, (size_t)x->view.rank * sizeof *shape);
  return tn_split(d, tn_expanded(d, x, (tenon_ints){shape, 4}), 1, groups);
}

static operands operands_of(tn_derivation *d, const tenon_arg *in) {
  const int64_t groups = heads_of(VIEW(ATTENTION_KEY));
  operands of = {grouped(d, IN(ATTENTION_QUERY), groups), grouped(d, IN(ATTENTION_KEY), groups),
                 grouped(d, IN(ATTENTION_VALUE), groups), NULL, groups};
  const int64_t *shape = of.query->shape;
  const int64_t keys = of.key->shape[SEQUENCE];
  if (IN(ATTENTION_MASK)) {
    of.mask = grouped(d,
                      tn_expanded(d, IN(ATTENTION_MASK),
                                  INTS(shape[0], shape[1] * shape[2], shape[SEQUENCE], keys)),
                      groups);
  }
  of.tile = tn_most(1, TN_TILE / tn_most(1, shape[0] * shape[1] * shape[2]) / tn_most(1, keys));
  return of;
}

/* How much each of some queries takes of each value. There is at least one key. */
static tensor weights(tn_derivation *d, const operands *of, int64_t first, int64_t count,
                      bool causal, double scale) {
  tensor scores = OP(matmul, tn_sliced(d, of->query, SEQUENCE, first, count), of->key, 0, 1);
  INTO(scores, multiply, scores, scale);
  tensor mask = of->mask ? tn_sliced(d, of->mask, SEQUENCE, first, count) : NULL;
  if (mask && mask->view.dtype == TENON_BOOL) {
    INTO(scores, where, mask, scores, -INFINITY);
  } else if (mask) {
    INTO(scores, add, scores, mask);
  }
  if (causal) {
    tensor is_later = OP(less_than, tn_along(d, ARANGE(first, first + count), 2, 0),
                         ARANGE(0, of->key->shape[SEQUENCE]));
    INTO(scores, where, is_later, -INFINITY, scores);
  }
  tensor sees_nothing = OP(equal, OP(max, scores, INTS(-1), 1), -INFINITY);
  return INTO(scores, where, sees_nothing, 0, OP(softmax, scores));
}

DERIVATION(attention) {
  const operands of = operands_of(d, in);
  tensor to = grouped(d, OUT(0), of.groups);
  if (!of.key->shape[SEQUENCE]) {
    FILL(to, 0);
    return;
  }
  const size_t mark = d->held_count;
  for (int64_t first = 0; first < to->shape[SEQUENCE];
       first += of.tile, tn_release_since(d, mark)) {
    const int64_t count = tn_least(of.tile, to->shape[SEQUENCE] - first);
    INTO(tn_sliced(d, to, SEQUENCE, first, count), matmul,
         weights(d, &of, first, count, INT(ATTENTION_CAUSAL), REAL(ATTENTION_SCALE)), of.value);
  }
}

/* Adds the transpose of `left` times `right`, over the query heads that share a key head. */
static void accumulate(tn_derivation *d, tensor total, tensor left, tensor right) {
  INTO(total, add, total, OP(sum, OP(matmul, left, right, 1, 0), INTS(2), 1));
}

DERIVATION(attention_grad) {
  const operands of = operands_of(d, in);
  const double scale = REAL(ATTENTION_GRAD_SCALE);
  tensor out_grad = grouped(d, IN(ATTENTION_GRAD_OUT_GRAD), of.groups);
  tensor query_grad = grouped(d, FILL(OUT(0), 0), of.groups);
  tensor key_grad = grouped(d, FILL(OUT(1), 0), of.groups);
  tensor value_grad = grouped(d, FILL(OUT(2), 0), of.groups);
  const int64_t queries = of.key->shape[SEQUENCE] ? of.query->shape[SEQUENCE] : 0;
  const size_t mark = d->held_count;
  for (int64_t first = 0; first < queries; first += of.tile, tn_release_since(d, mark)) {
    const int64_t count = tn_least(of.tile, queries - first);
    tensor taken = weights(d, &of, first, count, INT(ATTENTION_GRAD_CAUSAL), scale);
    tensor grad = tn_sliced(d, out_grad, SEQUENCE, first, count);
    accumulate(d, value_grad, taken, grad);
    tensor scores_grad = OP(softmax_grad, taken, OP(matmul, grad, of.value, 0, 1));
    INTO(scores_grad, multiply, scores_grad, scale);
    INTO(tn_sliced(d, query_grad, SEQUENCE, first, count), matmul, scores_grad, of.key);
    accumulate(d, key_grad, scores_grad, tn_sliced(d, of.query, SEQUENCE, first, count));
  }
}

#define OPERANDS                                                                                   \
  TN_KEY("query", "[batch, heads, L, D], or without the first axis or two"),                       \
      TN_TENSOR("key", "[batch, key heads, S, D]"),                                                \
      TN_TENSOR("value", "[batch, key heads, S, E]"),                                              \
      TN_OPTIONAL("mask",                                                                          \
                  "broadcast to [batch, heads, L, S]: bool for which keys count, or terms to add")
#define OPTIONS                                                                                    \
  TN_FLAG("causal", "if query i sees only the keys up to i", "0"),                                 \
      TN_PARAM(SCALAR, "scale", "by default 1 / sqrt(D)", .flags = TENON_PARAM_OPTIONAL)
#define WEIGHTS "full matmul multiply where add arange:l less_than:l max equal softmax"

const tn_builtin tn_attention_ops[] = {
    {"attention", infer_attention,
     .doc =
         "softmax(matmul(query, key transposed) * scale + mask) times value.\n"
         "Neighbouring heads share a key head if there are fewer of those. A query whose keys are\n"
         "all masked gives zeros.",
     .dtypes = TENON_FLOATS, .arguments = {OPERANDS, OPTIONS},
     .outputs = {TN_TENSOR("out", "[batch, heads, L, E]")}, TN_DERIVED(attention, WEIGHTS),
     .writes_views = true, .for_kernels = "`scale` is always there. S may be 0."},
    {"attention_grad", infer_attention_grad, .doc = "The gradients of attention.",
     .dtypes = TENON_FLOATS,
     .arguments = {OPERANDS, TN_TENSOR("out_grad", "the gradient of out"), OPTIONS},
     .outputs = {TN_TENSOR("query_grad", "the gradient of query"),
                 TN_TENSOR("key_grad", "that of key"), TN_TENSOR("value_grad", "that of value")},
     TN_DERIVED(attention_grad, WEIGHTS " sum softmax_grad"), .writes_views = true,
     .for_kernels = "`scale` is always there."},
};
