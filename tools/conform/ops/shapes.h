/* What the references of several ops share: lines along an axis, and the settings of plans. */
#ifndef TENON_KIT_SHAPES_H
#define TENON_KIT_SHAPES_H

#include "ops.h"

static inline bool kit_is_op(const kit_op *op, const char *name) {
  return strcmp(op->name, name) == 0;
}

/* An attribute that is 0 or 1. */
bool kit_flag_attribute(kit_call *call, const char *name, bool otherwise);
/* The setting .NAME as an axis among `rank`, counted from the front. It is always passed. */
int64_t kit_axis_attribute(kit_call *call, const char *name, int32_t rank, int64_t otherwise);
/* An input in the key dtype that the tiles of a case share; NULL if NAME.absent is 1. */
const kit_tensor *kit_optional(kit_call *call, const char *name, int32_t rank,
                               const int64_t *shape);
/* An output in the shape that the operands broadcast to. Those that are NULL do not count. */
kit_tensor *kit_broadcast_result(kit_call *call, const char *name, tenon_dtype dtype, int count,
                                 kit_tensor *const *operands);

/* The lines of a row-major tensor along one axis. Rank 0 is one line of one element. */
typedef struct kit_lines {
  int64_t count, length, step;
} kit_lines;

kit_lines kit_lines_of(const kit_tensor *tensor, int64_t axis);
/* The index of element `position` of a line. */
static inline int64_t kit_on_line(kit_lines lines, int64_t line, int64_t position) {
  return (line / lines.step * lines.length + position) * lines.step + line % lines.step;
}

/* Set .NAME, and give the case back. */
kit_case *kit_with(kit_case *test, const char *name, int64_t value);
kit_case *kit_with_flag(kit_plan *plan, kit_case *test, const char *name);
/* Any of its axes, counted from either end. */
kit_case *kit_with_axis(kit_plan *plan, kit_case *test, const char *name);
/* Sets NAME.absent in one case of three. */
kit_case *kit_maybe_without(kit_plan *plan, kit_case *test, const char *name);

/* Adds a case from its text, less the op and dtype, such as "shape=2,3 .axis=0". */
__attribute__((format(printf, 2, 3))) kit_case *kit_add_text(kit_plan *plan, const char *format,
                                                             ...);

#endif
