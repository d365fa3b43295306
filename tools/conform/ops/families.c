#include "families.h"

#include "ops.h"

/* Gives each tensor of the case a layout of its own. */
static void vary_layouts(kit_plan *plan, kit_case *test, int number) {
  static const char *const layouts[] = {"dense", "transposed", "gaps", "reversed", "broadcast"};
  test->in_place = 0;
  const kit_case plain = *test;
  kit_call call;
  kit_build_call(&call, &plain);
  for (int i = 0; i < call.in_count + call.out_count; i++) {
    const bool is_output = i >= call.in_count;
    const kit_value *value = is_output ? &call.out[i - call.in_count] : &call.in[i];
    if (value->takes_layout && !value->in_place) {
      const int64_t layout =
          is_output ? 1 + (number + i) % 3 : kit_below(&plan->random, number < 3 ? 1 : KIT_LAYOUTS);
      kit_case_set(test, value->name, "layout", "%s", layouts[layout]);
    }
  }
  kit_call_release(&call);
}

static void add_views(kit_plan *plan) {
  kit_family(plan, "views");
  for (int i = 0; i < (plan->leads || plan->thorough ? 24 : 6); i++) {
    vary_layouts(plan, plan->add(plan, i % 6 == 5 ? 8000 : 300), i);
  }
}

void kit_add_families(kit_plan *plan) { add_views(plan); }
