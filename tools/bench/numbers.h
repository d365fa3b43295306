/* Elements of the dtypes that the workloads use. Values are finite and of modest size. */
#ifndef TENON_BENCH_NUMBERS_H
#define TENON_BENCH_NUMBERS_H

#include <string.h>
#include <tenon/tenon.h>

static inline uint64_t number_hash(uint64_t i) {
  uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
  return (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
}

static inline double number_get(const void *data, tenon_dtype dtype, int64_t i) {
  switch (dtype) {
  case TENON_FLOAT32: return ((const float *)data)[i];
  case TENON_FLOAT64: return ((const double *)data)[i];
  case TENON_INT32: return ((const int32_t *)data)[i];
  case TENON_BOOL:
  case TENON_UINT8: return ((const uint8_t *)data)[i];
  default: break;
  }
  const uint64_t half = ((const uint16_t *)data)[i];
  const uint64_t bits = (half & 0x8000) << 48 | (half & 0x7fff) << 42;
  double unscaled = 0;
  memcpy(&unscaled, &bits, sizeof bits);
  return unscaled * 0x1p1008;
}

/* Truncates; for uint8, spreads unit noise over the range. */
static inline void number_set(void *data, tenon_dtype dtype, int64_t i, float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  const int32_t half = (int32_t)((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10);
  switch (dtype) {
  case TENON_FLOAT32: ((float *)data)[i] = value; break;
  case TENON_FLOAT64: ((double *)data)[i] = value; break;
  case TENON_INT64: ((int64_t *)data)[i] = (int64_t)value; break;
  case TENON_BOOL: ((uint8_t *)data)[i] = value != 0; break;
  case TENON_UINT8: ((uint8_t *)data)[i] = (uint8_t)(int)(128 + 20 * value); break;
  default: ((uint16_t *)data)[i] = (uint16_t)((bits >> 16 & 0x8000) | (half < 0x400 ? 0 : half));
  }
}

#endif
