/* The CPU backend: one device whose memory is the host's and whose kernels finish before they
 * return. The plugin's state is that device. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "machine.h"
#include "settings.h"

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  const cpu_device *device = ctx->plugin_state;
  if (device->bad_setting[0]) {
    return tenon_fail(ctx, TENON_UNAVAILABLE, "%s", device->bad_setting);
  }
  *out_count = 1;
  return TENON_OK;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  const cpu_device *device = ctx->plugin_state;
  info->flags = TENON_DEVICE_HOST_MEMORY | TENON_DEVICE_THREAD_SAFE;
  info->memory_bytes = cpu_machine_memory_bytes();
  info->alignment = ALIGNMENT;
  cpu_machine_name(info->name, sizeof info->name);
#ifdef CPU_WITHOUT_THREADS
  snprintf(info->detail, sizeof info->detail, "%s, one thread: built without pthreadpool",
           device->path->name);
#else
  snprintf(info->detail, sizeof info->detail, "%s, %d thread%s", device->path->name,
           device->threads.count, device->threads.count == 1 ? "" : "s");
#endif
  return TENON_OK;
}

/* Maps a block that starts on a huge page, which the kernel needs before it will use them. */
static void *map_huge(size_t bytes) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  const size_t length = (bytes + page - 1) / page * page;
  char *mapped =
      mmap(NULL, length + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    return NULL;
  }
  const size_t skipped = -(uintptr_t)mapped % HUGE_PAGE;
  if (skipped) {
    munmap(mapped, skipped);
  }
  munmap(mapped + skipped + length, HUGE_PAGE - skipped);
  madvise(mapped + skipped, length, MADV_HUGEPAGE);
  return mapped + skipped;
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  void *block = NULL;
  if (bytes < HUGE_PAGE) {
    block = posix_memalign(&block, ALIGNMENT, bytes) == 0 ? block : NULL;
  } else if (bytes <= SIZE_MAX / 2) {
    block = map_huge(bytes);
  }
  if (!block) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY, "the system refused %" PRIu64 " bytes of memory",
                      bytes);
  }
  *out_handle = block;
  return TENON_OK;
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  (void)ctx;
  if (bytes < HUGE_PAGE) {
    free(handle);
  } else {
    munmap(handle, bytes);
  }
}

static tenon_status copy_bytes(tenon_context *ctx, void *to, const void *from, uint64_t bytes) {
  cpu_device *device = ctx->plugin_state;
  device->path->copy(device, to, from, bytes);
  return TENON_OK;
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  return copy_bytes(ctx, tenon_address(to), from, bytes);
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  return copy_bytes(ctx, to, tenon_address(from), bytes);
}

static tenon_status copy(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes) {
  return copy_bytes(ctx, tenon_address(to), tenon_address(from), bytes);
}

/* A bad setting fails count_devices and not this call, so that it is reported as the backend's
 * reason and the kernels can still be listed. */
static tenon_status load(tenon_context *ctx) {
  cpu_device *device = calloc(1, sizeof *device);
  if (!device) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY, "out of host memory");
  }
  cpu_settings_read(ctx, device);
  for (const tenon_kernel *const *table = device->path->tables; *table; table++) {
    for (const tenon_kernel *row = *table; row->op; row++) {
      if (row->layout == TENON_LAYOUT_VIEWS && ctx->host->abi_minor < 1) {
        continue;
      }
      tenon_kernel kernel = *row;
      kernel.struct_size = sizeof kernel;
      const tenon_status status = ctx->host->add_kernel(ctx, &kernel);
      if (status != TENON_OK) {
        free(device);
        return status;
      }
    }
  }
  ctx->plugin_state = device;
  return TENON_OK;
}

static void unload(tenon_context *ctx) {
  cpu_device *device = ctx->plugin_state;
  cpu_threads_stop(&device->threads);
  free(device);
}

static const tenon_driver driver = {
    .struct_size = sizeof driver,
    .count_devices = count_devices,
    .describe_device = describe_device,
    .allocate = allocate,
    .deallocate = deallocate,
    .copy_in = copy_in,
    .copy_out = copy_out,
    .copy = copy,
};

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {
      .struct_size = sizeof plugin,
      .abi_major = TENON_ABI_MAJOR,
      .abi_minor = TENON_ABI_MINOR,
      .name = "cpu",
      .vendor = "Tenon",
      .version = "1.1.0",
      .device_class = TENON_CLASS_CPU,
      .driver = &driver,
      .load = load,
      .unload = unload,
  };
  return &plugin;
}
