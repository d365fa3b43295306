/* The layouts of DLPack 1.x and of the protocol before it. Debian's header has only the latter. */
#ifndef TENON_PYTHON_DLPACK_ABI_H
#define TENON_PYTHON_DLPACK_ABI_H

#include <tenon/types.h>

/* 1.1 added the 8-bit floats. */
enum { DL_MAJOR = 1, DL_MINOR = 1 };
enum { DL_CPU = 1, DL_CUDA_HOST = 3, DL_ROCM_HOST = 11, DL_EXTENSION = 12 };
enum { DL_READ_ONLY = 1 << 0, DL_IS_COPIED = 1 << 1 };

typedef struct dl_tensor {
  void *data;
  int32_t device_type;
  int32_t device_id;
  int32_t ndim;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t *shape;
  int64_t *strides; /* in elements; NULL for row-major */
  uint64_t byte_offset;
} dl_tensor;
TENON_ASSERT_SIZE(dl_tensor, 48);

typedef struct dl_legacy {
  dl_tensor tensor;
  void *context;
  void (*deleter)(struct dl_legacy *self); /* may be NULL */
} dl_legacy;
TENON_ASSERT_SIZE(dl_legacy, 64);

/* Under another major version, only the fields before `flags` may be read. */
typedef struct dl_versioned {
  uint32_t major;
  uint32_t minor;
  void *context;
  void (*deleter)(struct dl_versioned *self); /* may be NULL */
  uint64_t flags;
  dl_tensor tensor;
} dl_versioned;
TENON_ASSERT_SIZE(dl_versioned, 80);

#endif
