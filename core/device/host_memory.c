/* Host memory for a device's copies. */
#include "device/device.h"

tenon_status tenon_device_allocate_host(tenon_device *device, size_t bytes, void **out_address) {
  TN_REQUIRE(device);
  TN_REQUIRE(out_address);
  TN_TRY(tn_device_check(device));
  if (!bytes) {
    return tn_invalid("bytes is 0, but it must be 1 or more");
  }
  void *address = NULL;
  tenon_status status;
  if (device->driver->allocate_host) {
    tn_context context;
    tn_stream_enter(&device->stream);
    status = tn_driver_result(
        &context, device->driver->allocate_host(tn_driver_context(&context, &device->stream), bytes,
                                                &address));
    tn_stream_leave(&device->stream);
  } else {
    address = malloc(bytes);
    status = address ? TENON_OK : tn_no_memory();
  }
  TN_TRY(status);
  *out_address = address;
  return TENON_OK;
}

void tenon_device_free_host(tenon_device *device, void *address, size_t bytes) {
  if (!device || !device->driver->deallocate_host) {
    free(address);
  } else if (address && !tn_device_is_inherited(device)) {
    tn_context context;
    tn_stream_enter(&device->stream);
    device->driver->deallocate_host(tn_driver_context(&context, &device->stream), address, bytes);
    tn_stream_leave(&device->stream);
  }
}
