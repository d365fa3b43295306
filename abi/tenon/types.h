/* The vocabulary that hosts and plugins share: statuses, dtypes, scalars and op schemas.
 *
 * Rules that hold for every header of the ABI:
 *
 *  - A struct whose first field is `struct_size` may grow at its end. Whoever owns the memory sets
 *    that field to its own sizeof; the other side touches only the fields that fit (TENON_HAS) and
 *    takes the rest as zero. Zero is always the default. Arrays of these are arrays of pointers.
 *  - A struct without `struct_size` is a plain value, and its layout is final.
 *  - Fields named `reserved` are written as zero and never read.
 *  - Enumerations travel as int32_t and flags as uint32_t. Both may gain members.
 *  - Text is UTF-8 and ends with a NUL.
 *  - "1.1" marks what that minor version added. All of it is optional. */
#ifndef TENON_TYPES_H
#define TENON_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* Sides with equal major versions work together, whichever has the higher minor version. */
#define TENON_ABI_MAJOR 1
#define TENON_ABI_MINOR 1

#define TENON_MAX_RANK 9

/* Whether the struct behind `pointer` is long enough to hold `field`. */
#define TENON_HAS(type, pointer, field)                                                            \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

/* Layouts are asserted for targets with 64-bit pointers. */
#ifdef __cplusplus
#define TENON_ASSERT_SIZE(type, bytes)                                                             \
  static_assert(sizeof(void *) != 8 || sizeof(type) == (bytes), "layout of " #type)
#else
#define TENON_ASSERT_SIZE(type, bytes)                                                             \
  _Static_assert(sizeof(void *) != 8 || sizeof(type) == (bytes), "layout of " #type)
#endif

/* ---- Statuses ---- */

typedef int32_t tenon_status;
enum {
  TENON_OK = 0,
  TENON_INVALID_ARGUMENT = 1, /* the caller broke a rule; an index out of range is one */
  TENON_NOT_FOUND = 2,        /* no op, backend, device or file has that name */
  TENON_UNSUPPORTED = 3,      /* a valid request that nothing here can run */
  TENON_OUT_OF_MEMORY = 4,    /* on the host or on a device */
  TENON_UNAVAILABLE = 5,      /* a plugin, driver or device would not start */
  TENON_DEVICE_ERROR = 6,     /* a driver or device failed while it worked */
  /* 1.1. The device is gone for good. A plugin that says so promises that queued work will touch no
   * more host memory and that every wait returns. The host then only frees and closes. */
  TENON_DEVICE_LOST = 7,
  /* 1.1, and only from the host: a wait was given up, and the work is still queued. */
  TENON_NOT_READY = 8,  /* its time limit passed */
  TENON_INTERRUPTED = 9 /* see tenon_config_set_interrupt */
};

/* ---- Dtypes ---- */

/* DLPack's type code, bits and lanes, packed so that dtypes compare with == and fit a switch. */
typedef uint32_t tenon_dtype;
#define TENON_DTYPE(code, bits, lanes) ((code) | (bits) << 8 | (lanes) << 16)
enum {
  TENON_BOOL = TENON_DTYPE(6, 8, 1),
  TENON_UINT8 = TENON_DTYPE(1, 8, 1),
  TENON_INT8 = TENON_DTYPE(0, 8, 1),
  TENON_INT16 = TENON_DTYPE(0, 16, 1),
  TENON_INT32 = TENON_DTYPE(0, 32, 1),
  TENON_INT64 = TENON_DTYPE(0, 64, 1),
  TENON_FLOAT16 = TENON_DTYPE(2, 16, 1),
  TENON_BFLOAT16 = TENON_DTYPE(4, 16, 1),
  TENON_FLOAT32 = TENON_DTYPE(2, 32, 1),
  TENON_FLOAT64 = TENON_DTYPE(2, 64, 1),
  TENON_COMPLEX64 = TENON_DTYPE(5, 64, 1),
  TENON_COMPLEX128 = TENON_DTYPE(5, 128, 1),
  /* The core stores and moves these two, but converts no scalar to or from them. */
  TENON_FLOAT8_E4M3FN = TENON_DTYPE(10, 8, 1),
  TENON_FLOAT8_E5M2 = TENON_DTYPE(12, 8, 1),
  /* 1.1 */
  TENON_UINT16 = TENON_DTYPE(1, 16, 1),
  TENON_UINT32 = TENON_DTYPE(1, 32, 1),
  TENON_UINT64 = TENON_DTYPE(1, 64, 1)
};

static inline uint32_t tenon_dtype_code(tenon_dtype dtype) { return dtype & 0xffU; }
static inline uint32_t tenon_dtype_bits(tenon_dtype dtype) { return dtype >> 8 & 0xffU; }
static inline uint32_t tenon_dtype_lanes(tenon_dtype dtype) { return dtype >> 16; }

/* Bytes in one element. */
static inline size_t tenon_dtype_size(tenon_dtype dtype) {
  return (tenon_dtype_bits(dtype) * tenon_dtype_lanes(dtype) + 7) / 8;
}

/* A set of dtypes is written as their names with commas between, so sets join as literals do:
 * TENON_FLOATS ",int32". What these macros hold is final. */
#define TENON_INTEGERS "uint8,int8,int16,int32,int64"
#define TENON_FLOATS "float16,bfloat16,float32,float64"
#define TENON_COMPLEXES "complex64,complex128"
#define TENON_NUMBERS TENON_INTEGERS "," TENON_FLOATS "," TENON_COMPLEXES
#define TENON_BASIC_DTYPES "bool," TENON_NUMBERS
#define TENON_WIDE_UNSIGNED "uint16,uint32,uint64" /* 1.1 */

/* One element of `dtype`, stored from the first byte of `as`. */
typedef struct tenon_scalar {
  tenon_dtype dtype;
  uint32_t reserved;
  union {
    uint8_t bytes[16];
    int64_t int64;
    double float64;
    double complex128[2]; /* real, imaginary */
  } as;
} tenon_scalar;
TENON_ASSERT_SIZE(tenon_scalar, 24);

typedef struct tenon_ints {
  const int64_t *items;
  int64_t count;
} tenon_ints;
TENON_ASSERT_SIZE(tenon_ints, 16);

/* ---- Devices ---- */

enum { TENON_CLASS_CUSTOM = 0, TENON_CLASS_CPU = 1, TENON_CLASS_GPU = 2, TENON_CLASS_XPU = 3 };

enum {
  /* A memory handle is a host address. */
  TENON_DEVICE_HOST_MEMORY = 1 << 0,
  /* Calls for this device may overlap, unless they name one stream. Without the flag the host
   * makes one call at a time, so the SDK underneath needs no locks. */
  TENON_DEVICE_THREAD_SAFE = 1 << 1,
  /* 1.1. Its memory comes out of the process's, so the process's limits bound the host's pool.
   * TENON_DEVICE_HOST_MEMORY implies it. */
  TENON_DEVICE_UNIFIED_MEMORY = 1 << 2
};

typedef struct tenon_device_info {
  uint32_t struct_size;
  uint32_t flags;          /* TENON_DEVICE_* */
  uint64_t memory_bytes;   /* 0 if unknown */
  uint64_t max_allocation; /* the largest single allocation; 0 for no limit */
  uint64_t alignment;      /* of every allocation, in bytes: a power of two, or 0 if unknown */
  char name[128];
  char detail[256]; /* driver, instruction set, thread count: whatever a bug report should hold */
} tenon_device_info;
TENON_ASSERT_SIZE(tenon_device_info, 416);

enum { TENON_LOG_WARNING = 1, TENON_LOG_DEBUG = 2 };

/* ---- Op schemas ---- */

/* What an argument or output is. Only the first three kinds can be outputs. */
enum {
  TENON_KIND_NONE = 0,
  TENON_KIND_TENSOR = 1,
  TENON_KIND_TENSOR_LIST = 2,
  TENON_KIND_SELECTED_ROWS = 3,
  TENON_KIND_SCALAR = 4,
  TENON_KIND_INT = 5,
  TENON_KIND_INT_LIST = 6,
  TENON_KIND_STRING = 7,
  TENON_KIND_DTYPE = 8
};

enum {
  /* This tensor, list, SelectedRows or dtype gives the kernel's key dtype. One argument has it. */
  TENON_PARAM_KEY = 1 << 0,
  /* The tensor reaches the shape function and the kernel contiguous and in host memory. It never
   * chooses the device. */
  TENON_PARAM_HOST = 1 << 1,
  /* Only the tensor's shape is read. It needs no storage and never chooses the device. */
  TENON_PARAM_SHAPE_ONLY = 1 << 2,
  /* The caller passes a tensor of one element; it is read on the host and arrives as a scalar. */
  TENON_PARAM_ONE_ELEMENT = 1 << 3,
  /* The scalar arrives converted to the key dtype. */
  TENON_PARAM_CAST = 1 << 4,
  /* The SelectedRows arrives with its rows grouped: see tenon_rows_view. */
  TENON_PARAM_GROUPED = 1 << 5,
  /* With no default and no value, the argument arrives as TENON_KIND_NONE. */
  TENON_PARAM_OPTIONAL = 1 << 6,
  /* The argument joined the op after its first release: see tenon_kernel.argument_count. Such
   * arguments come last, and each is optional or has a default. */
  TENON_PARAM_ADDED_LATER = 1 << 7,
  /* On an output with `in_place`: it holds that argument's bytes unchanged, so in place there is
   * nothing to launch. */
  TENON_PARAM_SAME_BYTES = 1 << 8,
  /* 1.1. The tensors with this flag broadcast against each other as in NumPy, and make the op
   * elementwise: each output has their common shape, and may be exactly any of them. A kernel sees
   * them in that shape. */
  TENON_PARAM_BROADCAST = 1 << 9,
  /* 1.1, with TENON_PARAM_BROADCAST. The tensor has the key dtype, and the caller may pass a number
   * in its place. If the key argument is a number, the first such tensor gives the key dtype. */
  TENON_PARAM_OR_NUMBER = 1 << 10
};

typedef struct tenon_param {
  uint32_t struct_size;
  int32_t kind;     /* TENON_KIND_* */
  const char *name; /* a lower-case letter, then lower-case letters, digits and _ */
  const char *doc;  /* one line; may be NULL */
  uint32_t flags;   /* TENON_PARAM_* */
  uint32_t reserved;
  const char *default_text; /* as typed on the command line: "-1", "1,2", "int64"; or NULL */
  const char *choices;      /* for a string: the allowed values, with commas between; or NULL */
  const char *in_place;     /* for an output: the argument whose memory it may be; or NULL */
} tenon_param;
TENON_ASSERT_SIZE(tenon_param, 56);

#define TENON_MAX_ARGUMENTS 16
#define TENON_MAX_OUTPUTS 8

/* Drives validation, the command line and Python. A released schema only gains arguments. */
typedef struct tenon_schema {
  uint32_t struct_size;
  uint32_t reserved;
  const char *name;   /* spelt like a parameter's name */
  const char *doc;    /* a summary line, then the rules; may be NULL */
  const char *dtypes; /* the key dtypes for which the op has a meaning; NULL for any */
  const tenon_param *const *arguments;
  const tenon_param *const *outputs;
  int32_t argument_count;
  int32_t output_count;
} tenon_schema;
TENON_ASSERT_SIZE(tenon_schema, 56);

/* The choices of pad3d's `mode` and `data_format`, by position. */
enum { TENON_PAD_CONSTANT = 0, TENON_PAD_REFLECT, TENON_PAD_REPLICATE, TENON_PAD_CIRCULAR };
enum { TENON_NCDHW = 0, TENON_NDHWC };
/* 1.1. Likewise for put_along_axis's `reduce`, pool2d's `pooling_type`, and the `data_format` of
 * conv2d, pool2d and batch_norm. */
enum { TENON_PUT_ASSIGN = 0, TENON_PUT_ADD };
enum { TENON_POOL_MAX = 0, TENON_POOL_AVG };
enum { TENON_NCHW = 0, TENON_NHWC };

#endif
