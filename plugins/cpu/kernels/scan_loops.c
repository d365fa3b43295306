#include "scan_loops.h"

#define BITS 8
#include "scan_typed.h"
#define BITS 16
#include "scan_typed.h"
#define BITS 32
#include "scan_typed.h"
#define BITS 64
#include "scan_typed.h"

ordering ordering_of(tenon_dtype dtype, bool minimum) {
  const int64_t top = INT64_MAX >> (64 - tenon_dtype_bits(dtype));
  const int64_t flip = minimum ? -1 : 0;
  switch (dtype) {
  case TENON_FLOAT16: return (ordering){top, -1, 0x7c00, flip, false};
  case TENON_BFLOAT16: return (ordering){top, -1, 0x7f80, flip, false};
  case TENON_FLOAT32: return (ordering){top, -1, 0x7f800000, flip, false};
  case TENON_FLOAT64: return (ordering){top, -1, 0x7ff0000000000000, flip, false};
  case TENON_BOOL: return (ordering){-1, 0, top, flip, true};
  case TENON_UINT8: return (ordering){-1, 0, top, flip ^ INT8_MIN, false};
  default: return (ordering){-1, 0, top, flip, false};
  }
}

const scan_loops *scan_loops_for(int64_t size) {
  static const scan_loops *const loops[] = {
      [1] = &loops_8, [2] = &loops_16, [4] = &loops_32, [8] = &loops_64};
  return loops[size];
}
