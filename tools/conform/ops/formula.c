#include "formula.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "../cases/sums.h"

kit_wide kit_greater(kit_wide x, kit_wide y) { return isnan(x) || x > y ? x : y; }
kit_wide kit_lesser(kit_wide x, kit_wide y) { return isnan(x) || x < y ? x : y; }

typedef struct terms {
  int operands, count;
  char names[KIT_MAX_TERMS][2 * KIT_NAME_SIZE];
  kit_wide values[KIT_MAX_TERMS];
  bool has_default[KIT_MAX_TERMS];
} terms;

static void add_terms(terms *all, const char *list) {
  for (; list && all->count < KIT_MAX_TERMS && kit_next_name(&list, all->names[all->count]);
       all->count++) {
    char *equals = strchr(all->names[all->count], '=');
    if (equals) {
      all->values[all->count] = strtod(equals + 1, NULL);
      all->has_default[all->count] = true;
      *equals = '\0';
    }
  }
}

static void list_terms(const kit_formula *formula, terms *all) {
  *all = (terms){0};
  add_terms(all, formula->operands);
  all->operands = all->count;
  add_terms(all, formula->attributes);
}

static const char *output_of(const kit_formula *formula) {
  return formula->output ? formula->output : "out";
}

/* Up to this, a product of two operands stays in range. */
static kit_wide plain_limit(const kit_tensor *out) {
  return out->format.bytes == 8 ? 0x1p500L : 0x1p60L;
}

static void expect_real(kit_call *call, kit_tensor *out, int64_t part, const terms *all) {
  const kit_formula *formula = call->op->data;
  const kit_wide *v = all->values;
  const kit_wide exact = formula->unary    ? formula->unary(v[0])
                         : formula->binary ? formula->binary(v[0], v[1])
                                           : formula->real(v);
  const kit_wide least = out->format.bytes == 8 ? DBL_MIN : FLT_MIN;
  if (formula->magnitude) {
    /* An early step may overflow, or underflow and then be scaled up. */
    kit_wide largest = 0;
    for (int k = 0; all->operands > 1 && k < all->operands; k++) {
      largest = fmaxl(largest, fabsl(v[k]));
    }
    const kit_wide step = formula->step ? fabsl(formula->step(v)) : 0;
    const bool overflows = isfinite(step) && step > kit_largest(&out->format);
    if (largest < plain_limit(out) && !overflows) {
      kit_put_bounded(call, out, part, exact, formula->magnitude(v) + least * largest,
                      2 * formula->ulps);
    } else {
      kit_put_within(call, out, part, exact, INFINITY);
    }
  } else if (formula->underflows && exact != 0 && fabsl(exact) < least * fmaxl(1, fabsl(v[0]))) {
    kit_put_within(call, out, part, exact, fabsl(exact) + least);
  } else if (formula->ulps > 0 && !isnan(exact) && (isnan(v[0]) || isnan(v[1]))) {
    /* As in pow(NaN, 0): libraries differ over whether a signalling NaN is dropped. */
    kit_put_within(call, out, part, exact, INFINITY);
  } else if (formula->any_zero && exact == 0) {
    kit_put_within(call, out, part, 0, 0);
  } else {
    kit_put_ulps(call, out, part, exact, formula->ulps);
  }
}

static void expect_complex(kit_call *call, kit_tensor *out, int64_t index,
                           const long double complex *v, kit_wide largest) {
  const kit_formula *formula = call->op->data;
  const long double complex exact = formula->on_complex(v);
  /* Libraries differ over infinities, and over operands whose squares leave the range. */
  const bool is_plain = largest < plain_limit(out) && isfinite(cabsl(exact));
  for (int side = 0; side < out->format.parts; side++) {
    const int64_t part = index * out->format.parts + side;
    const kit_wide value = side ? cimagl(exact) : creall(exact);
    if (is_plain) {
      kit_put_bounded(call, out, part, value, cabsl(exact), formula->complex_roundings);
    } else {
      kit_put_within(call, out, part, value, INFINITY);
    }
  }
}

static void expect_element(kit_call *call, terms *all, kit_tensor *const *in, kit_tensor *out,
                           int64_t index) {
  const kit_formula *formula = call->op->data;
  const kit_format *format = &in[0]->format;
  int64_t at[KIT_MAX_TERMS] = {0};
  for (int k = 0; k < all->operands; k++) {
    at[k] = in[k] ? kit_broadcast_index(in[k], out, index) * format->parts : 0;
  }
  if (format->class != KIT_FLOAT && formula->integer) {
    uint64_t v[KIT_MAX_TERMS];
    for (int k = 0; k < all->count; k++) {
      const kit_wide value = k < all->operands ? kit_get(in[k], at[k]) : all->values[k];
      v[k] = value < 0 ? -(uint64_t)-value : (uint64_t)value;
    }
    kit_put_integer(out, index, formula->integer(v, format));
  } else if (format->parts == 2 && formula->on_complex) {
    long double complex v[KIT_MAX_TERMS];
    kit_wide largest = 0;
    for (int k = 0; k < all->count; k++) {
      v[k] = k < all->operands ? __builtin_complex(kit_get(in[k], at[k]), kit_get(in[k], at[k] + 1))
                               : all->values[k];
      const kit_wide size = cabsl(v[k]);
      largest = fmaxl(largest, isnan(size) ? INFINITY : size == 0 ? 0 : fmaxl(size, 1 / size));
    }
    expect_complex(call, out, index, v, largest);
  } else {
    for (int side = 0; side < out->format.parts; side++) {
      for (int k = 0; k < all->operands; k++) {
        all->values[k] = in[k] ? kit_get(in[k], at[k] + side) : all->values[k];
      }
      expect_real(call, out, index * out->format.parts + side, all);
    }
  }
}

void kit_build_formula(kit_call *call) {
  const kit_case *test = call->test;
  const kit_formula *formula = call->op->data;
  terms *all = kit_call_allocate(call, 1, sizeof *all);
  if (!all) {
    return;
  }
  list_terms(formula, all);
  kit_tensor *in[KIT_MAX_TERMS] = {&call->spare};
  for (int k = 0; k < all->operands; k++) {
    if (!all->has_default[k] || !kit_setting_int(call, all->names[k], "absent", 0)) {
      in[k] = kit_broadcast_operand(call, all->names[k], test->dtype, test->rank, test->shape);
    }
  }
  for (int k = all->operands; k < all->count; k++) {
    all->values[k] = kit_float_attribute(call, all->names[k], (double)all->values[k]);
  }
  if (formula->flag) {
    all->values[all->count] = kit_flag_attribute(call, formula->flag, false);
  }
  for (int k = 1; formula->same_shapes && k < all->operands; k++) {
    kit_require(call, in[k] && in[k]->rank == in[0]->rank &&
                          memcmp(in[k]->shape, in[0]->shape, sizeof in[0]->shape) == 0);
  }
  kit_tensor *out = kit_broadcast_result(
      call, output_of(formula), formula->gives_bool ? TENON_BOOL : test->dtype, all->operands, in);
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    expect_element(call, all, in, out, i);
  }
}

static terms terms_of(const kit_plan *plan) {
  terms all;
  list_terms(plan->reference->data, &all);
  return all;
}

/* Values that float32 holds, and whole ones for integers, so that no conversion rounds them. */
static kit_case *with_attributes(kit_plan *plan, kit_case *test) {
  const terms all = terms_of(plan);
  const double step = kit_format_of(plan->dtype).class == KIT_FLOAT ? 0.25 : 1;
  const kit_formula *formula = plan->reference->data;
  if (formula->flag) {
    kit_case_set(test, "", formula->flag, "%d", (int)kit_below(&plan->random, 2));
  }
  for (int k = all.operands; k < all.count && kit_below(&plan->random, 4); k++) {
    kit_case_set(test, "", all.names[k], "%g", step * (double)kit_between(&plan->random, 1, 9));
  }
  return test;
}

/* One operand keeps the whole shape, and is returned. */
static int broadcast(kit_plan *plan, kit_case *test) {
  const kit_formula *formula = plan->reference->data;
  const terms all = terms_of(plan);
  kit_random *random = &plan->random;
  const int whole = (int)kit_below(random, all.operands);
  for (int k = 0; k < all.operands; k++) {
    const int64_t way = k == whole || formula->same_shapes ? 0 : kit_below(random, 5);
    if (way == 1) {
      kit_case_set(test, all.names[k], "number", "1");
    } else if (way == 2) {
      kit_case_set(test, all.names[k], "drop", "%d", (int)kit_between(random, 1, test->rank));
    } else if (way > 2) {
      kit_case_set(test, all.names[k], "ones", "%d", (int)kit_below(random, 1 << test->rank));
    }
  }
  return whole;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_case *test = kit_add_any(plan, (int32_t)kit_between(&plan->random, 1, 4), most);
  broadcast(plan, test);
  return with_attributes(plan, test);
}

static kit_case *add(kit_plan *plan, int32_t rank, const int64_t *shape) {
  return with_attributes(plan, kit_add(plan, rank, shape));
}

static void plan_operands(kit_plan *plan) {
  static const char *const layouts[] = {"dense", "transposed", "gaps", "reversed"};
  const kit_formula *formula = plan->reference->data;
  const terms all = terms_of(plan);
  kit_family(plan, "broadcast");
  for (int i = 0; all.operands > 1 && !formula->same_shapes && i < 14; i++) {
    kit_case *test = add(plan, KIT_SHAPE(3, 5, 19));
    kit_case_set(test, all.names[i % 2], "ones", "%d", 1 + i / 2);
    if (i % 3 == 0) {
      kit_case_set(test, all.names[1 - i % 2], "ones", "%d", 7 - (1 + i / 2));
    }
  }
  kit_family(plan, "numbers");
  for (int i = 0; all.operands > 1 && !formula->same_shapes && i < 4 * all.operands; i++) {
    static const int64_t data[] = {KIT_DATA_NOISE, KIT_DATA_SPECIAL, KIT_DATA_BITS, KIT_DATA_ZEROS};
    kit_case *test = add(plan, KIT_SHAPE(3, 37));
    test->data = data[i / all.operands];
    kit_case_set(test, all.names[i % all.operands], "number", "1");
  }
  kit_family(plan, "absent");
  for (int i = 1; all.has_default[1] && all.operands == 3 && i < 7; i++) {
    kit_case *test = add(plan, KIT_SHAPE(3, 37));
    test->data = i > 3 ? KIT_DATA_SPECIAL : KIT_DATA_NOISE;
    kit_case_set(test, all.names[1], "absent", "%d", i % 3 != 1);
    kit_case_set(test, all.names[2], "absent", "%d", i % 3 != 2);
  }
  /* Every shift and small power, and each special value over 0 and -1. */
  kit_family(plan, "small-y");
  for (int i = 0; all.operands > 1 && i < 4; i++) {
    kit_case *test = add(plan, KIT_SHAPE(1021));
    test->data = i < 2 ? KIT_DATA_SPECIAL : KIT_DATA_NOISE;
    kit_case_set(test, all.names[1], "data", "%s", i % 2 ? "count" : "small");
  }
  kit_family(plan, "in-place");
  for (int i = 0; !formula->gives_bool && !formula->output && i < 8; i++) {
    kit_case *test = add(plan, KIT_SHAPE(3, i < 4 ? 67 : 1031));
    const bool squares = all.operands > 1 && i % 3 == 2;
    const char *name = all.names[squares ? 0
                                 : i % 2 ? broadcast(plan, test)
                                         : i / 2 % all.operands];
    kit_case_set(test, output_of(formula), "is", "%s", name);
    kit_case_set(test, name, "layout", "%s", layouts[i < 4 ? 0 : i % 4]);
    if (squares) {
      kit_case_set(test, all.names[1], "is", "%s", name);
    }
  }
  kit_family(plan, "bytes");
  for (int k = 0; plan->dtype == TENON_BOOL && k < all.operands; k++) {
    kit_case *test = add(plan, KIT_SHAPE(200));
    test->data = KIT_DATA_SMALL;
    kit_case_set(test, all.names[k], "bytes", "1");
  }
}

void kit_plan_formula(kit_plan *plan) {
  const kit_formula *formula = plan->reference->data;
  kit_family(plan, "ranks");
  for (int32_t rank = 0; rank <= TENON_MAX_RANK; rank++) {
    kit_case *test = with_attributes(plan, kit_add_any(plan, rank, 1000));
    if (rank > 1) {
      broadcast(plan, test);
      test->layout = rank % 2 ? KIT_LAYOUT_TRANSPOSED : KIT_LAYOUT_DENSE;
    }
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    add(plan, KIT_SHAPE(kit_widths[i]));
  }
  kit_family(plan, "values");
  for (int data = 0; data < KIT_DATA_PATTERNS; data++) {
    const bool is_varied = data == KIT_DATA_BITS || data == KIT_DATA_SPECIAL;
    for (int flag = 0; flag <= (formula->flag != NULL); flag++) {
      kit_case *test = add(plan, KIT_SHAPE(is_varied ? 4001 : 301));
      test->data = data;
      if (formula->flag) {
        kit_case_set(test, "", formula->flag, "%d", flag);
      }
    }
  }
  kit_family(plan, "empty");
  add(plan, KIT_SHAPE(3, 0, 2));
  plan_operands(plan);
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  with_attributes(plan, kit_add_tiled(plan, kit_medium(plan), KIT_SHAPE(4099)));
  if (kit_wants_bulk(plan)) {
    with_attributes(plan, kit_add_tiled(plan, KIT_LARGE, KIT_SHAPE(7, 1031)));
  }
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    with_attributes(plan, kit_add_tiled(plan, KIT_HUGE, KIT_SHAPE(100003)));
  }
}
