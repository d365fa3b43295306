#include "tensor/runs.h"

/* Reading a gap of this size costs about as much as one more copy. */
enum { GAP_WORTH_SKIPPING = 16 << 10 };

static tenon_memory next(tn_runs *runs) {
  tn_run_plan *plan = (tn_run_plan *)runs;
  const tenon_memory place = runs->first;
  for (int i = 0; i < plan->axis_count; i++) {
    runs->first.offset += (uint64_t)plan->axes[i].step;
    if (++plan->axes[i].position < plan->axes[i].extent) {
      break;
    }
    runs->first.offset -= (uint64_t)(plan->axes[i].step * plan->axes[i].extent);
    plan->axes[i].position = 0;
  }
  return place;
}

void tn_plan_runs(const tenon_tensor *tensor, bool writing, tn_run_plan *plan) {
  const tenon_view *view = &tensor->view;
  const int64_t size = (int64_t)tenon_dtype_size(view->dtype);
  const uint64_t lowest =
      tensor->span.low - (tensor->span.space ? 0 : (uintptr_t)view->memory.handle);
  *plan = (tn_run_plan){.runs = {1, (uint64_t)size, next, {view->memory.handle, lowest}}};
  int axes[TENON_MAX_RANK];
  const int count = tn_sort_axes(view, axes);
  int64_t packed = 1;
  for (int i = 0; i < count; i++) {
    const int64_t extent = view->shape[axes[i]];
    const int64_t stride = view->strides[axes[i]];
    if (!plan->axis_count && llabs(stride) == packed) {
      plan->runs.bytes *= (uint64_t)extent;
    } else {
      plan->runs.count *= (uint64_t)extent;
      plan->axes[plan->axis_count].extent = extent;
      plan->axes[plan->axis_count++].step = llabs(stride) * size;
    }
    plan->host_strides[axes[i]] = stride < 0 ? -packed : packed;
    plan->host_offset += stride < 0 ? (uint64_t)((extent - 1) * packed * size) : 0;
    packed *= extent;
  }
  const uint64_t span = tensor->span.high - tensor->span.low;
  if (!writing && span / plan->runs.count <= plan->runs.bytes + GAP_WORTH_SKIPPING) {
    plan->runs = (tn_runs){1, span, NULL, plan->runs.first};
    plan->host_offset = view->memory.offset - lowest;
    memcpy(plan->host_strides, view->strides, (size_t)view->rank * sizeof *view->strides);
  }
}
