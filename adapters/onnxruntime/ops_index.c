/* Ops that read or write at positions held in a tensor, or that find positions. */
#include "views.h"

/* ONNX counts a negative index from the end. One below that stays negative, for the op to refuse.
 */
static tensor from_start(call *c, tensor indices, int64_t n) {
  return OP(where, OP(less_than, indices, 0), OP(add, indices, n), indices);
}

/* Input 1, as positions in an axis of extent n. Indices that the host has are checked there. */
static tensor positions(call *c, int64_t n) {
  const tenon_ints known = ints_of(c, if_on_host(c, 1));
  bool may_be_negative = !if_on_host(c, 1);
  for (int64_t i = 0; i < known.count; i++) {
    if (known.items[i] < -n || known.items[i] >= n) {
      reject("indices[%lld] is %lld, but it must be from %lld to %lld", (long long)i,
             (long long)known.items[i], (long long)-n, (long long)n - 1);
    }
    may_be_negative |= known.items[i] < 0;
  }
  return may_be_negative ? from_start(c, IN(1), n) : IN(1);
}

static void gather(call *c) {
  tensor x = IN(0);
  const int64_t axis = axis_in(rank_of(x), INT("axis", 0));
  const int64_t n = extent(x, axis);
  const tenon_ints shape = replaced(c, shape_of(x), axis, shape_of(peek(c, 1)));
  const int64_t only = tenon_tensor_count(if_on_host(c, 1)) == 1 ? int_from(c, 1, 0) : n;
  if (only >= -n && only < n) {
    GIVE(reshaped(c, sliced(c, x, axis, only < 0 ? only + n : only, 1), shape));
    return;
  }
  tensor at = reshaped(c, positions(c, n), INTS(-1));
  const bool embeds = axis == 0 && rank_of(x) == 2 && !c->node->on_host &&
                      tenon_device_kernel(c->on->ops[OP_embedding], c->on->device, dtype_of(x)) &&
                      tenon_device_runs(c->on->ops[OP_embedding], c->on->device, dtype_of(x));
  GIVE(reshaped(c, embeds ? OP(embedding, at, x) : OP(index_select, x, at, axis), shape));
}

/* The part of x that the indices span on the other axes. */
static tensor spanned(call *c, tensor x, tensor indices, int64_t axis) {
  expect_rank("indices", indices, rank_of(x), rank_of(x));
  for (int64_t i = 0; i < rank_of(x); i++) {
    x = i == axis ? x : sliced(c, x, i, 0, extent(indices, i));
  }
  return x;
}

static void gather_elements(call *c) {
  tensor x = IN(0);
  const int64_t axis = axis_in(rank_of(x), INT("axis", 0));
  tensor at = positions(c, extent(x, axis));
  GIVE(OP(take_along_axis, spanned(c, x, at, axis), at, axis));
}

static void expect_updates(call *c, tenon_ints shape) {
  if (!same_ints(shape_of(IN(2)), shape)) {
    reject("updates has shape %s, but indices asks for %s", ints_text(c, shape_of(IN(2))),
           ints_text(c, shape));
  }
}

static void put(call *c, tensor into, tensor at, tensor updates, int64_t axis) {
  INTO(into, put_along_axis, into, at, updates, axis,
       attribute_is(c->node, "reduction", "add") ? TENON_PUT_ADD : TENON_PUT_ASSIGN);
}

static void scatter_elements(call *c) {
  tensor result = copied(c, IN(0));
  const int64_t axis = axis_in(rank_of(result), INT("axis", 0));
  tensor at = positions(c, extent(result, axis));
  expect_updates(c, shape_of(at));
  put(c, spanned(c, result, at, axis), at, IN(2), axis);
  GIVE(result);
}

typedef struct rows {
  tensor table;     /* x, as rows of the axes that the coordinates leave */
  tensor at;        /* the row of each set of coordinates */
  tenon_ints shape; /* of those rows together */
} rows;

static rows find_rows(call *c, tensor x) {
  tensor indices = IN(1);
  const int64_t batch = INT("batch_dims", 0);
  const int64_t depth = extent(indices, -1);
  const int64_t last = rank_of(indices) - 1;
  if (batch < 0 || batch > last || depth > rank_of(x) - batch ||
      !same_ints(extents(x, 0, batch), extents(indices, 0, batch))) {
    reject("indices has shape %s, but with %lld batch axes it must address data, which has %s",
           ints_text(c, shape_of(indices)), (long long)batch, ints_text(c, shape_of(x)));
  }
  const int64_t batches = product(extents(x, 0, batch));
  const int64_t each = product(extents(indices, batch, last));
  indices = reshaped(c, indices, INTS(batches, each, depth));
  tensor at = expanded(c, along(c, counting(c, batches), 2, 0), INTS(batches, each));
  for (int64_t i = 0; i < depth; i++) {
    const int64_t n = extent(x, batch + i);
    /* Looking each coordinate up checks it against its own axis. */
    tensor checked = OP(take_along_axis, reshaped(c, counting(c, n), INTS(1, n)),
                        from_start(c, selected(c, indices, 2, i), n), 1);
    at = OP(add, OP(multiply, at, n), checked);
  }
  const tenon_ints rest = extents(x, batch + depth, rank_of(x));
  return (rows){as_matrix(c, x, batch + depth), reshaped(c, at, INTS(batches * each, 1)),
                chained(c, extents(IN(1), 0, last), rest)};
}

static void gather_nd(call *c) {
  const rows found = find_rows(c, IN(0));
  GIVE(reshaped(c, OP(take_along_axis, found.table, found.at, 0), found.shape));
}

static void scatter_nd(call *c) {
  tensor result = copied(c, IN(0));
  const rows found = find_rows(c, result);
  expect_updates(c, found.shape);
  put(c, found.table, found.at,
      reshaped(c, IN(2), INTS(extent(found.at, 0), extent(found.table, 1))), 0);
  GIVE(result);
}

static void one_hot(call *c) {
  const int64_t depth = int_from(c, 1, 0);
  if (depth < 1) {
    reject("depth is %lld, but it must be above 0", (long long)depth);
  }
  const int64_t axis = INT("axis", -1);
  tensor at = unsqueezed(c, from_start(c, converted(c, IN(0), TENON_INT64), depth), INTS(axis));
  tensor values = reshaped(c, IN(2), INTS(2));
  GIVE(OP(where, OP(equal, at, along(c, counting(c, depth), rank_of(at), axis)),
          selected(c, values, 0, 1), selected(c, values, 0, 0)));
}

/* ONNX Runtime takes rank 0 as rank 1. */
static void nonzero(call *c) {
  tensor x = IN(0);
  GIVE(swapped(c, OP(nonzero, rank_of(x) ? x : reshaped(c, x, INTS(1))), 0, 1));
}

static void top_k(call *c) {
  tensor results[3] = {NULL};
  GIVE(RESULTS(results, topk, IN(0), int_from(c, 1, INT("k", 0)), INT("axis", -1),
               INT("largest", 1) != 0));
  give(c, 1, results[1]);
}

static void arg_extreme(call *c) {
  tensor x = IN(0);
  const int64_t axis = INT("axis", 0);
  const bool last = INT("select_last_index", 0);
  tensor at = ROW_OP(last ? flipped(c, x, axis) : x, axis, INT("keepdims", 1) != 0);
  GIVE(last ? OP(subtract, extent(x, axis) - 1, at) : at);
}

static void hardmax(call *c) {
  tensor x = IN(0);
  const int64_t axis = INT("axis", -1);
  GIVE(OP(equal, OP(argmax, x, axis, 1), along(c, counting(c, extent(x, axis)), rank_of(x), axis)));
}

#define FROM_START " where:1 less_than:1 add:1"
#define FIND_ROWS FROM_START " arange:l take_along_axis:l multiply:l"

const translation index_rows[] = {
    {"ArgMax", 1, arg_extreme, "argmax subtract:l"},
    {"ArgMin", 1, arg_extreme, "argmin subtract:l"},
    {"Gather", 1, gather, "index_select" FROM_START, SHAPES},
    {"GatherElements", 11, gather_elements, "take_along_axis" FROM_START},
    {"GatherND", 11, gather_nd, "take_along_axis" FIND_ROWS},
    {"Hardmax", 13, hardmax, "argmax arange:l equal:l cast:b cast"},
    {"NonZero", 9, nonzero, "nonzero"},
    {"OneHot", 9, one_hot, "cast where:o where:l less_than:l add:l arange:l equal:l"},
    {"Scatter", 9, scatter_elements, "put_along_axis" FROM_START},
    {"ScatterElements", 11, scatter_elements, "put_along_axis" FROM_START, 0, "reduction=none"},
    {"ScatterElements", 11, scatter_elements, "put_along_axis add" FROM_START, 0,
     "reduction=none|add"},
    {"ScatterND", 11, scatter_nd, "put_along_axis" FIND_ROWS, 0, "reduction=none"},
    {"ScatterND", 11, scatter_nd, "put_along_axis add" FIND_ROWS, 0, "reduction=none|add"},
    {"TopK", 1, top_k, "topk"},
    {0},
};
