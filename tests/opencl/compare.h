/* Runs one call on the CPU and on the device, and demands the same bits. */
#ifndef TESTS_OPENCL_COMPARE_H
#define TESTS_OPENCL_COMPARE_H

#include "fixture.h"

/* Steps through the dtypes that the device has for `op`, among those that TENON_TEST_DTYPES names
 * (all, if it is unset). Fails if there is none. */
tenon_dtype next_dtype(const char *op, tenon_dtype previous);
#define FOR_EACH_DTYPE(dtype, op)                                                                  \
  for (tenon_dtype dtype = next_dtype(op, 0); (dtype) != 0; (dtype) = next_dtype(op, dtype))

/* Seeded; from `low` to `high`, both included. */
int64_t draw(int64_t low, int64_t high);

typedef enum contents {
  ANY_BITS,     /* NaN payloads and denormals too */
  SMALL_WHOLES, /* whose sums are exact in any order */
  SPECIALS,     /* both zeros, denormals and infinities, and a rare NaN */
  DRIFT         /* many new extremes, and many ties */
} contents;

tenon_tensor *random_tensor(tenon_dtype dtype, shape s, contents what);
tenon_tensor *index_tensor(tenon_dtype dtype, shape s, const int64_t *values);

#define TENSOR(value)                                                                              \
  {                                                                                                \
    TENON_KIND_TENSOR, 0, { .tensor = (value) }                                                    \
  }
#define INT(value)                                                                                 \
  {                                                                                                \
    TENON_KIND_INT, 0, { .integer = (value) }                                                      \
  }
#define INTS(items, count)                                                                         \
  {                                                                                                \
    TENON_KIND_INT_LIST, 0, {                                                                      \
      .ints = { items, count }                                                                     \
    }                                                                                              \
  }
#define SCALAR(value)                                                                              \
  {                                                                                                \
    TENON_KIND_SCALAR, 0, { .scalar = (value) }                                                    \
  }
#define DTYPE(value)                                                                               \
  {                                                                                                \
    TENON_KIND_DTYPE, 0, { .dtype = (value) }                                                      \
  }
#define ROWS(value)                                                                                \
  {                                                                                                \
    TENON_KIND_SELECTED_ROWS, 0, { .rows = (value) }                                               \
  }

void expect_same_bits(tenon_tensor *actual, tenon_tensor *expected, const char *label);
void agree(const char *op, const tenon_value *arguments, size_t count);
#define AGREE(op, ...)                                                                             \
  agree(op, (tenon_value[]){__VA_ARGS__}, COUNT_OF(((tenon_value[]){__VA_ARGS__})))

#endif
