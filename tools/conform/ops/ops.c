#include "ops.h"

#include "families.h"
#include "known.h"

/* The build defines EACH_TABLE from the files that use KIT_OPS. */
#define DECLARE(file) extern const kit_op kit_##file##_ops[];
#define LIST(file) kit_##file##_ops,
EACH_TABLE(DECLARE)
static const kit_op *const tables[] = {EACH_TABLE(LIST)};

const kit_op *kit_op_at(int64_t index) {
  for (int64_t i = 0; i < KIT_LENGTH(tables); i++) {
    for (const kit_op *op = tables[i]; op->name; op++) {
      if (index-- == 0) {
        return op;
      }
    }
  }
  return NULL;
}

static bool has_meaning(kit_needs needs, tenon_dtype dtype) {
  const kit_format format = kit_format_of(dtype);
  switch (needs) {
  case KIT_MOVES: return true;
  case KIT_REALS:
    return format.class != KIT_OPAQUE && format.class != KIT_BOOL && format.parts == 1;
  case KIT_FLOATS: return format.class == KIT_FLOAT && format.parts == 1;
  case KIT_INEXACT: return format.class == KIT_FLOAT;
  case KIT_WHOLE: return format.class != KIT_OPAQUE && format.class != KIT_FLOAT;
  case KIT_VALUES:
  case KIT_FILLS: return format.class != KIT_OPAQUE;
  case KIT_ORDERS: return format.class != KIT_OPAQUE && format.parts == 1;
  default: return format.class != KIT_OPAQUE && format.class != KIT_BOOL;
  }
}

const kit_op *kit_op_find(const char *name, tenon_dtype dtype) {
  const kit_op *op;
  /* A built-in op bears the long name where a plugin's op has kept the bare one. */
  name += strncmp(name, "tenon.", 6) == 0 ? 6 : 0;
  for (int64_t i = 0; (op = kit_op_at(i)); i++) {
    if (strcmp(op->name, name) == 0 && has_meaning(op->needs, dtype)) {
      return op;
    }
  }
  return NULL;
}

const kit_op *kit_cpu_reference;

void kit_build_call(kit_call *call, const kit_case *test) {
  const kit_op *op = test->against_cpu ? kit_cpu_reference : kit_op_find(test->op, test->dtype);
  kit_call_begin(call, test);
  call->op = op;
  if (kit_require(call, op != NULL)) {
    op->build(call);
  }
  call->may_vary |= test->derived;
  kit_check_stated_results(call);
  kit_check_settings(call);
  /* A field that the op ignores must not change what is expected of the call. */
  kit_require(call, !test->bad || test->refused || call->bad_tensor);
  kit_require(call, !test->in_place || call->out[0].in_place);
  kit_require(call, !test->refused || call->breaks_a_rule);
}

void kit_make_plan(kit_plan *plan) {
  const kit_op *op = kit_op_find(plan->op, plan->dtype);
  if (op) {
    plan->only_moves = op->needs == KIT_MOVES || op->needs == KIT_FILLS;
    plan->reference = op;
    op->plan(plan);
    if (plan->add && !plan->only_own) {
      kit_add_families(plan);
      kit_add_known(plan);
    }
  }
}
