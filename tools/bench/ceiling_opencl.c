/* The ceiling of an OpenCL device. The command must build and start with no OpenCL installed, so
 * this file opens the loader at run time and declares the little that it needs. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/ext_opencl.h>

#include "ceiling.h"

enum { DEVICE_TYPE = 0x1000, DEVICE_TYPE_GPU = 1 << 2, MEM_READ_WRITE = 1 };

/* Each entry is a function's name after "cl", its result and its parameters. */
#define FUNCTIONS(X)                                                                               \
  X(GetDeviceInfo, int32_t, (void *, uint32_t, size_t, void *, size_t *))                          \
  X(CreateCommandQueue, void *, (void *, void *, uint64_t, int32_t *))                             \
  X(CreateProgramWithSource, void *, (void *, uint32_t, const char **, const size_t *, int32_t *)) \
  X(BuildProgram, int32_t, (void *, uint32_t, void *const *, const char *, void *, void *))        \
  X(CreateKernel, void *, (void *, const char *, int32_t *))                                       \
  X(CreateBuffer, void *, (void *, uint64_t, size_t, void *, int32_t *))                           \
  X(SetKernelArg, int32_t, (void *, uint32_t, size_t, const void *))                               \
  X(EnqueueNDRangeKernel, int32_t,                                                                 \
    (void *, void *, uint32_t, const size_t *, const size_t *, const size_t *, uint32_t, void *,   \
     void *))                                                                                      \
  X(EnqueueCopyBuffer, int32_t,                                                                    \
    (void *, void *, void *, size_t, size_t, size_t, uint32_t, void *, void *))                    \
  X(EnqueueFillBuffer, int32_t,                                                                    \
    (void *, void *, const void *, size_t, size_t, size_t, uint32_t, void *, void *))              \
  X(Finish, int32_t, (void *))                                                                     \
  X(ReleaseMemObject, int32_t, (void *))                                                           \
  X(ReleaseKernel, int32_t, (void *))                                                              \
  X(ReleaseProgram, int32_t, (void *))                                                             \
  X(ReleaseCommandQueue, int32_t, (void *))

static const char *source =
    "kernel void copy16(global uint4 *to, global const uint4 *from) {"
    "  to[get_global_id(0)] = from[get_global_id(0)]; }"
    "kernel void copy64(global uint16 *to, global const uint16 *from) {"
    "  to[get_global_id(0)] = from[get_global_id(0)]; }"
    "kernel void fill16(global uint4 *to) { to[get_global_id(0)] = (uint4)(0x01020304); }"
    "kernel void fill64(global uint16 *to) { to[get_global_id(0)] = (uint16)(0x01020304); }";

/* Work sizes are multiples of this many bytes, so that the driver can choose large groups. */
enum { KERNELS = 4, GRAIN = 16 << 10 };

typedef struct {
  ceiling base;
#define DECLARE(name, result, parameters)                                                          \
  result(*name) parameters; /* NOLINT: not an expression                                           \
                             */
  FUNCTIONS(DECLARE)
  void *context, *queue, *program;
  void *kernels[KERNELS];
  void *buffers[2]; /* destination, source */
  size_t reserved;
} opencl_ceiling;

static bool succeeded(int32_t code, const char *call, problem *why) {
  return code == 0 || PROBLEM(why, "the ceiling's %s failed with code %d", call, code);
}

static void release_buffers(opencl_ceiling *self) {
  for (int i = 0; i < 2; i++) {
    if (self->buffers[i]) {
      self->ReleaseMemObject(self->buffers[i]);
    }
    self->buffers[i] = NULL;
  }
  self->reserved = 0;
}

static bool fill_buffer(opencl_ceiling *self, void *buffer, size_t bytes, problem *why) {
  static const uint32_t pattern[4] = {1, 2, 3, 4};
  return succeeded(self->EnqueueFillBuffer(self->queue, buffer, pattern, sizeof pattern, 0, bytes,
                                           0, NULL, NULL),
                   "clEnqueueFillBuffer", why);
}

static size_t whole_grains(size_t bytes) { return (bytes + GRAIN - 1) / GRAIN * GRAIN; }

static bool reserve(ceiling *base, size_t bytes, problem *why) {
  opencl_ceiling *self = (opencl_ceiling *)base;
  bytes = whole_grains(bytes);
  if (bytes <= self->reserved) {
    return true;
  }
  release_buffers(self);
  for (int i = 0; i < 2; i++) {
    int32_t code = 0;
    self->buffers[i] = self->CreateBuffer(self->context, MEM_READ_WRITE, bytes, NULL, &code);
    if (!succeeded(code, "clCreateBuffer", why) ||
        !fill_buffer(self, self->buffers[i], bytes, why)) {
      return false;
    }
  }
  self->reserved = bytes;
  return succeeded(self->Finish(self->queue), "clFinish", why);
}

static bool launch(opencl_ceiling *self, bool fill, bool wide, size_t bytes, problem *why) {
  void *kernel = self->kernels[2 * fill + wide];
  const size_t items = bytes / (wide ? 64 : 16);
  for (uint32_t i = 0; i < (fill ? 1 : 2); i++) {
    if (!succeeded(self->SetKernelArg(kernel, i, sizeof(void *), &self->buffers[i]),
                   "clSetKernelArg", why)) {
      return false;
    }
  }
  return succeeded(
      self->EnqueueNDRangeKernel(self->queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL),
      "clEnqueueNDRangeKernel", why);
}

static bool run(ceiling *base, bool fill, int method, size_t bytes, problem *why) {
  opencl_ceiling *self = (opencl_ceiling *)base;
  bytes = whole_grains(bytes);
  const bool queued =
      method > 0 ? launch(self, fill, method == 2, bytes, why)
      : fill     ? fill_buffer(self, self->buffers[0], bytes, why)
             : succeeded(self->EnqueueCopyBuffer(self->queue, self->buffers[1], self->buffers[0], 0,
                                                 0, bytes, 0, NULL, NULL),
                         "clEnqueueCopyBuffer", why);
  return queued && succeeded(self->Finish(self->queue), "clFinish", why);
}

static void close_ceiling(ceiling *base) {
  opencl_ceiling *self = (opencl_ceiling *)base;
  release_buffers(self);
  for (int i = 0; i < KERNELS && self->kernels[i]; i++) {
    self->ReleaseKernel(self->kernels[i]);
  }
  if (self->program) {
    self->ReleaseProgram(self->program);
  }
  if (self->queue) {
    self->ReleaseCommandQueue(self->queue);
  }
  free(self);
}

static bool find(void *loader, const char *name, void *out_function, problem *why) {
  void *address = dlsym(loader, name);
  memcpy(out_function, &address, sizeof address);
  return address || PROBLEM(why, "the OpenCL loader lacks %s", name);
}

static bool start(opencl_ceiling *self, const tenon_opencl_extension *native, problem *why) {
  static const char *const names[KERNELS] = {"copy16", "copy64", "fill16", "fill64"};
  /* The plugin already has it open, and keeps it so. */
  void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!loader) {
    return PROBLEM(why, "%s", dlerror());
  }
#define FIND(name, result, parameters) find(loader, "cl" #name, &self->name, why) &&
  if (!(FUNCTIONS(FIND) true)) {
    return false;
  }
  uint64_t type = 0;
  int32_t code = self->GetDeviceInfo(native->device, DEVICE_TYPE, sizeof type, &type, NULL);
  if (!succeeded(code, "clGetDeviceInfo", why)) {
    return false;
  }
  self->base.is_gpu = type & DEVICE_TYPE_GPU;
  self->context = native->context;
  self->queue = self->CreateCommandQueue(self->context, native->device, 0, &code);
  if (!succeeded(code, "clCreateCommandQueue", why)) {
    return false;
  }
  self->program = self->CreateProgramWithSource(self->context, 1, &source, NULL, &code);
  bool ready = succeeded(code, "clCreateProgramWithSource", why) &&
               succeeded(self->BuildProgram(self->program, 1, &native->device, "", NULL, NULL),
                         "clBuildProgram", why);
  for (int i = 0; i < KERNELS && ready; i++) {
    self->kernels[i] = self->CreateKernel(self->program, names[i], &code);
    ready = succeeded(code, "clCreateKernel", why);
  }
  return ready;
}

ceiling *ceiling_on_opencl(const void *extension, problem *why) {
  static const char *const copies[] = {"clEnqueueCopyBuffer", "uint4 copy kernel",
                                       "uint16 copy kernel", NULL};
  static const char *const fills[] = {"clEnqueueFillBuffer", "uint4 fill kernel",
                                      "uint16 fill kernel", NULL};
  opencl_ceiling *self = calloc(1, sizeof *self);
  if (!self) {
    problem_describe(why, "out of memory");
    return NULL;
  }
  self->base = (ceiling){copies, fills, false, reserve, run, close_ceiling};
  if (!start(self, extension, why)) {
    close_ceiling(&self->base);
    return NULL;
  }
  return &self->base;
}
