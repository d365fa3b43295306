/* Finds a task's place in a walk_plan. */

/* Where each operand has the first of `count` elements along axis 0. */
typedef struct {
  long at[WALK_OPERANDS], count;
} stretch;

INLINE void advance(stretch *s, const walk_axis *axis, long steps) {
#define ADVANCE(k) s->at[k] += steps * axis->strides[k];
  ADVANCE(0) ADVANCE(1) ADVANCE(2) ADVANCE(3) ADVANCE(4) ADVANCE(5) ADVANCE(6)
#undef ADVANCE
}

INLINE stretch locate(const walk_plan *walk, long task) {
  const long begin = peel(&task, walk->spans) * walk->span;
  stretch s = {{0, 0, 0, 0, 0, 0, 0}, WIDE ? least(walk->span, walk->axes[0].extent - begin) : 1};
  advance(&s, &walk->axes[0], begin);
#define ADD_AXIS(axis)                                                                             \
  if (axis < walk->rank) {                                                                         \
    advance(&s, &walk->axes[axis], peel(&task, walk->axes[axis].extent));                          \
  }
  if (walk->rank > 1) {
    EACH_OUTER_AXIS(ADD_AXIS)
  }
#undef ADD_AXIS
  return s;
}

/* Operand k's stride along axis 0, in a kernel whose params are `p`. */
#define INNER(k) p.walk.axes[0].strides[k]

/* Shares tasks among the work-groups. */
#define FOR_EACH_GROUP_TASK(task, count)                                                           \
  for (long task = get_group_id(0), end_ = (count); task < end_; task += get_num_groups(0))
