#include "shapes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <tenon/tenon.h>

bool kit_flag_attribute(kit_call *call, const char *name, bool otherwise) {
  const int64_t flag = kit_int_attribute(call, name, otherwise);
  kit_require(call, flag == 0 || flag == 1);
  return flag;
}

int64_t kit_axis_attribute(kit_call *call, const char *name, int32_t rank, int64_t otherwise) {
  const int64_t given = kit_setting_int(call, "", name, otherwise);
  kit_integer(call, name, TENON_KIND_INT, given);
  return kit_require(call, kit_axis(given, rank) >= 0) ? kit_axis(given, rank) : 0;
}

const kit_tensor *kit_optional(kit_call *call, const char *name, int32_t rank,
                               const int64_t *shape) {
  if (kit_setting_int(call, name, "absent", 0)) {
    return NULL;
  }
  const int64_t tiles = call->tiles;
  call->tiles = 1;
  const kit_tensor *tensor = kit_input(call, name, rank, shape);
  call->tiles = tiles;
  return tensor;
}

kit_tensor *kit_broadcast_result(kit_call *call, const char *name, tenon_dtype dtype, int count,
                                 kit_tensor *const *operands) {
  int64_t shape[TENON_MAX_RANK], tiles = 1;
  int32_t rank = 0;
  for (int axis = 0; axis < TENON_MAX_RANK; axis++) {
    shape[axis] = 1;
  }
  for (int k = 0; k < count; k++) {
    const kit_tensor *in = operands[k];
    rank = in ? (int32_t)kit_max(rank, in->rank) : rank;
    tiles = in ? kit_max(tiles, in->tiles) : tiles;
    for (int32_t axis = 0; in && axis < in->rank; axis++) {
      int64_t *extent = &shape[TENON_MAX_RANK - in->rank + axis];
      *extent = in->shape[axis] == 1 ? *extent : in->shape[axis];
    }
  }
  kit_require(call, tiles == call->tiles);
  return kit_result(call, name, dtype, rank, shape + TENON_MAX_RANK - rank);
}

kit_lines kit_lines_of(const kit_tensor *tensor, int64_t axis) {
  const int64_t step = kit_span(tensor->shape, axis + 1, tensor->rank);
  return (kit_lines){kit_span(tensor->shape, 0, axis) * step,
                     tensor->rank ? tensor->shape[axis] : 1, step};
}

kit_case *kit_with(kit_case *test, const char *name, int64_t value) {
  kit_case_set(test, "", name, "%" PRId64, value);
  return test;
}

kit_case *kit_with_flag(kit_plan *plan, kit_case *test, const char *name) {
  const int64_t flag = kit_below(&plan->random, 3);
  return flag < 2 ? kit_with(test, name, flag) : test;
}

kit_case *kit_with_axis(kit_plan *plan, kit_case *test, const char *name) {
  const int64_t rank = kit_max(test->rank, 1);
  return kit_with(test, name, kit_between(&plan->random, -rank, rank - 1));
}

kit_case *kit_maybe_without(kit_plan *plan, kit_case *test, const char *name) {
  if (kit_below(&plan->random, 3) == 0) {
    kit_case_set(test, name, "absent", "1");
  }
  return test;
}

kit_case *kit_add_text(kit_plan *plan, const char *format, ...) {
  kit_case *test = kit_add(plan, 0, NULL);
  kit_case_line line;
  const int used = snprintf(line.text, sizeof line.text, "%s %s seed=%" PRId64 " ", plan->op,
                            tenon_dtype_name(plan->dtype), test->seed);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line.text + used, sizeof line.text - (size_t)used, format, arguments);
  va_end(arguments);
  problem why;
  if (!kit_case_parse(line.text, test, &why)) {
    test->rank = -1; /* no op gives this a meaning, and the kit reports such a case */
  }
  return test;
}
