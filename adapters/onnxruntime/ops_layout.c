/* Ops that measure, rearrange or make tensors. Most give views. */
#include "views.h"

static void shape(call *c) {
  tensor x = peek(c, 0);
  const int64_t rank = rank_of(x);
  int64_t bounds[] = {INT("start", 0), INT("end", rank)};
  for (size_t i = 0; i < 2; i++) {
    bounds[i] = clamped(bounds[i] < 0 ? bounds[i] + rank : bounds[i], 0, rank);
  }
  GIVE(listed(c, TENON_INT64, tenon_tensor_shape(x) + bounds[0], most(bounds[1] - bounds[0], 0)));
}

static void size(call *c) {
  const int64_t count = tenon_tensor_count(peek(c, 0));
  GIVE(selected(c, listed(c, TENON_INT64, &count, 1), 0, 0));
}

static void identity(call *c) { GIVE(IN(0)); }

static void dropout(call *c) {
  GIVE(IN(0));
  if (output_of(c->node, 1)) {
    give(c, 1, OP(full, shape_of(IN(0)), 1, c->node->outputs[1]->dtype));
  }
}

static const char *may_drop(const node *n) {
  const value *training = input_of(n, 2);
  return training && (!is_number(training) || real_of(training->constant.host) != 0)
             ? "it may be in training mode"
             : NULL;
}

static void reshape(call *c) {
  tensor x = IN(0);
  const tenon_ints given = ints_of(c, on_host(c, 1));
  int64_t *items = TAKE(&c->memory, (size_t)given.count, int64_t);
  for (int64_t i = 0; i < given.count; i++) {
    items[i] = given.items[i] || INT("allowzero", 0) ? given.items[i] : extent(x, i);
  }
  GIVE(reshaped(c, x, (tenon_ints){items, given.count}));
}

static void flatten(call *c) {
  tensor x = IN(0);
  const int64_t axis = INT("axis", 1);
  GIVE(as_matrix(c, x, axis == rank_of(x) ? axis : axis_in(rank_of(x), axis)));
}

static void squeeze(call *c) {
  tensor x = IN(0);
  const unsigned named = axes_in(rank_of(x), ints_from(c, "axes", 1));
  int64_t kept[TENON_MAX_RANK];
  int64_t rank = 0;
  for (int64_t axis = 0; axis < rank_of(x); axis++) {
    if (named ? !(named >> axis & 1) : extent(x, axis) != 1) {
      kept[rank++] = extent(x, axis);
    } else if (extent(x, axis) != 1) {
      reject("axes names %lld, but its extent in %s is not 1", (long long)axis,
             ints_text(c, shape_of(x)));
    }
  }
  GIVE(reshaped(c, x, (tenon_ints){kept, rank}));
}

static void unsqueeze(call *c) { GIVE(unsqueezed(c, IN(0), ints_from(c, "axes", 1))); }

static void transpose(call *c) {
  static const int64_t backward[] = {8, 7, 6, 5, 4, 3, 2, 1, 0};
  tensor x = IN(0);
  const tenon_ints order = attribute_ints(c->node, "perm");
  GIVE(permuted(c, x,
                order.count ? order
                            : (tenon_ints){backward + COUNT(backward) - rank_of(x), rank_of(x)}));
}

static void expand(call *c) { GIVE(expanded(c, IN(0), ints_of(c, on_host(c, 1)))); }

static void tile(call *c) {
  tensor x = IN(0);
  const tenon_ints repeats = ints_of(c, on_host(c, 1));
  expect_count("repeats", repeats, rank_of(x));
  for (int64_t axis = 0; axis < repeats.count; axis++) {
    const int64_t times = repeats.items[axis];
    if (times != 1) {
      tensor copies = expanded(c, unsqueezed(c, as_matrix(c, x, axis), INTS(1)), INTS(times, 1));
      x = reshaped(c, copies,
                   replaced(c, shape_of(x), axis, INTS(product(INTS(times, extent(x, axis))))));
    }
  }
  GIVE(x);
}

/* The axes that an input names, or the first `count`. */
static tenon_ints axes_from(call *c, size_t i, int64_t count) {
  static const int64_t forward[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  const tenon_ints axes = ints_from(c, "axes", i);
  return axes.count ? axes : (tenon_ints){forward, least(count, COUNT(forward))};
}

static void slice(call *c) {
  tensor x = IN(0);
  const tenon_ints starts = ints_from(c, "starts", 1);
  const tenon_ints ends = ints_from(c, "ends", 2);
  const tenon_ints axes = axes_from(c, 3, starts.count);
  const tenon_ints steps = ints_from(c, "steps", 4);
  expect_count("ends", ends, starts.count);
  expect_count("axes", axes, starts.count);
  expect_count("steps", steps, steps.count ? starts.count : 0);
  for (int64_t i = 0; i < starts.count; i++) {
    const int64_t n = extent(x, axes.items[i]);
    const int64_t step = steps.count ? clamped(steps.items[i], -n - 1, n + 1) : 1;
    if (!step) {
      reject("steps is %s, but none may be 0", ints_text(c, steps));
    }
    const bool back = step < 0;
    const int64_t start = clamped(starts.items[i] + (starts.items[i] < 0 ? n : 0), 0, n - back);
    const int64_t end = clamped(ends.items[i] + (ends.items[i] < 0 ? n : 0), -back, n - back);
    x = stepped(c, x, axes.items[i], start, most(0, (end - start + step + (back ? 1 : -1)) / step),
                step);
  }
  GIVE(x);
}

static void split(call *c) {
  tensor x = IN(0);
  const int64_t axis = INT("axis", 0);
  const int64_t whole = extent(x, axis);
  const int64_t parts = (int64_t)c->node->output_count;
  const tenon_ints sizes = ints_from(c, "split", 1);
  if (sizes.count ? sizes.count != parts || total(sizes) != whole
                  : c->node->version < 18 && whole % parts) {
    reject("split is %s, but it must cut an extent of %lld into %lld parts", ints_text(c, sizes),
           (long long)whole, (long long)parts);
  }
  for (int64_t i = 0, start = 0; i < parts; i++) {
    const int64_t count =
        sizes.count ? sizes.items[i] : least((whole + parts - 1) / parts, whole - start);
    give(c, (size_t)i, sliced(c, x, axis, start, count));
    start += count;
  }
}

static void concat(call *c) {
  tensor *parts = TAKE(&c->memory, c->node->input_count, tensor);
  for (size_t i = 0; i < c->node->input_count; i++) {
    parts[i] = IN(i);
  }
  GIVE(joined(c, parts, c->node->input_count, INT("axis", 0)));
}

static int64_t block_size(call *c, tensor x) {
  expect_rank("the input", x, 4, 4);
  const int64_t block = INT("blocksize", 0);
  if (block < 1 || block > INT32_MAX) {
    reject("blocksize is %lld, but it must be from 1 to below 2^31", (long long)block);
  }
  return block;
}

static void depth_to_space(call *c) {
  tensor x = IN(0);
  const int64_t b = block_size(c, x);
  const int64_t *s = tenon_tensor_shape(x);
  const int64_t depth = s[1] / (b * b);
  x = attribute_is(c->node, "mode", "CRD")
          ? permuted(c, reshaped(c, x, INTS(s[0], depth, b, b, s[2], s[3])), INTS(0, 1, 4, 2, 5, 3))
          : permuted(c, reshaped(c, x, INTS(s[0], b, b, depth, s[2], s[3])),
                     INTS(0, 3, 4, 1, 5, 2));
  GIVE(reshaped(c, x, INTS(s[0], depth, product(INTS(s[2], b)), product(INTS(s[3], b)))));
}

static void space_to_depth(call *c) {
  tensor x = IN(0);
  const int64_t b = block_size(c, x);
  const int64_t *s = tenon_tensor_shape(x);
  x = permuted(c, reshaped(c, x, INTS(s[0], s[1], s[2] / b, b, s[3] / b, b)),
               attribute_is(c->node, "mode", "CRD") ? INTS(0, 1, 3, 5, 2, 4)
                                                    : INTS(0, 3, 5, 1, 2, 4));
  GIVE(reshaped(c, x, INTS(s[0], product(INTS(s[1], b, b)), s[2] / b, s[3] / b)));
}

/* Pads the three axes before `end`, or as many as there are. `pads` has two entries for each axis.
 */
static tensor pad_three(call *c, tensor x, int64_t end, const int64_t *pads) {
  const int64_t first = most(end - 3, 0);
  int64_t middle[] = {1, 1, 1};
  int64_t paddings[6] = {0};
  tenon_ints shape = shape_of(x);
  for (int64_t axis = first; axis < end; axis++) {
    middle[axis - end + 3] = extent(x, axis);
    memcpy(&paddings[2 * (end - 1 - axis)], &pads[2 * axis], 2 * sizeof *pads);
    shape = replaced(c, shape, axis,
                     INTS(total(INTS(extent(x, axis), pads[2 * axis], pads[2 * axis + 1]))));
  }
  const tenon_ints sides = {paddings, COUNT(paddings)};
  if (same_ints(sides, INTS(0, 0, 0, 0, 0, 0)) || !product(shape)) {
    return product(shape) ? x : blank(c, shape, dtype_of(x));
  }
  const int64_t outer = product(extents(x, 0, first));
  const int64_t inner = product(extents(x, end, rank_of(x)));
  const int mode = attribute_is(c->node, "mode", "reflect") ? TENON_PAD_REFLECT
                   : attribute_is(c->node, "mode", "edge")  ? TENON_PAD_REPLICATE
                   : attribute_is(c->node, "mode", "wrap")  ? TENON_PAD_CIRCULAR
                                                            : TENON_PAD_CONSTANT;
  tensor filler = on_host(c, 2);
  tensor volumes = reshaped(c, x,
                            inner == 1 ? INTS(outer, 1, middle[0], middle[1], middle[2])
                                       : INTS(outer, middle[0], middle[1], middle[2], inner));
  return reshaped(c,
                  ROW_OP(volumes, sides, mode,
                         filler ? scalar_of(filler) : tenon_scalar_float(REAL("value", 0)),
                         inner == 1 ? TENON_NCDHW : TENON_NDHWC),
                  shape);
}

/* In a mode that pads with elements of x, ONNX crops first. */
static void pad(call *c) {
  tensor x = IN(0);
  const tenon_ints given = ints_from(c, "pads", 1);
  const tenon_ints axes = axes_from(c, 3, rank_of(x));
  expect_count("pads", given, 2 * axes.count);
  int64_t pads[2 * TENON_MAX_RANK] = {0};
  for (int64_t i = 0; i < axes.count; i++) {
    const int64_t axis = axis_in(rank_of(x), axes.items[i]);
    int64_t *sides = &pads[2 * axis];
    sides[0] = most(given.items[i], -INT64_MAX);
    sides[1] = given.items[axes.count + i];
    if (!attribute_is(c->node, "mode", "constant")) {
      x = sliced(c, x, axis, most(-sides[0], 0),
                 total(INTS(extent(x, axis), least(sides[0], 0), least(sides[1], 0))));
      sides[0] = most(sides[0], 0);
      sides[1] = most(sides[1], 0);
    }
  }
  for (int64_t end = rank_of(x); end > 0; end -= 3) {
    x = pad_three(c, x, end, pads);
  }
  GIVE(x);
}

static void constant_of_shape(call *c) {
  const attribute *given = attribute_find(c->node, "value");
  GIVE(OP(full, ints_of(c, on_host(c, 0)), given ? given->scalar : tenon_scalar_int(0),
          c->node->outputs[0]->dtype));
}

static void range(call *c) {
  GIVE(OP(arange, scalar_of(on_host(c, 0)), scalar_of(on_host(c, 1)), scalar_of(on_host(c, 2)),
          c->node->outputs[0]->dtype));
}

/* The column less the row, for the last two axes. */
static tensor diagonals(call *c, tensor x) {
  return OP(subtract, counting(c, extent(x, -1)), along(c, counting(c, extent(x, -2)), 2, 0));
}

static void eye_like(call *c) {
  expect_rank("the input", peek(c, 0), 2, 2);
  GIVE(OP(equal, diagonals(c, peek(c, 0)), INT("k", 0)));
}

static void trilu(call *c) {
  tensor x = IN(0);
  const int64_t k = int_from(c, 1, 0);
  GIVE(OP(where,
          INT("upper", 1) ? OP(greater_equal, diagonals(c, x), k)
                          : OP(less_equal, diagonals(c, x), k),
          x, 0));
}

const translation layout_rows[] = {
    {"Concat", 4, concat, "concat", SHAPES},
    {"ConstantOfShape", 9, constant_of_shape, "full:o"},
    {"DepthToSpace", 1, depth_to_space, "cast", 0, "mode=DCR|CRD"},
    {"Dropout", 7, dropout, "full:b", .objection = may_drop},
    {"Expand", 8, expand, "cast"},
    {"EyeLike", 9, eye_like, "arange:l subtract:l equal:l cast:b cast:o"},
    {"Flatten", 1, flatten, "cast", SHAPES},
    {"Identity", 1, identity, "cast", SHAPES},
    {"Pad", 2, pad, "pad3d", 0, "mode=constant|reflect|edge|wrap"},
    {"Range", 11, range, "arange"},
    {"Reshape", 5, reshape, "cast", SHAPES},
    {"Shape", 1, shape, "", MEASURES},
    {"Size", 1, size, "", MEASURES},
    {"Slice", 1, slice, "cast", SHAPES},
    {"SpaceToDepth", 1, space_to_depth, "cast", 0, "mode=DCR|CRD"},
    {"Split", 2, split, "cast", SHAPES},
    {"Squeeze", 1, squeeze, "cast", SHAPES},
    {"Tile", 6, tile, "cast"},
    {"Transpose", 1, transpose, "cast", SHAPES},
    {"Trilu", 14, trilu, "where arange:l subtract:l greater_equal:l less_equal:l"},
    {"Unsqueeze", 1, unsqueeze, "cast", SHAPES},
    {0},
};
