/* The system, its devices and their memory. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define ADDRESSES_PER_DEVICE (UINT64_C(1) << 54)

/* New memory starts with junk, as a real device's does; only its start, to keep large buffers lazy.
 */
enum { JUNK = 0xcd, JUNK_BYTES = 1 << 16 };

const char *xpu_result_name(xpu_result result) {
  switch (result) {
  case XPU_SUCCESS: return "XPU_SUCCESS";
  case XPU_ERROR_NO_DEVICE: return "XPU_ERROR_NO_DEVICE";
  case XPU_ERROR_INVALID_VALUE: return "XPU_ERROR_INVALID_VALUE";
  case XPU_ERROR_OUT_OF_MEMORY: return "XPU_ERROR_OUT_OF_MEMORY";
  case XPU_ERROR_OUT_OF_HOST_MEMORY: return "XPU_ERROR_OUT_OF_HOST_MEMORY";
  case XPU_ERROR_ILLEGAL_ADDRESS: return "XPU_ERROR_ILLEGAL_ADDRESS";
  case XPU_ERROR_LAUNCH_FAILED: return "XPU_ERROR_LAUNCH_FAILED";
  case XPU_ERROR_TRANSFER_FAILED: return "XPU_ERROR_TRANSFER_FAILED";
  case XPU_ERROR_DEVICE_LOST: return "XPU_ERROR_DEVICE_LOST";
  case XPU_ERROR_DRIVER: return "XPU_ERROR_DRIVER";
  }
  return "an unknown error";
}

bool xpu_step_fails(xpu_system *system, xpu_step step) {
  bool fails = ++system->steps[step] == system->simulation.fail_at[step];
  if (fails) {
    system->faults++;
  }
  return fails;
}

xpu_system *xpu_system_create(const xpu_simulation *simulation) {
  xpu_system *system = calloc(1, sizeof *system);
  if (system) {
    system->simulation = *simulation;
  }
  return system;
}

xpu_result xpu_system_start(xpu_system *system, int *out_device_count) {
  if (xpu_step_fails(system, XPU_STEP_CALL)) {
    return XPU_ERROR_DRIVER;
  }
  if (system->simulation.no_device) {
    system->faults++;
    return XPU_ERROR_NO_DEVICE;
  }
  *out_device_count = XPU_DEVICE_COUNT;
  return XPU_SUCCESS;
}

xpu_counters xpu_system_counters(xpu_system *system) {
  xpu_counters counters = {.faults = system->faults,
                           .buffers = system->buffers,
                           .queues = system->queues,
                           .events = system->events,
                           .devices = system->devices};
  for (int step = 0; step < XPU_STEP_COUNT; step++) {
    counters.steps[step] = system->steps[step];
  }
  return counters;
}

void xpu_system_destroy(xpu_system *system) { free(system); }

static xpu_result check_device(xpu_system *system, int index) {
  if (xpu_step_fails(system, XPU_STEP_CALL)) {
    return XPU_ERROR_DRIVER;
  }
  return index >= 0 && index < XPU_DEVICE_COUNT ? XPU_SUCCESS : XPU_ERROR_INVALID_VALUE;
}

xpu_result xpu_device_memory_size(xpu_system *system, int index, uint64_t *out_bytes) {
  *out_bytes = system->simulation.memory_bytes;
  return check_device(system, index);
}

xpu_result xpu_device_open(xpu_system *system, int index, xpu_device **out_device) {
  xpu_result result = check_device(system, index);
  if (result != XPU_SUCCESS) {
    return result;
  }
  xpu_device *device = malloc(sizeof *device);
  if (!device) {
    return XPU_ERROR_OUT_OF_HOST_MEMORY;
  }
  *device =
      (xpu_device){.system = system,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .progress = PTHREAD_COND_INITIALIZER,
                   .next_address = XPU_FIRST_ADDRESS + (uint64_t)index * ADDRESSES_PER_DEVICE};
  system->devices++;
  *out_device = device;
  return XPU_SUCCESS;
}

/* Buffers that were never freed go with the device, but stay in the counters. */
void xpu_device_close(xpu_device *device) {
  for (size_t i = 0; i < device->buffer_count; i++) {
    free(device->buffers[i].storage);
  }
  free(device->buffers);
  pthread_cond_destroy(&device->progress);
  pthread_mutex_destroy(&device->lock);
  device->system->devices--;
  free(device);
}

static xpu_result add_buffer(xpu_device *device, uint64_t bytes, xpu_address *out_address) {
  if (bytes > device->system->simulation.memory_bytes - device->used_bytes || bytes > PTRDIFF_MAX) {
    return XPU_ERROR_OUT_OF_MEMORY;
  }
  if (device->buffer_count == device->buffer_capacity) {
    size_t capacity = device->buffer_capacity * 2 + 16;
    xpu_buffer *grown = realloc(device->buffers, capacity * sizeof *grown);
    if (!grown) {
      return XPU_ERROR_OUT_OF_HOST_MEMORY;
    }
    device->buffers = grown;
    device->buffer_capacity = capacity;
  }
  char *storage = malloc(bytes);
  if (!storage) {
    return XPU_ERROR_OUT_OF_HOST_MEMORY;
  }
  memset(storage, JUNK, bytes < JUNK_BYTES ? bytes : JUNK_BYTES);
  *out_address = device->next_address;
  device->buffers[device->buffer_count++] = (xpu_buffer){device->next_address, bytes, storage};
  device->next_address += (bytes / XPU_ALIGNMENT + 2) * XPU_ALIGNMENT;
  device->used_bytes += bytes;
  device->system->buffers++;
  return XPU_SUCCESS;
}

xpu_result xpu_malloc(xpu_device *device, uint64_t bytes, xpu_address *out_address) {
  if (xpu_step_fails(device->system, XPU_STEP_CALL)) {
    return XPU_ERROR_DRIVER;
  }
  if (xpu_step_fails(device->system, XPU_STEP_MALLOC)) {
    return XPU_ERROR_OUT_OF_MEMORY;
  }
  if (bytes == 0) {
    return XPU_ERROR_INVALID_VALUE;
  }
  pthread_mutex_lock(&device->lock);
  xpu_result result = add_buffer(device, bytes, out_address);
  pthread_mutex_unlock(&device->lock);
  return result;
}

xpu_result xpu_host_malloc(xpu_device *device, uint64_t bytes, void **out_address) {
  if (xpu_step_fails(device->system, XPU_STEP_CALL)) {
    return XPU_ERROR_DRIVER;
  }
  *out_address = bytes <= PTRDIFF_MAX ? malloc(bytes) : NULL;
  device->system->buffers += *out_address != NULL;
  return *out_address ? XPU_SUCCESS : XPU_ERROR_OUT_OF_HOST_MEMORY;
}

void xpu_host_free(xpu_device *device, void *address) {
  device->system->buffers--;
  free(address);
}

static int compare_address(const void *key, const void *entry) {
  xpu_address address = *(const xpu_address *)key;
  const xpu_buffer *buffer = entry;
  return address < buffer->address ? -1 : address - buffer->address >= buffer->bytes;
}

static xpu_buffer *find_buffer(const xpu_device *device, xpu_address address) {
  return device->buffer_count == 0 ? NULL
                                   : bsearch(&address, device->buffers, device->buffer_count,
                                             sizeof(xpu_buffer), compare_address);
}

void xpu_free(xpu_device *device, xpu_address address) {
  pthread_mutex_lock(&device->lock);
  xpu_buffer *buffer = find_buffer(device, address);
  if (buffer && buffer->address == address) {
    free(buffer->storage);
    device->used_bytes -= buffer->bytes;
    device->buffer_count--;
    device->system->buffers--;
    size_t later = device->buffer_count - (size_t)(buffer - device->buffers);
    memmove(buffer, buffer + 1, later * sizeof *buffer);
  }
  pthread_mutex_unlock(&device->lock);
}

void *xpu_access(xpu_device *device, xpu_address address, uint64_t bytes) {
  pthread_mutex_lock(&device->lock);
  const xpu_buffer *buffer = find_buffer(device, address);
  char *storage = NULL;
  if (buffer && bytes <= buffer->bytes - (address - buffer->address)) {
    storage = buffer->storage + (address - buffer->address);
  }
  pthread_mutex_unlock(&device->lock);
  return storage;
}
