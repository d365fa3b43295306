#include "discovery.h"

#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cache.h"
#include "guard.h"

enum {
  USUAL_GROUP = 256,
  LOCAL_BYTES_PER_ITEM = 128, /* covers the tiles of the group kernels */
  ARGUMENT_BYTES = 512        /* covers the stack kernel, which has the most */
};

/* What the variables ask of every device. */
typedef struct overrides {
  int wide; /* -1 to go by the device's type */
  long group;
  bool fp64;
} overrides;

typedef struct search {
  opencl_backend *backend;
  overrides wanted;
  char skipped[512]; /* why the last platform or device was left out */
} search;

static tenon_status read_overrides(tenon_context *ctx, overrides *wanted) {
  *wanted = (overrides){.wide = -1, .group = USUAL_GROUP, .fp64 = true};
  const char *text = opencl_setting(ctx, "TENON_OPENCL_STYLE");
  if (text) {
    wanted->wide = strcasecmp(text, "cpu") == 0;
    if (!wanted->wide && strcasecmp(text, "gpu") != 0) {
      return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                        "TENON_OPENCL_STYLE is '%s', but it must be cpu or gpu", text);
    }
  }
  text = opencl_setting(ctx, "TENON_OPENCL_GROUP");
  if (text) {
    char *end = NULL;
    wanted->group = strtol(text, &end, 10);
    if (*end || wanted->group < 1 || wanted->group > 1024) {
      return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                        "TENON_OPENCL_GROUP is '%s', but it must be a whole number from 1 to 1024",
                        text);
    }
  }
  text = opencl_setting(ctx, "TENON_OPENCL_FP64");
  if (text) {
    wanted->fp64 = strcmp(text, "1") == 0;
    if (!wanted->fp64 && strcmp(text, "0") != 0) {
      return tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                        "TENON_OPENCL_FP64 is '%s', but it must be 0 or 1", text);
    }
  }
  return TENON_OK;
}

static tenon_status query(tenon_context *ctx, const opencl_api *api, const opencl_traits *traits,
                          bool of_platform, cl_uint what, size_t size, void *value,
                          size_t *out_size) {
  return of_platform
             ? CL_CALL(ctx, api, clGetPlatformInfo, traits->platform, what, size, value, out_size)
             : CL_CALL(ctx, api, clGetDeviceInfo, traits->id, what, size, value, out_size);
}

/* A property of any length, followed by zeros, for the caller to free. */
static tenon_status query_whole(tenon_context *ctx, const opencl_api *api,
                                const opencl_traits *traits, bool of_platform, cl_uint what,
                                void **out_value) {
  size_t size = 0;
  TRY(query(ctx, api, traits, of_platform, what, 0, NULL, &size));
  void *value = calloc(1, size + sizeof(size_t));
  if (!value) {
    opencl_no_host_memory(ctx);
    return TENON_OUT_OF_MEMORY;
  }
  const tenon_status status = query(ctx, api, traits, of_platform, what, size, value, NULL);
  if (status != TENON_OK) {
    free(value);
    return status;
  }
  *out_value = value;
  return TENON_OK;
}

static tenon_status query_text(tenon_context *ctx, const opencl_api *api,
                               const opencl_traits *traits, bool of_platform, cl_uint what,
                               char text[OPENCL_TEXT]) {
  void *whole = NULL;
  TRY(query_whole(ctx, api, traits, of_platform, what, &whole));
  snprintf(text, OPENCL_TEXT, "%s", (const char *)whole);
  free(whole);
  return TENON_OK;
}

#define QUERY(what, variable)                                                                      \
  TRY(query(ctx, api, traits, false, what, sizeof(variable), &(variable), NULL))

/* Fails with the reason if the kernels cannot run on the device at all. */
static tenon_status check_usable(tenon_context *ctx, const opencl_api *api,
                                 const opencl_traits *traits) {
  if (strncmp(traits->version, "OpenCL 1.0", 10) == 0 ||
      strncmp(traits->version, "OpenCL 1.1", 10) == 0) {
    return tenon_fail(ctx, TENON_UNSUPPORTED, "it has %s, and 1.2 is needed", traits->version);
  }
  cl_bool available = CL_FALSE, compiler = CL_FALSE, little_endian = CL_FALSE;
  size_t argument_bytes = 0;
  char profile[OPENCL_TEXT];
  QUERY(CL_DEVICE_AVAILABLE, available);
  QUERY(CL_DEVICE_COMPILER_AVAILABLE, compiler);
  QUERY(CL_DEVICE_ENDIAN_LITTLE, little_endian);
  QUERY(CL_DEVICE_MAX_PARAMETER_SIZE, argument_bytes);
  TRY(query_text(ctx, api, traits, false, CL_DEVICE_PROFILE, profile));
  void *extensions = NULL;
  TRY(query_whole(ctx, api, traits, false, CL_DEVICE_EXTENSIONS, &extensions));
  const bool int64 = strcmp(profile, "FULL_PROFILE") == 0 || strstr(extensions, "cles_khr_int64");
  free(extensions);
  const char *lack = !available                        ? "is not available"
                     : !compiler                       ? "has no compiler"
                     : !little_endian                  ? "is big-endian"
                     : !int64                          ? "has no 64-bit integers"
                     : argument_bytes < ARGUMENT_BYTES ? "takes too few bytes of kernel arguments"
                                                       : NULL;
  return lack ? tenon_fail(ctx, TENON_UNSUPPORTED, "it %s", lack) : TENON_OK;
}

static tenon_status read_traits(tenon_context *ctx, const opencl_api *api, overrides wanted,
                                opencl_traits *traits) {
  TRY(query_text(ctx, api, traits, false, CL_DEVICE_NAME, traits->name));
  TRY(query_text(ctx, api, traits, false, CL_DEVICE_VERSION, traits->version));
  TRY(query_text(ctx, api, traits, false, CL_DRIVER_VERSION, traits->driver_version));
  TRY(check_usable(ctx, api, traits));
  size_t group = 0;
  cl_ulong local_bytes = 0;
  cl_bool unified = CL_FALSE;
  cl_device_fp_config singles = 0, doubles = 0;
  QUERY(CL_DEVICE_TYPE, traits->type);
  QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, traits->compute_units);
  QUERY(CL_DEVICE_MEM_BASE_ADDR_ALIGN, traits->alignment_bits);
  QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, traits->memory_bytes);
  QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, traits->max_allocation);
  QUERY(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, traits->cache_bytes);
  QUERY(CL_DEVICE_MAX_WORK_GROUP_SIZE, group);
  QUERY(CL_DEVICE_LOCAL_MEM_SIZE, local_bytes);
  QUERY(CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
  QUERY(CL_DEVICE_SINGLE_FP_CONFIG, singles);
  QUERY(CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
  void *item_sizes = NULL;
  TRY(query_whole(ctx, api, traits, false, CL_DEVICE_MAX_WORK_ITEM_SIZES, &item_sizes));
  group = least(group, *(size_t *)item_sizes);
  free(item_sizes);

  const cl_device_fp_config ieee = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  /* A simulator claims every type at once. */
  traits->is_cpu = (traits->type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU;
  traits->unified = traits->is_cpu || unified;
  traits->wide = wanted.wide < 0 ? traits->is_cpu : wanted.wide;
  group = least(least(group, wanted.group), local_bytes / LOCAL_BYTES_PER_ITEM);
  traits->group = traits->wide ? 1 : most(group, 1);
  traits->compute_units = most(traits->compute_units, 1);
  traits->fp64 = wanted.fp64 && doubles != 0;
  traits->denormals = (singles & ieee) == ieee;
  return TENON_OK;
}

static int precedence(const opencl_traits *traits) {
  return traits->type & CL_DEVICE_TYPE_GPU ? 0 : traits->type & CL_DEVICE_TYPE_ACCELERATOR ? 1 : 2;
}

static tenon_status add_device(tenon_context *ctx, search *s, opencl_traits *traits) {
  opencl_backend *backend = s->backend;
  TRY(read_traits(ctx, &backend->api, s->wanted, traits));
  opencl_traits *devices = realloc(backend->devices, (backend->device_count + 1) * sizeof *devices);
  if (!devices) {
    return opencl_no_host_memory(ctx);
  }
  backend->devices = devices;
  int32_t place = backend->device_count++;
  for (; place > 0 && precedence(&devices[place - 1]) > precedence(traits); place--) {
    devices[place] = devices[place - 1];
  }
  devices[place] = *traits;
  return TENON_OK;
}

static void skip(tenon_context *ctx, search *s, const char *kind, const char *name) {
  snprintf(s->skipped, sizeof s->skipped, "left out the OpenCL %s '%.128s': %.300s", kind, name,
           ctx->message);
  opencl_log(ctx, TENON_LOG_WARNING, "%s", s->skipped);
}

/* PoCL starts a thread for each CPU when it is first asked for devices. */
static tenon_status check_room_for(tenon_context *ctx, const opencl_traits *platform) {
  static bool has_pocl_started; /* under the lock of opencl_count_devices */
  if (has_pocl_started || strcmp(platform->platform_name, "Portable Computing Language") != 0) {
    return TENON_OK;
  }
  const char *chosen = opencl_setting(ctx, "POCL_MAX_PTHREAD_COUNT");
  const long threads = chosen ? strtol(chosen, NULL, 10) : sysconf(_SC_NPROCESSORS_ONLN);
  TRY(opencl_check_memory(ctx, ROOM_TO_BUILD_MB, "start PoCL"));
  TRY(opencl_check_threads(ctx, most(threads, 1), "start PoCL"));
  has_pocl_started = true;
  return TENON_OK;
}

static tenon_status add_platform(tenon_context *ctx, search *s, opencl_traits *shared) {
  const opencl_api *api = &s->backend->api;
  TRY(query_text(ctx, api, shared, true, CL_PLATFORM_NAME, shared->platform_name));
  TRY(query_text(ctx, api, shared, true, CL_PLATFORM_VERSION, shared->platform_version));
  TRY(check_room_for(ctx, shared));
  cl_uint count = 0;
  const cl_int code = api->clGetDeviceIDs(shared->platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
  if (code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0)) {
    snprintf(s->skipped, sizeof s->skipped, "the platform '%s' has none", shared->platform_name);
    return TENON_OK;
  }
  TRY(opencl_check(ctx, "clGetDeviceIDs", code));
  cl_device_id *ids = calloc(count, sizeof *ids);
  if (!ids) {
    return opencl_no_host_memory(ctx);
  }
  const tenon_status status =
      CL_CALL(ctx, api, clGetDeviceIDs, shared->platform, CL_DEVICE_TYPE_ALL, count, ids, NULL);
  for (cl_uint i = 0; status == TENON_OK && i < count; i++) {
    opencl_traits traits = *shared;
    traits.id = ids[i];
    if (add_device(ctx, s, &traits) != TENON_OK) {
      skip(ctx, s, "device", traits.name);
    }
  }
  free(ids);
  return status;
}

static tenon_status add_platforms(tenon_context *ctx, search *s) {
  static bool has_started; /* under the lock of opencl_count_devices */
  if (!has_started) {
    TRY(opencl_check_memory(ctx, ROOM_TO_START_MB, "start an OpenCL driver"));
    TRY(opencl_check_threads(ctx, 1, "start an OpenCL driver"));
    has_started = true;
  }
  TRY(opencl_api_load(ctx, &s->backend->api));
  const opencl_api *api = &s->backend->api;
  cl_uint count = 0;
  const cl_int code = api->clGetPlatformIDs(0, NULL, &count);
  if (code == CL_PLATFORM_NOT_FOUND_KHR || (code == CL_SUCCESS && count == 0)) {
    snprintf(s->skipped, sizeof s->skipped, "the loader found no driver");
    return TENON_OK;
  }
  TRY(opencl_check(ctx, "clGetPlatformIDs", code));
  cl_platform_id *ids = calloc(count, sizeof *ids);
  if (!ids) {
    return opencl_no_host_memory(ctx);
  }
  const tenon_status status = CL_CALL(ctx, api, clGetPlatformIDs, count, ids, NULL);
  for (cl_uint i = 0; status == TENON_OK && i < count; i++) {
    opencl_traits shared = {.platform = ids[i]};
    if (add_platform(ctx, s, &shared) != TENON_OK) {
      skip(ctx, s, "platform", shared.platform_name);
    }
  }
  free(ids);
  return status;
}

tenon_status opencl_count_devices(tenon_context *ctx, int32_t *out_count) {
  /* Some drivers show no device to a thread that asks while another thread is starting them. */
  static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
  search s = {.backend = ctx->plugin_state};
  TRY(read_overrides(ctx, &s.wanted));
  opencl_guard guard;
  pthread_mutex_lock(&starting);
  opencl_guard_enter(&guard);
  opencl_guard_block_signals();
  const tenon_status status = add_platforms(ctx, &s);
  opencl_guard_leave(&guard);
  pthread_mutex_unlock(&starting);
  TRY(status);
  if (s.backend->device_count == 0) {
    tenon_fail(ctx, TENON_UNAVAILABLE,
               "no OpenCL device: %s. Install your device's OpenCL driver, or PoCL to run on the "
               "CPU; on Debian: apt-get install pocl-opencl-icd",
               s.skipped);
    opencl_cache_explain(ctx);
    return TENON_UNAVAILABLE;
  }
  *out_count = s.backend->device_count;
  return TENON_OK;
}

tenon_status opencl_describe_device(tenon_context *ctx, tenon_device_info *info) {
  const opencl_backend *backend = ctx->plugin_state;
  const opencl_traits *traits = &backend->devices[ctx->device_index];
  info->flags = TENON_DEVICE_THREAD_SAFE | (traits->unified ? TENON_DEVICE_UNIFIED_MEMORY : 0);
  info->memory_bytes = traits->memory_bytes;
  info->max_allocation = traits->max_allocation;
  info->alignment = traits->alignment_bits / 8;
  snprintf(info->name, sizeof info->name, "%.127s", traits->name);
  snprintf(info->detail, sizeof info->detail,
           "%.48s, %.64s, driver %.40s, %u compute units, %s style, groups of %u, %s",
           traits->platform_name, traits->version, traits->driver_version, traits->compute_units,
           traits->wide ? "cpu" : "gpu", (unsigned)traits->group,
           traits->fp64 ? "fp64" : "no fp64");
  return TENON_OK;
}
