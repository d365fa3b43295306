#include "print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An array of more than MOST_ELEMENTS shows only EDGE entries at each end of each axis. */
enum { MOST_ELEMENTS = 1000, EDGE = 3, LINE_WIDTH = 100, NUMBER = 40, ELEMENT = 2 * NUMBER + 8 };

static tenon_status cast(tenon_dtype from, const void *bytes, tenon_dtype to, tenon_scalar *out) {
  tenon_scalar scalar = {.dtype = from};
  memcpy(scalar.as.bytes, bytes, tenon_dtype_size(from));
  return tenon_scalar_cast(scalar, to, out);
}

static void format_real(char text[NUMBER], tenon_dtype dtype, const void *bytes) {
  tenon_scalar wide, back;
  if (cast(dtype, bytes, TENON_FLOAT64, &wide) != TENON_OK) {
    snprintf(text, NUMBER, "0x%02x", *(const uint8_t *)bytes); /* an 8-bit float */
    return;
  }
  double value = wide.as.float64;
  if (!isfinite(value)) {
    snprintf(text, NUMBER, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
    return;
  }
  int decimals = 0;
  for (;; decimals++) {
    snprintf(text, NUMBER, "%.*e", decimals, value);
    double parsed = strtod(text, NULL);
    if (decimals == 16 || (cast(TENON_FLOAT64, &parsed, dtype, &back) == TENON_OK &&
                           memcmp(back.as.bytes, bytes, tenon_dtype_size(dtype)) == 0)) {
      break;
    }
  }
  int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
  if (exponent >= -4 && exponent < 16) {
    snprintf(text, NUMBER, "%.*f", decimals > exponent ? decimals - exponent : 0, value);
  }
}

static int format_element(char text[ELEMENT], tenon_dtype dtype, const char *bytes) {
  tenon_scalar integer;
  switch (dtype) {
  case TENON_BOOL: return snprintf(text, ELEMENT, "%s", *bytes ? "true" : "false");
  case TENON_UINT8:
  case TENON_UINT16:
  case TENON_UINT32:
  case TENON_UINT64:
    cast(dtype, bytes, TENON_UINT64, &integer);
    return snprintf(text, ELEMENT, "%" PRIu64, (uint64_t)integer.as.int64);
  case TENON_INT8:
  case TENON_INT16:
  case TENON_INT32:
  case TENON_INT64:
    cast(dtype, bytes, TENON_INT64, &integer);
    return snprintf(text, ELEMENT, "%" PRId64, integer.as.int64);
  case TENON_COMPLEX64:
  case TENON_COMPLEX128: {
    tenon_dtype part = dtype == TENON_COMPLEX64 ? TENON_FLOAT32 : TENON_FLOAT64;
    char real[NUMBER], imaginary[NUMBER];
    format_real(real, part, bytes);
    format_real(imaginary, part, bytes + tenon_dtype_size(part));
    return snprintf(text, ELEMENT, "%s%s%sj", real, *imaginary == '-' ? "" : "+", imaginary);
  }
  default: format_real(text, dtype, bytes); return (int)strlen(text);
  }
}

/* The array is walked twice: to find the widest element, then to print. */
typedef struct layout {
  const host_array *array;
  bool shortened;
  bool printing;
  bool left_out;
  int width;
  int column;
} layout;

static void put(layout *l, int width, const char *text) {
  if (l->printing) {
    l->column += printf("%*s", width, text);
  }
}

static void separate(layout *l, int32_t axis) {
  int32_t inner_axes = l->array->rank - 1 - axis;
  put(l, 0, ",");
  if (inner_axes == 0 && l->column + l->width + 2 + l->array->rank <= LINE_WIDTH) {
    put(l, 0, " ");
    return;
  }
  put(l, 0, inner_axes > 1 ? "\n\n" : "\n");
  l->column = 0;
  put(l, axis + 1, "");
}

/* `index` counts the blocks of this axis from the start of the array. */
static void walk(layout *l, int32_t axis, int64_t index) {
  const host_array *array = l->array;
  if (axis == array->rank) {
    char text[ELEMENT];
    const char *element =
        (const char *)array->data + (size_t)index * tenon_dtype_size(array->dtype);
    int width = format_element(text, array->dtype, element);
    l->width = width > l->width ? width : l->width;
    put(l, l->width, text);
    return;
  }
  int64_t extent = array->shape[axis];
  put(l, 0, "[");
  for (int64_t i = 0; i < extent; i++) {
    if (i > 0) {
      separate(l, axis);
    }
    if (l->shortened && i == EDGE && extent > 2 * EDGE) {
      put(l, 0, "...");
      separate(l, axis);
      l->left_out = true;
      i = extent - EDGE;
    }
    walk(l, axis + 1, index * extent + i);
  }
  put(l, 0, "]");
}

bool print_array(const host_array *array) {
  uint64_t count = 1;
  for (int32_t axis = 0; axis < array->rank; axis++) {
    count *= (uint64_t)array->shape[axis];
  }
  if (count == 0) {
    puts("[]");
    return false;
  }
  layout l = {.array = array, .shortened = count > MOST_ELEMENTS};
  walk(&l, 0, 0);
  l.printing = true;
  walk(&l, 0, 0);
  putchar('\n');
  return l.left_out;
}

void print_array_type(tenon_dtype dtype, int32_t rank, const int64_t *shape) {
  printf("%s [", tenon_dtype_name(dtype));
  for (int32_t axis = 0; axis < rank; axis++) {
    printf("%s%" PRId64, axis ? ", " : "", shape[axis]);
  }
  putchar(']');
}
