#include "element.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

kit_format kit_format_of(tenon_dtype dtype) {
  const int bytes = (int)tenon_dtype_size(dtype);
  switch (dtype) {
  case TENON_BOOL: return (kit_format){KIT_BOOL, 1, 1};
  case TENON_UINT8:
  case TENON_UINT16:
  case TENON_UINT32:
  case TENON_UINT64: return (kit_format){KIT_UNSIGNED, 1, bytes};
  case TENON_INT8:
  case TENON_INT16:
  case TENON_INT32:
  case TENON_INT64: return (kit_format){KIT_SIGNED, 1, bytes};
  case TENON_FLOAT16: return (kit_format){KIT_FLOAT, 1, 2, 10, 15};
  case TENON_BFLOAT16: return (kit_format){KIT_FLOAT, 1, 2, 7, 127};
  case TENON_FLOAT32:
  case TENON_COMPLEX64: return (kit_format){KIT_FLOAT, bytes / 4, 4, 23, 127};
  case TENON_FLOAT64:
  case TENON_COMPLEX128: return (kit_format){KIT_FLOAT, bytes / 8, 8, 52, 1023};
  default: return (kit_format){KIT_OPAQUE, bytes, 1};
  }
}

static double double_of(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

double kit_to_double(const kit_format *format, uint64_t bits) {
  if (format->bytes == 8) {
    return double_of(bits);
  }
  const uint64_t sign = bits & kit_sign_bit(format) ? UINT64_C(1) << 63 : 0;
  const uint64_t magnitude = bits & (kit_sign_bit(format) - 1);
  if (magnitude >= kit_infinity(format)) {
    return copysign(magnitude == kit_infinity(format) ? INFINITY : NAN, double_of(sign));
  }
  if (magnitude >> format->fraction_bits == 0) {
    const uint64_t least = (uint64_t)(1024 - format->bias - format->fraction_bits) << 52;
    return (double)(int64_t)magnitude * double_of(sign | least);
  }
  return double_of(sign | ((magnitude << (52 - format->fraction_bits)) +
                           ((uint64_t)(1023 - format->bias) << 52)));
}

uint64_t kit_round(const kit_format *format, long double value) {
  const double near = (double)value;
  uint64_t bits;
  memcpy(&bits, &near, sizeof bits);
  if (format->bytes == 8) {
    return bits;
  }
  const uint64_t sign = bits >> 63 ? kit_sign_bit(format) : 0;
  if (isnan(near)) {
    return kit_infinity(format) | UINT64_C(1) << (format->fraction_bits - 1);
  }
  const int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + format->bias;
  const int dropped = 52 - format->fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (exponent > 2 * format->bias) {
    return sign | kit_infinity(format);
  }
  if (dropped > 54) {
    return sign;
  }
  const uint64_t significand = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
  const uint64_t half = UINT64_C(1) << (dropped - 1);
  const uint64_t rest = significand & (2 * half - 1);
  uint64_t kept = significand >> dropped;
  if (rest == half) {
    /* The step to double may have made this tie, so the original decides. */
    kept += near == value ? kept & 1 : fabsl(value) > fabs(near);
  } else {
    kept += rest > half;
  }
  /* The leading bit of `kept`, and any carry out of it, add to the exponent. */
  return sign | (kept + ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << format->fraction_bits));
}

kit_text kit_element_text(tenon_dtype dtype, const void *element) {
  const kit_format format = kit_format_of(dtype);
  uint64_t aligned[2] = {0};
  memcpy(aligned, element, tenon_dtype_size(dtype));
  const uint64_t bits = kit_load(aligned, format.bytes, 0);
  const int digits = format.bytes == 8 ? 17 : format.bytes == 4 ? 9 : 5;
  const int width = 2 * format.bytes;
  kit_text out;
  if (format.class == KIT_OPAQUE) {
    snprintf(out.text, sizeof out.text, "0x%02" PRIx64, bits);
  } else if (format.class == KIT_UNSIGNED) {
    snprintf(out.text, sizeof out.text, "%" PRIu64, bits);
  } else if (format.class != KIT_FLOAT) {
    snprintf(out.text, sizeof out.text, "%" PRId64, kit_to_integer(&format, bits));
  } else if (format.parts == 1) {
    snprintf(out.text, sizeof out.text, "%.*g (0x%0*" PRIx64 ")", digits,
             kit_to_double(&format, bits), width, bits);
  } else {
    const uint64_t imaginary = kit_load(aligned, format.bytes, 1);
    snprintf(out.text, sizeof out.text, "%.*g%+.*gj (0x%0*" PRIx64 ", 0x%0*" PRIx64 ")", digits,
             kit_to_double(&format, bits), digits, kit_to_double(&format, imaginary), width, bits,
             width, imaginary);
  }
  return out;
}

kit_text kit_list_text(int64_t count, const int64_t *items) {
  kit_text out = {"["};
  size_t used = 1;
  for (int64_t i = 0; i < count && used + 24 < sizeof out.text; i++) {
    used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64, i ? ", " : "",
                             items[i]);
  }
  snprintf(out.text + used, sizeof out.text - used, "]");
  return out;
}
