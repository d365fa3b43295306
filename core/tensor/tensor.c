#include "tensor/tensor.h"

#include "base/structs.h"
#include "device/backend.h"

tenon_status tn_check_shape(const char *name, tenon_dtype dtype, int64_t rank, const int64_t *shape,
                            int64_t *out_count) {
  if (tn_dtype_index(dtype) < 0) {
    return tn_invalid("%s has dtype %s, but the dtypes are %s", name, tn_dtype_text(dtype).chars,
                      tn_dtype_mask_text(~0U).chars);
  }
  if (rank < 0 || rank > TENON_MAX_RANK) {
    return tn_invalid("%s has rank %lld, but a rank must be from 0 to %d", name, (long long)rank,
                      TENON_MAX_RANK);
  }
  if (rank && !shape) {
    return tn_invalid("%s has rank %lld, but its shape is NULL", name, (long long)rank);
  }
  /* Extents of 0 count as 1 here, so that no stride or partial product can overflow later. */
  ptrdiff_t bytes = (ptrdiff_t)tenon_dtype_size(dtype);
  int64_t count = 1;
  for (int64_t axis = 0; axis < rank; axis++) {
    if (shape[axis] < 0) {
      return tn_invalid("%s has shape %s, but an extent cannot be negative", name,
                        tn_shape_text(rank, shape).chars);
    }
    if (shape[axis] && __builtin_mul_overflow(bytes, shape[axis], &bytes)) {
      return tn_invalid("%s has shape %s, whose size in bytes overflows: it must be below 2^%d",
                        name, tn_shape_text(rank, shape).chars, (int)sizeof bytes * 8 - 1);
    }
    count *= shape[axis];
  }
  *out_count = count;
  return TENON_OK;
}

tenon_status tn_check_writable(const char *name, const tenon_tensor *tensor) {
  if (!tensor->storage || tensor->read_only) {
    return tn_invalid("%s is %s, but it must be writable", name,
                      tensor->storage ? "read-only" : "shape-only");
  }
  for (int32_t axis = 0; !tensor->dense && axis < tensor->view.rank; axis++) {
    if (tensor->shape[axis] > 1 && tensor->strides[axis] == 0) {
      return tn_invalid(
          "%s has stride 0 on axis %d, but elements to be written cannot share memory", name, axis);
    }
  }
  return TENON_OK;
}

bool tn_broadcast_with(int32_t *rank, int64_t *shape, int32_t other_rank, const int64_t *other) {
  for (int32_t back = 1; back <= *rank && back <= other_rank; back++) {
    const int64_t a = shape[*rank - back];
    const int64_t b = other[other_rank - back];
    if (a != b && a != 1 && b != 1) {
      return false;
    }
  }
  const int32_t wide = *rank > other_rank ? *rank : other_rank;
  for (int32_t back = 1; back <= wide; back++) {
    const int64_t a = back <= *rank ? shape[*rank - back] : 1;
    shape[wide - back] = a == 1 && back <= other_rank ? other[other_rank - back] : a;
  }
  *rank = wide;
  return true;
}

int tn_sort_axes(const tenon_view *view, int *axes) {
  int count = 0;
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    if (view->shape[axis] > 1) {
      int place = count++;
      for (; place && llabs(view->strides[axes[place - 1]]) > llabs(view->strides[axis]); place--) {
        axes[place] = axes[place - 1];
      }
      axes[place] = axis;
    }
  }
  return count;
}

bool tn_overlaps_itself(const tenon_view *view) {
  int axes[TENON_MAX_RANK];
  const int count = tn_sort_axes(view, axes);
  int64_t reach = 0;
  for (int i = 0; i < count; i++) {
    if (llabs(view->strides[axes[i]]) <= reach) {
      return true;
    }
    reach += llabs(view->strides[axes[i]]) * (view->shape[axes[i]] - 1);
  }
  return false;
}

/* A tensor without storage. `reach` gets its lowest byte and its end, from its first element. */
static tenon_status lay_out(tenon_dtype dtype, int32_t rank, const int64_t *shape,
                            const int64_t *strides, tenon_tensor *tensor, int64_t reach[2]) {
  int64_t count;
  TN_TRY(tn_check_shape("the tensor", dtype, rank, shape, &count));
  const int64_t size = (int64_t)tenon_dtype_size(dtype);
  *tensor = (tenon_tensor){
      .view = {sizeof tensor->view, dtype, rank, 0, count}, .dense = true, .aligned = true};
  reach[0] = 0;
  reach[1] = count ? size : 0;
  int64_t packed = 1;
  for (int32_t axis = rank - 1; axis >= 0; axis--) {
    const int64_t stride = strides && count && shape[axis] > 1 ? strides[axis] : packed;
    int64_t step = 0;
    if (count && (__builtin_mul_overflow(stride, shape[axis] - 1, &step) ||
                  __builtin_mul_overflow(step, size, &step) ||
                  __builtin_add_overflow(reach[step > 0], step, &reach[step > 0]) ||
                  __builtin_sub_overflow(reach[1], reach[0], &step))) {
      return tn_invalid("the tensor has stride %lld on axis %d, which reaches past 2^63 bytes",
                        (long long)stride, axis);
    }
    tensor->shape[axis] = shape[axis];
    tensor->strides[axis] = stride;
    tensor->dense &= stride == packed;
    packed *= shape[axis] ? shape[axis] : 1;
  }
  return TENON_OK;
}

/* Moves a laid-out tensor to the heap, `offset` bytes into the storage. On success it owns the
 * caller's reference to that. */
static tenon_status place(const tenon_tensor *layout, const int64_t reach[2], tn_storage *storage,
                          uint64_t offset, tenon_tensor **out_tensor) {
  tenon_tensor *tensor = malloc(sizeof *tensor);
  if (!tensor) {
    return tn_no_memory();
  }
  *tensor = *layout;
  atomic_init(&tensor->references, 1);
  tensor->view.shape = tensor->shape;
  tensor->view.strides = tensor->strides;
  if (storage) {
    tenon_device *device = storage->device;
    const bool host = device->info.flags & TENON_DEVICE_HOST_MEMORY;
    const uint64_t start = offset + (host ? (uintptr_t)storage->handle : 0);
    const size_t size = tenon_dtype_size(tensor->view.dtype);
    tensor->storage = storage;
    tensor->device = device;
    tensor->view.memory = (tenon_memory){storage->handle, offset};
    tensor->aligned = !host || !tensor->view.count || start % (size < 8 ? size : 8) == 0;
    if (tensor->view.count) {
      tensor->span = (tn_span){host ? NULL : storage->handle, start + (uint64_t)reach[0],
                               start + (uint64_t)reach[1]};
    }
  }
  *out_tensor = tensor;
  return TENON_OK;
}

static tenon_status place_or_release(const tenon_tensor *layout, const int64_t reach[2],
                                     tn_storage *storage, uint64_t offset,
                                     tenon_tensor **out_tensor) {
  const tenon_status status = place(layout, reach, storage, offset, out_tensor);
  if (status != TENON_OK) {
    tn_storage_release(storage);
  }
  return status;
}

tenon_status tn_tensor_create(tenon_stream *stream, tenon_dtype dtype, int32_t rank,
                              const int64_t *shape, tenon_tensor **out_tensor) {
  tenon_tensor layout;
  int64_t reach[2];
  tn_storage *storage;
  TN_TRY(lay_out(dtype, rank, shape, NULL, &layout, reach));
  TN_TRY(tn_storage_create(stream, (uint64_t)reach[1], &storage));
  return place_or_release(&layout, reach, storage, 0, out_tensor);
}

tenon_status tenon_tensor_create(tenon_device *device, tenon_dtype dtype, int32_t rank,
                                 const int64_t *shape, tenon_tensor **out_tensor) {
  TN_REQUIRE(device);
  TN_REQUIRE(out_tensor);
  return tn_tensor_create(&device->stream, dtype, rank, shape, out_tensor);
}

tenon_status tenon_tensor_from_host(tenon_runtime *runtime, tenon_dtype dtype, int32_t rank,
                                    const int64_t *shape, const void *data,
                                    tenon_tensor **out_tensor) {
  TN_REQUIRE(runtime);
  TN_REQUIRE(out_tensor);
  tenon_device *cpu;
  tenon_tensor *tensor;
  TN_TRY(tn_cpu_device(runtime, &cpu));
  TN_TRY(tenon_tensor_create(cpu, dtype, rank, shape, &tensor));
  const tenon_status status = tenon_tensor_write(tensor, data, tenon_tensor_bytes(tensor));
  if (status != TENON_OK) {
    tenon_tensor_release(tensor);
    return status;
  }
  *out_tensor = tensor;
  return TENON_OK;
}

tenon_status tenon_tensor_shape_only(tenon_dtype dtype, int32_t rank, const int64_t *shape,
                                     tenon_tensor **out_tensor) {
  TN_REQUIRE(out_tensor);
  tenon_tensor layout;
  int64_t reach[2];
  TN_TRY(lay_out(dtype, rank, shape, NULL, &layout, reach));
  return place(&layout, reach, NULL, 0, out_tensor);
}

tenon_status tenon_tensor_wrap(tenon_device *device, const tenon_buffer *buffer,
                               tenon_tensor **out_tensor) {
  TN_REQUIRE(device);
  TN_REQUIRE(buffer);
  TN_REQUIRE(out_tensor);
  tenon_buffer given;
  TN_TRY(tn_check_struct("buffer", buffer, TN_SIZE_THROUGH(tenon_buffer, user_data)));
  tn_struct_read(&given, sizeof given, buffer);
  TN_TRY(tn_check_flags("buffer", given.flags, TENON_BUFFER_READ_ONLY));
  tenon_tensor layout;
  int64_t reach[2];
  TN_TRY(lay_out(given.dtype, given.rank, given.shape, given.strides, &layout, reach));
  layout.read_only = given.flags & TENON_BUFFER_READ_ONLY;
  const uint64_t before = 0 - (uint64_t)reach[0];
  if (!layout.view.count) {
    given.data = NULL;
    given.offset = 0;
  } else if (!given.data) {
    return tn_invalid("the buffer's data is NULL, but its shape %s has elements",
                      tn_shape_text(given.rank, given.shape).chars);
  } else if (device->info.flags & TENON_DEVICE_HOST_MEMORY) {
    given.data = (void *)((uintptr_t)given.data + given.offset - before);
    given.offset = before;
  } else if (given.offset < before || given.offset > (uint64_t)(INT64_MAX - reach[1]) ||
             given.offset % tenon_dtype_size(given.dtype)) {
    return tn_invalid("the buffer's offset is %llu, but it must be a multiple of the element size "
                      "that keeps every element behind the handle",
                      (unsigned long long)given.offset);
  }
  tn_storage *storage;
  TN_TRY(tn_storage_wrap(device, given.data, given.offset - before,
                         given.offset + (uint64_t)reach[1], &storage));
  TN_TRY(place_or_release(&layout, reach, storage, given.offset, out_tensor));
  storage->release = given.release;
  storage->user_data = given.user_data;
  return TENON_OK;
}

/* `offset` counts units of that many bytes. */
static tenon_status make_view(tenon_tensor *base, int64_t offset, int64_t unit, tenon_dtype dtype,
                              int32_t rank, const int64_t *shape, const int64_t *strides,
                              tenon_tensor **out_tensor) {
  TN_REQUIRE(out_tensor);
  tn_storage *storage = base->storage;
  if (!storage) {
    return tn_invalid("base is shape-only, but a view needs storage");
  }
  tenon_tensor layout;
  int64_t reach[2];
  TN_TRY(lay_out(dtype, rank, shape, strides, &layout, reach));
  layout.read_only = base->read_only;
  int64_t start = (int64_t)base->view.memory.offset;
  int64_t step;
  if (layout.view.count &&
      (__builtin_mul_overflow(offset, unit, &step) || __builtin_add_overflow(start, step, &start) ||
       start < 0 || start + reach[0] < (int64_t)storage->first ||
       start > (int64_t)storage->end - reach[1])) {
    return tn_invalid("a view of shape %s at offset %lld leaves its storage of %llu bytes",
                      tn_shape_text(rank, shape).chars, (long long)offset,
                      (unsigned long long)(storage->end - storage->first));
  }
  if (layout.view.count && !(base->device->info.flags & TENON_DEVICE_HOST_MEMORY) &&
      start % (int64_t)tenon_dtype_size(dtype)) {
    return tn_invalid(
        "the view starts at byte %lld, but on %s a %s must start at a multiple of %zu",
        (long long)start, base->device->name, tenon_dtype_name(dtype), tenon_dtype_size(dtype));
  }
  TN_TRY(place(&layout, reach, storage, (uint64_t)start, out_tensor));
  storage->references++;
  return TENON_OK;
}

tenon_status tenon_tensor_view(tenon_tensor *base, int64_t offset, int32_t rank,
                               const int64_t *shape, const int64_t *strides,
                               tenon_tensor **out_tensor) {
  TN_REQUIRE(base);
  const tenon_dtype dtype = base->view.dtype;
  return make_view(base, offset, (int64_t)tenon_dtype_size(dtype), dtype, rank, shape, strides,
                   out_tensor);
}

tenon_status tenon_tensor_view_as(tenon_tensor *base, int64_t byte_offset, tenon_dtype dtype,
                                  int32_t rank, const int64_t *shape, const int64_t *strides,
                                  tenon_tensor **out_tensor) {
  TN_REQUIRE(base);
  return make_view(base, byte_offset, 1, dtype, rank, shape, strides, out_tensor);
}

tenon_tensor *tenon_tensor_retain(tenon_tensor *tensor) {
  if (tensor) {
    atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
  }
  return tensor;
}

void tenon_tensor_release(tenon_tensor *tensor) {
  if (tensor && atomic_fetch_sub(&tensor->references, 1) == 1) {
    tn_storage_release(tensor->storage);
    free(tensor);
  }
}

tenon_dtype tenon_tensor_dtype(const tenon_tensor *tensor) {
  return tensor ? tensor->view.dtype : 0;
}
int32_t tenon_tensor_rank(const tenon_tensor *tensor) { return tensor ? tensor->view.rank : 0; }
const int64_t *tenon_tensor_shape(const tenon_tensor *tensor) {
  return tensor ? tensor->shape : NULL;
}

const int64_t *tenon_tensor_strides(const tenon_tensor *tensor) {
  return tensor ? tensor->strides : NULL;
}

int64_t tenon_tensor_count(const tenon_tensor *tensor) { return tensor ? tensor->view.count : 0; }

size_t tenon_tensor_bytes(const tenon_tensor *tensor) {
  return tensor ? (size_t)tenon_view_bytes(&tensor->view) : 0;
}

tenon_device *tenon_tensor_device(const tenon_tensor *tensor) {
  return tensor ? tensor->device : NULL;
}
int tenon_tensor_is_contiguous(const tenon_tensor *tensor) { return tensor && tensor->dense; }
int tenon_tensor_is_read_only(const tenon_tensor *tensor) { return tensor && tensor->read_only; }
