#include "program.h"

#include <stdlib.h>
#include <string.h>

#include "cache.h"
#include "guard.h"

typedef struct recipe {
  const char *kernel;
  const char *options;
  char *key;          /* names the device, the driver and the options, and ends with the source */
  const char *source; /* inside `key` */
} recipe;

static const char *or_empty(const char *text) { return text ? text : ""; }

static cl_int build(const opencl_device *device, cl_program program, const recipe *r) {
  return device->api->clBuildProgram(program, 1, &device->traits->id, r->options, NULL, NULL);
}

static cl_program load_cached(tenon_context *ctx, const recipe *r) {
  const opencl_device *device = ctx->device_state;
  size_t size = 0;
  unsigned char *binary = opencl_cache_load(ctx, r->key, &size);
  if (!binary) {
    return NULL;
  }
  const char *call = "clCreateProgramWithBinary";
  cl_int code = CL_SUCCESS;
  cl_program program = device->api->clCreateProgramWithBinary(
      device->context, 1, &device->traits->id, &size, (const unsigned char **)&binary, NULL, &code);
  if (code == CL_SUCCESS) {
    call = "clBuildProgram";
    code = build(device, program, r);
  }
  free(binary);
  if (code != CL_SUCCESS) {
    opencl_log(ctx, TENON_LOG_DEBUG, "the cached %s was refused: %s failed with %s (%d)", r->kernel,
               call, opencl_error_name(code), code);
    CL_RELEASE(ctx, device->api, clReleaseProgram, program);
    return NULL;
  }
  opencl_log(ctx, TENON_LOG_DEBUG, "loaded %s from the cache (%s)", r->kernel, r->options);
  return program;
}

static void save(tenon_context *ctx, cl_program program, const recipe *r) {
  const opencl_api *api = ((const opencl_device *)ctx->device_state)->api;
  size_t size = 0;
  unsigned char *binary = NULL;
  cl_int code = api->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  if (code == CL_SUCCESS && size > 0) {
    binary = calloc(1, size);
  }
  if (binary) {
    code = api->clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
  }
  if (binary && code == CL_SUCCESS) {
    opencl_cache_store(ctx, r->key, binary, size);
  }
  opencl_check_quietly(ctx, "clGetProgramInfo", code);
  free(binary);
}

/* A log too long for the message also goes out whole, as a warning. */
static void explain_with_log(tenon_context *ctx, cl_program program) {
  const opencl_device *device = ctx->device_state;
  cl_device_id id = device->traits->id;
  size_t size = 0;
  cl_int code =
      device->api->clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = code == CL_SUCCESS ? calloc(1, size + 1) : NULL;
  if (log) {
    code = device->api->clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  }
  opencl_check_quietly(ctx, "clGetProgramBuildInfo", code);
  if (log && code == CL_SUCCESS) {
    opencl_explain(ctx, ". The compiler's log:\n%s", log);
    if (strnlen(ctx->message, ctx->message_capacity) + 1 >= ctx->message_capacity) {
      ctx->host->log(ctx, TENON_LOG_WARNING, log);
    }
  }
  free(log);
}

static tenon_status compile(tenon_context *ctx, const recipe *r, cl_program *out_program) {
  opencl_device *device = ctx->device_state;
  if (!device->has_compiled) {
    TRY(opencl_check_memory(ctx, ROOM_FOR_FIRST_COMPILE_MB, "start the compiler"));
    device->has_compiled = true;
  }
  const char *source = r->source;
  cl_int code = CL_SUCCESS;
  cl_program program =
      device->api->clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
  TRY(opencl_check(ctx, "clCreateProgramWithSource", code));
  const tenon_status status = opencl_check(ctx, "clBuildProgram", build(device, program, r));
  if (status != TENON_OK) {
    opencl_explain(ctx, " for the kernel %s", r->kernel);
    opencl_cache_explain(ctx);
    explain_with_log(ctx, program);
    CL_RELEASE(ctx, device->api, clReleaseProgram, program);
    return status;
  }
  opencl_log(ctx, TENON_LOG_DEBUG, "compiled %s (%s)", r->kernel, r->options);
  /* A program of several devices would give a binary for each. */
  if (!device->shares_context && opencl_check_memory(ctx, ROOM_TO_SAVE_MB, "save") == TENON_OK &&
      opencl_cache_prepare(ctx)) {
    save(ctx, program, r);
  }
  *out_program = program;
  return TENON_OK;
}

static tenon_status create(tenon_context *ctx, const opencl_source *source,
                           const opencl_unit_traits *unit, cl_program *out_program) {
  const opencl_traits *traits = opencl_traits_of(ctx);
  char *options = NULL;
  if (asprintf(&options,
               "-cl-std=CL1.2 -w -DWIDE=%d -DGROUP=%zu -DBITS=%d -DFORMAT=%s -DFP64=%d %s",
               traits->wide, traits->group, unit->bytes * 8, unit->format,
               traits->fp64 && strcmp(unit->format, "INTEGER") != 0,
               or_empty(opencl_setting(ctx, "TENON_OPENCL_OPTIONS"))) < 0) {
    return opencl_no_host_memory(ctx);
  }
  recipe r = {.kernel = source->kernel, .options = options};
  const char *const identity[] = {traits->platform_name, traits->platform_version, traits->name,
                                  traits->version,       traits->driver_version,   options};
  size_t size = 1;
  for (size_t i = 0; i < COUNT_OF(identity); i++) {
    size += strlen(identity[i]) + 1;
  }
  for (size_t i = 0; i < SOURCE_PARTS; i++) {
    size += strlen(or_empty(source->parts[i]));
  }
  char *end = r.key = malloc(size);
  if (!end) {
    free(options);
    return opencl_no_host_memory(ctx);
  }
  for (size_t i = 0; i < COUNT_OF(identity); i++) {
    end = stpcpy(stpcpy(end, identity[i]), "\n");
  }
  r.source = end;
  for (size_t i = 0; i < SOURCE_PARTS; i++) {
    end = stpcpy(end, or_empty(source->parts[i]));
  }
  *out_program = load_cached(ctx, &r);
  const tenon_status status = *out_program ? TENON_OK : compile(ctx, &r, out_program);
  free(r.key);
  free(options);
  return status;
}

tenon_status opencl_program_get(tenon_context *ctx, opencl_program which, opencl_unit unit,
                                cl_program *out_program) {
  opencl_device *device = ctx->device_state;
  cl_program *program = &device->programs[which][unit];
  pthread_mutex_lock(&device->building);
  const tenon_status status =
      *program ? TENON_OK : create(ctx, &opencl_sources[which], &opencl_units[unit], program);
  *out_program = *program;
  pthread_mutex_unlock(&device->building);
  return status;
}
