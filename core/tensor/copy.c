#include "tensor/copy.h"

#include "device/transfer.h"
#include "tensor/strided.h"

/* A larger upload waits for its stream, which costs less than a second copy of it would. */
enum { MOST_STAGED_UPLOAD = 1 << 20 };

static tenon_stream *stream_for(const tenon_tensor *tensor, tenon_stream *wanted) {
  if (wanted && wanted->device == tensor->device) {
    return wanted;
  }
  tenon_stream *last_stream = tensor->storage->last_stream;
  return last_stream && last_stream->open ? last_stream : &tensor->device->stream;
}

static uint64_t span_bytes(const tenon_tensor *tensor) {
  return tensor->span.high - tensor->span.low;
}

/* How far the first element lies into the span. */
static uint64_t lead_bytes(const tenon_tensor *tensor) {
  const uintptr_t base = tensor->span.space ? 0 : (uintptr_t)tensor->view.memory.handle;
  return base + tensor->view.memory.offset - tensor->span.low;
}

static tenon_memory span_memory(const tenon_tensor *tensor) {
  return (tenon_memory){tensor->view.memory.handle,
                        tensor->view.memory.offset - lead_bytes(tensor)};
}

static bool rearranges_itself(const tenon_tensor *tensor) {
  return tensor->device->driver->copy_strided && tensor->aligned;
}

/* The functions from here to copy_within run with the device entered. */

static tenon_status prepare_read(tenon_stream *stream, const tenon_tensor *tensor) {
  const tenon_status status = tn_stream_use(stream, tensor->storage, TN_READ);
  if (status != TENON_OK) {
    TN_TRY(tn_stream_report(stream));
  }
  return status;
}

static tenon_status read_span(const tenon_tensor *tensor, void *data, tenon_stream *stream) {
  TN_TRY(prepare_read(stream, tensor));
  return tn_stream_read(stream, data, span_memory(tensor), span_bytes(tensor));
}

static tenon_status write_span(tenon_tensor *tensor, const void *data, tenon_stream *stream) {
  TN_TRY(tn_stream_use(stream, tensor->storage, tn_write_access(tensor)));
  return tn_stream_write(stream, span_memory(tensor), data, span_bytes(tensor), MOST_STAGED_UPLOAD);
}

static tenon_status copy_within(tenon_tensor *to, const tenon_tensor *from, tenon_stream *stream) {
  TN_TRY(tn_stream_use(stream, from->storage, TN_READ));
  TN_TRY(tn_stream_use(stream, to->storage, tn_write_access(to)));
  /* Ordering `to` may have drained this stream, which would make the first use look finished. */
  TN_TRY(tn_stream_use(stream, from->storage, TN_READ));
  if (to->dense && from->dense) {
    return tn_stream_copy(stream, to->view.memory, from->view.memory, span_bytes(to));
  }
  tn_context context;
  return tn_driver_result(&context,
                          to->device->driver->copy_strided(tn_driver_context(&context, stream),
                                                           &to->view, &from->view));
}

/* Reads or writes a strided tensor on a device: by way of a dense one there if the driver can
 * rearrange it, else by way of its whole span on the host. */
static tenon_status exchange_strided(tenon_tensor *tensor, void *data, bool writing,
                                     tenon_stream *stream) {
  const tenon_view *view = &tensor->view;
  tenon_status status;
  if (rearranges_itself(tensor)) {
    tenon_tensor *dense;
    TN_TRY(tenon_tensor_create(tensor->device, view->dtype, view->rank, view->shape, &dense));
    status = writing ? write_span(dense, data, stream) : copy_within(dense, tensor, stream);
    if (status == TENON_OK) {
      status = writing ? copy_within(tensor, dense, stream) : read_span(dense, data, stream);
    }
    tenon_tensor_release(dense);
    return status;
  }
  char *span = malloc((size_t)span_bytes(tensor));
  status = span ? read_span(tensor, span, stream) : tn_no_memory();
  if (status == TENON_OK && writing) {
    tn_copy_strided(view, span + lead_bytes(tensor), view->strides, data, NULL);
    status = write_span(tensor, span, stream);
  } else if (status == TENON_OK) {
    tn_copy_strided(view, data, NULL, span + lead_bytes(tensor), view->strides);
  }
  free(span);
  return status;
}

/* Lets the tensor's stream finish without the lock held, if others might want the device. */
static tenon_status enter_to_read(tenon_tensor *tensor) {
  TN_TRY(tn_device_enter(tensor->device));
  if (!tensor->device->asynchronous || !tensor->device->stream.next) {
    return TENON_OK;
  }
  tenon_stream *stream = stream_for(tensor, NULL);
  tn_device_leave(tensor->device);
  tn_stream_await(stream);
  return tn_device_enter(tensor->device);
}

/* Between a tensor that is not empty and its elements in row-major order at `data`. */
static tenon_status exchange(tenon_tensor *tensor, void *data, bool writing, tenon_stream *wanted) {
  const tenon_view *view = &tensor->view;
  if (tensor->device->is_cpu) {
    void *address = tenon_address(view->memory);
    if (tensor->dense) {
      memmove(writing ? address : data, writing ? data : address, (size_t)span_bytes(tensor));
    } else if (writing) {
      tn_copy_strided(view, address, view->strides, data, NULL);
    } else {
      tn_copy_strided(view, data, NULL, address, view->strides);
    }
    return TENON_OK;
  }
  TN_TRY(writing ? tn_device_enter(tensor->device) : enter_to_read(tensor));
  tenon_stream *stream = stream_for(tensor, wanted);
  const tenon_status status = !tensor->dense ? exchange_strided(tensor, data, writing, stream)
                              : writing      ? write_span(tensor, data, stream)
                                             : read_span(tensor, data, stream);
  tn_device_leave(tensor->device);
  return status;
}

static tenon_status copy_through_host(tenon_tensor *to, tenon_tensor *from, tenon_stream *stream) {
  void *data = malloc(tenon_tensor_bytes(from));
  tenon_status status = data ? exchange(from, data, false, stream) : tn_no_memory();
  if (status == TENON_OK) {
    status = exchange(to, data, true, stream);
  }
  free(data);
  return status;
}

tenon_status tn_tensor_copy(tenon_tensor *to, tenon_tensor *from, tenon_stream *stream) {
  if (!to->view.count || to == from) {
    return TENON_OK;
  }
  const bool both_on_cpu = to->device->is_cpu && from->device->is_cpu;
  if (tn_tensors_overlap(to, from)) {
    return copy_through_host(to, from, stream);
  }
  void *to_address = to->device->is_cpu ? tenon_address(to->view.memory) : NULL;
  void *from_address = from->device->is_cpu ? tenon_address(from->view.memory) : NULL;
  if (both_on_cpu) {
    tn_copy_strided(&to->view, to_address, to->strides, from_address, from->strides);
    return TENON_OK;
  }
  if (to_address && to->dense) {
    return exchange(from, to_address, false, stream);
  }
  if (from_address && from->dense) {
    return exchange(to, from_address, true, stream);
  }
  if (to->device != from->device ||
      !((to->dense && from->dense) || (rearranges_itself(to) && rearranges_itself(from)))) {
    return copy_through_host(to, from, stream);
  }
  TN_TRY(tn_device_enter(to->device));
  const tenon_status status = copy_within(to, from, stream_for(from, stream));
  tn_device_leave(to->device);
  return status;
}

tenon_status tn_tensor_clone(tenon_tensor *tensor, tenon_device *device, tenon_stream *stream,
                             tenon_tensor **out_tensor) {
  tenon_tensor *clone;
  TN_TRY(tenon_tensor_create(device, tensor->view.dtype, tensor->view.rank, tensor->shape, &clone));
  const tenon_status status = tn_tensor_copy(clone, tensor, stream);
  if (status != TENON_OK) {
    tenon_tensor_release(clone);
    return status;
  }
  *out_tensor = clone;
  return TENON_OK;
}

static tenon_status check_stored(const char *name, const tenon_tensor *tensor) {
  return tensor->storage ? TENON_OK : tn_invalid("%s is shape-only, so it has no elements", name);
}

tenon_status tenon_tensor_to(tenon_tensor *tensor, tenon_device *device,
                             tenon_tensor **out_tensor) {
  TN_REQUIRE(tensor);
  TN_REQUIRE(device);
  TN_REQUIRE(out_tensor);
  TN_TRY(check_stored("tensor", tensor));
  if (tn_is_plain_on(tensor, device)) {
    *out_tensor = tenon_tensor_retain(tensor);
    return TENON_OK;
  }
  return tn_tensor_clone(tensor, device, NULL, out_tensor);
}

tenon_status tenon_tensor_copy(tenon_tensor *to, tenon_tensor *from) {
  TN_REQUIRE(to);
  TN_REQUIRE(from);
  TN_TRY(tn_check_writable("to", to));
  TN_TRY(check_stored("from", from));
  if (to->view.dtype != from->view.dtype ||
      !tn_has_shape(&to->view, from->view.rank, from->shape)) {
    return tn_invalid("to is %s %s, but a copy needs it to match from, which is %s %s",
                      tenon_dtype_name(to->view.dtype), tn_view_text(&to->view).chars,
                      tenon_dtype_name(from->view.dtype), tn_view_text(&from->view).chars);
  }
  return tn_tensor_copy(to, from, NULL);
}

static tenon_status exchange_checked(tenon_tensor *tensor, void *data, size_t bytes, bool writing) {
  TN_TRY(writing ? tn_check_writable("tensor", tensor) : check_stored("tensor", tensor));
  if (bytes != tenon_tensor_bytes(tensor)) {
    return tn_invalid("bytes is %zu, but the tensor, %s %s, has %zu", bytes,
                      tenon_dtype_name(tensor->view.dtype), tn_view_text(&tensor->view).chars,
                      tenon_tensor_bytes(tensor));
  }
  if (bytes && !data) {
    return tn_invalid("data is NULL, but the tensor has %zu bytes", bytes);
  }
  return bytes ? exchange(tensor, data, writing, NULL) : TENON_OK;
}

tenon_status tenon_tensor_read(tenon_tensor *tensor, void *data, size_t bytes) {
  TN_REQUIRE(tensor);
  return exchange_checked(tensor, data, bytes, false);
}

tenon_status tenon_tensor_write(tenon_tensor *tensor, const void *data, size_t bytes) {
  TN_REQUIRE(tensor);
  return exchange_checked(tensor, (void *)data, bytes, true);
}

tenon_status tenon_tensor_data(tenon_tensor *tensor, void **out_address) {
  TN_REQUIRE(tensor);
  TN_REQUIRE(out_address);
  TN_TRY(check_stored("tensor", tensor));
  if (!(tensor->device->info.flags & TENON_DEVICE_HOST_MEMORY)) {
    return tn_fail(TENON_UNSUPPORTED,
                   "the tensor is on %s, whose memory the host cannot address; use "
                   "tenon_tensor_read or tenon_tensor_to",
                   tensor->device->name);
  }
  TN_TRY(enter_to_read(tensor));
  tenon_stream *stream = stream_for(tensor, NULL);
  tenon_status status = prepare_read(stream, tensor);
  if (status == TENON_OK) {
    status = tn_stream_report(stream);
  }
  tn_device_leave(tensor->device);
  if (status == TENON_OK) {
    *out_address = tenon_address(tensor->view.memory);
  }
  return status;
}
