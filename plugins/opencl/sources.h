/* The embedded OpenCL C. A program holds one kernel for one unit, so that a job compiles only what
 * it runs; but a kernel serves a whole family of ops, since each program costs a second or more. */
#ifndef OPENCL_SOURCES_H
#define OPENCL_SOURCES_H

typedef enum opencl_program {
  PROGRAM_FILL,
  PROGRAM_STRIDED,
  PROGRAM_TRANSPOSE,
  PROGRAM_STACK,
  PROGRAM_GATHER,
  PROGRAM_PAD,
  PROGRAM_PAD_GRAD,
  PROGRAM_SCAN,
  PROGRAM_SCAN_GROUP,
  PROGRAM_SCAN_GRAD,
  PROGRAM_SCAN_GRAD_GROUP,
  PROGRAM_SPARSE,
  PROGRAM_ARITHMETIC,
  PROGRAM_FUNCTIONS,
  PROGRAM_COMPLEX,
  PROGRAM_CAST,
  PROGRAM_ADAMW,
  PROGRAM_REDUCE_ACROSS,
  PROGRAM_REDUCE_ALONG,
  PROGRAM_CUMSUM_ACROSS,
  PROGRAM_CUMSUM_ALONG,
  PROGRAM_ROWS_ACROSS,
  PROGRAM_ROWS_ALONG,
  PROGRAM_PRODUCT,
  PROGRAM_PRODUCT_GROUP,
  PROGRAM_TAKE,
  PROGRAM_PUT,
  PROGRAM_SORT,
  PROGRAM_RANDOM,
  PROGRAM_COUNT
} opencl_program;

/* The first four are plain bits, which sum as integers; unit k of them has 2^k bytes. */
typedef enum opencl_unit {
  UNIT_8,
  UNIT_16,
  UNIT_32,
  UNIT_64,
  UNIT_FLOAT16,
  UNIT_BFLOAT16,
  UNIT_FLOAT32,
  UNIT_FLOAT64,
  UNIT_COUNT
} opencl_unit;

typedef struct opencl_unit_traits {
  int bytes;
  const char *format; /* as sums.cl names it */
} opencl_unit_traits;

enum { SOURCE_PARTS = 10 };

typedef struct opencl_source {
  const char *kernel;
  const char *parts[SOURCE_PARTS]; /* in order; any left over are NULL */
} opencl_source;

extern const opencl_unit_traits opencl_units[UNIT_COUNT];
extern const opencl_source opencl_sources[PROGRAM_COUNT];

#endif
