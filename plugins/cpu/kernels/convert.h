/* Arithmetic is written for a few compute types, and blocks of elements are converted to those. */
#ifndef TENON_CPU_CONVERT_H
#define TENON_CPU_CONVERT_H

#include "numbers.h"

#define convert PER_PATH(convert)

/* Loops take whole groups. They need no code for a tail, and an element's result does not depend on
 * its place, as it would if a tail called a scalar function and the rest a vector one. */
enum { GROUP = 16 };
#define EACH_IN_GROUPS(count)                                                                      \
  for (int64_t group = 0; group < (count); group += GROUP)                                         \
  VECTOR_LOOP_OF(GROUP) for (int64_t lane = 0; lane < GROUP; lane++)
#define AT (group + lane) /* the index, in such a loop */

INLINE int64_t whole_groups(int64_t count) { return (count + GROUP - 1) & -GROUP; }

/* For an exact loop over i that mixes widths. Held to a group, its vectors would be as short as a
 * group of the narrowest type. */
#define EACH_IN_WHOLE_GROUPS(count) VECTOR_LOOP for (int64_t i = 0; i < whole_groups(count); i++)

typedef int32_t i32;
typedef int64_t i64;
typedef uint64_t u64;
typedef float f32;
typedef double f64;
typedef double _Complex c128;

/* Only `cast` meets the last. */
typedef enum { i32_type, i64_type, f32_type, f64_type, c128_type, u64_type } compute_type;

/* The one that holds every value of the dtype. */
INLINE compute_type compute_type_of(tenon_dtype dtype) {
  switch (dtype) {
  case TENON_UINT32:
  case TENON_INT64: return i64_type;
  case TENON_UINT64: return u64_type;
  case TENON_FLOAT16:
  case TENON_BFLOAT16:
  case TENON_FLOAT32: return f32_type;
  case TENON_FLOAT64: return f64_type;
  case TENON_COMPLEX64:
  case TENON_COMPLEX128: return c128_type;
  default: return i32_type;
  }
}

INLINE tenon_dtype compute_dtype_of(tenon_dtype dtype) {
  static const tenon_dtype dtypes[] = {TENON_INT32,   TENON_INT64,      TENON_FLOAT32,
                                       TENON_FLOAT64, TENON_COMPLEX128, TENON_UINT64};
  return dtypes[compute_type_of(dtype)];
}

INLINE bool is_float(tenon_dtype dtype) {
  return compute_type_of(dtype) == f32_type || compute_type_of(dtype) == f64_type;
}

/* Converts the groups that hold `count` elements, at most BLOCK, by the rules of `cast`. The two
 * dtypes differ. */
void convert(void *to, tenon_dtype to_dtype, const void *from, tenon_dtype from_dtype,
             int64_t count);

#endif
