/* Elementwise ops: each is a row that gives its formula and its bound. */
#ifndef TENON_KIT_FORMULA_H
#define TENON_KIT_FORMULA_H

#include "shapes.h"

enum { KIT_MAX_TERMS = 8 };

typedef struct kit_formula {
  /* Such as "x,y"; they broadcast, and have the key dtype. One like "max=inf" may be absent. */
  const char *operands;
  const char *attributes; /* float attributes with their defaults, such as "alpha=1,beta=0" */
  const char *flag;       /* an attribute that is 0 or 1, and follows those */
  const char *output;     /* NULL for "out" */

  /* One of these three. `v` holds the operands, then the attributes. */
  kit_wide (*unary)(kit_wide x);
  kit_wide (*binary)(kit_wide x, kit_wide y);
  kit_wide (*real)(const kit_wide *v);
  /* For integers, where that is not exact. Operands are sign-extended, and the result wraps. */
  uint64_t (*integer)(const uint64_t *v, const kit_format *format);
  /* For complex dtypes; without it, the real formula applies to each part. Its bound is
   * `complex_roundings` unit roundoffs of the result's modulus. */
  long double _Complex (*on_complex)(const long double _Complex *v);
  double complex_roundings;

  double ulps; /* 0 for correctly rounded */
  /* For a formula that cancels: the bound is then 2 * `ulps` unit roundoffs of this. */
  kit_wide (*magnitude)(const kit_wide *v);
  /* With `magnitude`: a step that can overflow on small operands, and then lifts the bound. */
  kit_wide (*step)(const kit_wide *v);
  bool underflows;  /* a result below the least normal number, times x, may be 0 */
  bool any_zero;    /* a zero may have either sign */
  bool gives_bool;  /* else the key dtype */
  bool same_shapes; /* the operands are tensors that do not broadcast */
} kit_formula;

void kit_build_formula(kit_call *call);
void kit_plan_formula(kit_plan *plan);

/* The greater and the lesser; a NaN wins. */
kit_wide kit_greater(kit_wide x, kit_wide y);
kit_wide kit_lesser(kit_wide x, kit_wide y);

/* A row of KIT_OPS: KIT_FORMULA("exp", KIT_FLOATS, "x", .unary = expl, .ulps = 3). */
#define KIT_FORMULA(name, needs, ...)                                                              \
  {                                                                                                \
    name, needs, kit_build_formula, kit_plan_formula, &(const kit_formula) { __VA_ARGS__ }         \
  }

#endif
