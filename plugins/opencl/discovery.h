/* Finds the devices of every platform, and what each can do. */
#ifndef OPENCL_DISCOVERY_H
#define OPENCL_DISCOVERY_H

#include "api.h"

enum { OPENCL_TEXT = 256 };

typedef struct opencl_traits {
  cl_platform_id platform;
  cl_device_id id;
  cl_device_type type;
  cl_uint compute_units;
  cl_uint alignment_bits;
  cl_ulong memory_bytes;
  cl_ulong max_allocation;
  cl_ulong cache_bytes;
  size_t group; /* the largest work-group to launch */
  bool is_cpu;
  bool unified;   /* its memory is the host's */
  bool wide;      /* runs the CPU style of kernel */
  bool fp64;      /* has doubles */
  bool denormals; /* float32 arithmetic keeps denormals, infinities and NaNs, and rounds to even */
  char name[OPENCL_TEXT];
  char version[OPENCL_TEXT];
  char driver_version[OPENCL_TEXT];
  char platform_name[OPENCL_TEXT];
  char platform_version[OPENCL_TEXT];
} opencl_traits;

/* The plugin's state. It is constant once the devices are counted. */
typedef struct opencl_backend {
  opencl_api api;
  opencl_traits *devices; /* GPUs, then accelerators, then the rest */
  int32_t device_count;
} opencl_backend;

tenon_status opencl_count_devices(tenon_context *ctx, int32_t *out_count);
tenon_status opencl_describe_device(tenon_context *ctx, tenon_device_info *info);

#endif
