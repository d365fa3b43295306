/* The ceiling of an OpenCL device. The command must build and start with no OpenCL installed, so
 * this file opens the loader at run time and declares the little that it needs. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/ext_opencl.h>

#include "ceiling.h"

enum { DEVICE_TYPE = 0x1000, DEVICE_MAX_COMPUTE_UNITS = 0x1002 };
enum { DEVICE_TYPE_CPU = 1 << 1, DEVICE_TYPE_GPU = 1 << 2 };
enum { MEM_READ_WRITE = 1, MEM_ALLOC_HOST_PTR = 1 << 4 };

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

/* A fill ignores `from`. The streaming kernels are for a CPU, and take a long piece each: OpenCL C
 * has no store that goes past the cache, but Clang has. One run of reads may not keep memory busy,
 * so one copy alternates between four, and one prefetches from four pages in turn, as the plugin's
 * own copy does. */
static const char *source =
    "#if defined(__clang__) && defined(__x86_64__)\n"
    "#define STREAM(value, at) __builtin_nontemporal_store(value, at)\n"
    "#define PREFETCH(at) __builtin_prefetch((const void *)(size_t)(at))\n"
    "#define FENCE() __builtin_ia32_sfence()\n"
    "#define WIDE __attribute__((min_vector_width(512)))\n"
    "#else\n"
    "#define STREAM(value, at) *(at) = value\n"
    "#define PREFETCH(at)\n"
    "#define FENCE()\n"
    "#define WIDE\n"
    "#endif\n"
    "#define KERNEL(name, T) kernel WIDE void name(global T *to, global const T *from, ulong n)\n"
    "#define ID get_global_id(0)\n"
    "#define WORD 0x01020304\n"
    "KERNEL(copy16, uint4) { to[ID] = from[ID]; }"
    "KERNEL(copy64, uint16) { to[ID] = from[ID]; }"
    "KERNEL(fill16, uint4) { to[ID] = (uint4)(WORD); }"
    "KERNEL(fill64, uint16) { to[ID] = (uint16)(WORD); }"
    "KERNEL(stream_fill, uint16) {"
    "  for (ulong i = ID * n; i < ID * n + n; i++) STREAM((uint16)(WORD), to + i);"
    "  FENCE(); }"
    "KERNEL(stream_fills, uint16) {"
    "  for (ulong i = ID * n; i < ID * n + n / 2; i++) {"
    "    STREAM((uint16)(WORD), to + i);"
    "    STREAM((uint16)(WORD), to + i + n / 2); }"
    "  FENCE(); }"
    "KERNEL(stream_copy, uint16) {"
    "  for (ulong i = ID * n; i < ID * n + n; i++) STREAM(from[i], to + i);"
    "  FENCE(); }"
    "KERNEL(stream_runs, uint16) {"
    "  for (ulong i = ID * n; i < ID * n + n / 4; i++)"
    "    for (ulong run = 0, at = i; run < 4; run++, at += n / 4) {"
    "      PREFETCH(from + at + 16);"
    "      STREAM(from[at], to + at); }"
    "  FENCE(); }"
    "KERNEL(stream_pages, uint16) {"
    "  for (ulong i = ID * n; i < ID * n + n; i++) {"
    "    const size_t line = (size_t)(from + i) / 64;"
    "    PREFETCH(((line / 256 + 1) * 256 + line % 4 * 64 + line % 256 / 4) * 64);"
    "    STREAM(from[i], to + i); }"
    "  FENCE(); }";

/* The copies and then the fills. Method 0 is the driver's own, and method i is kernel i - 1. Keep
 * two streaming kernels last, so that the second, like the workload, starts with a clean cache. */
enum { KERNELS = MOST_METHODS - 1 };
static const struct {
  const char *name, *method;
  size_t width;
  bool streams;
} kernels[2][KERNELS] = {{{"copy16", "uint4 copy kernel", 16},
                          {"copy64", "uint16 copy kernel", 64},
                          {"stream_copy", "streaming copy kernel", 64, true},
                          {"stream_runs", "interleaved streaming copy kernel", 64, true},
                          {"stream_pages", "prefetching streaming copy kernel", 64, true}},
                         {{"fill16", "uint4 fill kernel", 16},
                          {"fill64", "uint16 fill kernel", 64},
                          {"stream_fills", "interleaved streaming fill kernel", 64, true},
                          {"stream_fill", "streaming fill kernel", 64, true}}};

/* Work is cut as the plugin cuts it: into pieces of about PIECE_BYTES, each four runs of whole
 * lines. They come in multiples of the least number, so that the driver can choose large groups for
 * the other kernels. */
enum { LEAST_PIECES = 64, PIECES_PER_UNIT = 64, PIECE_BYTES = 64 << 10, PIECE_GRAIN = 4 * 64 };

typedef struct {
  ceiling base;
#define DECLARE(name, result, parameters)                                                          \
  result(*name) parameters; /* NOLINT: not an expression                                           \
                             */
  FUNCTIONS(DECLARE)
  const char *methods[2][MOST_METHODS + 1];
  void *context, *queue, *program;
  void *kernels[2][KERNELS];
  void *buffers[2]; /* destination, source */
  uint64_t buffer_flags;
  size_t reserved, most_pieces;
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

static size_t pieces_of(const opencl_ceiling *self, size_t bytes) {
  const size_t pieces = bytes / PIECE_BYTES / LEAST_PIECES * LEAST_PIECES;
  return pieces < LEAST_PIECES        ? LEAST_PIECES
         : pieces > self->most_pieces ? self->most_pieces
                                      : pieces;
}

static size_t whole_grains(const opencl_ceiling *self, size_t bytes) {
  const size_t grain = pieces_of(self, bytes) * PIECE_GRAIN;
  return (bytes + grain - 1) / grain * grain;
}

static bool reserve(ceiling *base, size_t bytes, problem *why) {
  opencl_ceiling *self = (opencl_ceiling *)base;
  bytes = whole_grains(self, bytes);
  if (bytes <= self->reserved) {
    return true;
  }
  release_buffers(self);
  for (int i = 0; i < 2; i++) {
    int32_t code = 0;
    self->buffers[i] = self->CreateBuffer(self->context, self->buffer_flags, bytes, NULL, &code);
    if (!succeeded(code, "clCreateBuffer", why) ||
        !fill_buffer(self, self->buffers[i], bytes, why)) {
      return false;
    }
  }
  self->reserved = bytes;
  return succeeded(self->Finish(self->queue), "clFinish", why);
}

static bool launch(opencl_ceiling *self, bool fill, int index, size_t bytes, problem *why) {
  void *kernel = self->kernels[fill][index];
  const bool streams = kernels[fill][index].streams;
  const size_t vectors = whole_grains(self, bytes) / kernels[fill][index].width;
  const size_t items = streams ? pieces_of(self, bytes) : vectors;
  const uint64_t each = vectors / items;
  int32_t code = self->SetKernelArg(kernel, 2, sizeof each, &each);
  for (uint32_t i = 0; i < 2 && !code; i++) {
    code = self->SetKernelArg(kernel, i, sizeof(void *), &self->buffers[i]);
  }
  return succeeded(code, "clSetKernelArg", why) &&
         succeeded(self->EnqueueNDRangeKernel(self->queue, kernel, 1, NULL, &items,
                                              streams ? &(size_t){1} : NULL, 0, NULL, NULL),
                   "clEnqueueNDRangeKernel", why);
}

static bool run(ceiling *base, bool fill, int method, size_t bytes, problem *why) {
  opencl_ceiling *self = (opencl_ceiling *)base;
  const size_t whole = whole_grains(self, bytes);
  const bool queued =
      method > 0 ? launch(self, fill, method - 1, bytes, why)
      : fill     ? fill_buffer(self, self->buffers[0], whole, why)
             : succeeded(self->EnqueueCopyBuffer(self->queue, self->buffers[1], self->buffers[0], 0,
                                                 0, whole, 0, NULL, NULL),
                         "clEnqueueCopyBuffer", why);
  return queued && succeeded(self->Finish(self->queue), "clFinish", why);
}

static void close_ceiling(ceiling *base) {
  opencl_ceiling *self = (opencl_ceiling *)base;
  release_buffers(self);
  for (int fill = 0; fill < 2; fill++) {
    for (int i = 0; i < KERNELS && self->kernels[fill][i]; i++) {
      self->ReleaseKernel(self->kernels[fill][i]);
    }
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
  uint32_t units = 1;
  code = code ? code
              : self->GetDeviceInfo(native->device, DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units,
                                    NULL);
  if (!succeeded(code, "clGetDeviceInfo", why)) {
    return false;
  }
  self->base.is_gpu = type & DEVICE_TYPE_GPU;
  /* The same kind of buffer as the plugin's. */
  self->buffer_flags = MEM_READ_WRITE | (type & DEVICE_TYPE_CPU ? MEM_ALLOC_HOST_PTR : 0);
  self->most_pieces = self->base.is_gpu ? LEAST_PIECES : (size_t)PIECES_PER_UNIT * units;
  self->context = native->context;
  self->queue = self->CreateCommandQueue(self->context, native->device, 0, &code);
  if (!succeeded(code, "clCreateCommandQueue", why)) {
    return false;
  }
  self->program = self->CreateProgramWithSource(self->context, 1, &source, NULL, &code);
  bool ready = succeeded(code, "clCreateProgramWithSource", why) &&
               succeeded(self->BuildProgram(self->program, 1, &native->device, "", NULL, NULL),
                         "clBuildProgram", why);
  for (int fill = 0; fill < 2; fill++) {
    for (int i = 0; i < KERNELS && kernels[fill][i].name && ready; i++) {
      if (kernels[fill][i].streams && self->base.is_gpu) {
        break;
      }
      self->methods[fill][1 + i] = kernels[fill][i].method;
      self->kernels[fill][i] = self->CreateKernel(self->program, kernels[fill][i].name, &code);
      ready = succeeded(code, "clCreateKernel", why);
    }
  }
  return ready;
}

ceiling *ceiling_on_opencl(const void *extension, problem *why) {
  opencl_ceiling *self = calloc(1, sizeof *self);
  if (!self) {
    problem_describe(why, "out of memory");
    return NULL;
  }
  self->methods[0][0] = "clEnqueueCopyBuffer";
  self->methods[1][0] = "clEnqueueFillBuffer";
  self->base = (ceiling){self->methods[0], self->methods[1], false, reserve, run, close_ceiling};
  if (!start(self, extension, why)) {
    close_ceiling(&self->base);
    return NULL;
  }
  return &self->base;
}
