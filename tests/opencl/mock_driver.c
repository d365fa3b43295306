/* An OpenCL driver that only lists things. Its first platform is broken, and its second has a CPU,
 * an OpenCL 1.1 device and a GPU, none of which can be opened. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <string.h>

struct _cl_platform_id {
  const cl_icd_dispatch *dispatch;
  const char *name;
};

struct _cl_device_id {
  const cl_icd_dispatch *dispatch;
  const char *name, *version;
  cl_device_type type;
};

static const cl_icd_dispatch dispatch;
static struct _cl_platform_id platforms[] = {{&dispatch, "Broken"}, {&dispatch, "Mock"}};
static struct _cl_device_id devices[] = {
    {&dispatch, "Mock CPU", "OpenCL 1.2", CL_DEVICE_TYPE_CPU},
    {&dispatch, "Mock relic", "OpenCL 1.1", CL_DEVICE_TYPE_GPU},
    {&dispatch, "Mock GPU", "OpenCL 3.0", CL_DEVICE_TYPE_GPU}};

static cl_int answer(const void *data, size_t size, size_t room, void *value, size_t *out_size) {
  if (out_size) {
    *out_size = size;
  }
  if (value) {
    memcpy(value, data, size < room ? size : room);
  }
  return CL_SUCCESS;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *ids, cl_uint *out_count) {
  const cl_platform_id all[] = {&platforms[0], &platforms[1]};
  if (out_count) {
    *out_count = 2;
  }
  return answer(all, sizeof all, room * sizeof *all, ids, NULL);
}

static cl_int describe_platform(cl_platform_id platform, cl_platform_info what, size_t room,
                                void *value, size_t *out_size) {
  const char *text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                     : what == CL_PLATFORM_VERSION  ? "OpenCL 1.2"
                                                    : platform->name;
  return answer(text, strlen(text) + 1, room, value, out_size);
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                           cl_device_id *ids, cl_uint *out_count) {
  const cl_device_id all[] = {&devices[0], &devices[1], &devices[2]};
  if (platform == &platforms[0] || type != CL_DEVICE_TYPE_ALL) {
    return CL_OUT_OF_RESOURCES;
  }
  if (out_count) {
    *out_count = 3;
  }
  return answer(all, sizeof all, room * sizeof *all, ids, NULL);
}

static cl_int describe_device(cl_device_id device, cl_device_info what, size_t room, void *value,
                              size_t *out_size) {
  const char *text = what == CL_DEVICE_NAME                                      ? device->name
                     : what == CL_DEVICE_VERSION || what == CL_DRIVER_VERSION    ? device->version
                     : what == CL_DEVICE_PROFILE || what == CL_DEVICE_EXTENSIONS ? "FULL_PROFILE"
                                                                                 : NULL;
  const cl_ulong number = what == CL_DEVICE_TYPE ? device->type : 1024;
  return text ? answer(text, strlen(text) + 1, room, value, out_size)
              : answer(&number, sizeof number, room, value, out_size);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *user_data, cl_int *code) {
  (void)properties, (void)count, (void)ids, (void)notify, (void)user_data;
  *code = CL_DEVICE_NOT_AVAILABLE;
  return NULL;
}

static const cl_icd_dispatch dispatch = {.clGetPlatformInfo = describe_platform,
                                         .clGetDeviceIDs = list_devices,
                                         .clGetDeviceInfo = describe_device,
                                         .clCreateContext = create_context};

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *name) {
  return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)list_platforms
         : strcmp(name, "clGetPlatformInfo") == 0    ? (void *)describe_platform
                                                     : NULL;
}
