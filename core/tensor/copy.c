#include "tensor/copy.h"

#include "device/stream.h"
#include "device/wait.h"
#include "tensor/runs.h"
#include "tensor/strided.h"

static tenon_stream *stream_for(const tenon_tensor *tensor, tenon_stream *wanted) {
  if (wanted && wanted->device == tensor->device) {
    return wanted;
  }
  const tn_memory *memory = &tensor->storage->memory;
  tn_lists_lock();
  tenon_stream *writer = memory->last_writer;
  const bool is_open =
      writer && tn_memory_numbers(memory, writer->index).written > writer->closed_at;
  tn_lists_unlock();
  return is_open ? writer : &tensor->device->stream;
}

static bool rearranges_itself(const tenon_tensor *tensor) {
  return tensor->device->driver->copy_strided && tensor->aligned;
}

/* Between runs of the tensor and host memory. */
static tenon_status move_runs(const tenon_tensor *tensor, tn_runs *runs, void *data, bool writing,
                              tenon_stream *stream) {
  const tn_use use = writing ? tn_write_of(tensor) : tn_read_of(tensor);
  const bool may_stage = writing && runs->count * runs->bytes <= TN_MOST_STAGED_UPLOAD;
  /* A wait cannot be given up once the copy is queued. */
  tn_work work = {stream, &use, 1, .is_read = !writing,
                  .will_wait = !may_stage && tensor->device->runtime->config.interrupt};
  TN_TRY(tn_work_begin(&work));
  return tn_work_end(&work, writing ? tn_upload(&work, runs, data, may_stage)
                                    : tn_download(&work, data, runs));
}

static tenon_status move_dense(tenon_tensor *tensor, void *data, bool writing,
                               tenon_stream *stream) {
  tn_runs whole = {1, tenon_view_bytes(&tensor->view), NULL, tensor->view.memory};
  return move_runs(tensor, &whole, data, writing, stream);
}

static tenon_status copy_within(tenon_tensor *to, const tenon_tensor *from, tenon_stream *stream) {
  const tn_use uses[] = {tn_read_of(from), tn_write_of(to)};
  const bool dense = to->dense && from->dense;
  tn_work work = {stream, uses, TN_COUNT(uses), .will_wait = dense && !to->device->driver->copy};
  TN_TRY(tn_work_begin(&work));
  tn_context context;
  return tn_work_end(
      &work, dense ? tn_copy_on_device(&work, to->view.memory, from->view.memory,
                                       tenon_view_bytes(&to->view))
                   : tn_driver_result(&context, to->device->driver->copy_strided(
                                                    tn_driver_context(&context, work.stream),
                                                    &to->view, &from->view)));
}

/* Waits until the tensor is written, and gives the failure that a read would. */
static tenon_status await_writer(const tenon_tensor *tensor) {
  const tn_use use = tn_read_of(tensor);
  tn_work work = {stream_for(tensor, NULL), &use, 1, .is_read = true};
  TN_TRY(tn_work_begin(&work));
  return tn_work_end(&work, TENON_OK);
}

static bool are_peers(const tenon_device *a, const tenon_device *b) {
  return a != b && a->backend == b->backend && a->driver->copy_peer && a->is_thread_safe &&
         b->is_thread_safe;
}

/* Events order nothing between devices, so the host waits for both. */
static tenon_status copy_between_peers(tenon_tensor *to, const tenon_tensor *from,
                                       tenon_stream *stream) {
  TN_TRY(await_writer(from));
  const tn_use use = tn_write_of(to);
  tn_work work = {stream, &use, 1, .will_wait = true};
  TN_TRY(tn_work_begin(&work));
  return tn_work_end(&work, tn_copy_from_peer(&work, to->view.memory, from->device,
                                              from->view.memory, tenon_view_bytes(&to->view)));
}

/* Reads or writes a strided tensor on a device: by way of a dense one there if the driver can
 * rearrange it, else run by run. */
static tenon_status move_strided(tenon_tensor *tensor, void *data, bool writing,
                                 tenon_stream *stream) {
  const tenon_view *view = &tensor->view;
  tenon_status status;
  if (rearranges_itself(tensor)) {
    tenon_tensor *dense;
    TN_TRY(tn_tensor_create(stream, view->dtype, view->rank, view->shape, &dense));
    status = writing ? move_dense(dense, data, true, stream) : copy_within(dense, tensor, stream);
    if (status == TENON_OK) {
      status =
          writing ? copy_within(tensor, dense, stream) : move_dense(dense, data, false, stream);
    }
    tenon_tensor_release(dense);
    return status;
  }
  tn_run_plan plan;
  tn_plan_runs(tensor, writing, &plan);
  char *packed = malloc((size_t)(plan.runs.count * plan.runs.bytes));
  if (!packed) {
    return tn_no_memory();
  }
  if (writing) {
    tn_copy_strided(view, packed + plan.host_offset, plan.host_strides, data, NULL);
  }
  status = move_runs(tensor, &plan.runs, packed, writing, stream);
  if (status == TENON_OK && !writing) {
    tn_copy_strided(view, data, NULL, packed + plan.host_offset, plan.host_strides);
  }
  free(packed);
  return status;
}

/* Between a tensor that is not empty and its elements in row-major order at `data`. */
static tenon_status exchange(tenon_tensor *tensor, void *data, bool writing, tenon_stream *wanted) {
  const tenon_view *view = &tensor->view;
  if (tensor->device->is_cpu) {
    void *address = tenon_address(view->memory);
    if (tensor->dense) {
      memmove(writing ? address : data, writing ? data : address, tenon_tensor_bytes(tensor));
    } else if (writing) {
      tn_copy_strided(view, address, view->strides, data, NULL);
    } else {
      tn_copy_strided(view, data, NULL, address, view->strides);
    }
    return TENON_OK;
  }
  tenon_stream *stream = stream_for(tensor, wanted);
  return (tensor->dense ? move_dense : move_strided)(
      tensor, data, writing,
      writing ? stream : tn_stream_for_reading(stream, &tensor->storage->memory));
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
    tenon_tensor *aside;
    TN_TRY(tn_tensor_clone(from, from->device, stream, &aside));
    const tenon_status status = tn_tensor_copy(to, aside, stream);
    tenon_tensor_release(aside);
    return status;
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
  if (to->dense && from->dense && are_peers(to->device, from->device)) {
    const tenon_status status = copy_between_peers(to, from, stream_for(to, stream));
    return status == TENON_UNSUPPORTED ? copy_through_host(to, from, stream) : status;
  }
  if (to->device == from->device && !to->device->driver->copy_strided && to->aligned &&
      from->aligned && !(to->dense && from->dense && to->device->driver->copy)) {
    const tenon_status status =
        to->device->runtime->copy_by_kernel(to, from, stream_for(from, stream));
    if (status != TENON_UNSUPPORTED) {
      return status;
    }
  }
  if (to->device != from->device ||
      !((to->dense && from->dense) || (rearranges_itself(to) && rearranges_itself(from)))) {
    return copy_through_host(to, from, stream);
  }
  return copy_within(to, from, stream_for(from, stream));
}

tenon_status tn_tensor_clone(tenon_tensor *tensor, tenon_device *device, tenon_stream *stream,
                             tenon_tensor **out_tensor) {
  tenon_tensor *clone;
  tenon_stream *writer = stream && stream->device == device ? stream
                         : device == tensor->device         ? stream_for(tensor, NULL)
                                                            : &device->stream;
  TN_TRY(tn_tensor_create(writer, tensor->view.dtype, tensor->view.rank, tensor->shape, &clone));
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
  if (tensor->device->asynchronous) {
    TN_TRY(tn_device_check(tensor->device));
    TN_TRY(tn_memory_finish(tensor->device, &tensor->storage->memory, TN_FOREVER));
    TN_TRY(await_writer(tensor));
  }
  TN_TRY(tn_device_check(tensor->device));
  *out_address = tenon_address(tensor->view.memory);
  return TENON_OK;
}
