/* Elementwise ops of two operands. */
#include "formula.h"

static kit_wide add(kit_wide x, kit_wide y) { return x + y; }

static uint64_t add_integers(const uint64_t *v, const kit_format *format) {
  (void)format;
  return v[0] + v[1];
}

KIT_OPS(binary, KIT_FORMULA("add", KIT_ADDS, "x,y", .binary = add, .integer = add_integers));
