#include "data.h"

#include <inttypes.h>
#include <math.h>

enum { GUARD = 40, POISON = 0xa5 };

const family *const all_families[] = {&flatten_family,
                                      &full_family,
                                      &stack_family,
                                      &scan_family,
                                      &scan_grad_family,
                                      &pad_family,
                                      &pad_grad_family,
                                      &embedding_family,
                                      &merge_family,
                                      &sgd_family,
                                      NULL};

uint64_t run_family(tenon_runtime *runtime, int64_t offset, const family *op, int64_t elements,
                    int rounds) {
  static const tenon_dtype dtypes[] = {TENON_FLOAT32, TENON_BOOL,      TENON_UINT8,
                                       TENON_INT8,    TENON_INT16,     TENON_INT32,
                                       TENON_INT64,   TENON_FLOAT16,   TENON_BFLOAT16,
                                       TENON_FLOAT64, TENON_COMPLEX64, TENON_COMPLEX128};
  trial t = {.runtime = runtime, .elements = elements, .offset = offset, .random = elements};
  int variant = 0;
  for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
    if ((dtypes[i] == TENON_BOOL && !op->takes_bool) ||
        (is_complex(dtypes[i]) && !op->takes_complex)) {
      continue;
    }
    for (int round = 0; round < rounds; round++) {
      op->run(&t, dtypes[i], variant % op->variants);
      variant += op->stride ? op->stride : 1;
    }
  }
  return t.digest;
}

static uint64_t next_bits(trial *t) {
  t->random = t->random * 6364136223846793005U + 1442695040888963407U;
  const uint64_t mixed = (t->random ^ t->random >> 32) * 0xd6e8feb86659fd93U;
  return mixed ^ mixed >> 32;
}

int64_t pick(trial *t, int64_t least, int64_t most) {
  return most <= least ? least : least + (int64_t)(next_bits(t) % (uint64_t)(most - least + 1));
}

void *allocate(int64_t count, int64_t size) {
  void *memory = calloc((size_t)count + 1, (size_t)size);
  if (!memory) {
    case_failed("the test", "out of memory");
  }
  return memory;
}

void describe(trial *t, const char *op, tenon_dtype dtype, shape dims, int64_t detail) {
  int length = snprintf(t->label, sizeof t->label, "%s (%" PRId64 "), offset %" PRId64 ", %s", op,
                        detail, t->offset, tenon_dtype_name(dtype));
  for (int i = 0; i < dims.rank; i++) {
    length += snprintf(t->label + length, sizeof t->label - length, " %" PRId64, dims.extents[i]);
  }
}

void must(trial *t, tenon_status status) {
  if (status != TENON_OK) {
    case_failed(t->label, tenon_last_error());
  }
}

void fail_at(const trial *t, const char *what, int64_t element) {
  char text[128];
  snprintf(text, sizeof text, "%s, at element %" PRId64, what, element);
  case_failed(t->label, text);
}

bool is_complex(tenon_dtype dtype) { return dtype == TENON_COMPLEX64 || dtype == TENON_COMPLEX128; }

bool is_integer(tenon_dtype dtype) { return dtype == TENON_BOOL || tenon_dtype_code(dtype) <= 1; }

static int fraction_bits(tenon_dtype dtype) {
  switch (dtype) {
  case TENON_FLOAT16: return 10;
  case TENON_BFLOAT16: return 7;
  case TENON_FLOAT32:
  case TENON_COMPLEX64: return 23;
  default: return 52;
  }
}

static double decode_16_bits(uint16_t bits, int fraction) {
  const int top = 0x7fff >> fraction;
  const int exponent = bits >> fraction & top;
  const int mantissa = bits & ((1 << fraction) - 1);
  const double magnitude = exponent == top ? (mantissa ? NAN : INFINITY)
                           : exponent == 0
                               ? ldexp(mantissa, 1 - top / 2 - fraction)
                               : ldexp(mantissa + (1 << fraction), exponent - top / 2 - fraction);
  return bits >> 15 ? -magnitude : magnitude;
}

double number_at(const array *a, int64_t i) {
  const void *data = a->bytes;
  switch (fraction_bits(a->dtype)) {
  case 23: return ((const float *)data)[i];
  case 52: return ((const double *)data)[i];
  default: return decode_16_bits(((const uint16_t *)data)[i], fraction_bits(a->dtype));
  }
}

int64_t integer_at(const array *a, int64_t i) {
  const void *data = a->bytes;
  switch (a->dtype) {
  case TENON_INT8: return ((const int8_t *)data)[i];
  case TENON_INT16: return ((const int16_t *)data)[i];
  case TENON_INT32: return ((const int32_t *)data)[i];
  case TENON_INT64: return ((const int64_t *)data)[i];
  default: return a->bytes[i];
  }
}

array array_create(trial *t, tenon_dtype dtype, shape dims) {
  array a = {.dtype = dtype, .size = (int64_t)tenon_dtype_size(dtype), .count = 1};
  for (int i = 0; i < dims.rank; i++) {
    a.count *= dims.extents[i];
  }
  const int64_t total = t->offset + a.count + GUARD;
  a.bytes = memset(allocate(total, a.size), POISON, (size_t)(total * a.size));
  tenon_device *device = NULL;
  must(t, tenon_device_get(t->runtime, NULL, &device));
  must(t, tenon_tensor_create(device, dtype, 1, &total, &a.allocation));
  must(t, tenon_tensor_write(a.allocation, a.bytes, (size_t)(total * a.size)));
  must(t, tenon_tensor_view(a.allocation, t->offset, dims.rank, dims.extents, NULL, &a.tensor));
  return a;
}

/* Keeps the low bytes of an integer, and truncates a float. */
static void store_number(array *a, int64_t i, double value) {
  void *data = a->bytes;
  const float single = (float)value;
  uint32_t bits = 0;
  memcpy(&bits, &single, sizeof bits);
  const int exponent = (int)(bits >> 23 & 0xff) - 127 + 15;
  const uint32_t half = exponent <= 0   ? 0
                        : exponent < 31 ? (uint32_t)exponent << 10 | (bits >> 13 & 0x3ff)
                                        : 0x7c00U | (isnan(value) ? 0x200U : 0);
  if (is_integer(a->dtype)) {
    const int64_t whole = !isfinite(value)         ? 0
                          : a->dtype == TENON_BOOL ? value > 1
                                                   : (int64_t)value;
    memcpy(a->bytes + i * a->size, &whole, (size_t)a->size);
  } else if (a->size == 2) {
    ((uint16_t *)data)[i] = a->dtype == TENON_BFLOAT16 ? bits >> 16 : (bits >> 16 & 0x8000) | half;
  } else if (fraction_bits(a->dtype) == 23) {
    ((float *)data)[i] = single;
  } else {
    ((double *)data)[i] = value;
  }
}

array array_random(trial *t, tenon_dtype dtype, shape dims, flavour kind) {
  static const double ties[] = {-INFINITY, -1, -0.0, 0.0, -0.0, 0.0, 1, 2, INFINITY, NAN, -NAN};
  array a = array_create(t, dtype, dims);
  const int64_t numbers = a.count * (is_complex(dtype) ? 2 : 1);
  const int64_t width = a.size / (is_complex(dtype) ? 2 : 1);
  double position = 0;
  for (int64_t i = 0; i < numbers; i++) {
    const uint64_t bits = next_bits(t);
    const double noise = (double)(int64_t)bits * 0x1p-62;
    if (kind == WALK) {
      position += noise;
      store_number(&a, i, position);
    } else if (kind == TIES) {
      store_number(&a, i, ties[bits % (i < numbers / 4 ? 6 : bits >> 58 ? 8 : 11)]);
    } else if (dtype == TENON_BOOL || (kind == NOISE && !is_integer(dtype))) {
      store_number(&a, i, noise);
    } else {
      memcpy(a.bytes + i * width, &bits, (size_t)width);
    }
  }
  must(t, tenon_tensor_write(a.tensor, a.bytes, (size_t)(a.count * a.size)));
  return a;
}

array array_of_indices(trial *t, tenon_dtype dtype, shape dims, const int64_t *values) {
  array a = array_create(t, dtype, dims);
  for (int64_t i = 0; i < a.count; i++) {
    memcpy(a.bytes + i * a.size, &values[i], (size_t)a.size);
  }
  must(t, tenon_tensor_write(a.tensor, a.bytes, (size_t)(a.count * a.size)));
  return a;
}

void array_fetch(trial *t, array *a) {
  const int64_t before = t->offset * a->size;
  const int64_t bytes = a->count * a->size;
  must(t, tenon_tensor_read(a->allocation, a->bytes, tenon_tensor_bytes(a->allocation)));
  for (int64_t i = 0; i < before + GUARD * a->size; i++) {
    if (a->bytes[i < before ? i : i + bytes] != POISON) {
      fail_at(t, "a write outside the output",
              i / a->size - t->offset + (i < before ? 0 : a->count));
    }
  }
  memmove(a->bytes, a->bytes + before, (size_t)bytes);
  memset(a->bytes + bytes, 0, 8);
  for (int64_t i = 0; i < bytes; i += 8) {
    uint64_t word = 0;
    memcpy(&word, a->bytes + i, sizeof word);
    t->digest = (t->digest ^ t->digest >> 29 ^ word) * 0x9e3779b97f4a7c15U;
  }
}

void array_destroy(array *a) {
  tenon_tensor_release(a->tensor);
  tenon_tensor_release(a->allocation);
  free(a->bytes);
}

void check_moved(trial *t, array *result, const array *from, const int64_t *source,
                 const void *otherwise) {
  array_fetch(t, result);
  for (int64_t i = 0; i < result->count; i++) {
    const void *expected = source[i] < 0 ? otherwise : from->bytes + source[i] * from->size;
    if (memcmp(result->bytes + i * result->size, expected, (size_t)result->size) != 0) {
      fail_at(t, "wrong bits", i);
    }
  }
}

static void check_wrapped_sums(trial *t, const array *result, const array *terms,
                               const int64_t *target, const array *start, int rate) {
  uint64_t *sums = allocate(result->count, sizeof *sums);
  for (int64_t i = 0; i < terms->count; i++) {
    if (target[i] >= 0) {
      sums[target[i]] += (uint64_t)integer_at(terms, i);
    }
  }
  for (int64_t i = 0; i < result->count; i++) {
    const uint64_t expected = start ? (uint64_t)integer_at(start, i) - rate * sums[i] : sums[i];
    if (memcmp(result->bytes + i * result->size, &expected, (size_t)result->size) != 0) {
      fail_at(t, "a wrong sum", i);
    }
  }
  free(sums);
}

void check_summed(trial *t, array *result, const array *terms, const int64_t *target,
                  const array *start, int rate) {
  array_fetch(t, result);
  if (is_integer(result->dtype)) {
    check_wrapped_sums(t, result, terms, target, start, rate);
    return;
  }
  const int64_t parts = is_complex(result->dtype) ? 2 : 1;
  const double stored_unit = ldexp(1, -1 - fraction_bits(result->dtype));
  const double summed_unit = fmin(stored_unit, 0x1p-24);
  struct {
    double sum, magnitude, count;
  } *totals = allocate(result->count * parts, sizeof *totals);
  for (int64_t i = 0; i < terms->count * parts; i++) {
    if (target[i / parts] >= 0) {
      const int64_t to = target[i / parts] * parts + i % parts;
      const double term = number_at(terms, i) * (start ? -rate : 1);
      totals[to].sum += term;
      totals[to].magnitude += fabs(term);
      totals[to].count++;
    }
  }
  for (int64_t i = 0; i < result->count * parts; i++) {
    const double expected = totals[i].sum + (start ? number_at(start, i) : 0);
    const double actual = number_at(result, i);
    /* Twice the bound of one summation, since the model's own sum rounds too. */
    const double bound = 2 * totals[i].count * summed_unit * totals[i].magnitude +
                         2 * stored_unit * fabs(expected) + (result->size == 2 ? 0x1p-25 : 0);
    const bool wrong_zero = !start && totals[i].magnitude == 0 && signbit(actual);
    if (!(fabs(actual - expected) <= (totals[i].count ? bound : 0)) || wrong_zero) {
      fail_at(t, "a wrong sum", i / parts);
    }
  }
  free(totals);
}
