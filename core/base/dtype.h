/* The dtypes that the core knows, and their names. */
#ifndef TENON_CORE_BASE_DTYPE_H
#define TENON_CORE_BASE_DTYPE_H

#include "base/text.h"

#define TN_DTYPE_COUNT 17

/* The place of the dtype in tables and bit masks, or -1. */
int tn_dtype_index(tenon_dtype dtype);
/* The name, or the numbers of a dtype that has none. */
tn_text tn_dtype_text(tenon_dtype dtype);
/* The mask of a set of names. Those that name no dtype are listed in `unknown`. */
uint32_t tn_dtype_mask(const char *names, tn_text *unknown);
tn_text tn_dtype_mask_text(uint32_t mask);

/* 16-bit floats compute in float32. */
static inline tenon_dtype tn_compute_dtype(tenon_dtype dtype) {
  return dtype == TENON_FLOAT16 || dtype == TENON_BFLOAT16 ? TENON_FLOAT32 : dtype;
}

enum { TN_CODE_INT = 0, TN_CODE_UINT = 1, TN_CODE_COMPLEX = 5, TN_CODE_BOOL = 6 };

#endif
