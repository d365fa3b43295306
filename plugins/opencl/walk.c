#include "walk.h"

#include <string.h>
#include <tenon/views.h>

enum { WIDE_SPAN = TASK_BYTES / 4 };

walk_plan opencl_walk_over(const tenon_view *shape, const tenon_view *const *operands, int count) {
  walk_plan walk = {.rank = shape->rank, .axes = {{.extent = 1}}};
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    walk.axes[axis].extent = shape->shape[axis];
    for (int k = 0; k < count; k++) {
      if (operands[k] && operands[k]->count > 0) {
        walk.axes[axis].strides[k] = tenon_stride_along(operands[k], shape->rank, axis);
      }
    }
  }
  return walk;
}

walk_axis opencl_walk_remove(walk_plan *walk, int64_t axis) {
  const walk_axis removed = walk->axes[axis];
  walk->axes[axis] = (walk_axis){.extent = 1};
  return removed;
}

void opencl_walk_split(walk_plan *walk, int64_t parts, unsigned operands) {
  walk_axis inner = {.extent = parts};
  for (int k = 0; k < WALK_OPERANDS; k++) {
    inner.strides[k] = operands >> k & 1;
    for (int64_t axis = 0; inner.strides[k] && axis < walk->rank; axis++) {
      walk->axes[axis].strides[k] *= parts;
    }
  }
  walk->axes[walk->rank++] = inner;
}

/* An axis along which the operand stands still comes last. */
static uint64_t sparseness(const walk_axis *axis, int key) {
  return (uint64_t)most(axis->strides[key], -axis->strides[key]) - 1;
}

static bool continues(const walk_axis *inner, const walk_axis *outer) {
  for (int k = 0; k < WALK_OPERANDS; k++) {
    if (outer->strides[k] != inner->strides[k] * inner->extent) {
      return false;
    }
  }
  return true;
}

void opencl_walk_merge(walk_plan *walk, int key) {
  walk_axis sorted[STRIDED_RANK];
  int count = 0;
  for (int64_t axis = walk->rank - 1; axis >= 0; axis--) {
    const walk_axis *next = &walk->axes[axis];
    if (next->extent != 1) {
      int place = count++;
      for (; place > 0 && sparseness(&sorted[place - 1], key) > sparseness(next, key); place--) {
        sorted[place] = sorted[place - 1];
      }
      sorted[place] = *next;
    }
  }
  *walk = (walk_plan){.rank = 1, .axes = {count ? sorted[0] : (walk_axis){.extent = 1}}};
  for (int i = 1; i < count; i++) {
    if (continues(&walk->axes[walk->rank - 1], &sorted[i])) {
      walk->axes[walk->rank - 1].extent *= sorted[i].extent;
    } else {
      walk->axes[walk->rank++] = sorted[i];
    }
  }
}

void opencl_walk_cut(walk_plan *walk, int64_t span) {
  walk->span = span;
  walk->tasks = walk->spans = pieces(walk->axes[0].extent, span);
  for (int64_t axis = 1; axis < walk->rank; axis++) {
    walk->tasks *= walk->axes[axis].extent;
  }
}

void opencl_walk_share(const tenon_context *ctx, walk_plan *walk) {
  const bool wide = opencl_traits_of(ctx)->wide;
  opencl_walk_merge(walk, 0);
  /* Strided vectors that are full cost less than dense ones that are nearly empty. */
  if (wide && walk->axes[0].extent < WIDE_LANES / 2 && walk->axes[1].extent >= WIDE_LANES) {
    const walk_axis inner = walk->axes[0];
    walk->axes[0] = walk->axes[1];
    walk->axes[1] = inner;
  }
  opencl_walk_cut(walk, wide ? WIDE_SPAN : 1);
}

int64_t opencl_real(tenon_dtype dtype, double number) {
  int64_t bits = 0;
  if (opencl_unit_computing(dtype) == UNIT_FLOAT64) {
    memcpy(&bits, &number, sizeof number);
  } else {
    memcpy(&bits, &(float){(float)number}, sizeof(float));
  }
  return bits;
}
