/* Single elements, written from the formats' definitions so that no backend's mistake is shared.
 * An element has one part, or two if it is complex; a part travels as its bits. */
#ifndef TENON_KIT_ELEMENT_H
#define TENON_KIT_ELEMENT_H

#include <stdbool.h>
#include <string.h>
#include <tenon/types.h>

typedef enum kit_class { KIT_BOOL, KIT_UNSIGNED, KIT_SIGNED, KIT_FLOAT, KIT_OPAQUE } kit_class;

typedef struct kit_format {
  kit_class class;
  int parts;
  int bytes;         /* of one part */
  int fraction_bits; /* the rest describe a float */
  int bias;
} kit_format;

/* A dtype that the kit can only move is KIT_OPAQUE. */
kit_format kit_format_of(tenon_dtype dtype);

static inline uint64_t kit_load(const void *data, int bytes, int64_t index) {
  switch (bytes) {
  case 1: return ((const uint8_t *)data)[index];
  case 2: return ((const uint16_t *)data)[index];
  case 4: return ((const uint32_t *)data)[index];
  default: return ((const uint64_t *)data)[index];
  }
}

static inline void kit_store(void *data, int bytes, int64_t index, uint64_t bits) {
  switch (bytes) {
  case 1: ((uint8_t *)data)[index] = (uint8_t)bits; break;
  case 2: ((uint16_t *)data)[index] = (uint16_t)bits; break;
  case 4: ((uint32_t *)data)[index] = (uint32_t)bits; break;
  default: ((uint64_t *)data)[index] = bits;
  }
}

static inline uint64_t kit_sign_bit(const kit_format *format) {
  return UINT64_C(1) << (8 * format->bytes - 1);
}

static inline uint64_t kit_infinity(const kit_format *format) {
  return (uint64_t)(2 * format->bias + 1) << format->fraction_bits;
}

static inline int64_t kit_to_integer(const kit_format *format, uint64_t bits) {
  const uint64_t sign = format->class == KIT_SIGNED ? kit_sign_bit(format) : 0;
  return (int64_t)((bits ^ sign) - sign);
}

/* Exact, but for the payload of a NaN. */
double kit_to_double(const kit_format *format, uint64_t bits);
/* Rounds once, to nearest even. */
uint64_t kit_round(const kit_format *format, long double value);

typedef struct kit_text {
  char text[256];
} kit_text;

/* Such as "1.5 (0x3fc00000)". */
kit_text kit_element_text(tenon_dtype dtype, const void *element);
/* Such as "[2, 0, 1]". */
kit_text kit_list_text(int64_t count, const int64_t *items);

#endif
