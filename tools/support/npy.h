/* NumPy's .npy files, versions 1.0 to 3.0. bfloat16 is the type '<V2', float8_e4m3fn '<V1' and
 * float8_e5m2 '<f1', as ml_dtypes saves them. */
#ifndef TENON_SUPPORT_NPY_H
#define TENON_SUPPORT_NPY_H

#include <tenon/types.h>

#include "problem.h"

/* The longest header that is read, in bytes. A rank-9 array needs under 300. */
#define NPY_MAX_HEADER 65535

typedef struct npy_array {
  tenon_dtype dtype;
  int32_t rank;
  int64_t shape[TENON_MAX_RANK];
  void *data; /* row-major, in this machine's byte order; for free() */
  size_t bytes;
  uint64_t unread_bytes; /* what a regular file holds after the array */
} npy_array;

/* Reads a file or a pipe. Memory follows the bytes that are really there, not those that the header
 * claims. The problem starts with the path. */
bool npy_read(const char *path, npy_array *out_array, problem *why);
/* The same checks, but `data` is NULL, and a regular file's is not read. */
bool npy_read_shape(const char *path, npy_array *out_array, problem *why);
/* As npy_read, from an open descriptor, which is left just past the array. `name` is for messages.
 */
bool npy_read_descriptor(int descriptor, const char *name, npy_array *out_array, problem *why);

/* Writes row-major `data`. An error of the stream is left for whoever closes it: see output.h. */
bool npy_write(FILE *out, tenon_dtype dtype, int32_t rank, const int64_t *shape, const void *data,
               problem *why);
/* Writes a file that appears whole or not at all. */
bool npy_save(const char *path, tenon_dtype dtype, int32_t rank, const int64_t *shape,
              const void *data, problem *why);

#endif
