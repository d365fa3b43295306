/* Functions with the kinds of signature that real libraries have, for manifests to bind. */
#include <complex.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration. */
#define EXPORT(prototype)                                                                          \
  __attribute__((visibility("default"))) prototype;                                                \
  prototype
/* NOLINTEND(bugprone-macro-parentheses) */

EXPORT(void scale_add(size_t n, double alpha, const float *x, float *y)) {
  for (size_t i = 0; i < n; i++) {
    y[i] += (float)alpha * x[i];
  }
}

/* Takes everything by address, as Fortran does. */
EXPORT(void pick_(const char *side, const int *n, const double *x, double *out)) {
  *out = strcmp(side, "last") == 0 ? x[*n - 1] : x[0];
}

EXPORT(signed char narrow_sum(short n, const int8_t *x)) {
  int sum = 0;
  for (short i = 0; i < n; i++) {
    sum += x[i];
  }
  return (signed char)sum;
}

EXPORT(float complex rotate(const float complex *x, float complex by)) { return *x * by; }

EXPORT(int gather(int n, int count, const float *x, const int32_t *at, float *out)) {
  for (int i = 0; i < count; i++) {
    if (at[i] < 0 || at[i] >= n) {
      return -22;
    }
    out[i] = x[at[i]];
  }
  return 0;
}

/* More parameters than there are registers, of every width. */
EXPORT(void echo(int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e, uint32_t f, int64_t g,
                 char h, float i, double j, const void *absent, const double *x, double *out)) {
  const double values[] = {a, b, c, d, e, f, (double)g, h, i, j, absent == NULL, x != NULL};
  memcpy(out, values, sizeof values);
}

EXPORT(uint64_t add_bytes(size_t n, const unsigned char *x, double more)) {
  uint64_t sum = (uint64_t)more;
  for (size_t i = 0; i < n; i++) {
    sum += x[i];
  }
  return sum;
}
