/* A small backend named VARIANT that is strange, or broken, in the way that its name says. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tenon/ops.h>

#ifdef NEEDS_SDK
const char *odd_sdk_version(void);
#else
static const char *odd_sdk_version(void) { return "1"; }
#endif

static int is(const char *variant) { return strcmp(VARIANT, variant) == 0; }

__attribute__((constructor)) static void on_dlopen(void) {
  const char *path = getenv("ODD_COUNT_FILE");
  FILE *count = path && (is("counted") || is("hang")) ? fopen(path, "a") : NULL;
  if (count) {
    fputc('x', count);
    fclose(count);
  }
  if (is("crash")) {
    raise(SIGSEGV);
  }
  if (is("exit")) {
    _exit(0);
  }
  while (is("hang")) {
    pause();
  }
  if (is("fast_math")) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)1 << 24));
#endif
  }
}

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  *out_count = 1;
  return is("no_device") ? tenon_fail(ctx, TENON_UNAVAILABLE, "no card is plugged in") : TENON_OK;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  (void)ctx;
  info->flags = TENON_DEVICE_HOST_MEMORY;
  info->max_allocation = 1 << 20;
  return TENON_OK;
}

static tenon_status open_device(tenon_context *ctx) {
  return is("withdraws") ? ctx->host->withdraw(ctx, NULL, "float64", "no fp64 unit") : TENON_OK;
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  *out_handle = malloc(bytes);
  return *out_handle ? TENON_OK : tenon_fail(ctx, TENON_OUT_OF_MEMORY, "malloc failed");
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  (void)ctx, (void)bytes;
  free(handle);
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  static int uploads;
  if (ctx->stream && ++uploads == 2) {
    *(int *)ctx->stream = 1;
  } else {
    memcpy(tenon_address(to), from, bytes);
  }
  return TENON_OK;
}

/* "loses_upload" has streams but no copy slot, and its second upload fails at the next wait. */
static tenon_status create_stream(tenon_context *ctx, void *native, void **out_stream) {
  static int has_failed;
  (void)ctx, (void)native;
  *out_stream = &has_failed;
  return TENON_OK;
}

static void destroy_stream(tenon_context *ctx) { (void)ctx; }

static tenon_status wait_stream(tenon_context *ctx) {
  const int has_failed = *(int *)ctx->stream;
  *(int *)ctx->stream = 0;
  return has_failed ? tenon_fail(ctx, TENON_DEVICE_ERROR, "an upload was lost") : TENON_OK;
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  (void)ctx;
  memcpy(to, tenon_address(from), bytes);
  return TENON_OK;
}

static tenon_status flatten(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return tenon_copy_view(ctx, out[0].as.tensor, in[TENON_FLATTEN_X].as.tensor);
}

/* What lies past a short struct's size must never be called, and a long one's tail never read. */
static tenon_status trap(tenon_context *ctx) {
  abort();
  (void)ctx;
}
static void trap_void(tenon_context *ctx) { trap(ctx); }

static tenon_status load(tenon_context *ctx) {
  if (is("crash_in_load")) {
    abort();
  }
  if (is("refuses")) {
    return tenon_fail(ctx, TENON_UNAVAILABLE, "the licence has run out");
  }
  if (is("noisy")) {
    puts("a banner");
    ctx->host->log(ctx, TENON_LOG_WARNING,
                   "\x1b[2J \xc2\x9b \xff \xe0\x80\x9b \xe2\x80\xa8 \xc3\xa9");
  }
  struct {
    tenon_kernel known;
    const char *later;
  } kernel = {{sizeof(tenon_kernel), 0, "flatten", "float32, FLOAT64", flatten}, "unknown"};
  if (is("short")) {
    kernel.known.struct_size = offsetof(tenon_kernel, supports);
    kernel.known.backend = "past the end";
  } else if (is("long")) {
    kernel.known.struct_size = sizeof kernel;
  }
  ctx->host->add_kernel(ctx, &kernel.known);
  if (is("twice")) {
    tenon_add_kernel(ctx, "flatten", "int8,float32", flatten);
  }
  if (is("older")) {
    tenon_add_kernel(ctx, "add", "float32", flatten);
  }
  if (is("newer")) {
    tenon_add_kernel(ctx, "teleport", "float32", flatten);
    tenon_add_kernel(ctx, "flatten", "int8,float4_e2m1fn", flatten);
  }
  return TENON_OK;
}

static struct {
  tenon_driver known;
  void *later;
} driver = {.known = {sizeof(tenon_driver), 0, count_devices, describe_device, allocate, deallocate,
                      copy_in, copy_out, open_device}};

static struct {
  tenon_plugin known;
  void *later;
} plugin = {.known = {sizeof(tenon_plugin), TENON_ABI_MAJOR, TENON_ABI_MINOR, VARIANT, "Odd", NULL,
                      TENON_CLASS_CUSTOM, 0, &driver.known, load}};

const tenon_plugin *tenon_plugin_entry(void) {
  plugin.known.version = odd_sdk_version();
  if (is("short")) {
    plugin.known.struct_size = offsetof(tenon_plugin, unload);
    plugin.known.unload = trap_void;
    driver.known.struct_size = offsetof(tenon_driver, open_device);
    driver.known.open_device = trap;
  } else if (is("long")) {
    plugin.known.struct_size = sizeof plugin;
    plugin.known.abi_minor = TENON_ABI_MINOR + 7;
    driver.known.struct_size = sizeof driver;
  } else if (is("older")) {
    plugin.known.abi_minor = 0;
  } else if (is("other_major")) {
    plugin.known.abi_major = TENON_ABI_MAJOR + 1;
  } else if (is("bad_name")) {
    plugin.known.name = "<b>:0";
  } else if (is("wild_name")) {
    plugin.known.name = (const char *)8;
  } else if (is("lacks_slot")) {
    driver.known.copy_out = NULL;
  } else if (is("loses_upload")) {
    driver.known.create_stream = create_stream;
    driver.known.destroy_stream = destroy_stream;
    driver.known.wait_stream = wait_stream;
  } else if (is("impostor")) {
    plugin.known.name = "XPU_stub";
  }
  return is("null_descriptor") ? NULL : &plugin.known;
}
