/* The ops that the kit has a reference for. A reference follows the op's definition one element at
 * a time, and shares no code with the core or with any backend. */
#ifndef TENON_KIT_OPS_H
#define TENON_KIT_OPS_H

#include "../cases/operands.h"
#include "../cases/plan.h"
#include "../cases/wide.h"

typedef enum kit_needs {
  KIT_MOVES,   /* copies elements, so it can be checked for any dtype */
  KIT_FILLS,   /* also takes a scalar */
  KIT_ORDERS,  /* compares real numbers */
  KIT_ADDS,    /* adds numbers, complex ones too */
  KIT_REALS,   /* integers and floats */
  KIT_FLOATS,  /* real floats */
  KIT_INEXACT, /* real and complex floats */
  KIT_WHOLE,   /* integers and bools */
  KIT_VALUES   /* looks at the values of any dtype */
} kit_needs;

typedef struct kit_op {
  const char *name;
  kit_needs needs;
  void (*build)(kit_call *call); /* the arguments, and the reference's results */
  void (*plan)(kit_plan *plan);
  const void *data; /* for the two functions, which find it in call->op and plan->reference */
  int64_t longest;  /* the longest axis that the reference can afford; 0 for any */
} kit_op;

/* NULL if the kit has no reference for that op and dtype. */
const kit_op *kit_op_find(const char *name, tenon_dtype dtype);
/* Lists the ops from index 0, and gives NULL past the last. */
const kit_op *kit_op_at(int64_t index);

/* For cases with `against_cpu`. It is set only in a process that has loaded the plugin. */
extern const kit_op *kit_cpu_reference;

/* Fills in the call, whose state says how that went. Release it either way. */
void kit_build_call(kit_call *call, const kit_case *test);
/* Fills in a plan whose settings, from `op` to `device_count`, are made. */
void kit_make_plan(kit_plan *plan);

/* Ends a file, and lists its ops: KIT_OPS(file, {"name", needs, build, plan}, ...). */
#define KIT_OPS(file, ...) const kit_op kit_##file##_ops[] = {__VA_ARGS__, {0}}

/* An axis among `rank`, counted from the front; rank 0 has one. -1 if it is out of range. */
static inline int64_t kit_axis(int64_t axis, int64_t rank) {
  rank = kit_max(rank, 1);
  return axis < -rank || axis >= rank ? -1 : (axis + rank) % rank;
}

#endif
