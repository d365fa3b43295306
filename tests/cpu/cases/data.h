/* What the cases share: random data, tensors with guards around them, and checks. */
#ifndef TENON_TESTS_CASES_DATA_H
#define TENON_TESTS_CASES_DATA_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

typedef struct {
  int32_t rank;
  int64_t extents[TENON_MAX_RANK];
} shape;

/* A device tensor in the middle of a larger allocation, and its elements on the host. */
typedef struct {
  tenon_dtype dtype;
  int64_t size, count;
  unsigned char *bytes;
  tenon_tensor *tensor, *allocation;
} array;

typedef enum {
  ANY_BITS, /* NaN payloads, denormals and all */
  NOISE,    /* finite, of both signs */
  TIES,     /* a few values, with both zeros, infinities and, late on, NaN */
  WALK      /* a random walk */
} flavour;

/* From `least` to `most`, both included. */
int64_t pick(trial *t, int64_t least, int64_t most);
void *allocate(int64_t count, int64_t size);
void describe(trial *t, const char *op, tenon_dtype dtype, shape dims, int64_t detail);
void must(trial *t, tenon_status status);
_Noreturn void fail_at(const trial *t, const char *what, int64_t element);

bool is_complex(tenon_dtype dtype);
bool is_integer(tenon_dtype dtype);
/* Number `i` of a real or complex float array. */
double number_at(const array *a, int64_t i);
int64_t integer_at(const array *a, int64_t i);

/* The elements are poisoned, as an output's should be. */
array array_create(trial *t, tenon_dtype dtype, shape dims);
array array_random(trial *t, tenon_dtype dtype, shape dims, flavour kind);
array array_of_indices(trial *t, tenon_dtype dtype, shape dims, const int64_t *values);
/* Reads the elements back, checks the guards and adds to the digest. */
void array_fetch(trial *t, array *a);
void array_destroy(array *a);

/* Element i of `result` has the bits of element source[i] of `from`, or of `otherwise` for -1. */
void check_moved(trial *t, array *result, const array *from, const int64_t *source,
                 const void *otherwise);
/* Each element of `result` is the sum of the terms i whose target[i] names it, within what any
 * order of summation allows. With `start`, it is that less `rate` times the sum. */
void check_summed(trial *t, array *result, const array *terms, const int64_t *target,
                  const array *start, int rate);

#endif
