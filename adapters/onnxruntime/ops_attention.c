/* Attention, as ONNX's op and as fusion finds it, and rotary embeddings. */
#include "fuse.h"
#include "views.h"

/* The heads of a position lie together, which makes the usual Transpose and Reshape a view. */
static tensor attend(call *c, tensor q, tensor k, tensor v, tensor mask, bool causal,
                     tenon_value scale) {
  tensor out = rank_of(q) == 4
                   ? swapped(c,
                             blank(c, INTS(extent(q, 0), extent(q, 2), extent(q, 1), extent(v, -1)),
                                   dtype_of(q)),
                             1, 2)
                   : NULL;
  return INTO(out, attention, q, k, v, mask, causal, scale);
}

/* [batch, sequence, heads * width] as [batch, heads, sequence, width]. */
static tensor in_heads(call *c, tensor x, const char *count_name) {
  expect_rank("an input", x, 3, 4);
  const int64_t heads = INT(count_name, 0);
  if (rank_of(x) == 3 && heads < 1) {
    reject("%s is %lld, but for an input of rank 3 it must be above 0", count_name,
           (long long)heads);
  }
  return rank_of(x) == 4
             ? x
             : swapped(
                   c,
                   reshaped(c, x, replaced(c, shape_of(x), 2, INTS(heads, extent(x, 2) / heads))),
                   1, 2);
}

static tensor like_input(call *c, tensor y) {
  return rank_of(peek(c, 0)) == 4
             ? y
             : reshaped(c, swapped(c, y, 1, 2),
                        INTS(extent(y, 0), extent(y, 2), extent(y, 1) * extent(y, 3)));
}

/* The keys or values, after any of the past. */
static tensor with_past(call *c, size_t i) {
  tensor parts[] = {input(c, i + 3), in_heads(c, IN(i), "kv_num_heads")};
  tensor all = parts[0] ? joined(c, parts, 2, 2) : parts[1];
  give(c, i, all);
  return all;
}

static void attention(call *c) {
  tensor q = in_heads(c, IN(0), "q_num_heads");
  tensor k = with_past(c, 1);
  tensor v = with_past(c, 2);
  const int64_t keys = extent(k, 2);
  tensor mask = input(c, 3);
  mask = dtype_of(mask) == TENON_BOOL ? mask : converted(c, mask, dtype_of(q));
  const double hidden = !mask || dtype_of(mask) == TENON_BOOL ? 0 : -INFINITY;
  if (rank_of(mask) && extent(mask, -1) < keys && c->node->version >= 24) {
    tensor rest = OP(full, replaced(c, shape_of(mask), -1, INTS(keys - extent(mask, -1))), hidden,
                     dtype_of(mask));
    mask = joined(c, (tensor[]){mask, rest}, 2, -1);
  }
  const bool causal = INT("is_causal", 0);
  const int64_t past = input(c, 4) ? extent(IN(4), 2) : 0;
  if (causal && past) {
    tensor sees =
        OP(less_equal, counting(c, keys), along(c, OP(arange, past, past + extent(q, 2)), 2, 0));
    mask = mask ? OP(where, sees, mask, hidden) : sees;
  }
  const tenon_value scale =
      attribute_find(c->node, "scale") ? as_real(REAL("scale", 1)) : as_tensor(NULL);
  GIVE(like_input(c, attend(c, q, k, converted(c, v, dtype_of(q)), mask, causal && !past, scale)));
}

static const char *beyond_attention(const node *n) {
  return attribute_real(n, "softcap", 0) != 0 ? "it has a softcap"
         : input_of(n, 6)                     ? "it has nonpad_kv_seqlen"
         : output_of(n, 3)                    ? "it gives the scores too"
                                              : NULL;
}

static void rotary_embedding(call *c) {
  tensor x = in_heads(c, IN(0), "num_heads");
  const int64_t half =
      (INT("rotary_embedding_dim", 0) ? INT("rotary_embedding_dim", 0) : extent(x, 3)) / 2;
  tensor turns[2]; /* cosines and sines */
  for (size_t i = 0; i < 2; i++) {
    tensor table =
        input(c, 3) ? OP(index_select, IN(i + 1), reshaped(c, IN(3), INTS(-1))) : IN(i + 1);
    turns[i] = reshaped(c, table, INTS(extent(x, 0), 1, extent(x, 2), half));
  }
  const int64_t step = INT("interleaved", 0) ? 2 : 1;
  const int64_t second = step == 2 ? 1 : half;
  tensor a = stepped(c, x, 3, 0, half, step);
  tensor b = stepped(c, x, 3, second, half, step);
  tensor y = copied(c, x);
  INTO(stepped(c, y, 3, 0, half, step), subtract, OP(multiply, turns[0], a),
       OP(multiply, turns[1], b));
  INTO(stepped(c, y, 3, second, half, step), add, OP(multiply, turns[1], a),
       OP(multiply, turns[0], b));
  GIVE(like_input(c, y));
}

/* Whether an input is absent, or broadcasts to the scores without making them larger. */
static bool fits_scores(call *c, size_t i, tenon_ints scores) {
  tensor x = peek(c, i);
  bool fits = rank_of(x) <= scores.count;
  for (int64_t back = 1; fits && back <= rank_of(x); back++) {
    fits = extent(x, -back) == 1 || extent(x, -back) == scores.items[scores.count - back];
  }
  return fits;
}

/* Whether this run's shapes and numbers are such that Tenon's op means what the nodes did. */
static bool is_attention(call *c) {
  tensor q = IN(SPELT_QUERY);
  const int64_t rank = rank_of(q);
  bool fits = rank >= 2 && rank <= 4 && (INT("axis", -1) == -1 || INT("axis", -1) == rank - 1);
  for (size_t i = SPELT_KEY; fits && i <= SPELT_VALUE; i++) {
    fits =
        rank_of(IN(i)) == rank && same_ints(extents(IN(i), 0, rank - 2), extents(q, 0, rank - 2));
  }
  const tenon_ints scores =
      fits ? replaced(c, shape_of(q), -1, INTS(extent(IN(SPELT_KEY), -1))) : shape_of(q);
  for (size_t i = SPELT_MASK; fits && i < SPELT_COUNT; i++) {
    fits = fits_scores(c, i, scores) &&
           (i < SPELT_FILLER || !peek(c, i) || tenon_tensor_count(peek(c, i)) == 1);
  }
  /* Adding so low a number is the same as replacing the score with it. */
  return fits && (!peek(c, SPELT_FILLER) || real_of(on_host(c, SPELT_FILLER)) <= -1e30);
}

/* Hides some scores, and adds the mask. */
static tensor masked(call *c, tensor scores) {
  tensor mask = input(c, SPELT_MASK);
  const tenon_value shown = scores ? as_tensor(scores) : as_int(0);
  scores = peek(c, SPELT_SHOWN)    ? OP(where, IN(SPELT_SHOWN), shown, IN(SPELT_FILLER))
           : peek(c, SPELT_HIDDEN) ? OP(where, IN(SPELT_HIDDEN), IN(SPELT_FILLER), shown)
                                   : scores;
  return scores && mask ? OP(add, scores, mask) : scores ? scores : mask;
}

static tensor times(call *c, tensor x, size_t i) { return peek(c, i) ? OP(multiply, x, IN(i)) : x; }
static double factor(call *c, size_t i) { return peek(c, i) ? real_of(on_host(c, i)) : 1; }

static void spelt_attention(call *c) {
  if (is_attention(c)) {
    const double scale = factor(c, SPELT_QUERY_FACTOR) * factor(c, SPELT_KEY_FACTOR) *
                         factor(c, SPELT_FACTOR) / factor(c, SPELT_DIVISOR);
    if (isfinite(scale)) {
      GIVE(attend(c, IN(SPELT_QUERY), swapped(c, IN(SPELT_KEY), -1, -2), IN(SPELT_VALUE),
                  masked(c, NULL), false, as_real(scale)));
      return;
    }
  }
  tensor scores = times(c,
                        OP(matmul, times(c, IN(SPELT_QUERY), SPELT_QUERY_FACTOR),
                           times(c, IN(SPELT_KEY), SPELT_KEY_FACTOR)),
                        SPELT_FACTOR);
  scores = peek(c, SPELT_DIVISOR) ? OP(divide, scores, IN(SPELT_DIVISOR)) : scores;
  tensor weights = softmax_of(c, masked(c, scores));
  weights = attribute_find(c->node, "zeros for NaN")
                ? OP(where, OP(equal, weights, weights), weights, 0)
                : weights;
  GIVE(OP(matmul, weights, IN(SPELT_VALUE)));
}

const translation attention_rows[] = {
    {"Attention", 23, attention,
     "attention concat concat:2 concat:3 full:3 where:3 arange:l less_equal:l", 0,
     "left_window_size=-1 right_window_size=-1 softmax_precision=1|10|16", beyond_attention},
    {"RotaryEmbedding", 23, rotary_embedding, "index_select multiply add subtract", WIDENS},
    {"fused attention", 1, spelt_attention, "attention equal where"},
    {0},
};
