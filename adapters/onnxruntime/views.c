#include "views.h"

int64_t axis_in(int64_t rank, int64_t axis) {
  if (axis < -rank || axis >= rank) {
    reject("an axis is %lld, but it must be from %lld to %lld", (long long)axis, (long long)-rank,
           (long long)rank - 1);
  }
  return axis < 0 ? axis + rank : axis;
}

static void check_rank(int64_t rank) {
  if (rank > TENON_MAX_RANK) {
    reject("a tensor would have rank %lld, but Tenon's have at most %d", (long long)rank,
           TENON_MAX_RANK);
  }
}

unsigned axes_in(int64_t rank, tenon_ints axes) {
  check_rank(rank);
  unsigned set = 0;
  for (int64_t i = 0; i < axes.count; i++) {
    set |= 1U << axis_in(rank, axes.items[i]);
  }
  return set;
}

int64_t extent(tensor x, int64_t axis) { return tenon_tensor_shape(x)[axis_in(rank_of(x), axis)]; }

int64_t product(tenon_ints items) {
  int64_t result = 1;
  for (int64_t i = 0; i < items.count; i++) {
    if (__builtin_mul_overflow(result, items.items[i], &result)) {
      reject("an extent is %lld, but a count must stay below 2^63", (long long)items.items[i]);
    }
  }
  return result;
}

int64_t total(tenon_ints items) {
  int64_t result = 0;
  for (int64_t i = 0; i < items.count; i++) {
    if (__builtin_add_overflow(result, items.items[i], &result)) {
      reject("a length is %lld, but an extent must stay below 2^63", (long long)items.items[i]);
    }
  }
  return result;
}

bool same_ints(tenon_ints a, tenon_ints b) {
  return a.count == b.count &&
         (!a.count || memcmp(a.items, b.items, (size_t)a.count * sizeof *a.items) == 0);
}

const char *ints_text(call *c, tenon_ints items) {
  const char *text = "";
  for (int64_t i = 0; i < least(items.count, 20); i++) {
    text = arena_print(&c->memory, "%s%s%lld", text, i ? ", " : "", (long long)items.items[i]);
  }
  return arena_print(&c->memory, "[%s%s]", text, items.count > 20 ? ", ..." : "");
}

void expect_count(const char *name, tenon_ints items, int64_t count) {
  if (items.count != count) {
    reject("%s has %lld entries, but it must have %lld", name, (long long)items.count,
           (long long)count);
  }
}

void expect_rank(const char *name, tensor x, int64_t low, int64_t high) {
  if (rank_of(x) < low || rank_of(x) > high) {
    reject("%s has rank %lld, but it must be from %lld to %lld", name, (long long)rank_of(x),
           (long long)low, (long long)high);
  }
}

tenon_ints chained(call *c, tenon_ints a, tenon_ints b) {
  int64_t *items = TAKE(&c->memory, (size_t)(a.count + b.count), int64_t);
  for (int64_t i = 0; i < a.count + b.count; i++) {
    items[i] = i < a.count ? a.items[i] : b.items[i - a.count];
  }
  return (tenon_ints){items, a.count + b.count};
}

tenon_ints replaced(call *c, tenon_ints shape, int64_t axis, tenon_ints middle) {
  axis = axis_in(shape.count, axis);
  return chained(c, chained(c, (tenon_ints){shape.items, axis}, middle),
                 (tenon_ints){shape.items + axis + 1, shape.count - axis - 1});
}

typedef struct layout {
  int64_t rank;
  int64_t shape[TENON_MAX_RANK];
  int64_t strides[TENON_MAX_RANK];
  int64_t offset;
} layout;

static void add_axis(layout *to, int64_t size, int64_t stride) {
  check_rank(to->rank + 1);
  to->shape[to->rank] = size;
  to->strides[to->rank++] = stride;
}

static tensor viewed(call *c, tensor x, const layout *as, bool is_row_major) {
  tensor *view = hold(c);
  must(tenon_tensor_view(x, as->offset, (int32_t)as->rank, as->shape,
                         is_row_major ? NULL : as->strides, view));
  return *view;
}

/* Finds strides for the shape, unless it merges axes of x that do not lie end to end. */
static bool find_strides(tensor x, layout *as) {
  const int64_t *shape = tenon_tensor_shape(x);
  const int64_t *strides = tenon_tensor_strides(x);
  int64_t from = rank_of(x);
  int64_t left = 1; /* of the merged axes that are being dealt out */
  int64_t stride = 1;
  for (int64_t axis = as->rank - 1; axis >= 0; axis--) {
    while (left % as->shape[axis]) {
      from--;
      if (left == 1) {
        stride = strides[from];
      } else if (shape[from] != 1 && strides[from] != stride * left) {
        return false;
      }
      left *= shape[from];
    }
    as->strides[axis] = stride;
    stride *= as->shape[axis];
    left /= as->shape[axis];
  }
  return true;
}

tensor reshaped(call *c, tensor x, tenon_ints shape) {
  const int64_t count = tenon_tensor_count(x);
  layout as = {0};
  int64_t open = -1;
  bool is_valid = true;
  for (int64_t i = 0; i < shape.count; i++) {
    open = shape.items[i] == -1 && open < 0 ? i : open;
    add_axis(&as, open == i ? 1 : shape.items[i], 0);
    is_valid &= as.shape[i] >= 0;
  }
  const int64_t known = product((tenon_ints){as.shape, as.rank});
  if (!is_valid || (open < 0 ? known != count : !known || count % known)) {
    reject("the shape is %s, but it must hold the elements of %s in just one way",
           ints_text(c, shape), ints_text(c, shape_of(x)));
  }
  if (open >= 0) {
    as.shape[open] = count / known;
  }
  if (!count || tenon_tensor_is_contiguous(x)) {
    return viewed(c, x, &as, true);
  }
  return find_strides(x, &as) ? viewed(c, x, &as, false) : viewed(c, copied(c, x), &as, true);
}

tensor as_matrix(call *c, tensor x, int64_t axis) {
  return reshaped(c, x, INTS(product(extents(x, 0, axis)), product(extents(x, axis, rank_of(x)))));
}

tensor unsqueezed(call *c, tensor x, tenon_ints axes) {
  const int64_t rank = rank_of(x) + axes.count;
  const unsigned set = axes_in(rank, axes);
  if (__builtin_popcount(set) != axes.count) {
    reject("axes is %s, but it may name each axis only once", ints_text(c, axes));
  }
  int64_t shape[TENON_MAX_RANK];
  for (int64_t axis = 0, from = 0; axis < rank; axis++) {
    shape[axis] = set >> axis & 1 ? 1 : extent(x, from++);
  }
  return reshaped(c, x, (tenon_ints){shape, rank});
}

tensor permuted(call *c, tensor x, tenon_ints order) {
  if (order.count != rank_of(x) || axes_in(order.count, order) + 1 != 1U << order.count) {
    reject("perm is %s, but it must name each axis of %s once", ints_text(c, order),
           ints_text(c, shape_of(x)));
  }
  layout as = {0};
  for (int64_t i = 0; i < order.count; i++) {
    const int64_t axis = axis_in(order.count, order.items[i]);
    add_axis(&as, extent(x, axis), tenon_tensor_strides(x)[axis]);
  }
  return viewed(c, x, &as, false);
}

tensor swapped(call *c, tensor x, int64_t axis, int64_t other) {
  int64_t order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  axis = axis_in(rank_of(x), axis);
  other = axis_in(rank_of(x), other);
  order[axis] = other;
  order[other] = axis;
  return permuted(c, x, (tenon_ints){order, rank_of(x)});
}

tensor expanded(call *c, tensor x, tenon_ints shape) {
  layout as = {0};
  for (int64_t back = most(rank_of(x), shape.count); back > 0; back--) {
    const int64_t own = back <= rank_of(x) ? extent(x, -back) : 1;
    const int64_t wanted = back <= shape.count ? shape.items[shape.count - back] : 1;
    if (wanted < 0 || (own != wanted && own != 1 && wanted != 1)) {
      reject("the shape is %s, but it must broadcast with %s", ints_text(c, shape),
             ints_text(c, shape_of(x)));
    }
    add_axis(&as, own == 1 ? wanted : own,
             own == 1 ? 0 : tenon_tensor_strides(x)[rank_of(x) - back]);
  }
  return viewed(c, x, &as, false);
}

tensor stepped(call *c, tensor x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  axis = axis_in(rank_of(x), axis);
  const int64_t size = extent(x, axis);
  step = count > 1 ? step : 1;
  if (count < 0 || (count && (start < 0 || start >= size ||
                              count - 1 > (step > 0 ? size - 1 - start : -start) / step))) {
    reject("%lld elements from %lld on are wanted of axis %lld, but the shape is %s",
           (long long)count, (long long)start, (long long)axis, ints_text(c, shape_of(x)));
  }
  const int64_t *strides = tenon_tensor_strides(x);
  layout as = {.offset = count ? start * strides[axis] : 0};
  for (int64_t i = 0; i < rank_of(x); i++) {
    add_axis(&as, i == axis ? count : extent(x, i), strides[i] * (i == axis ? step : 1));
  }
  return viewed(c, x, &as, false);
}

tensor sliced(call *c, tensor x, int64_t axis, int64_t start, int64_t count) {
  return stepped(c, x, axis, start, count, 1);
}

tensor flipped(call *c, tensor x, int64_t axis) {
  return stepped(c, x, axis, extent(x, axis) - 1, extent(x, axis), -1);
}

tensor selected(call *c, tensor x, int64_t axis, int64_t position) {
  return reshaped(c, sliced(c, x, axis, position, 1),
                  replaced(c, shape_of(x), axis, (tenon_ints){0}));
}

tensor along(call *c, tensor line, int64_t rank, int64_t axis) {
  int64_t shape[] = {tenon_tensor_count(line), 1, 1, 1, 1, 1, 1, 1, 1};
  check_rank(rank);
  return reshaped(c, line, (tenon_ints){shape, rank - axis_in(rank, axis)});
}
