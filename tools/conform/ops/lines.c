#include "lines.h"

static kit_case *along(kit_plan *plan, kit_case *test, int64_t axis) {
  const kit_line_cases *cases = plan->reference->data;
  if (cases->axis) {
    kit_with(test, cases->axis, axis);
  }
  if (cases->finish) {
    cases->finish(plan, test);
  }
  return test;
}

static kit_case *along_any(kit_plan *plan, kit_case *test) {
  const int64_t rank = kit_max(test->rank, 1);
  return along(plan, test, kit_between(&plan->random, -rank, rank - 1));
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  const kit_line_cases *cases = plan->reference->data;
  const int64_t rank = kit_between(&plan->random, kit_max(cases->least_rank, 1), 4);
  return along_any(plan, kit_add_any(plan, (int32_t)rank, most));
}

static void plan_values(kit_plan *plan) {
  const kit_line_cases *cases = plan->reference->data;
  kit_family(plan, "values");
  for (int data = 0; data < KIT_DATA_PATTERNS; data++) {
    const bool is_extreme = data == KIT_DATA_BITS || data == KIT_DATA_SPECIAL ||
                            data == KIT_DATA_TINY || data == KIT_DATA_LOWEST ||
                            data == KIT_DATA_HIGHEST;
    if (!cases->only_plain || !is_extreme) {
      along(plan, kit_add(plan, KIT_SHAPE(5, 131)), -1)->data = data;
      along(plan, kit_add(plan, KIT_SHAPE(7, 3, 19)), 1)->data = data;
    }
  }
}

void kit_plan_lines(kit_plan *plan) {
  const kit_line_cases *cases = plan->reference->data;
  kit_family(plan, "ranks");
  for (int32_t rank = cases->least_rank; rank <= TENON_MAX_RANK; rank++) {
    along_any(plan, kit_add_any(plan, rank, 1000));
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    along(plan, kit_add(plan, KIT_SHAPE(2, kit_widths[i])), -1);
    if (cases->axis && i % 3 == 0) {
      along(plan, kit_add(plan, KIT_SHAPE(3, kit_widths[i])), 0);
    }
  }
  plan_values(plan);
  kit_family(plan, "empty");
  along(plan, kit_add(plan, KIT_SHAPE(0, 3)), -1);
  if (!cases->needs_elements) {
    along(plan, kit_add(plan, KIT_SHAPE(3, 0)), -1);
  }
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  along(plan, kit_add(plan, KIT_SHAPE(1, 70001)), -1)->data = KIT_DATA_SMALL;
  along(plan, kit_add(plan, KIT_SHAPE(2053, 37)), 0);
  if (!cases->no_tiles && kit_wants_bulk(plan)) {
    along(plan, kit_add_tiled(plan, KIT_LARGE, KIT_SHAPE(7, 1031)), -1);
  }
  if (!cases->no_tiles && kit_wants_huge(plan) && !plan->derived) {
    kit_family(plan, "huge");
    along(plan, kit_add_tiled(plan, KIT_HUGE, KIT_SHAPE(7, 4099)), -1);
  }
}
